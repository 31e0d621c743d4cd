"""Adds a speaking model to a finished model's folder, since it learns from that model's own points."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from pipelines.models.amending import add_part
from pipelines.models.speaking.corpus import PersonClip
from pipelines.models.speaking.recordings import Recording, read_recording
from pipelines.models.speaking.trainer import SpeakingRecipe, train_speaking
from vidalign.measures.speaking.part import PART, pack_speaking
from vidalign.models.folder import ALIGNER, DETECTOR, ModelFolder
from vidalign.training.card import Credit
from vidalign.training.checkpoints import Checkpoints, digest


def add_speaking(
    model: Path,
    speakers: Sequence[PersonClip],
    unheard: Sequence[PersonClip],
    credits: list[Credit],
    recipe: SpeakingRecipe,
    checkpoints: Checkpoints,
) -> None:
    """The faces of `unheard` are put under other people's sound."""
    folder = ModelFolder.open(model)
    landmarks = digest(folder.checksums[ALIGNER], folder.checksums[DETECTOR], folder.thresholds)

    def recordings(clips: Sequence[PersonClip], heard: bool) -> list[Recording]:
        read = [read_recording(file, person, model, landmarks, checkpoints, heard) for file, person in clips]
        return [recording for recording in read if recording.is_usable]

    heard, silent = recordings(speakers, heard=True), recordings(unheard, heard=False)
    speaking = train_speaking(heard, silent, recipe, checkpoints.rng("speaking"))
    add_part(model, PART, pack_speaking(speaking), credits, {"speaking": asdict(recipe)})
