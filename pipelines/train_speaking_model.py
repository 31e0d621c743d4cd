"""Train the model that tells who speaks, with fixed seeds, and add it to a landmark model's folder.

    python pipelines/train_speaking_model.py DATA WORK MODEL

It learns from that model's own points, so it is the step after train_default_model.py. It needs the
`train-detector` extra. The tracked clips are kept in WORK, so a stopped run goes on.
"""

import sys
from dataclasses import asdict
from pathlib import Path

from vidalign.models.folder import ALIGNER, DETECTOR, SPEAKING, ModelFolder
from vidalign.models.speaking import pack_speaking
from vidalign.training.checkpoints import Checkpoints, digest
from vidalign.training.data.sets import DataSet
from vidalign.training.saving import add_part
from vidalign.training.speaking import corpus
from vidalign.training.speaking.recordings import Recording, read_recording
from vidalign.training.speaking.trainer import SpeakingRecipe, train_speaking


def train_speaking_model(data: Path, work: Path, model: Path, recipe: SpeakingRecipe) -> None:
    credits = [data_set.credit_for(data) for data_set in (*corpus.SPEAKERS, corpus.UNHEARD)]
    checkpoints, folder = Checkpoints(work, seed=0), ModelFolder.open(model)
    landmarks = digest(folder.checksums[ALIGNER], folder.checksums[DETECTOR], folder.thresholds)

    def recordings(data_set: DataSet, heard: bool) -> list[Recording]:
        clips = data_set.read(data)
        read = [read_recording(file, person, model, landmarks, checkpoints, heard) for file, person in clips]
        return [recording for recording in read if recording.is_usable]

    speakers = [recording for data_set in corpus.SPEAKERS for recording in recordings(data_set, heard=True)]
    speaking = train_speaking(speakers, recordings(corpus.UNHEARD, heard=False), recipe, checkpoints.rng("speaking"))
    add_part(model, SPEAKING, pack_speaking(speaking), credits, {"speaking": asdict(recipe)})


if __name__ == "__main__":
    match sys.argv[1:]:
        case [data_folder, work_folder, model_folder]:
            train_speaking_model(Path(data_folder), Path(work_folder), Path(model_folder), SpeakingRecipe())
        case _:
            sys.exit(__doc__)
