"""Train the model that tells who speaks, with fixed seeds, and add it to a landmark model's folder.

    python -m pipelines.models.train_speaking_model DATA WORK MODEL

It learns from that model's own points, and from open clips only if that model's terms are open. It needs the
`build-models` extra. The tracked clips are kept in WORK, so a stopped run goes on.
"""

import sys
from dataclasses import replace
from pathlib import Path

from pipelines.models.data.sets import OpenData
from pipelines.models.speaking import corpus
from pipelines.models.speaking.part import add_speaking
from pipelines.models.speaking.trainer import SpeakingRecipe
from vidalign.models.folder import ModelFolder
from vidalign.models.terms import Terms
from vidalign.training.checkpoints import Checkpoints

OPEN_TAKES = 60  # There are few open speakers, so each is varied more often.


def train_speaking_model(data: Path, work: Path, model: Path, recipe: SpeakingRecipe) -> None:
    checkpoints = Checkpoints(work, seed=0)
    if Terms.RESEARCH not in ModelFolder.open(model).terms:
        # No open footage shows people who are not heard, so the speakers also stand under each other's sound.
        open_data = OpenData(data)
        speakers = [*open_data.read(corpus.GRID), *open_data.read(corpus.GRID_FIRST_SPEAKER)]
        recipe = replace(recipe, takes=OPEN_TAKES)
        add_speaking(model, speakers, open_data.read(corpus.GRID), open_data.credits, recipe, checkpoints)
        return
    credits = [data_set.credit_for(data) for data_set in (*corpus.SPEAKERS, corpus.UNHEARD)]
    speakers = [clip for data_set in corpus.SPEAKERS for clip in data_set.read(data)]
    add_speaking(model, speakers, corpus.UNHEARD.read(data), credits, recipe, checkpoints)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [data_folder, work_folder, model_folder]:
            train_speaking_model(Path(data_folder), Path(work_folder), Path(model_folder), SpeakingRecipe())
        case _:
            sys.exit(__doc__)
