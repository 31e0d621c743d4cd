"""Judges a video's faces as their rows go by.

It reads the rows and the sound in blocks of the video's own time. So it gives the same values however the rows were
made, whole or in segments.
"""

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array
from vidalign.measures.declaration import OpenSound, TrackValues
from vidalign.measures.speaking.deciding import SpeakingModel, decide
from vidalign.measures.speaking.lags import MOST_LAG, STEP, STEP_RATE, best_lag
from vidalign.measures.speaking.lips import DISTANCES, LONGEST_STEP, lips_at
from vidalign.measures.speaking.matching import Face, Match, match_faces
from vidalign.measures.speaking.ticks import RATE, window_sum
from vidalign.measures.speaking.voice import BANDS, SAMPLE_RATE, band_powers, sample_range

if TYPE_CHECKING:
    from vidalign.media.sound import Sound

LIP_COLUMNS = tuple(f"lip_distance_{number}" for number in range(DISTANCES))
SYNC_OFFSET = "sync_offset"
BLOCK_SECONDS = 16.0
CONTEXT_SECONDS = 8.0  # on each side of a block, beyond which rows have next to no say in it
SHORTEST_SPEECH = 1.0  # seconds for which a track must speak to have a `sync_offset`


class Mouths(NamedTuple):
    """A row for each face in some frames."""

    time: Array
    track: Array
    distances: Array
    face_width: Array
    in_view: Array  # neither hidden nor interpolated

    @staticmethod
    def of(faces: Mapping[str, Array]) -> "Mouths":
        in_view = ~(faces["mouth_visible"] < 0.5) & (faces["source"] != "interpolated")
        distances = np.column_stack([faces[name] for name in LIP_COLUMNS])
        return Mouths(faces["time"], faces["track"], distances, faces["box_width"], in_view)

    def take(self, rows: Array | slice) -> "Mouths":
        return Mouths(*(column[rows] for column in self))


class BandPowers:
    """A video's sound on the grid of ticks, read forwards and only once it is asked for."""

    def __init__(self, open_sound: OpenSound) -> None:
        self._open_sound = open_sound
        self._sound: Sound | None = None
        self._first_tick, self._powers = 0, np.zeros((0, 2 * BANDS), np.float32)

    def between(self, first_tick: int, stop_tick: int) -> Array | None:
        """None where there is no sound that can be decoded."""
        self._powers, self._first_tick = self._powers[max(0, first_tick - self._first_tick) :], first_tick
        start, stop = sample_range(first_tick + len(self._powers), stop_tick)
        self._sound = self._sound or self._open_sound(SAMPLE_RATE, start / SAMPLE_RATE)
        if first_tick + len(self._powers) < stop_tick:
            self._sound.forget(start / SAMPLE_RATE)
            self._powers = np.concatenate([self._powers, band_powers(self._sound.between(start, stop)[:, 0])])
        return self._powers[: stop_tick - first_tick] if self._sound.has_samples else None


class SpeakingListener:
    """Gives a row's value up to 24 s after it, and keeps what each track's lag is found from."""

    def __init__(self, model: SpeakingModel, open_sound: OpenSound) -> None:
        self._model, self._sound = model, BandPowers(open_sound)
        self._mouths = Mouths(np.zeros(0), np.zeros(0, int), np.zeros((0, DISTANCES)), np.zeros(0), np.zeros(0, bool))
        self._judged = 0  # of those rows, which are kept as context
        self._lag_sums: dict[int, Array] = {}  # (2, lags) chances and evidence, while the track speaks
        self._spoken_ticks: Counter[int] = Counter()

    def push(self, faces: Mapping[str, Array], known_until: float) -> Array:
        self._mouths = Mouths(*map(np.concatenate, zip(self._mouths, Mouths.of(faces), strict=True)))
        return self._judge_blocks(known_until)

    def finish(self) -> Array:
        return self._judge_blocks(known_until=np.inf)

    def track_values(self) -> TrackValues:
        """For the tracks that speak, the seconds by which the sound lags the lips."""
        speakers = (track for track, ticks in self._spoken_ticks.items() if ticks >= SHORTEST_SPEECH * RATE)
        return {track: {SYNC_OFFSET: round(best_lag(*self._lag_sums[track]), 3)} for track in speakers}

    def _judge_blocks(self, known_until: float) -> Array:
        values = [np.zeros(0)]
        while self._judged < len(times := self._mouths.time):
            start = times[self._judged] // BLOCK_SECONDS * BLOCK_SECONDS
            end = start + BLOCK_SECONDS
            if known_until < end + CONTEXT_SECONDS:
                break
            first, stop, last = np.searchsorted(times, [start - CONTEXT_SECONDS, end, end + CONTEXT_SECONDS])
            values.append(self._judge_block(self._mouths.take(slice(first, last)), start, end))
            self._mouths, self._judged = self._mouths.take(slice(first, None)), int(stop - first)
        return np.concatenate(values)[:, None]

    def _judge_block(self, near: Mouths, start: float, end: float) -> Array:
        """A value for each row between these times. The other rows are their context."""
        own = near.take((near.time >= start) & (near.time < end))
        values = np.full(len(own.time), np.nan)
        first_step = int(near.time[0] * STEP_RATE)
        faces = _faces_in(near, first_step)
        if not np.isin(own.track, list(faces)).any():
            return values
        first_tick, tick_count = first_step * STEP, max(face.span.stop for face in faces.values())
        powers = self._sound.between(first_tick - MOST_LAG, first_tick + tick_count + MOST_LAG)
        if powers is None:
            return values
        times = (first_tick + np.arange(tick_count)) / RATE
        matches = match_faces(self._model.matchers, list(faces.values()), powers)
        for track, match, speaking in zip(faces, matches, decide(self._model, matches), strict=True):
            its_times, known = times[match.face.span], match.face.lips.known
            self._add_to_lag(track, match, speaking * (known & (its_times >= start) & (its_times < end)))
            rows, is_near_a_view = (own.track == track) & own.in_view, window_sum(known, 0.5) > 0.01
            values[rows] = np.interp(own.time[rows], its_times, np.where(is_near_a_view, speaking, np.nan))
        return values

    def _add_to_lag(self, track: int, match: Match, speaking: Array) -> None:
        if spoken := int((speaking > 0.5).sum()):
            weights = speaking.reshape(-1, STEP).mean(axis=1)
            sums = np.array([weights @ match.lag_chances, weights @ match.evidence])
            self._lag_sums[track] = self._lag_sums.get(track, 0) + sums
            self._spoken_ticks[track] += spoken


def _faces_in(mouths: Mouths, first_step: int) -> dict[int, Face]:
    """By track, those whose mouth is in view often enough to be followed. Their steps count from `first_step`."""
    faces = {}
    for track in np.unique(mouths.track).tolist():
        its = mouths.take((mouths.track == track) & mouths.in_view)
        if len(its.time) > 1 and np.diff(its.time).min() <= LONGEST_STEP:
            first, last = int(its.time[0] * STEP_RATE), int(its.time[-1] * STEP_RATE)
            ticks = np.arange(first * STEP, (last + 1) * STEP)
            faces[track] = Face(first - first_step, lips_at(ticks, its.time, its.distances, its.face_width))
    return faces
