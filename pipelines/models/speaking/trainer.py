"""Trains a speaking model from recordings of speakers and of faces that are not heard."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipelines.models.speaking.recordings import Recording
from pipelines.models.speaking.scenes import Material, compose_scene
from pipelines.models.speaking.takes import Take, quieter, varied_take, voiceless_powers, with_background
from vidalign.geometry.arrays import Array
from vidalign.measures.speaking.deciding import SpeakingModel, joint_cues
from vidalign.measures.speaking.lips import lip_motion
from vidalign.measures.speaking.matching import VOICE_COUNTS, Match, Matchers, match_faces
from vidalign.measures.speaking.voice import voice_changes

FOLDS = 3
GROUP = 6  # takes


@dataclass(frozen=True)
class SpeakingRecipe:
    poor_copies: int = 2  # of each clip
    takes: int = 6  # of each clip and copy
    most_takes: int = 200  # of one person, so that one with many recordings does not drown the others
    voiceless: int = 120  # pieces of music and noise
    matcher_steps: int = 2500
    restraint: float = 0.1  # the matchers' dropout, which their weight decay follows
    mismatch: float = 0.0  # this and the next are the scenes' `Material`
    group_voice_overs: bool = True
    scenes: int = 6000
    decision_steps: int = 3000


class Recordings(NamedTuple):
    speakers: list[Recording]
    words: list[Recording]  # too short for scenes, so only the matchers learn from them
    unheard: list[Recording]  # faces that are put under other people's sound


def train_speaking(recordings: Recordings, recipe: SpeakingRecipe, rng: np.random.Generator) -> SpeakingModel:
    """The decision learns from matchers that did not see the people before them, as no user's people have been seen."""
    from pipelines.models.speaking.networks import train_judge, train_matchers  # Only these need PyTorch.

    takes = _takes(recordings.speakers, recipe, rng)
    every_take = takes + [varied_take(recording, rng) for recording in recordings.words * 2]
    voiceless = [voiceless_powers(rng) for _ in range(recipe.voiceless)]
    examples = [(take.person, _example(take, takes, voiceless, rng)) for take in every_take]
    no_voice = [voice_changes(powers) for powers in voiceless]

    def matchers_without(left_out: list[str]) -> Matchers:
        seen = [example for person, example in examples if person not in left_out]
        return train_matchers(seen, no_voice, recipe.matcher_steps, recipe.restraint, rng)

    people = sorted({take.person for take in takes})
    scenes: list[list[Match]] = []
    speaking: list[Array] = []
    for left_out in (people[fold::FOLDS] for fold in range(FOLDS)):
        matchers = matchers_without(left_out)
        strangers = [group for person in left_out for group in _by_size(_in_sync(takes, person, matchers))]
        material = Material(strangers, recordings.unheard, voiceless, recipe.mismatch, recipe.group_voice_overs)
        for _ in range(recipe.scenes // FOLDS):
            scene = compose_scene(material, rng)
            scenes.append(match_faces(matchers, scene.faces, scene.powers))
            speaking += scene.speaking
    faces = [match for matches in scenes for match in matches]
    known = [match.face.lips.known for match in faces]
    alone = train_judge([match.cues for match in faces], known, speaking, recipe.decision_steps, rng)
    cues = [its_cues for matches in scenes for its_cues in joint_cues(alone, matches)]
    return SpeakingModel(matchers_without([]), alone, train_judge(cues, known, speaking, recipe.decision_steps, rng))


def _takes(speakers: list[Recording], recipe: SpeakingRecipe, rng: np.random.Generator) -> list[Take]:
    takes = []
    for person in sorted({recording.person for recording in speakers}):
        own = [recording for recording in speakers if recording.person == person]
        numbers = np.resize(rng.permutation(len(own)), min(recipe.takes * len(own), recipe.most_takes))
        takes += [varied_take(own[number], rng) for number in numbers]
    return takes


def _in_sync(takes: list[Take], person: str, matchers: Matchers) -> list[Take]:
    """That person's takes without their recordings' own lag, which would make the lag of a scene jump."""
    own = [take for take in takes if take.person == person]
    lips = np.concatenate([matchers.lips(lip_motion(take.lips).changes) for take in own])
    voice = np.concatenate([matchers.voice(voice_changes(take.powers)) for take in own])[:, :-VOICE_COUNTS]
    shift = max(range(-3, 4), key=lambda ticks: np.vdot(lips, np.roll(voice, ticks, axis=0)))
    return [take.lagging(shift) for take in own]


def _by_size(takes: list[Take]) -> list[list[Take]]:
    """In groups whose faces are about as large."""
    ordered = sorted(takes, key=lambda take: take.lips.face_widths.mean())
    return [ordered[first : first + GROUP] for first in range(0, len(ordered), GROUP)]


def _example(take: Take, others: list[Take], voiceless: list[Array], rng: np.random.Generator) -> Array:
    """What the matchers learn from. In some, a second voice talks as well."""
    powers, voiced, are_two = take.powers, take.voiced, False
    if rng.random() < 0.35:
        other, share = others[rng.integers(len(others))], quieter(-2, 14, rng)
        powers = powers + share * np.resize(other.powers, powers.shape)
        if are_two := share > 0.2:
            voiced = voiced | np.resize(other.voiced, len(voiced))
    heard = voice_changes(with_background(powers, voiceless, rng))
    return np.column_stack([lip_motion(take.lips).changes, heard, voiced, voiced & are_two])
