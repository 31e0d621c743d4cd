"""Photos as short clips that drift: faces, which must get rows, and things that are none, which must not."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from bench.common import DATA, clip, computed_once
from bench.figures import Table, less, share
from bench.frames import Picture, Trial, numbered
from bench.hard_faces import FACELESS
from bench.held_out import Clips
from bench.synthetic import backdrop
from pipelines.models.data.nodding import nodded
from vidalign.geometry.arrays import Grey, Shape
from vidalign.geometry.markup import IBUG
from vidalign.training.data.annotations import Annotation, read_annotations
from vidalign.training.data.faces import load_faces
from vidalign.training.data.occluders import blend
from vidalign.training.evaluation import is_on
from vidalign.training.train import VALIDATION_PARTS

DRIFT = 0.6 + 0.3j  # pixels a frame
LOGOS = 60
HELD_FACES, HELD_FRAMES = 40, 100
BOW = np.radians(45)


def drifting(grey: Grey, frames: int = 10, drift: complex = DRIFT) -> list[Picture]:
    moves = (np.float32([[1, 0, step * drift.real], [0, 1, step * drift.imag]]) for step in range(frames))
    return list(numbered(cv2.warpAffine(grey, m, grey.shape[::-1], borderMode=cv2.BORDER_REPLICATE) for m in moves))


def _drifting_photo(photo: Path) -> list[Picture]:
    return drifting(cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE))


def _faces(clips: Clips) -> list[Annotation]:
    if clips is Clips.HELD_OUT:
        return read_annotations([DATA / "faces/300w" / name for name in ("common", "challenging")])
    faces = read_annotations([DATA / "faces/300w/train"])
    kept_out = computed_once("validation", len(faces), lambda: load_faces(faces, IBUG).in_part(VALIDATION_PARTS))
    return [face for face, chosen in zip(faces, kept_out, strict=True) if chosen]


def stills(trial: Trial) -> Table:
    """300-W's faces as clips of ten frames that drift by under a pixel a frame. Its test faces are held out."""
    rows = {}
    for clips in trial.clips.sets:
        errors, faces = [], _faces(clips)
        for face in faces:
            found = trial.pictures(("drifting", face.photo.parts[-3:]), partial(_drifting_photo, face.photo))
            for step, shapes in enumerate(found.by_frame()):
                truth = face.shape + step * DRIFT
                errors.append(
                    min((IBUG.error(shape, truth) for shape in shapes if is_on(shape, truth)), default=np.nan)
                )
        has_row = np.isfinite(errors).reshape(len(faces), -1)
        missed = [face.photo for face, seen in zip(faces, has_row.any(axis=1), strict=True) if not seen]
        if missed and not trial.is_release:
            print("\nWithout a row:", ", ".join(f"{photo.parent.name}/{photo.stem}" for photo in missed))
        label = "Test" if clips is Clips.HELD_OUT else "Validation"
        rows[label] = [len(faces), less(len(missed)), share(has_row.mean()), less(np.nanmedian(errors), 2)]
    return Table(["", "Faces", "Without a row", "Frames with a row", "Median error"], rows)


def _bowed(grey: Grey, shape: Shape) -> Grey:
    return nodded(grey, shape, BOW)[0]


def _with_tongue(grey: Grey, shape: Shape) -> Grey:
    """Drawn from the upper lip to the chin, and enlarged."""
    top, tip, width = shape[62], shape[8], 0.75 * abs(shape[54] - shape[48])
    middle, mask = (top + tip) / 2, np.zeros(grey.shape, np.float32)
    cv2.ellipse(mask, ((middle.real, middle.imag), (abs(tip - top), width), np.angle(tip - top, deg=True)), 1, -1)
    lip = cv2.getRectSubPix(grey, (5, 5), (shape[57].real, shape[57].imag)).mean()
    blend(grey, lip * (0.4 + 0.6 * cv2.blur(mask, (13, 13))), cv2.blur(mask, (3, 3)))
    return cv2.resize(grey, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)


def _held(face: Annotation, change: Callable[[Grey, Shape], Grey]) -> list[Picture]:
    return drifting(change(cv2.imread(str(face.photo), cv2.IMREAD_GRAYSCALE), face.shape), HELD_FRAMES, DRIFT / 10)


def held_poses(trial: Trial) -> Table:
    """Faces that hold a rare pose for 4 s, which is longer than the tracker goes on without the detector."""
    upright, rows = [face for clips in trial.clips.sets for face in _faces(clips)[::7][:HELD_FACES]], {}
    turned = read_annotations([DATA / "faces/aflw2000"])[::6]
    kinds = {"Bowed by 45 degrees": (upright, _bowed), "With a drawn tongue": (upright, _with_tongue)}
    for label, (faces, change) in (kinds | {"AFLW2000": (turned, lambda grey, _: grey)}).items():
        takes = [trial.pictures((label, face.photo.parts[-3:]), partial(_held, face, change)) for face in faces]
        shares = np.array([len(set(found.rows.frame)) / found.frames for found in takes])
        rows[label] = [len(faces), less((shares == 0).sum()), share(shares.mean())]
    return Table(["", "Faces", "Without a row", "Frames with a row"], rows)


def logo(seed: int) -> Grey:
    """An emblem of letters or mirrored marks, in a ring, a disc or an oval, on a plain ground or in a scene."""
    rng = np.random.default_rng(seed)
    ink, paper = rng.permutation([int(rng.integers(10, 90)), int(rng.integers(150, 250))]).tolist()
    emblem, outline = np.full((200, 200), paper, np.uint8), ((100, 100), (int(rng.integers(140, 190)), 190), 0)
    cv2.ellipse(emblem, outline, ink, int(rng.integers(2, 14)), cv2.LINE_AA)
    if seed % 3:
        for _ in range(rng.integers(2, 7)):
            x, y, width, height, angle = rng.uniform([0, 40, 8, 6, 0], [50, 160, 60, 36, 180]).tolist()
            for side in -1, 1:
                cv2.ellipse(emblem, ((100 + side * x, y), (width, height), side * angle), ink, -1, cv2.LINE_AA)
    else:
        for top, letters in (95, 2), (150, int(rng.integers(1, 4))):
            text = "".join(rng.choice(list("OQCDGBAEMUVT08"), letters))
            (width, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 1.6, 4)
            cv2.putText(emblem, text, (100 - width // 2, top), cv2.FONT_HERSHEY_SIMPLEX, 1.6, ink, 4, cv2.LINE_AA)
    size = int(rng.integers(48, 200))
    picture = backdrop(seed % 20, (400, 224))[..., 0].copy() if seed % 2 else np.full((224, 400), paper, np.uint8)
    inside = cv2.ellipse(np.zeros_like(emblem), outline, 255, -1)
    shrunk = [cv2.resize(plane, (size, size), interpolation=cv2.INTER_AREA) for plane in (emblem, inside)]
    np.copyto(picture[12 : 12 + size, 100 : 100 + size], shrunk[0], where=shrunk[1] > 0)
    return cv2.GaussianBlur(picture, (0, 0), 0.7)


def faceless(trial: Trial) -> Table:
    """Clips, drifting photos and generated logos without a human face, which must give no track."""
    found = {f"`{path.stem}`": [trial.file(path)] for path in trial.clips.among(map(clip, FACELESS))}
    photos = sorted((DATA / "scenes/no_face").iterdir())[::10]  # those that `research` kept out of training
    halves = [int(clips is Clips.HELD_OUT) for clips in trial.clips.sets]
    found["Photos"] = [
        trial.pictures(("drifting", photo.name), partial(_drifting_photo, photo))
        for half in halves
        for photo in photos[half::2]
    ]
    seeds = [half * LOGOS + number for half in halves for number in range(LOGOS)]
    found["Logos"] = [trial.pictures(("logo", seed), lambda seed=seed: drifting(logo(seed), 20)) for seed in seeds]
    rows = {
        label: [len(some), less(sum(one.tracks for one in some)), less(sum(len(one.rows) for one in some))]
        for label, some in found.items()
    }
    return Table(["", "Clips", "Tracks", "Rows"], rows)
