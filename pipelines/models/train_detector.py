"""Train a new detector and scanner for a finished model, with fixed seeds, and put them in its folder.

    python -m pipelines.models.train_detector DATA WORK MODEL [STEPS]

It needs the `build-models` extra, and uses a GPU if there is one. Checkpoints go to WORK, so a stopped run goes on. A
model with open terms learns from openly licensed photos only. Fit the tracker's weights again afterwards.
"""

import sys
from pathlib import Path

from pipelines.models.data.sets import OpenData
from pipelines.models.detector.part import DetectorRecipe, add_detector, trained_networks
from pipelines.models.detector.photos import open_photos, with_research_photos
from vidalign.models.folder import ModelFolder
from vidalign.models.model import load_model
from vidalign.models.terms import Terms
from vidalign.training.checkpoints import Checkpoints


def train_detector(folder: Path, work: Path, out: Path, recipe: DetectorRecipe) -> None:
    model, data = load_model(out), OpenData(folder)
    photos = open_photos(model, data, recipe.fairface)
    if Terms.RESEARCH in ModelFolder.open(out).terms:
        photos = with_research_photos(photos, model, folder)
    add_detector(out, trained_networks(photos, recipe, Checkpoints(work, seed=0)), folder, data.credits, recipe)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [data_folder, work_folder, model_folder]:
            train_detector(Path(data_folder), Path(work_folder), Path(model_folder), DetectorRecipe())
        case [data_folder, work_folder, model_folder, steps]:
            train_detector(Path(data_folder), Path(work_folder), Path(model_folder), DetectorRecipe(steps=int(steps)))
        case _:
            sys.exit(__doc__)
