"""Fits a model's `tracker.json`. It learns from that model's own outputs, so it comes after the other parts."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from pipelines.models.amending import add_part, save_thresholds
from pipelines.models.data import open_corpus
from pipelines.models.data.corpus import read_photo
from pipelines.models.data.sets import OpenData
from pipelines.models.detector.patterns import pattern
from pipelines.models.tracker.choices import Choice, fitted_weights
from pipelines.models.tracker.faces import clutter_examples, emblem, face_examples
from pipelines.models.tracker.filming import with_weights
from pipelines.models.tracker.links import Person, link_examples, view_of
from vidalign.geometry.arrays import Grey
from vidalign.models.folder import MANIFEST, TRACKER
from vidalign.models.model import Model
from vidalign.training.data.occluders import Occluders

BACKGROUND_SIDE, CROP_SIDE, PORTRAIT_SIDE = 320, 160, 300  # the longest sides at which photos are kept
# London's views of a sitter, from one profile to the other.
VIEWS = ["left_profile", "left_3quarter", "front", "right_3quarter", "right_profile"]


@dataclass(frozen=True)
class TrackerRecipe:
    faces: int = 1500  # FairFace's validation crops, which no other part has learnt from
    flowers: int = 1200
    drawings: int = 1000  # patterns and emblems
    portraits: int = 200  # beside London's sitters
    scenes: int = 1200
    clutter_weight: float = 3.5  # of each example that is no face; they are few, if the detector is good


def add_tracker(folder: Path, model: Model, data: OpenData, recipe: TrackerRecipe) -> None:
    """`model` is the one in that folder."""
    rng = np.random.default_rng(0)
    photos = _faceless_photos(data, recipe)
    face = _face_weights(model, data, photos, recipe, rng)
    model = with_weights(model, face)
    links = list(link_examples(model, _people(model, data, recipe.portraits), photos, recipe.scenes, rng))

    link = fitted_weights(links)
    save_thresholds(folder, model.thresholds)  # without any that are retired
    part = json.dumps({"face": face, "link": link}, indent=1) + "\n"
    credited = {row["name"] for row in json.loads((folder / MANIFEST).read_bytes())["training"]["data"]}
    credits = [
        one._replace(use="the tracker's weights", weight=None) for one in data.credits if one.name not in credited
    ]
    add_part(folder, TRACKER, part.encode(), credits, {"tracker": asdict(recipe)})


def _faceless_photos(data: OpenData, recipe: TrackerRecipe) -> list[Grey]:
    """Pets count twice, since they look most like faces."""
    pets, others = data.read(open_corpus.NIPS2017)
    flowers = data.read(open_corpus.FLOWERS)
    files = [*pets, *data.read(open_corpus.DREAMBOOTH)] * 2 + others
    return [read_photo(file, BACKGROUND_SIDE) for file in files + flowers[:: max(1, len(flowers) // recipe.flowers)]]


def _face_weights(
    model: Model, data: OpenData, photos: list[Grey], recipe: TrackerRecipe, rng: np.random.Generator
) -> dict[str, float]:
    drawings = [emblem(photos, rng) if number % 2 else pattern(rng) for number in range(recipe.drawings)]
    crops = [read_photo(photo.file, CROP_SIDE) for photo in data.read(open_corpus.FAIRFACE)["val"][: recipe.faces]]
    occluders = Occluders(data.read(open_corpus.HANDS), data.read(open_corpus.MASKS))
    faces = list(face_examples(model, crops, photos, occluders, rng))
    clutter = [*clutter_examples(model, photos, False, rng), *clutter_examples(model, drawings, True, rng)]

    right, wrong = (
        [Choice([cues], [True]) for cues in faces],
        [Choice([cues], [False], recipe.clutter_weight) for cues in clutter],
    )
    return fitted_weights(right + wrong)


def _people(model: Model, data: OpenData, portraits: int) -> list[Person]:
    sitters: dict[str, dict[tuple[int, str], Path]] = defaultdict(dict)
    for file in data.read(open_corpus.LONDON):
        expression, _, view = file.parent.name.partition("_")
        sitters[file.stem[:3]][VIEWS.index(view), expression] = file
    groups = [[files[key] for key in sorted(files)] for files in sitters.values()]
    groups += [[file] for file in data.read(open_corpus.CONGRESS)[:portraits]]
    views = ([view_of(model, read_photo(file, PORTRAIT_SIDE)) for file in files] for files in groups)
    return [found for some in views if (found := [view for view in some if view is not None])]
