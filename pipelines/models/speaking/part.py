"""Adds a speaking model to a finished model's folder, since it learns from that model's own points."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from pipelines.models.amending import add_part
from pipelines.models.speaking.corpus import PersonClip
from pipelines.models.speaking.recordings import Recorder
from pipelines.models.speaking.trainer import Recordings, SpeakingRecipe, train_speaking
from vidalign.measures.speaking.part import PART, pack_speaking
from vidalign.training.card import Credit
from vidalign.training.checkpoints import Checkpoints


class Clips(NamedTuple):
    """For each of the `Recordings`."""

    speakers: Sequence[PersonClip]
    words: Sequence[PersonClip]
    unheard: Sequence[PersonClip]


def add_speaking(
    model: Path, clips: Clips, credits: list[Credit], recipe: SpeakingRecipe, checkpoints: Checkpoints
) -> None:
    recorder = Recorder(model, checkpoints)
    recordings = Recordings(
        recorder.recordings(clips.speakers, recipe.poor_copies),
        recorder.recordings(clips.words, poor_copies=0),
        recorder.recordings(clips.unheard, recipe.poor_copies, heard=False),
    )
    speaking = train_speaking(recordings, recipe, checkpoints.rng("speaking"))
    add_part(model, PART, pack_speaking(speaking), credits, {"speaking": asdict(recipe)})
