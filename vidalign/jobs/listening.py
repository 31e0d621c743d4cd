"""Fills `speaking` in a video's rows as they go by.

It reads the finished rows and the sound in blocks of the video's own time. So it gives the same values however the
rows were made, whole or in segments.
"""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from vidalign.arrays import Array
from vidalign.measures.speaking import SPEAKING, SpeakingTracks
from vidalign.media.sound import Sound
from vidalign.sources.source import VideoInput
from vidalign.speech.lips import DISTANCES, Lips, lips_at
from vidalign.speech.matching import CONTEXT_SECONDS, SpeakingModel
from vidalign.speech.ticks import MOST_LAG, RATE
from vidalign.speech.voice import BANDS, SAMPLE_RATE, band_powers, sample_range
from vidalign.store.rows import LIPS, FrameRows
from vidalign.store.schema import with_column

BLOCK_SECONDS = 16.0


class Mouths(NamedTuple):
    """A row for each face in some frames."""

    time: Array
    track: Array
    distances: Array
    in_view: Array  # neither hidden nor interpolated


class HeldRows(NamedTuple):
    rows: FrameRows
    mouths: Mouths
    speaking: Array  # filled in as blocks are judged

    @property
    def last_time(self) -> float:
        return float(self.rows.frames["time"][-1].as_py())


class BandPowers:
    """A video's sound on the grid of ticks, read forwards and only once it is asked for."""

    def __init__(self, video: VideoInput, start_time: float | None, alive: Callable[[], None]) -> None:
        self._open = lambda needed_from: Sound(video, start_time, SAMPLE_RATE, 1, needed_from, alive)
        self._sound: Sound | None = None
        self._is_broken = False
        self._first_tick, self._powers = 0, np.zeros((0, 2 * BANDS), np.float32)

    def between(self, first_tick: int, stop_tick: int) -> Array | None:
        """None where there is no sound that can be decoded."""
        self._powers, self._first_tick = self._powers[max(0, first_tick - self._first_tick) :], first_tick
        if not self._is_broken and first_tick + len(self._powers) < stop_tick:
            start, stop = sample_range(first_tick + len(self._powers), stop_tick)
            self._sound = self._sound or self._open(start / SAMPLE_RATE)
            self._sound.forget(start / SAMPLE_RATE)
            self._powers = np.concatenate([self._powers, band_powers(self._sound.between(start, stop)[:, 0])])
            self._is_broken = not self._sound.has_samples
        return None if self._is_broken else self._powers[: stop_tick - first_tick]

    def close(self) -> None:
        if self._sound is not None:
            self._sound.close()


class SpeakingFiller:
    def __init__(self, model: SpeakingModel | None, video: VideoInput, alive: Callable[[], None]) -> None:
        self._tracks = None if model is None else SpeakingTracks(model)
        self._video, self._alive = video, alive
        self._held: deque[HeldRows] = deque()  # not yet given back
        self._earlier: deque[HeldRows] = deque()  # given back, but still context
        self._judged_until = -math.inf

    def sync_offsets(self) -> dict[int, float]:
        """Once all the rows have gone by."""
        return {} if self._tracks is None else self._tracks.sync_offsets()

    def filled(
        self, rows: Iterable[FrameRows], facts: Callable[[], dict[str, Any]]
    ) -> Generator[FrameRows, None, None]:
        """The same rows, up to 24 s later and without `lips`. `facts` gives the video's columns of `videos`."""
        rows = iter(rows)
        first = next(rows, None)
        if first is None:
            return
        video = facts()  # They are known once a frame has been decoded.
        if self._tracks is None or not video["has_audio"]:
            yield from map(_without_lips, chain([first], rows))
            return
        with closing(BandPowers(self._video, video["start_time"], self._alive)) as sound:
            for some_rows in chain([first], rows):
                mouths = _mouths(some_rows.landmarks)
                self._held.append(HeldRows(_without_lips(some_rows), mouths, np.full(len(mouths.time), np.nan)))
                yield from self._judge_blocks(self._tracks, sound, known_until=self._held[-1].last_time)
            yield from self._judge_blocks(self._tracks, sound, known_until=math.inf)

    def _judge_blocks(self, tracks: SpeakingTracks, sound: BandPowers, known_until: float) -> Iterator[FrameRows]:
        while self._held:
            times = self._held[0].rows.frames["time"].to_numpy()
            start = times[times >= self._judged_until][0] // BLOCK_SECONDS * BLOCK_SECONDS
            if known_until < start + BLOCK_SECONDS + CONTEXT_SECONDS:
                return
            while self._earlier and self._earlier[0].last_time < start - CONTEXT_SECONDS:
                self._earlier.popleft()
            self._judge_block(tracks, sound, start, start + BLOCK_SECONDS)
            self._judged_until = start + BLOCK_SECONDS
            while self._held and self._held[0].last_time < self._judged_until:
                self._earlier.append(self._held.popleft())
                yield _with_speaking(self._earlier[-1])

    def _judge_block(self, tracks: SpeakingTracks, sound: BandPowers, start: float, end: float) -> None:
        mouths = Mouths(
            *map(np.concatenate, zip(*(held.mouths for held in (*self._earlier, *self._held)), strict=True))
        )
        near = (mouths.time >= start - CONTEXT_SECONDS) & (mouths.time < end + CONTEXT_SECONDS)
        if not near.any():
            return
        first_time, last_time = mouths.time[near][[0, -1]]
        ticks = np.arange(int(first_time * RATE) - MOST_LAG, int(last_time * RATE) + MOST_LAG + 2)
        lips: dict[int, Lips] = {}
        for track in np.unique(mouths.track[(mouths.time >= start) & (mouths.time < end)]).tolist():
            rows = near & (mouths.track == track) & mouths.in_view
            its_lips = lips_at(ticks, mouths.time[rows], mouths.distances[rows])
            if its_lips.known.any():
                lips[track] = its_lips
        powers = sound.between(int(ticks[0]), int(ticks[-1]) + 1) if lips else None
        if powers is None:
            return
        block = (ticks >= start * RATE) & (ticks < end * RATE)
        for track, speaking in tracks.judge(powers, lips, block).items():
            for _, its, values in self._held:
                rows = (its.track == track) & (its.time >= start) & (its.time < end) & its.in_view
                values[rows] = np.interp(its.time[rows] * RATE, ticks, speaking)


def _mouths(landmarks: pa.Table) -> Mouths:
    time, track, visible, source = (landmarks[name].to_numpy() for name in ("time", "track", "mouth_visible", "source"))
    distances = landmarks[LIPS.name].combine_chunks().flatten().to_numpy().reshape(-1, DISTANCES)
    return Mouths(time, track, distances, ~(visible < 0.5) & (source != "interpolated"))


def _without_lips(rows: FrameRows) -> FrameRows:
    return rows._replace(landmarks=rows.landmarks.drop_columns(LIPS.name))


def _with_speaking(held: HeldRows) -> FrameRows:
    values = SPEAKING.rounded(held.speaking)
    return held.rows._replace(
        landmarks=with_column(held.rows.landmarks, SPEAKING.name, pa.array(values, mask=np.isnan(values)))
    )
