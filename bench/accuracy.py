"""Accuracy on the test photos: figures for docs/figures.md."""

from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

import vidalign
from bench import peers
from bench.average_precision import average_precision
from bench.common import DATA, HARD, clip, main, percent, table
from bench.frames import numbered, track_frames
from pipelines.models.breakdown import YAW_BANDS, scores_by_yaw
from pipelines.models.data import corpus
from pipelines.models.detector.scenes import read_scenes
from pipelines.models.head_pose import angles_of
from vidalign.geometry.arrays import Array, Shapes, error_by_size
from vidalign.geometry.frame import Frame
from vidalign.geometry.markup import IBUG
from vidalign.measures.pose import head_pose
from vidalign.models.model import load_model
from vidalign.refine.ensemble import Patch
from vidalign.training.data.annotations import read_annotations
from vidalign.training.data.augment import jitter
from vidalign.training.data.faces import FaceSet, load_faces
from vidalign.training.evaluation import Scores, is_on, score_faces
from vidalign.training.forests.confidence import MAX_GOOD_ERROR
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


def video() -> None:
    """300-W as a video's frame is fitted: one pass of the forests from the place found before. Mean error."""
    model, columns = load_model(refine=True), []
    aligner = model.aligner()
    for name in SETS:
        found = score_faces(replace(model, ensemble=None), test_set(name))
        frames = [Frame.of(face.image) for face in test_set(name).where(found.found).faces]
        seeds = found.shapes[found.found]
        passes = [aligner.follow(frame, seed).shape for frame, seed in zip(frames, seeds, strict=True)]
        patches = [Patch.of(aligner, frame, shape) for frame, shape in zip(frames, passes, strict=True)]
        *three, fused = model.ensemble.predictions(patches)
        variants = {
            "`track`": np.array(passes),
            "Six more passes, averaged": np.array([p.start * p.scale_rotation + p.shift for p in patches]),
            "and one cascade (average of the three)": np.array(three),
            "and the mean of three": np.mean(three, axis=0),
            "and GBRT fusion: `track --refine`": fused,
        }
        columns.append([IBUG.error(shapes, found.truth[found.found]).mean() for shapes in variants.values()])
    table(["", "Common", "Challenging"], zip(variants, *columns, strict=True))


def profiles() -> None:
    """AFLW2000 by yaw, as `align` finds it. Error is of the inner 51 points, in percent of the face's size."""
    aflw, rows = corpus.AFLW2000.read(DATA), []
    scores = score_faces(load_model(), aflw.faces)
    yaws = head_pose(load_model(), np.where(scores.found[:, None], scores.shapes, scores.truth))[:, 0]
    for name, band in scores_by_yaw(scores, aflw.yaws).items():
        above, up_to = YAW_BANDS[name]
        chosen = scores.found & (np.abs(aflw.yaws) > above) & (np.abs(aflw.yaws) <= up_to)
        yaw_error = np.median(np.abs(yaws + aflw.yaws)[chosen])
        cells = percent(band["found"]), band["median_error"], percent(band["well_placed"])
        rows.append([name, band["faces"], *cells, scores.confidence[chosen].mean(), yaw_error])
    table(["Yaw", "Faces", "Found", "Median error", "Well placed", "Mean confidence", "Median yaw error"], rows)


def _confidence_and_outcome(faces: FaceSet) -> tuple[Array, Array]:
    aligner, rng, said, good = load_model().aligner(), np.random.default_rng(0), [], []
    for face in faces.faces:
        scale_rotation, shift = aligner.pose(face.shape)
        for size in 0.5, 1, 2, 3, 4, 6:
            nudge, step = jitter(rng, size)
            fit = aligner.follow(Frame.of(face.image), (aligner.cascade.mean * nudge + step) * scale_rotation + shift)
            said.append(fit.confidence)
            good.append(error_by_size(fit.shape, face.shape) < MAX_GOOD_ERROR)
    return np.array(said), np.array(good)


def confidence() -> None:
    """Single fits, from seeds that are good to hopeless: the share that is good, by confidence."""
    turned = corpus.turned_faces(DATA).faces.split(VALIDATION_PARTS)[1]
    sets = {"300-W": FaceSet.joined([test_set(name) for name in SETS]), "300W-LP": turned}
    edges = 0, 0.1, 0.3, 0.5, 0.7, 0.9, 1
    header, rows = ["Confidence"], [[f"{low} to {high}"] for low, high in pairwise(edges)]
    for name, faces in sets.items():
        said, good = _confidence_and_outcome(faces)
        print(f"\n{name}: the area under the ROC curve is {(said[good][:, None] > said[~good]).mean():.3f}")
        header += [f"{name}: fits", "mean confidence", "share good"]
        for number, row in enumerate(rows):
            chosen = np.digitize(said, edges[1:-1]) == number
            row += [chosen.sum(), said[chosen].mean(), good[chosen].mean()]
    table(header, rows)


def _landmarks(path: Path) -> vidalign.Landmarks:
    return vidalign.track_file(path).landmarks


def _of_the_main_face(rows: vidalign.Landmarks) -> Array:
    """The rows of the track that fills most of the picture over time."""
    areas = np.ptp(rows.points, axis=1).prod(axis=1)
    return rows.track == np.bincount(rows.track, areas, minlength=1).argmax()


def visibility() -> None:
    """The share of rows in which the mouth, or either eye, is called hidden."""
    hand, rows = _landmarks(clip("expressions_hand_occlusion")), []
    speech = [_landmarks(path) for path in sorted((DATA / "video/speech").rglob("*.*"))]
    # The hand's frames are model-labelled. In those left out, it covers about half of the mouth.
    cases = {
        "A hand over the mouth": [(hand, (hand.frame >= 75) & (hand.frame <= 137))],
        "`real_mask`": [(_landmarks(HARD / "real_mask.mp4"), slice(None))],
        "`drawn_masks`": [(_landmarks(HARD / "drawn_masks.mp4"), slice(None))],
        "The hand's clip, with no hand in view": [(hand, (hand.frame <= 57) | (hand.frame >= 231))],
        "`video/speech`, each clip's main face": [(one, _of_the_main_face(one)) for one in speech],
        "`video/speech`, bystanders": [(one, ~_of_the_main_face(one)) for one in speech],
    }
    for name, parts in cases.items():
        mouth = np.concatenate([one.mouth_visible[chosen] for one, chosen in parts])
        eyes = np.concatenate(
            [np.minimum(one.left_eye_visible, one.right_eye_visible)[chosen] for one, chosen in parts]
        )
        rows.append([name, len(mouth), percent((mouth < 0.5).mean()), percent((eyes < 0.5).mean())])
    table(["", "Rows", "Mouth hidden", "An eye hidden"], rows)


def winks() -> None:
    """The shut eye's openness over the open one's."""
    rows = []
    for path in sorted(HARD.glob("wink_*.mp4")):
        face = _landmarks(path)
        ratio = face.right_eye_open / face.left_eye_open
        rows.append(
            [f"`{path.stem}`", np.median(ratio[face.frame // 10 == 1]), 1 / np.median(ratio[face.frame // 10 == 2])]
        )
    table(["Clip", "Right eye shut", "Left eye shut"], rows)


def detector() -> None:
    """Average precision on `scenes/test`, for faces of 32 px or more, at an overlap of 0.4."""
    scenes = read_scenes(DATA / "scenes/test", DATA / "scenes/test.json")
    detectors = {"vidalign": load_model(), "YuNet, on luma": load_model(detector=DATA / "yunet/yunet_n_dynamic.onnx")}
    rows = [
        [label, *(f"{average_precision(one, scenes, thorough):.3f}" for thorough in (True, False))]
        for label, one in detectors.items()
    ]
    table(["", "As `align` searches", "As `track` does"], rows)


def _tracked_angles(photo: Array, truth: Shapes) -> Array:
    """The angles that `track` writes for a video of this photo; NaN if it writes no row."""
    rows = track_frames(numbered([photo] * 15)).rows
    on_face = [is_on(points[:, 0] + 1j * points[:, 1], truth) for points in rows.points]
    angles = np.column_stack([getattr(rows, name) for name in ("yaw", "pitch", "roll")])[on_face]
    return angles[len(angles) // 2] if any(on_face) else np.full(3, np.nan)


def pose() -> None:
    """300W-LP heads turned by up to 90 degrees, from photos kept out of all training: mean error in degrees."""
    model, turned = load_model(), corpus.turned_faces(DATA)
    kept_out = turned.faces.in_part(VALIDATION_PARTS)
    truth, faces = angles_of(turned.rotations[kept_out]), turned.faces.where(kept_out).faces
    seeded = np.array([model.aligner().follow(Frame.of(face.image), face.shape).shape for face in faces])
    ways = {
        "Found by the detector, then tracked": np.array([_tracked_angles(face.image, face.shape) for face in faces]),
        "Seeded at the true place, as by a previous frame": head_pose(model, seeded),
    }
    rows = [
        [label, percent(np.isfinite(angles).mean()), *np.nanmean(np.abs(angles - truth), axis=0)]
        for label, angles in ways.items()
    ]
    table([f"{len(faces)} faces", "With a row", "Yaw", "Pitch", "Roll"], rows)


if __name__ == "__main__":
    main(photos, video, profiles, confidence, visibility, winks, detector, pose)
