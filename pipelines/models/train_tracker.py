"""Fit the tracker's two decisions to a model's own outputs, with a fixed seed, and add them to its folder.

    python -m pipelines.models.train_tracker DATA MODEL

It reads openly licensed photos only, and takes a few minutes. Run it again whenever the model's detector or forests,
or the tracker's cues, have changed.
"""

import sys
from pathlib import Path

from pipelines.models.data.sets import OpenData
from pipelines.models.tracker.part import TrackerRecipe, add_tracker
from vidalign.models.model import load_model

if __name__ == "__main__":
    match sys.argv[1:]:
        case [data_folder, model_folder]:
            add_tracker(
                Path(model_folder), load_model(Path(model_folder)), OpenData(Path(data_folder)), TrackerRecipe()
            )
        case _:
            sys.exit(__doc__)
