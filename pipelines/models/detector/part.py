"""Trains a finished model's detector and scanner, and puts them in the model's folder."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch

from pipelines.models.amending import add_part, save_entries
from pipelines.models.breakdown import found_by_group, scores_by_yaw
from pipelines.models.data import corpus, open_corpus
from pipelines.models.detector.material import Photos
from pipelines.models.detector.mixture import mixed_crops
from pipelines.models.detector.network import FaceNetwork, Widths, to_onnx
from pipelines.models.detector.trainer import Schedule, train_networks
from vidalign.detect.network import Network, Scanner
from vidalign.models.folder import DETECTOR, MANIFEST, SCANNER
from vidalign.models.model import load_model
from vidalign.training.card import Credit
from vidalign.training.checkpoints import Checkpoints
from vidalign.training.evaluation import score_faces

DETECTOR_WIDTHS = Widths((48, 48), (96, 96, 96), (160, 160, 160), 128)
SCANNER_WIDTHS = Widths((16,), (32, 32), (48, 48, 48), 32)


@dataclass(frozen=True)
class DetectorRecipe:
    fairface: int = 18_000  # crops
    composites: int = 16_000  # scenes
    steps: int = 30_000
    peak_rate: float = 6e-3
    mosaics: int = 48  # a step sees 16 crops in each
    detector: Widths = DETECTOR_WIDTHS
    scanner: Widths = SCANNER_WIDTHS


def trained_networks(photos: Photos, recipe: DetectorRecipe, checkpoints: Checkpoints) -> dict[str, bytes]:
    torch.manual_seed(checkpoints.seed)
    detector, scanner = FaceNetwork(recipe.detector), FaceNetwork(recipe.scanner)
    crops = mixed_crops(photos, recipe.composites, checkpoints.rng("scenes"))
    schedule = Schedule(recipe.steps, recipe.peak_rate, recipe.mosaics)
    checkpoint = checkpoints.path("detector", photos, recipe).with_suffix(".pt")
    train_networks([detector, scanner], crops, schedule, checkpoint, checkpoints.seed)
    return {DETECTOR: to_onnx(detector), SCANNER: to_onnx(scanner)}


def add_detector(
    folder: Path, files: dict[str, bytes], data: Path, credits: list[Credit], recipe: DetectorRecipe
) -> None:
    """The card then credits these sets too, and has the new detector's tables by group and by yaw."""
    manifest = json.loads((folder / MANIFEST).read_bytes())
    model = replace(load_model(folder), detector=Network(files[DETECTOR]), scanner=Scanner(files[SCANNER]))
    tables = {"found_by_group": found_by_group(model, open_corpus.FAIRFACE.read(data)["val"])}
    if "by_yaw" in manifest:
        aflw = corpus.AFLW2000.read(data)
        tables["by_yaw"] = scores_by_yaw(score_faces(model, aflw.faces), aflw.yaws)
    save_entries(folder, tables)

    # A set that only the tracker's weights were fitted on has no weight.
    landmarks = {row["name"] for row in manifest["training"]["data"] if row["weight"] is not None}
    new = [one._replace(use="detector, tracker", weight=None) for one in credits if one.name not in landmarks]
    for name, file in files.items():
        add_part(folder, name, file, new, {"detector": asdict(recipe)})
