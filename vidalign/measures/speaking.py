"""The probability that a face makes the speech that is heard."""

from collections import Counter

import numpy as np

from vidalign.arrays import Array
from vidalign.measures.declaration import Column, SoundMeasure
from vidalign.speech.lips import Lips, lip_motion
from vidalign.speech.matching import SpeakingModel, best_lag, match
from vidalign.speech.ticks import RATE, window_sum
from vidalign.speech.voice import voice_changes

SPEAKING = Column("speaking", 256, visibility="mouth_visible")
MEASURE = SoundMeasure("speaking", (SPEAKING,), is_possible=lambda model: model.speaking is not None)
SHORTEST_SPEECH = 1.0  # seconds for which a track must speak to have a `sync_offset`


class SpeakingTracks:
    """Judges the faces of one video a block of time after another, and keeps what each track's lag is found from."""

    def __init__(self, model: SpeakingModel) -> None:
        self._model = model
        self._lag_evidence: dict[int, Array] = {}
        self._spoken_ticks: Counter[int] = Counter()

    def judge(self, powers: Array, lips: dict[int, Lips], block: Array) -> dict[int, Array]:
        """For each track, its probability at each tick; NaN far from any view of its mouth.

        `block` masks the ticks that are being judged. The others are their context.
        """
        voice = self._model.voice(voice_changes(powers))
        speaking = {}
        for track, its_lips in lips.items():
            verdict = match(self._model, lip_motion(its_lips), voice)
            speaking[track] = np.where(window_sum(its_lips.known, 0.5) > 0.01, verdict.speaking, np.nan)
            weights = verdict.speaking * its_lips.known * block
            self._lag_evidence[track] = self._lag_evidence.get(track, 0) + weights @ verdict.evidence
            self._spoken_ticks[track] += int((weights > 0.5).sum())
        return speaking

    def sync_offsets(self) -> dict[int, float]:
        """For the tracks that speak, the seconds by which the sound lags the lips."""
        speakers = (track for track, ticks in self._spoken_ticks.items() if ticks >= SHORTEST_SPEECH * RATE)
        return {track: round(best_lag(self._lag_evidence[track]), 3) for track in speakers}
