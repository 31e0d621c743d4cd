"""Variations of recordings on the grid of ticks, and scenes that are cut together from them."""

from typing import NamedTuple

import numpy as np

from pipelines.models.speaking import sounds
from pipelines.models.speaking.recordings import Recording
from vidalign.geometry.arrays import Array
from vidalign.measures.speaking.lips import DISTANCES, Lips, lips_at
from vidalign.measures.speaking.ticks import LAG_PRIOR, LAGS, RATE, window_sum
from vidalign.measures.speaking.voice import SAMPLE_RATE, band_powers, sample_range

VOICED_SHARE = 0.03  # of a recording's loud power, above which a voice is heard
PAUSE_SECONDS = 0.3  # on each side of a voiced tick, in which someone still counts as speaking
HEARD_SHARE = 0.33  # of the faces in view
LEVEL = 2000.0  # the RMS of a take's sound, on the scale of int16


class Take(NamedTuple):
    person: str
    lips: Lips
    powers: Array  # (ticks, 32)
    voiced: Array  # (ticks,)


class Scene(NamedTuple):
    lips: Lips
    powers: Array
    speaking: Array  # (ticks,) whether these lips make the speech that is heard


def powers_of(samples: Array, ticks: int) -> Array:
    start, stop = sample_range(0, ticks)
    return band_powers(np.pad(LEVEL * samples, (-start, stop))[: stop - start])


def varied_lips(recording: Recording, pace: float, rng: np.random.Generator) -> Lips:
    """Played at this pace, on another face, with another tracker's noise, and at times at half the frame rate.

    The recordings are of lecturers and readers, who move their lips about twice as much as people in conversation.
    """
    every = 2 if rng.random() < 0.15 else 1
    distances = recording.distances[::every] - recording.distances.mean(axis=0)
    distances = distances * np.exp(rng.normal(-0.35, 0.4) + rng.normal(0, 0.2, DISTANCES))
    distances += rng.normal(0, rng.uniform(0, 0.005), distances.shape) + _wobble(len(distances), rng)
    return lips_at(np.arange(int(recording.seconds / pace * RATE)), recording.times[::every] / pace, distances)


def _wobble(rows: int, rng: np.random.Generator) -> Array:
    """Of the points, on a face that is hard to fit. The lips' gaps and the chin wobble together."""
    noise = rng.normal(0, 0.5, (rows, DISTANCES)) + rng.standard_normal((rows, 1)) * [1, 1, 0, 0.3, 0.7, 0, 0]
    return window_sum(noise, 0.1) * rng.uniform(0, 0.022)


def varied_take(recording: Recording, others: list[Recording], rng: np.random.Generator) -> Take:
    """Faster or slower, and so in another voice; with a room, noise, music, a murmur or a codec."""
    pace = np.exp(rng.uniform(-0.12, 0.28))
    lips = varied_lips(recording, pace, rng)
    ticks = len(lips.known)
    places = np.arange(ticks * SAMPLE_RATE // RATE) * pace
    samples = sounds.normalised(np.interp(places, np.arange(len(recording.samples)), recording.samples))
    loudness = powers_of(samples, ticks).sum(axis=1)
    voiced = loudness > VOICED_SHARE * np.quantile(loudness, 0.8)
    if rng.random() < 0.3:
        samples = sounds.in_a_room(samples, rng)
    murmur = sounds.normalised(np.resize(others[rng.integers(len(others))].samples.astype(np.float32), len(samples)))
    for chance, make, least_decibels in (0.5, sounds.noise, 3), (0.3, sounds.music, 3), (0.15, lambda *_: murmur, 9):
        if rng.random() < chance:
            samples = samples + make(len(samples), rng) * 10 ** (-rng.uniform(least_decibels, 25) / 20)
    if rng.random() < 0.15:
        samples = sounds.through_a_codec(sounds.normalised(samples), rng)
    return Take(recording.person, lips, powers_of(samples, ticks), voiced)


def voiceless_powers(ticks: int, rng: np.random.Generator) -> Array:
    """Music, or else noise or silence."""
    count = ticks * SAMPLE_RATE // RATE
    samples = sounds.noise(count, rng) * rng.choice([0, 0.03, 0.3])
    return powers_of(samples + sounds.music(count, rng) if rng.random() < 0.7 else samples, ticks)


def cut_scene(
    takes: list[Take], silent_faces: list[Recording], voiceless: list[Array], rng: np.random.Generator
) -> Scene:
    """Some turns of one face, who is heard in some of them, with one lag throughout."""
    turns = []
    is_heard = rng.random() < HEARD_SHARE
    for _ in range(rng.choice([1, 1, 2, 3, 5, 7])):
        take = takes[rng.integers(len(takes))]
        if is_heard:
            turns.append(Scene(take.lips, take.powers, window_sum(take.voiced, PAUSE_SECONDS) > 0.01))
        else:
            ticks = len(take.voiced)
            heard = (
                take.powers
                if rng.random() < 0.8
                else np.resize(voiceless[rng.integers(len(voiceless))], take.powers.shape)
            )
            others = [other for other in takes if other.person != take.person] or takes
            turns.append(Scene(_unheard_lips(ticks, others, silent_faces, rng), heard, np.zeros(ticks, bool)))
        if rng.random() < 0.5:
            is_heard = rng.random() < HEARD_SHARE
    lag = rng.choice(LAGS, p=np.exp(LAG_PRIOR.astype(float)) / np.exp(LAG_PRIOR.astype(float)).sum()).clip(-12, 12)
    return Scene(
        Lips(*map(np.concatenate, zip(*(turn.lips for turn in turns), strict=True))),
        np.roll(np.concatenate([turn.powers for turn in turns]), lag, axis=0),
        np.concatenate([turn.speaking for turn in turns]),
    )


def _unheard_lips(ticks: int, talkers: list[Take], silent_faces: list[Recording], rng: np.random.Generator) -> Lips:
    kind = rng.choice(["talks", "is filmed", "listens", "pulls faces", "chews"], p=[0.4, 0.35, 0.12, 0.07, 0.06])
    talk = talkers[rng.integers(len(talkers))].lips.distances
    talk = np.resize(np.concatenate([talk, talk[::-1]]), (ticks, DISTANCES))
    if kind == "is filmed":
        face = silent_faces[rng.integers(len(silent_faces))]
        first = int(rng.uniform(0, max(0, face.seconds * RATE - ticks)))
        lips = lips_at(first + np.arange(ticks), face.times, face.distances)
        distances = (lips.distances - lips.distances.mean(axis=0)) * np.exp(rng.normal(0, 0.3))
        return Lips(distances[:: rng.choice([1, -1])] if lips.known.all() else distances, lips.known)
    if kind == "listens":
        talk = talk * rng.uniform(0, 0.25) + _wobble(ticks, rng)
    elif kind == "pulls faces":
        slowed = np.arange(ticks) / rng.uniform(2.5, 7)
        talk = np.column_stack([np.interp(slowed, np.arange(ticks), series) for series in talk.T]) * rng.uniform(1, 3)
    elif kind == "chews":
        phases = np.cumsum(rng.uniform(1, 2.2) * np.exp(rng.normal(0, 0.15, ticks))) * 2 * np.pi / RATE
        talk = np.sin(phases)[:, None] * rng.normal([0.3, 0.5, 0, 0.4, 1, 0, 0], 0.3) * rng.uniform(0.02, 0.12)
    return Lips((talk + rng.normal(0, 0.004, talk.shape)).astype(np.float32), np.ones(ticks, bool))
