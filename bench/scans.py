"""Scans beside a full search, which runs the detector over every scale from 16 px: figures for docs/figures.md."""

import time
from collections.abc import Callable

import cv2
import numpy as np

from bench.common import DATA, main, percent, table
from bench.stills import logo
from pipelines.models.data import corpus
from pipelines.models.detector.scenes import Scene, empty_scene
from vidalign.geometry.frame import Frame
from vidalign.models.finding import MIN_SIZE_SHARE, find_faces
from vidalign.models.model import Model, load_model
from vidalign.settings import BuiltIn

SMALLEST = 32
Found = list[tuple[complex, float]]  # the boxes' centres and sizes


def _full_search(model: Model, image: np.ndarray, all_turns: bool) -> Found:
    found, thresholds, middle = [], model.thresholds, complex(*image.shape[::-1]) / 2
    for turns in range(4 if all_turns else 1):
        turned = np.rot90(image, turns)
        min_score = thresholds.min_score_clear if turns else thresholds.min_score_to_align
        faces = model.detector.detect(Frame.of(turned), SMALLEST, min_score)
        centres = (faces.centres - complex(*turned.shape[::-1]) / 2) * 1j**turns + middle
        found += [face for face in zip(centres, faces.sizes, strict=True) if face[1] >= MIN_SIZE_SHARE * SMALLEST]
    return found


def _scan(model: Model, image: np.ndarray, all_turns: bool) -> Found:
    faces = find_faces(model, Frame.of(image), SMALLEST, model.thresholds.min_score_to_align, all_turns=all_turns)
    return [(face.centre, face.size) for face in faces]


def _faces(scene: Scene, turns: int) -> Found:
    """Those that count, in the picture turned clockwise."""
    (x, y, width, height), (rows, columns) = scene.boxes[~scene.ignored].T, scene.image.shape
    middle = complex(rows, columns) / 2 if turns % 2 else complex(columns, rows) / 2
    centres = (x + width / 2 + 1j * (y + height / 2) - complex(columns, rows) / 2) * 1j**turns + middle
    return [face for face in zip(centres, np.sqrt(width * height), strict=True) if face[1] >= SMALLEST]


def _row(model: Model, scenes: list[Scene], is_turned: bool) -> list[object]:
    searches: list[Callable[[Model, np.ndarray, bool], Found]] = [_scan, _full_search]
    hits, places, seconds, faces = np.zeros(2), np.zeros(2), np.zeros(2), 0
    for number, scene in enumerate(scenes):
        turns = 1 + number % 3 if is_turned else 0
        image, wanted = np.ascontiguousarray(np.rot90(scene.image, -turns)), _faces(scene, turns)
        faces += len(wanted)
        for side, search in enumerate(searches):
            started = time.process_time()
            found = search(model, image, is_turned)
            seconds[side] += time.process_time() - started
            places[side] += len(found)
            for centre, size in wanted:
                hits[side] += any(abs(centre - at) < 0.45 * size and 0.5 < its / size < 2 for at, its in found)
    figures = map(percent, hits / faces) if faces else (f"{count:.0f} false" for count in places)
    return [*figures, seconds[0] / seconds[1]]


def scans() -> None:
    """On photos that were kept out of training: faces found, or false ones, and CPU time over the full search's."""
    cv2.setNumThreads(1)
    scenes = corpus.WIDER.read(DATA)[::15]
    sets = {
        "Scenes": (scenes, False),
        "Darkened to 15 %": ([scene._replace(image=(scene.image * 0.15).astype(np.uint8)) for scene in scenes], False),
        "Turned, searched in all turns": (scenes, True),
        "83 faceless photos": ([empty_scene(image) for image in corpus.NO_FACE.read(DATA)[::10]], False),
        "120 logos": ([empty_scene(logo(seed)) for seed in range(120)], False),
    }
    rows = []
    for name in BuiltIn:
        model = load_model(name)
        _row(model, scenes[:3], True)  # Loads the kernels.
        rows += [[f"`{name}`", label, *_row(model, *arguments)] for label, arguments in sets.items()]
    table(["Model", "Pictures", "Scan", "Full search", "CPU time"], rows)


if __name__ == "__main__":
    main(scans)
