"""Variations of recordings, on the grid of ticks. Sounds are mixed by adding their band powers."""

from typing import NamedTuple

import numpy as np

from pipelines.models.speaking import sounds
from pipelines.models.speaking.recordings import Recording
from vidalign.geometry.arrays import Array
from vidalign.measures.speaking.lips import DISTANCES, Lips, lips_at
from vidalign.measures.speaking.ticks import RATE, window_sum
from vidalign.measures.speaking.voice import SAMPLE_RATE, band_powers, sample_range

VOICED_SHARE = 0.03  # of a recording's loud power, above which a voice is heard
LEVEL = 2000.0  # the RMS of a take's sound, on the scale of int16
VOICELESS_TICKS = 150


class Take(NamedTuple):
    person: str
    lips: Lips
    powers: Array  # (ticks, 32)
    voiced: Array  # (ticks,)

    def lagging(self, ticks: int) -> "Take":
        """With its sound that much later."""
        return self._replace(powers=np.roll(self.powers, ticks, axis=0), voiced=np.roll(self.voiced, ticks))


def powers_of(samples: Array, ticks: int) -> Array:
    start, stop = sample_range(0, ticks)
    return band_powers(np.pad(LEVEL * samples, (-start, stop))[: stop - start])


def quieter(least_decibels: float, most_decibels: float, rng: np.random.Generator) -> float:
    """A factor for powers."""
    return 10 ** (-rng.uniform(least_decibels, most_decibels) / 10)


def varied_take(recording: Recording, rng: np.random.Generator) -> Take:
    """Faster or slower, and so in another voice; at times in a room, or through a codec."""
    pace = np.exp(rng.uniform(-0.18, 0.25))
    lips = _varied_lips(recording, pace, rng)
    ticks = len(lips.known)
    places = np.arange(ticks * SAMPLE_RATE // RATE) * pace
    samples = sounds.normalised(np.interp(places, np.arange(len(recording.samples)), recording.samples))
    loudness = powers_of(samples, ticks).sum(axis=1)
    if rng.random() < 0.3:
        samples = sounds.in_a_room(samples, rng)
    if rng.random() < 0.1:
        samples = sounds.through_a_codec(samples, rng)
    voiced = loudness > VOICED_SHARE * np.quantile(loudness, 0.8)
    return Take(recording.person, lips, powers_of(samples, ticks), voiced)


def _varied_lips(recording: Recording, pace: float, rng: np.random.Generator) -> Lips:
    """Played at this pace, on another face, and at times at half the frame rate.

    The recordings are of lecturers and readers, who move their lips more than people in conversation.
    """
    every = 2 if rng.random() < 0.1 else 1
    distances = recording.distances[::every] - recording.distances.mean(axis=0)
    other_face = np.diag(np.exp(rng.normal(0, 0.2, DISTANCES))) + rng.normal(0, 0.06, (DISTANCES, DISTANCES))
    distances = distances @ other_face * np.exp(rng.normal(-0.1, 0.35))
    distances += rng.normal(0, rng.uniform(0, 0.004), distances.shape) + wobble(len(distances), rng)
    ticks = np.arange(int(recording.seconds / pace * RATE))
    return lips_at(ticks, recording.times[::every] / pace, distances, recording.face_widths[::every])


def wobble(rows: int, rng: np.random.Generator) -> Array:
    """Of the points, on a face that is hard to fit. The lips' gaps and the chin wobble together."""
    together = np.array([rng.random(), 1, 0, 0.3, 0.7, 0, 0])
    noise = rng.normal(0, 0.5, (rows, DISTANCES)) * np.maximum(together, [0, 1, 1, 1, 1, 1, 1])
    return window_sum(noise + rng.standard_normal((rows, 1)) * together, 0.1) * 0.02 * rng.random() ** 3


def voiceless_powers(rng: np.random.Generator) -> Array:
    """Music or noise, as loud as a take."""
    make = sounds.music if rng.random() < 0.5 else sounds.noise
    return powers_of(make(VOICELESS_TICKS * SAMPLE_RATE // RATE, rng), VOICELESS_TICKS)


def with_background(powers: Array, voiceless: list[Array], rng: np.random.Generator) -> Array:
    """Music or noise, from unnoticeable to nearly as loud as the voice."""
    for least_decibels in 2, 15:
        background = np.resize(voiceless[rng.integers(len(voiceless))], powers.shape)
        powers = powers + background * quieter(least_decibels, 55, rng)
    return powers
