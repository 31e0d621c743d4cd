"""Train the model that tells who speaks, with fixed seeds, and add it to a landmark model's folder.

    python -m pipelines.models.train_speaking_model DATA WORK MODEL

It learns from that model's own points, so it is the step after train_default_model.py. It needs the
`build-models` extra. The tracked clips are kept in WORK, so a stopped run goes on.
"""

import sys
from pathlib import Path

from pipelines.models.speaking import corpus
from pipelines.models.speaking.part import add_speaking
from pipelines.models.speaking.trainer import SpeakingRecipe
from vidalign.training.checkpoints import Checkpoints


def train_speaking_model(data: Path, work: Path, model: Path, recipe: SpeakingRecipe) -> None:
    credits = [data_set.credit_for(data) for data_set in (*corpus.SPEAKERS, corpus.UNHEARD)]
    speakers = [clip for data_set in corpus.SPEAKERS for clip in data_set.read(data)]
    add_speaking(model, speakers, corpus.UNHEARD.read(data), credits, recipe, Checkpoints(work, seed=0))


if __name__ == "__main__":
    match sys.argv[1:]:
        case [data_folder, work_folder, model_folder]:
            train_speaking_model(Path(data_folder), Path(work_folder), Path(model_folder), SpeakingRecipe())
        case _:
            sys.exit(__doc__)
