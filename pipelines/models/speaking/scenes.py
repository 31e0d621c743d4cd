"""Conversations that are composed from takes, so that it is known who is heard at each tick."""

from typing import NamedTuple

import numpy as np

from pipelines.models.speaking.recordings import Recording
from pipelines.models.speaking.takes import Take, quieter, with_background, wobble
from vidalign.geometry.arrays import Array
from vidalign.measures.speaking.lags import LAG_PRIOR, LAGS, MOST_LAG, STEP
from vidalign.measures.speaking.lips import DISTANCES, Lips, lips_at
from vidalign.measures.speaking.matching import Face
from vidalign.measures.speaking.ticks import RATE, window_mean

FEWEST_STEPS, MOST_STEPS = 5, 100
SMALL_FACE = 70  # pixels
PAUSE_TICKS = 9  # half of the longest pause in which someone still counts as speaking
EDGE_TICKS = 3  # before and after the voice, in which they count so too


class Material(NamedTuple):
    """What scenes are made of."""

    takes: list[list[Take]]  # in groups that are equally hard to read, as a real face is throughout a shot
    unheard: list[Recording]
    voiceless: list[Array]
    # The most of someone else's motion that is mixed into a speaker's. Casual speech matches worse than any take.
    mismatch: float
    # Whether several faces may all be unheard throughout a voice-over. Weak matchers then leave speakers unmarked.
    group_voice_overs: bool


class Scene(NamedTuple):
    faces: list[Face]
    powers: Array  # from `MOST_LAG` ticks before step 0
    speaking: list[Array]  # for each face, whether it makes the speech that is heard


def compose_scene(material: Material, rng: np.random.Generator) -> Scene:
    """Up to three faces and a voice from off screen, with one lag."""
    steps = int(np.exp(rng.uniform(np.log(FEWEST_STEPS), np.log(MOST_STEPS))))
    ticks = steps * STEP + 2 * MOST_LAG
    *in_view, off_screen = _turns(rng.choice([1, 2, 3], p=[0.4, 0.48, 0.12]), ticks, material.group_voice_overs, rng)
    powers = _talk(material.takes, ticks, rng).powers * off_screen[:, None]
    talking_share = rng.choice([0.45, 1.0])  # of the faces, which talk on when they are not heard
    faces, speaking = [], []
    for is_heard in in_view:
        talk = _talk(material.takes, ticks, rng)
        powers = powers + talk.powers * is_heard[:, None] * quieter(-3, 3, rng)
        if len(in_view) == 1:  # In a wide shot of one person who talks, the voice is nearly always theirs.
            talking_share = 0.35 if talk.lips.face_widths.mean() < SMALL_FACE else 0.65
        lips = _lips_through(is_heard, talk.lips, rng.random() < talking_share, material, rng)
        speaks = ~_widened(~_widened(talk.voiced & is_heard, PAUSE_TICKS), PAUSE_TICKS - EDGE_TICKS)
        first, stop = (0, steps) if rng.random() < 0.7 else np.sort(rng.choice(steps + 1, 2, replace=False))
        own_lag = round(rng.normal(0, rng.choice([0.4, 2.5], p=[0.7, 0.3])))
        seen = slice(MOST_LAG + own_lag + first * STEP, MOST_LAG + own_lag + stop * STEP)
        faces.append(Face(first, lips.take(seen)))
        speaking.append(speaks[seen])
    if rng.random() < 0.1:
        powers = powers + _talk(material.takes, ticks, rng).powers * quieter(12, 25, rng)
    lag = rng.choice(LAGS, p=LAG_PRIOR)
    powers = np.roll(with_background(powers, material.voiceless, rng), lag, axis=0)
    if rng.random() < 0.5:  # The file holds no more than this.
        powers[:MOST_LAG] = powers[-MOST_LAG:] = 0
        for face, speaks in zip(faces, speaking, strict=True):
            heard_at = np.arange(face.span.start, face.span.stop) + lag
            speaks &= (heard_at >= -PAUSE_TICKS) & (heard_at < steps * STEP + PAUSE_TICKS)
    return Scene(faces, powers.astype(np.float32), speaking)


def _turns(faces: int, ticks: int, group_voice_overs: bool, rng: np.random.Generator) -> Array:
    """(faces + 1, ticks) when each is heard. The last is off screen."""
    is_heard = np.zeros((faces + 1, ticks), bool)
    kind = rng.choice(["one", "two at once", "turns", "nobody"], p=[0.48, 0.08, 0.4, 0.04])
    if kind == "one":
        is_heard[rng.integers(faces + 1 if faces == 1 or group_voice_overs else faces)] = True
    elif kind == "two at once":
        is_heard[:2] = faces > 1 or rng.random() < 0.3
        is_heard[-1] |= faces == 1
    start, speaker = 0, faces
    while kind == "turns" and start < ticks:
        length = int(RATE * (rng.uniform(0.4, 1.2) if rng.random() < 0.3 else rng.uniform(1.5, 6)))
        chances = np.append(np.ones(faces), 0.4)
        chances[speaker] *= 0.3
        speaker = rng.choice(faces + 1, p=chances / chances.sum())
        is_heard[speaker, start : start + length] = True
        start += max(1, length + int(RATE * rng.choice([0, rng.uniform(-0.6, 1.5)], p=[0.5, 0.5])))
    return is_heard


def _talk(groups: list[list[Take]], ticks: int, rng: np.random.Generator) -> Take:
    """Takes of one group, one after another, without the silence at their ends."""
    takes = groups[rng.integers(len(groups))]
    parts, length, skipped = [], 0, int(rng.integers(RATE))
    while length < skipped + ticks:
        take = takes[rng.integers(len(takes))]
        voiced = np.flatnonzero(take.voiced)
        kept = slice(max(0, voiced[0] - 4), voiced[-1] + 5)
        parts.append([series[kept] for series in (*take.lips, take.powers, take.voiced)])
        length += len(parts[-1][0])
    *lips, powers, voiced = (np.concatenate(series)[skipped : skipped + ticks] for series in zip(*parts, strict=True))
    return Take("", Lips(*lips), powers, voiced)


def _lips_through(is_heard: Array, talk: Lips, talks_on: bool, material: Material, rng: np.random.Generator) -> Lips:
    """A face that talks when it is heard, and does something else between."""
    ticks, mismatch = len(is_heard), material.mismatch * rng.random()
    talking = (talk.distances + mismatch * _talk(material.takes, ticks, rng).lips.distances) / np.hypot(1, mismatch)
    known = talk.known.copy()
    if rng.random() < 0.15:
        hidden = rng.integers(ticks)
        known[hidden : hidden + rng.integers(3, 40)] = False
    if talks_on:
        return Lips(talking, known, talk.face_widths)
    is_moving = _widened(is_heard, int(rng.integers(6)))  # Lips move before the voice sets in.
    share = window_mean(is_moving[:, None], np.ones(ticks, bool), 0.1)
    at_rest = rng.random() * talking[np.argsort(talking[:, 0])[: ticks // 5]].mean(axis=0)
    distances = share * talking + (1 - share) * (at_rest + _silent_motion(ticks, material, rng))
    return Lips(distances, known, talk.face_widths)


def _silent_motion(ticks: int, material: Material, rng: np.random.Generator) -> Array:
    kind = rng.choice(["is filmed", "listens", "pulls faces", "chews"], p=[0.5, 0.33, 0.1, 0.07])
    if kind == "is filmed":
        face = material.unheard[rng.integers(len(material.unheard))]
        first = int(rng.uniform(0, max(0, face.seconds * RATE - ticks)))
        distances, known, _ = lips_at(first + np.arange(ticks), face.times, face.distances, face.face_widths)
        seen = distances[known] if known.any() else distances
        seen = (seen - seen.mean(axis=0)) * np.exp(rng.normal(0, 0.3))
        return np.resize(np.concatenate([seen, seen[::-1]]), (ticks, DISTANCES))[:: rng.choice([1, -1])]
    motion = _talk(material.takes, ticks, rng).lips.distances
    if kind == "listens":
        motion = motion * rng.uniform(0, 0.25)
    elif kind == "pulls faces":
        slowed = np.arange(ticks) / rng.uniform(2.5, 7)
        motion = np.column_stack([np.interp(slowed, np.arange(ticks), series) for series in motion.T])
        motion *= rng.uniform(1, 3)
    else:
        phases = np.cumsum(rng.uniform(1, 2.2) * np.exp(rng.normal(0, 0.15, ticks))) * 2 * np.pi / RATE
        motion = np.sin(phases)[:, None] * rng.normal([0.3, 0.5, 0, 0.4, 1, 0, 0], 0.3) * rng.uniform(0.02, 0.12)
    return motion + rng.normal(0, rng.uniform(0, 0.005), motion.shape) + wobble(ticks, rng)


def _widened(mask: Array, ticks: int) -> Array:
    return np.convolve(mask, np.ones(2 * ticks + 1), "same") > 0
