"""Trains a speaking model from recordings of speakers and of faces that are not heard."""

from dataclasses import dataclass

import numpy as np

from pipelines.models.speaking.recordings import Recording
from pipelines.models.speaking.takes import Take, cut_scene, varied_take, voiceless_powers
from vidalign.geometry.arrays import Array
from vidalign.measures.speaking.lips import lip_motion
from vidalign.measures.speaking.matching import Network, SpeakingModel, cues_of, lag_evidence
from vidalign.measures.speaking.voice import voice_changes

FOLDS = 3
VOICELESS_TICKS = 100


@dataclass(frozen=True)
class SpeakingRecipe:
    takes: int = 16  # of each recording
    most_takes: int = 200  # of one person, so that one with many recordings does not drown the others
    voiceless: int = 120  # pieces of music and noise
    matcher_steps: int = 400
    scenes: int = 4500
    decision_steps: int = 5000


def train_speaking(
    speakers: list[Recording], unheard: list[Recording], recipe: SpeakingRecipe, rng: np.random.Generator
) -> SpeakingModel:
    """The decision learns from matchers that did not see the people before them, as no user's people have been seen."""
    from pipelines.models.speaking.networks import train_decision, train_matchers  # Only these need PyTorch.

    takes = _takes(speakers, recipe, rng)
    voiceless = [voiceless_powers(VOICELESS_TICKS, rng) for _ in range(recipe.voiceless)]
    people = sorted({recording.person for recording in speakers})
    cues, speaking = [], []
    for fold in range(FOLDS):
        left_out = set(people[fold::FOLDS])
        seen = [take for take in takes if take.person not in left_out]
        strangers = [take for take in takes if take.person in left_out]
        lips, voice = train_matchers(seen, voiceless, recipe.matcher_steps, rng)
        for _ in range(recipe.scenes // FOLDS):
            its_cues, its_speaking = _example(lips, voice, strangers, unheard, voiceless, rng)
            cues.append(its_cues)
            speaking.append(its_speaking)
    decision = train_decision(np.concatenate(cues), np.concatenate(speaking), recipe.decision_steps, rng)
    return SpeakingModel(*train_matchers(takes, voiceless, recipe.matcher_steps, rng), decision)


def _takes(speakers: list[Recording], recipe: SpeakingRecipe, rng: np.random.Generator) -> list[Take]:
    takes = []
    for person in sorted({recording.person for recording in speakers}):
        own = [recording for recording in speakers if recording.person == person]
        others = [recording for recording in speakers if recording.person != person]
        for number in range(min(recipe.takes * len(own), recipe.most_takes)):
            takes.append(varied_take(own[number % len(own)], others, rng))
    return takes


def _example(
    lips: Network,
    voice: Network,
    takes: list[Take],
    unheard: list[Recording],
    voiceless: list[Array],
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """The cues and the truth of a new scene, where its mouth is in view."""
    scene = cut_scene(takes, unheard, voiceless, rng)
    motion, heard = lip_motion(scene.lips), voice(voice_changes(scene.powers))
    evidence = lag_evidence(lips(motion.changes), heard[:, :-1], motion.known)
    return cues_of(motion, evidence, heard[:, -1])[motion.known], scene.speaking[motion.known]
