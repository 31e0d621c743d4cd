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
from vidalign.measures.speaking.lips import DISTANCES, LONGEST_STEP, Lips, lip_motion, lips_at
from vidalign.measures.speaking.matching import CONTEXT_SECONDS, VOICE_SECONDS, SpeakingModel, best_lag, match
from vidalign.measures.speaking.ticks import MOST_LAG, RATE, window_sum
from vidalign.measures.speaking.voice import BANDS, SAMPLE_RATE, band_powers, sample_range, voice_changes

if TYPE_CHECKING:
    from vidalign.media.sound import Sound

LIP_COLUMNS = tuple(f"lip_distance_{number}" for number in range(DISTANCES))
SYNC_OFFSET = "sync_offset"
BLOCK_SECONDS = 16.0
SHORTEST_SPEECH = 1.0  # seconds for which a track must speak to have a `sync_offset`


class Mouths(NamedTuple):
    """A row for each face in some frames."""

    time: Array
    track: Array
    distances: Array
    in_view: Array  # neither hidden nor interpolated

    @staticmethod
    def of(faces: Mapping[str, Array]) -> "Mouths":
        in_view = ~(faces["mouth_visible"] < 0.5) & (faces["source"] != "interpolated")
        return Mouths(faces["time"], faces["track"], np.column_stack([faces[name] for name in LIP_COLUMNS]), in_view)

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
        self._mouths = Mouths(np.zeros(0), np.zeros(0, int), np.zeros((0, DISTANCES), np.float32), np.zeros(0, bool))
        self._judged = 0  # of those rows, which are kept as context
        self._lag_evidence: dict[int, Array] = {}
        self._spoken_ticks: Counter[int] = Counter()

    def push(self, faces: Mapping[str, Array], known_until: float) -> Array:
        self._mouths = Mouths(*map(np.concatenate, zip(self._mouths, Mouths.of(faces), strict=True)))
        return self._judge_blocks(known_until)

    def finish(self) -> Array:
        return self._judge_blocks(known_until=np.inf)

    def track_values(self) -> TrackValues:
        """For the tracks that speak, the seconds by which the sound lags the lips."""
        speakers = (track for track, ticks in self._spoken_ticks.items() if ticks >= SHORTEST_SPEECH * RATE)
        return {track: {SYNC_OFFSET: round(best_lag(self._lag_evidence[track]), 3)} for track in speakers}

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
        ticks = np.arange(int(near.time[0] * RATE) - MOST_LAG, int(near.time[-1] * RATE) + MOST_LAG + 2)
        tracks = (near.take((near.track == track) & near.in_view) for track in np.unique(own.track))
        seen = [its for its in tracks if len(its.time) > 1 and np.diff(its.time).min() <= LONGEST_STEP]
        values = np.full(len(own.time), np.nan)
        powers = self._sound.between(int(ticks[0]), int(ticks[-1]) + 1) if seen else None
        if powers is None:
            return values
        voice, in_block = self._model.voice(voice_changes(powers)), (ticks >= start * RATE) & (ticks < end * RATE)
        for its in seen:
            track = int(its.track[0])
            span = slice(*np.searchsorted(ticks / RATE, [its.time[0] - VOICE_SECONDS, its.time[-1] + VOICE_SECONDS]))
            lips, rows = lips_at(ticks[span], its.time, its.distances), (own.track == track) & own.in_view
            speaking = self._judge_track(track, lips, voice[span], in_block[span])
            values[rows] = np.interp(own.time[rows] * RATE, ticks[span], speaking)
        return values

    def _judge_track(self, track: int, lips: Lips, voice: Array, in_block: Array) -> Array:
        """Its probability at each tick; NaN far from any view of its mouth."""
        verdict = match(self._model, lip_motion(lips), voice)
        weights = verdict.speaking * lips.known * in_block
        self._lag_evidence[track] = self._lag_evidence.get(track, 0) + weights @ verdict.evidence
        self._spoken_ticks[track] += int((weights > 0.5).sum())
        return np.where(window_sum(lips.known, 0.5) > 0.01, verdict.speaking, np.nan)
