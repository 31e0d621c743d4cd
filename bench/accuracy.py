"""Accuracy on the test photos: the first tables of docs/accuracy.md."""

from dataclasses import replace
from functools import cache

import numpy as np

from bench import peers
from bench.common import DATA, main, percent, table
from vidalign.arrays import Array, Shapes
from vidalign.detect.yunet import YuNet
from vidalign.frame import Frame
from vidalign.markup import IBUG
from vidalign.measures.pose import head_pose
from vidalign.models.model import load_model
from vidalign.models.photo import CLOSER
from vidalign.refine.ensemble import Patch
from vidalign.settings import Settings
from vidalign.track.tracker import FaceTracker
from vidalign.training.data.annotations import read_annotations
from vidalign.training.data.augment import jitter
from vidalign.training.data.corpus import turned_faces
from vidalign.training.data.faces import FaceSet, load_faces
from vidalign.training.detector.evaluation import average_precision
from vidalign.training.detector.scenes import read_scenes
from vidalign.training.evaluation import Scores, is_on, score_faces
from vidalign.training.head_pose import angles_of, read_rotations
from vidalign.training.train import VALIDATION_PARTS

SETS = "common", "challenging"


@cache
def test_set(name: str) -> FaceSet:
    return load_faces(read_annotations([DATA / "faces/300w" / name]), IBUG)


def _mediapipe(name: str) -> Scores:
    faces = read_annotations([DATA / "faces/300w" / name])
    shapes = [
        min(
            (s for s in found if is_on(s, face.shape)),
            key=lambda s: IBUG.error(s, face.shape),
            default=face.shape * np.nan,
        )
        for face, found in zip(faces, peers.mediapipe([face.photo for face in faces]), strict=True)
    ]
    return Scores(IBUG, np.array([face.shape for face in faces]), np.array(shapes), np.ones(len(faces)))


def photos() -> None:
    """300-W, each tool from its own detector: faces found, and mean error."""
    models = {"vidalign": load_model(), "vidalign `--refine`": load_model(refine=True)}
    scores = {label: [score_faces(model, test_set(name)) for name in SETS] for label, model in models.items()}
    scores["MediaPipe"] = [_mediapipe(name) for name in SETS]
    rows = [
        [label, *(cell for s in both for cell in (percent(s.found.mean()), s.summary()["mean_error"]))]
        for label, both in scores.items()
    ]
    table(["", "Common: found", "error", "Challenging: found", "error"], rows)


def fusion() -> None:
    """The ensemble's parts, from one pass of the forests, as in tracking: mean error."""
    model, columns = load_model(refine=True), []
    aligner = model.aligner()
    for name in SETS:
        found = score_faces(replace(model, ensemble=None), test_set(name))
        frames = [Frame.of(face.image) for face in test_set(name).where(found.found).faces]
        starts = [
            aligner.follow(frame, seed).shape for frame, seed in zip(frames, found.shapes[found.found], strict=True)
        ]
        *three, fused = model.ensemble.predictions(
            [Patch.of(aligner, *pair) for pair in zip(frames, starts, strict=True)]
        )
        variants = np.array(starts), np.array(three), np.mean(three, axis=0), fused
        columns.append([f"{IBUG.error(shapes, found.truth[found.found]).mean():.3f}" for shapes in variants])
    labels = "Forests", "One cascade (average of the three)", "Mean of three", "GBRT fusion"
    table(["", "Common", "Challenging"], zip(labels, *columns, strict=True))


def confidence() -> None:
    """Single fits on the test faces, from seeds that are good to hopeless."""
    aligner, rng, fits = load_model().aligner(), np.random.default_rng(0), []
    for face in (face for name in SETS for face in test_set(name).faces):
        scale_rotation, shift = aligner.pose(face.shape)
        for size in 0.5, 1, 2, 3, 4, 6:
            nudge, step = jitter(rng, size)
            fit = aligner.follow(Frame.of(face.image), (aligner.cascade.mean * nudge + step) * scale_rotation + shift)
            fits.append((fit.confidence, IBUG.error(fit.shape, face.shape) < 10))
    said, good = np.array(fits).T
    area = (said[good == 1][:, None] > said[good == 0]).mean()
    print(f"\nArea under the ROC curve: {area:.3f} ({good.sum():.0f} good fits, {(1 - good).sum():.0f} failed)")
    edges = 0, 0.1, 0.3, 0.5, 0.7, 0.9, 1
    bins = [np.digitize(said, edges[1:-1]) == number for number in range(6)]
    rows = [
        [f"{edges[n]} to {edges[n + 1]}", rows.sum(), said[rows].mean(), good[rows].mean()]
        for n, rows in enumerate(bins)
    ]
    table(["Confidence", "Fits", "Mean confidence", "Share under 10 % error"], rows)


def detector() -> None:
    """Average precision on `scenes/test`, for faces of 32 px or more, at an overlap of 0.4."""
    scenes, ours = read_scenes(DATA / "scenes/test", DATA / "scenes/test.json"), load_model().detector
    detectors = {"vidalign": ours, "YuNet, on luma": YuNet(DATA / "yunet/yunet_n_dynamic.onnx")}
    rows = [
        [label, *(f"{average_precision(one, scenes, smallest):.3f}" for smallest in (32 / CLOSER, 32))]
        for label, one in detectors.items()
    ]
    table(["", "At the scale of `align`", "At the scale of `track`"], rows)


def _tracked_angles(frame: Frame, truth: Shapes) -> Array:
    """The angles that `track` writes for a video of this photo; NaN if it writes no row."""
    tracker = FaceTracker(load_model(), Settings())
    finished = [part for number in range(15) for part in tracker.push(frame._replace(time=number / 25, number=number))]
    rows = [*finished, *tracker.finish(0.04)][-1].rows
    on_face = [is_on(points[:, 0] + 1j * points[:, 1], truth) for points in rows.points]
    angles = np.column_stack([rows.measures[name] for name in ("yaw", "pitch", "roll")])[on_face]
    return angles[len(angles) // 2] if any(on_face) else np.full(3, np.nan)


def pose() -> None:
    """300W-LP heads turned by 30 to 75 degrees, from photos kept out of all training: mean error in degrees."""
    model, faces = load_model(), turned_faces(DATA)
    kept_out = {face.photo for face in faces.split(VALIDATION_PARTS)[1].faces}
    chosen = np.array([face.photo in kept_out for face in faces.faces])
    truth, faces = angles_of(read_rotations(DATA / "faces/300w_lp/pose.csv"))[chosen], faces.where(chosen).faces
    seeded = np.array([model.aligner().follow(Frame.of(face.image), face.shape).shape for face in faces])
    ways = {
        "Found by the detector, then tracked": np.array(
            [_tracked_angles(Frame.of(face.image), face.shape) for face in faces]
        ),
        "Seeded at the true place, as by a previous frame": head_pose(model, seeded),
    }
    rows = [
        [label, percent(np.isfinite(angles).mean()), *np.nanmean(np.abs(angles - truth), axis=0)]
        for label, angles in ways.items()
    ]
    table([f"{len(faces)} faces", "With a row", "Yaw", "Pitch", "Roll"], rows)


if __name__ == "__main__":
    main(photos, fusion, confidence, detector, pose)
