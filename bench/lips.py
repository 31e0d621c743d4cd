"""Lips, strong expressions and steadiness on hard faces, beside the last release and MediaPipe.

Recipes are chosen with `--validation`, on the faces that training keeps out. The default is 300-W's test faces.
"""

import argparse
from collections.abc import Callable
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from bench import peers
from bench.common import DATA, announce, chosen_parts, percent, table
from bench.frames import Trial, numbered
from bench.known_motion import misses, moving_still
from pipelines.models.data.corpus import WFLW_TO_IBUG
from vidalign.geometry.arrays import Array, Shapes
from vidalign.geometry.markup import IBUG
from vidalign.training.data.annotations import Annotation, read_annotations
from vidalign.training.data.faces import FaceSet, LabelledFace, photo_name
from vidalign.training.train import VALIDATION_PARTS

LIPS = slice(48, 68)
WIDE_OPEN = 0.25  # of the eye distance, between the lips
CURVE_END = 8.0  # percent of the eye distance
CLIP_FRAMES = 8
MOVING_FACES = 25

Sets = dict[str, list[Annotation]]  # the last is the hard one


def test_sets() -> Sets:
    return {name.capitalize(): read_annotations([DATA / "faces/300w" / name]) for name in ("common", "challenging")}


def validation_sets() -> Sets:
    """MediaPipe's map to the 68 points was fitted to most of the first, which flatters it a little."""
    wflw = [face._replace(shape=face.shape[WFLW_TO_IBUG]) for face in read_annotations([DATA / "faces/wflw98"])]
    sets = {"300-W": read_annotations([DATA / "faces/300w/train"]), "WFLW": wflw}
    for name, faces in sets.items():
        named = [LabelledFace(np.zeros(0, np.uint8), face.shape, photo_name(face.photo.stem)) for face in faces]
        sets[name] = [faces[index] for index in np.flatnonzero(FaceSet(named, IBUG).in_part(VALIDATION_PARTS))]
    return sets


def _trials(model: str) -> dict[str, Trial]:
    released = "open" if model == "open" else "research"
    return {"vidalign": Trial(model=model), "vidalign 0.2": Trial(is_release=True, model=released)}


@cache
def _grey(photo: Path) -> Array:
    return cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE)


def _in_a_clip(trial: Trial, face: Annotation) -> Shapes:
    """The unsmoothed shapes in the last frame of a short clip of the photo."""
    key = "lips", face.photo.parts[-2:]
    found = trial.pictures(key, lambda: numbered([_grey(face.photo)] * CLIP_FRAMES), smooth=False)
    return found.shapes_in(CLIP_FRAMES - 1)


def is_wide_open(truth: Shapes) -> Array:
    return np.abs(truth[:, 66] - truth[:, 62]) > WIDE_OPEN * IBUG.eye_distance(truth)


def area_under_curve(errors: Array) -> float:
    """A face that was not found, whose error is NaN, counts against it."""
    return float(np.nan_to_num(1 - errors / CURVE_END).clip(0).mean())


def frames(sets: Sets, model: str) -> None:
    """Each photo as a video's frame. The lips are compared on the faces that all three find."""
    for name, faces in sets.items():
        truth = np.array([face.shape for face in faces])
        found = {label: [_in_a_clip(trial, face) for face in faces] for label, trial in _trials(model).items()}
        found["MediaPipe"] = peers.mediapipe([face.photo for face in faces])
        errors = {label: np.abs(misses(shapes, truth)) for label, shapes in found.items()}
        by_all, wide = np.isfinite(list(errors.values())).all(axis=(0, 2)), is_wide_open(truth)
        groups = by_all & ~wide, by_all & wide
        rows = [
            [
                label,
                percent(np.isfinite(error).mean()),
                np.nanmean(error),
                f"{area_under_curve(error.mean(axis=1)):.3f}",
            ]
            + [error[group, LIPS].mean() if group.any() else np.nan for group in groups]
            for label, error in errors.items()
        ]
        lips = f"Lips of {groups[0].sum()}", f"Lips of {groups[1].sum()} wide open"
        table([name, "Found", "Error", "Area to 8 %", *lips], rows)


def flicker(sets: Sets, model: str) -> None:
    """Hard faces under known motion, as `bench.tracking motion` has easy ones. On the frames that all three find."""
    name, faces = list(sets.items())[-1]
    stills = faces[:: len(faces) // MOVING_FACES][:MOVING_FACES]
    films = [moving_still(still, number, name.lower()) for number, still in enumerate(stills)]
    trackers: dict[str, Callable[[Path], list[Shapes]]] = {
        label: lambda path, trial=trial: trial.file(path).by_frame() for label, trial in _trials(model).items()
    }
    trackers["MediaPipe"] = peers.mediapipe
    missed = {
        label: np.array([misses(track(path), truth) for path, truth in films]) for label, track in trackers.items()
    }
    steps = {label: np.abs(np.diff(miss, axis=1)) for label, miss in missed.items()}
    by_all = np.isfinite(list(steps.values())).all(axis=(0, 3))
    rows = [
        [label, percent(np.isfinite(missed[label]).mean()), step[by_all].mean(), step[by_all][:, LIPS].mean()]
        for label, step in steps.items()
    ]
    table([name, "Found", "Flicker", "Of the lips"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="research", help="a built-in model's name, or a folder")
    parser.add_argument("--validation", action="store_true")
    parts, options = chosen_parts(parser, frames, flicker)
    for part in parts:
        announce(part)
        part(validation_sets() if options.validation else test_sets(), options.model)
