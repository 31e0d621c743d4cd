"""Picks the frames that are most worth a person's time: those that mend most, varied, and no near-duplicates."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array, Shapes, face_size, to_points
from vidalign.jobs.correct.reach import CARRY_SECONDS
from vidalign.store.arrays import Landmarks

BUFFER = 4096  # candidates that gather before all but the best are dropped
LONGEST_GAP = 10.0  # seconds; in a longer one the face is likely to be lost again
SMALL_FACE = 48.0  # pixels, under which points are ever harder to place
LEAST_DOUBT = 0.01  # so that among sure faces, variety decides
# Distances between shapes are root mean squares, as shares of the face's size.
NOVEL = 0.15  # from which a shape, wherever it lies, counts as wholly unlike another
NOVEL_SECONDS = 3.0  # the same for two frames of a video
LEAST_NOVELTY = 0.1
# Two frames of a video are near-duplicates within this time, or where the face has moved by less than this.
SAME_SECONDS, SAME_IN_ONE_VIDEO = 0.5, 0.03
SAME_IN_A_COPY = 0.01  # the same for frames of two files


class Candidates(NamedTuple):
    """Frames, each by its hardest face."""

    source: Array  # a number for the video or photo
    frame: Array
    time: Array
    track: Array
    difficulty: Array
    shapes: Shapes

    def take(self, rows: Array) -> "Candidates":
        return Candidates(*(column[rows] for column in self))


class HardestFrames:
    """Takes any number of rows, and holds only a few times `count` of them."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._sources: dict[str, int] = {}
        self._held: list[Candidates] = []
        self._rows = 0

    def offer(self, source: str, faces: Landmarks) -> None:
        # An interpolated row's low confidence says nothing about its frame.
        faces = faces[faces.source != "interpolated"]
        self._hold(source, faces, _doubt_around(faces))

    def offer_gap(self, source: str, guessed: Landmarks, seconds: float) -> None:
        """A face that is placed in a gap is followed through all of it."""
        self._hold(source, guessed, np.full(len(guessed), min(seconds, LONGEST_GAP)))

    def _hold(self, source: str, faces: Landmarks, mended_seconds: Array) -> None:
        if len(faces):
            self._held.append(_candidates(self._sources.setdefault(source, len(self._sources)), faces, mended_seconds))
            self._rows += len(self._held[-1].frame)
        if self._rows > BUFFER + 4 * self._count:
            self._held = [self._best(2 * self._count)]
            self._rows = len(self._held[0].frame)

    def chosen(self) -> dict[str, list[int]]:
        """Each source's frame numbers, rising. There are fewer than `count` if all the others are near-duplicates."""
        frames, names = defaultdict(list), list(self._sources)
        if self._held:
            best = self._best(self._count)
            for source, frame in sorted(zip(best.source.tolist(), best.frame.tolist(), strict=True)):
                frames[names[source]].append(frame)
        return dict(frames)

    def _best(self, count: int) -> Candidates:
        candidates = Candidates(*map(np.concatenate, zip(*self._held, strict=True)))
        return candidates.take(_picks(candidates, count))


def _doubt_around(faces: Landmarks) -> Array:
    """For each row, the seconds of doubtful rows that a correction to it would carry to."""
    around = np.zeros(len(faces))
    for rows in (np.flatnonzero(faces.track == track) for track in np.unique(faces.track)):
        times = faces.time[rows]
        durations = np.diff(times, prepend=times[0]).clip(max=CARRY_SECONDS)
        sums = np.append(0, np.cumsum((1 - faces.confidence[rows]) * durations))
        first, stop = np.searchsorted(times, [times - CARRY_SECONDS / 2, times + CARRY_SECONDS / 2])
        around[rows] = np.nan_to_num(sums[stop] - sums[first]).round(2)
    return around


def _candidates(source: int, faces: Landmarks, mended_seconds: Array) -> Candidates:
    """The hardest face of each half second."""
    shapes = to_points(faces.points)
    # The root keeps one hopeless track from outweighing all others.
    doubt = 1 - faces.confidence + mended_seconds + LEAST_DOUBT
    difficulty = np.sqrt(doubt) * (face_size(shapes) / SMALL_FACE).clip(0.01, 1)
    order = np.argsort(-difficulty, kind="stable")
    _, firsts = np.unique(faces.time[order] // SAME_SECONDS, return_index=True)
    every = Candidates(np.full(len(faces), source), faces.frame, faces.time, faces.track, difficulty, shapes)
    return every.take(order[firsts])


def _picks(candidates: Candidates, count: int) -> Array:
    """One at a time, the hardest that is least like those picked so far, and from a track that has had few."""
    source, _, time, track, difficulty, shapes = candidates
    sizes, centres = face_size(shapes).clip(min=1), shapes.mean(axis=1)
    forms = ((shapes - centres[:, None]) / sizes[:, None]).view(np.float32) / np.float32(np.sqrt(shapes.shape[1]))
    squares = (forms**2).sum(axis=1)
    novelty, picks_of_track, is_left = np.ones(len(shapes)), np.zeros(len(shapes)), np.ones(len(shapes), bool)
    picks: list[int] = []
    while len(picks) < count and is_left.any():
        pick = int(np.where(is_left, difficulty * novelty / (1 + picks_of_track), -1).argmax())
        picks.append(pick)
        unlike = np.sqrt((squares + squares[pick] - 2 * (forms @ forms[pick])).clip(min=0))
        in_source = source == source[pick]
        seconds = np.where(in_source, abs(time - time[pick]), np.inf)
        novelty = np.minimum(novelty, np.minimum(unlike / NOVEL, seconds / NOVEL_SECONDS).clip(min=LEAST_NOVELTY))
        picks_of_track += in_source & (track == track[pick])
        moved = np.hypot(unlike, np.hypot(abs(centres - centres[pick]), (sizes - sizes[pick]) / 2) / sizes[pick])
        is_left &= (seconds >= SAME_SECONDS) & (moved >= np.where(in_source, SAME_IN_ONE_VIDEO, SAME_IN_A_COPY))
    return np.array(picks, int)
