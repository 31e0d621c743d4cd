"""Divides a track into the stretches that are cut and those that are left out, with the reasons."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from vidalign.export.by_track import VALUES, RowsByTrack
from vidalign.export.crops.filters import CLOSE, LONGEST_DIP, Filters, FrameTest, TrackFrames, frame_tests, off_limit
from vidalign.export.crops.segment_list import HeardSegment, ListedSegment
from vidalign.geometry.arrays import Array
from vidalign.media.choice import EXACT
from vidalign.store.result_video import ResultVideo

QUIET_SECONDS = 0.25  # over which a pause must be quiet
LEAST_SPEECH = 0.5  # of a listed segment, whose times may be loose
SUBTITLE_PRECISION = 0.2  # seconds; a smaller lag of the sound does not move a subtitle's times


@dataclass
class Stretch:
    track: dict[str, Any]  # its row of `tracks`
    first: int  # rows of `frames`
    last: int
    seconds: float
    spoken_seconds: float = 0.0
    number: int = 0  # among its track's stretches, cut or not
    segment: int | None = None  # its row in the user's list
    reasons: list[str] = field(default_factory=list)  # none if it is cut
    lost: dict[str, float] = field(default_factory=dict)  # seconds by cause

    @property
    def spanned(self) -> slice:
        return slice(self.first, self.last + 1)

    def reject(self, cause: str, reason: str | None = None) -> None:
        if not self.reasons:
            self.lost[cause] = self.seconds
        self.reasons.append(reason or cause)


class TrackJudge:
    def __init__(self, video: ResultVideo, faces: RowsByTrack, track: dict[str, Any], filters: Filters) -> None:
        self._video, self._track, self._filters = video, track, filters
        self._first = int(video.frames.rows_of(track["first_frame"]))
        self._frames = _track_frames(video, faces, track)
        self._edges = np.append(0, np.cumsum(self._frames.durations))  # the seconds before each frame
        tests = frame_tests(filters, self._frames, bool(video.info["has_audio"]))
        self._tests = [test._replace(fails=self._without_dips(test)) for test in tests]

    def stretches(self, loudness: Callable[[], Array]) -> list[Stretch]:
        """All of the track. `loudness` gives that of each frame of the video, if a pause must be found."""
        fails = np.any([np.zeros(len(self._edges) - 1, bool), *(test.fails for test in self._tests)], axis=0)
        stretches = []
        for start, stop in _runs(fails):
            pieces = [(start, stop)] if fails[start] else self._cut_at_pauses(start, stop, loudness)
            stretches += [self._judged(*piece, self._tests) for piece in pieces]
        return stretches

    def listed(self, segment: ListedSegment) -> Stretch | None:
        """None if the track is not in the segment, which goes with a text and so is cut whole or not at all."""
        times = self._video.frames.time[self._first : self._first + len(self._frames.durations)]
        lag = self._track["sync_offset"] or 0.0
        early = EXACT + (lag if isinstance(segment, HeardSegment) and abs(lag) > SUBTITLE_PRECISION else 0.0)
        start, stop = np.searchsorted(times, [segment.start - early, segment.end - early]).tolist()
        if np.isnan(self._frames.confidence[start:stop]).all():
            return None
        stretch = self._judged(start, stop, [test for test in self._tests if self._spoils(test, start, stop)])
        stretch.segment = segment.number
        if stretch.lost:
            stretch.lost = {max(stretch.lost, key=stretch.lost.__getitem__): stretch.seconds}
        wanted = segment.end - segment.start
        if wanted - stretch.seconds > LONGEST_DIP + CLOSE:
            stretch.reject(
                "face not seen", f"the track covers only {stretch.seconds:.3g} s of the segment's {wanted:.3g}"
            )
        if self._filters.max_duration is not None and stretch.seconds > self._filters.max_duration + CLOSE:
            stretch.reject("duration", off_limit("duration", stretch.seconds, self._filters.max_duration))
        return stretch

    def _spoils(self, test: FrameTest, start: int, stop: int) -> bool:
        durations = self._frames.durations[start:stop]
        failing = durations[test.fails[start:stop]].sum()
        allowed = (1 - LEAST_SPEECH) * durations.sum()
        return bool(failing > (allowed if test.cause == "not speaking" else min(test.longest_dip, allowed)) + CLOSE)

    def _judged(self, start: int, stop: int, tests: list[FrameTest]) -> Stretch:
        frames, filters = slice(start, stop), self._filters
        durations = self._frames.durations[frames]
        spoken = float(durations[self._frames.speaking[frames] > 0.5].sum())
        stretch = Stretch(self._track, self._first + start, self._first + stop - 1, float(durations.sum()), spoken)
        counted = np.zeros(stop - start, bool)
        for test in tests:
            if (fails := test.fails[frames]).any():
                stretch.reasons.append(test.reason(frames))
                stretch.lost[test.cause] = float(durations[fails & ~counted].sum())
                counted |= fails
        if not stretch.reasons and np.isnan(self._frames.confidence[frames]).all():
            stretch.reject("face not seen")
        is_whole = stop - start == len(self._frames.durations)
        if stretch.reasons and not is_whole:  # Its length is only that of the failure.
            return stretch
        if filters.min_duration is not None and stretch.seconds < filters.min_duration - CLOSE:
            stretch.reject("duration", off_limit("duration", stretch.seconds, filters.min_duration))
        missing = 1 - self._frames.seen[frames].mean()
        if filters.max_missing is not None and missing > filters.max_missing + CLOSE:
            stretch.reject("missing", off_limit("missing", missing, filters.max_missing))
        return stretch

    def _without_dips(self, test: FrameTest) -> Array:
        """A dip is bridged if it is short, and shorter than what passes around it, so that flicker keeps nothing."""
        fails, runs = test.fails.copy(), _runs(test.fails)
        for (before, _), (start, stop), (_, after) in zip(runs, runs[1:], runs[2:], strict=False):
            dip, around = self._edges[stop] - self._edges[start], self._edges[after] - self._edges[before]
            if test.fails[start] and dip <= min(test.longest_dip, around / 3) + CLOSE:
                fails[start:stop] = False
        return fails

    def _cut_at_pauses(self, start: int, stop: int, loudness: Callable[[], Array]) -> Iterator[tuple[int, int]]:
        longest, shortest, edges = self._filters.max_duration, self._filters.min_duration or 0.0, self._edges
        activity = None
        while longest is not None and edges[stop] - edges[start] > longest + CLOSE and stop - start > 1:
            activity = self._activity(loudness()) if activity is None else activity
            # Both sides should be long enough to keep, and the first not needlessly short.
            latest = min(longest, max(shortest, edges[stop] - edges[start] - max(shortest, longest / 4)))
            earliest = min(latest, max(shortest, longest / 4))
            last = max(start + 1, int(np.searchsorted(edges, edges[start] + latest + CLOSE, "right")) - 1)
            first = int(np.searchsorted(edges, edges[start] + earliest - CLOSE).clip(start + 1, last))
            cut = last - int(activity[first : last + 1][::-1].argmin())
            yield start, cut
            start = cut
        yield start, stop

    def _activity(self, loudness: Array) -> Array:
        """Low in a pause: where it is quiet, the face does not speak, and its lips are still."""
        frames = self._frames
        lip_speed = np.abs(np.diff(frames.mouth_open, prepend=frames.mouth_open[0]))
        its_loudness = loudness[self._first : self._first + len(lip_speed)]
        activity = _over_usual(its_loudness) + _over_usual(frames.speaking) + 0.3 * _over_usual(lip_speed)
        width = round(QUIET_SECONDS / self._video.timeline.usual_duration) | 1
        return np.convolve(np.pad(activity, width // 2, "edge"), np.ones(width), "valid")


def _over_usual(values: Array) -> Array:
    """In units of their mean. An unknown value counts as usual, since a face that is not seen is no sign of a pause."""
    known = values[~np.isnan(values)]
    return np.nan_to_num(values / (known.sum() / max(1, len(known)) + 1e-9), nan=1)


def whole_track(video: ResultVideo, track: dict[str, Any]) -> Stretch:
    first, last = video.frames.rows_of(np.array([track["first_frame"], track["last_frame"]])).tolist()
    return Stretch(track, first, last, float(video.timeline.fresh_durations[first : last + 1].sum()))


def _track_frames(video: ResultVideo, faces: RowsByTrack, track: dict[str, Any]) -> TrackFrames:
    whole = whole_track(video, track)
    span = slice(whole.first, whole.last + 1)
    values = {name: np.full(span.stop - span.start, np.nan, np.float32) for name in VALUES}
    seen = np.zeros(span.stop - span.start, bool)
    for rows in faces.chunks(track["track"]):
        places = video.frames.rows_of(rows["frame"]) - span.start
        seen[places] = rows["seen"]
        for name, series in values.items():
            series[places] = rows[name]
    durations = video.timeline.fresh_durations[span]
    return TrackFrames(durations, video.frames.faces[span], faces.speakers[span], seen, **values)


def _runs(flags: Array) -> list[tuple[int, int]]:
    """The start and stop of each run of equal values."""
    return list(pairwise([0, *(np.flatnonzero(np.diff(flags)) + 1).tolist(), len(flags)]))
