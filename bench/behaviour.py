"""Irises, gaze, action units and 3D points, on labels that were not trained on; and what they cost.

It needs London, the congress portraits and ICT-FaceKit in the data folder; see docs/contributing/built-in-models.md.
"""

import argparse
import time
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

import vidalign
from bench.common import DATA, announce, chosen_parts, clip, computed_once, percent, table
from bench.drawn_heads import FOCAL_LENGTH, SIDE, draw_head
from bench.frames import read_frames
from pipelines.models.behaviour.codes import read_ck_codes, read_smiles
from pipelines.models.behaviour.material import london_person
from pipelines.models.data.corpus import read_photo
from pipelines.models.data.set_aside import is_set_aside
from vidalign.geometry.arrays import Array, to_points
from vidalign.geometry.camera import Camera
from vidalign.geometry.face_3d import fit_faces
from vidalign.measures.action_units import UNITS
from vidalign.training.data.annotations import read_annotations

MODELS = "research", "open"
AU = [f"au{unit:02}" for unit in UNITS]
HEADS = 120


def faces_in(picture: Array, model: str) -> list[vidalign.Face]:
    return vidalign.align_image(picture, vidalign.Settings(model=model, min_face=max(16, min(picture.shape) // 6)))


def measured(pictures: list[Array], model: str, names: list[str]) -> Array:
    """Of each picture's largest face; NaN where there is none."""
    found = [faces_in(picture, model) for picture in pictures]
    return np.array([[getattr(faces[0], name) if faces else np.nan for name in names] for faces in found])


@cache
def photo(file: Path, longest_side: int = 400) -> Array:
    return read_photo(file, longest_side)


def irises(models: list[str]) -> None:
    """against WFLW's human pupils, in % of the outer eye-corner distance"""
    rows = []
    for model in models:
        errors, middles = [], []
        for truth in read_annotations([DATA / "faces/wflw98"]):
            faces, pupils = faces_in(photo(truth.photo), model), truth.shape[96:]
            distance = abs(truth.shape[60] - truth.shape[72])
            face = min(faces, key=lambda one: abs(to_points(one.points).mean() - truth.shape.mean()), default=None)
            if face is not None and abs(to_points(face.points).mean() - truth.shape.mean()) < distance:
                found = np.array(
                    [complex(face.right_iris_x, face.right_iris_y), complex(face.left_iris_x, face.left_iris_y)]
                )
                errors += list(100 * np.abs(found - pupils) / distance)
                middles += list(
                    100 * np.abs(to_points(face.points)[36:48].reshape(2, 6).mean(axis=1) - pupils) / distance
                )
        is_given = ~np.isnan(errors)
        rows.append(
            [model, len(errors), percent(is_given.mean()), np.nanmedian(errors), np.median(np.array(middles)[is_given])]
        )
    table(["Model", "Eyes", "With an iris", "Median error", "Of the eye's middle"], rows)


def portraits(models: list[str]) -> None:
    """degrees from 0 of the congress portraits, who look into the camera: mean, and median"""
    pictures = [photo(file) for file in sorted(DATA.glob("congress-photos/img/200x250/*.jpg"))]
    rows = []
    for model in models:
        angles = np.abs(measured(pictures, model, ["gaze_yaw", "yaw", "gaze_pitch", "pitch"]))
        given = angles[~np.isnan(angles[:, 0])]
        figures = [
            f"{mean:.1f}, {median:.1f}"
            for mean, median in zip(given.mean(axis=0), np.median(given, axis=0), strict=True)
        ]
        rows.append([model, percent(len(given) / len(angles)), *figures])
    table(["Model", "With a gaze", "Gaze yaw", "Head yaw", "Gaze pitch", "Head pitch"], rows)


def _heads() -> tuple[Array, Array, list]:
    """Each head's pose and gaze, and the head. The eyes turn by up to 25 and 15 degrees within it."""
    rng = np.random.default_rng(0)
    poses = rng.uniform(-1, 1, (HEADS, 2)) * [25, 12]
    gazes, distances = poses + rng.uniform(-1, 1, (HEADS, 2)) * [25, 15], rng.uniform(500, 900, HEADS)
    draw = partial(map, draw_head, range(HEADS), poses, gazes, distances)
    return poses, gazes, computed_once("drawn_heads", HEADS, lambda: list(draw()))


def heads(models: list[str]) -> None:
    """gaze of drawn heads: the mean error in degrees, and the slopes against the eyes' turn and the head's"""
    poses, gazes, drawn = _heads()
    rows = []
    for model in models:
        found = measured([head.picture for head in drawn], model, ["gaze_yaw", "gaze_pitch", "yaw", "pitch"])
        is_given = ~np.isnan(found[:, 0])
        for axis, name in enumerate(("yaw", "pitch")):
            ours, truth, pose = found[is_given, axis], gazes[is_given, axis], poses[is_given, axis]
            slopes = np.linalg.lstsq(np.column_stack([truth - pose, pose, np.ones(len(pose))]), ours)[0]
            alone = np.abs(found[is_given, 2 + axis] - truth).mean()
            rows.append([model, name, is_given.sum(), np.abs(ours - truth).mean(), alone, *slopes])
    table(["Model", "Angle", "Heads", "Error", "Of the head alone", "Slope, eyes", "Slope, head", "Offset"], rows)


def space(models: list[str]) -> None:
    """3D points of the drawn heads, with the true focal length: medians"""
    camera, rows = Camera.of({"width": SIDE, "height": SIDE, "pixel_aspect": 1.0}, FOCAL_LENGTH), []
    for model in models:
        pairs = [(faces[0].points, head.points) for head in _heads()[2] if (faces := faces_in(head.picture, model))]
        points, truth = map(np.array, zip(*pairs, strict=True))
        ours = fit_faces(points, camera).points
        ratio = ours[..., 2].mean(axis=1) / truth[..., 2].mean(axis=1)
        misses = (ours / ratio[:, None, None] - truth)[:, 17:]
        shape = np.linalg.norm(misses - misses.mean(axis=1, keepdims=True), axis=2).mean(axis=1)
        rows.append([model, percent(np.median(np.abs(ratio - 1))), np.median(shape)])
    table(["Model", "Error of the distance", "Error of the inner 51 points at the true distance, mm"], rows)


def _area(scores: Array, shows: Array) -> float:
    apart = scores[shows][:, None] - scores[~shows]
    return float((apart > 0).mean() + (apart == 0).mean() / 2)


def units(models: list[str], validation: bool = False) -> None:
    """on the people of CK+ who are set aside: ROC area, the same among the posed photos alone, and F1 at 0.5"""
    codes = read_ck_codes(DATA / "faces/ck")
    files = [file for file in sorted(DATA.glob("faces/ck/*.png")) if is_set_aside(file.stem[:4]) != validation]
    shows = np.array([[unit in codes.get(file.name, ()) for unit in UNITS] for file in files])
    is_posed, columns = np.array([file.name in codes for file in files]), []
    for model in models:
        scores = measured([photo(file) for file in files], model, AU)
        is_learnt, scores = ~np.isnan(scores).all(axis=0), np.nan_to_num(scores)  # A null counts as "no".
        f1 = 2 * ((scores > 0.5) & shows).sum(axis=0) / ((scores > 0.5).sum(axis=0) + shows.sum(axis=0))
        areas = [list(map(_area, scores[rows].T, shows[rows].T)) for rows in (slice(None), is_posed)]
        for figures in (np.where(is_learnt, one, np.nan) for one in (*areas, f1)):
            columns.append([*(f"{one:.2f}".replace("nan", "") for one in figures), f"{np.nanmean(figures):.3f}"])
    header = [f"{model}: {name}" for model in models for name in ("area", "posed", "F1")]
    table(["Unit", "Photos with it", *header], zip([*AU, "Mean"], [*shows.sum(axis=0), ""], *columns, strict=True))
    print(f"\n{len(files)} photos, of which {is_posed.sum()} are posed")


def smiles(models: list[str]) -> None:
    """`au12` over 0.5 against the GENKI photos that are set aside"""
    labels = {name: smile for name, smile in read_smiles(DATA / "faces/genki").items() if is_set_aside(name[:-4])}
    rows = []
    for model in models:
        scores = measured([photo(DATA / "faces/genki" / name) for name in labels], model, ["au12"])[:, 0]
        is_right = (scores > 0.5) == np.array(list(labels.values()))
        rows.append([model, len(scores), np.isnan(scores).sum(), percent(is_right.mean())])
    table(["Model", "Photos", "Null, taken for no smile", "Right"], rows)


def neutral(models: list[str]) -> None:
    """units over 0.5 on neutral faces of people who are set aside: of all their values, and of the worst unit's"""
    codes = read_ck_codes(DATA / "faces/ck")
    sets = {"CK+": [one for one in DATA.glob("faces/ck/*.png") if is_set_aside(one.stem[:4]) and one.name not in codes]}
    for view in "front", "3quarter", "profile":
        files = DATA.glob(f"london/neutral_*{view}/*.jpg")
        sets[f"London, {view}"] = [file for file in files if is_set_aside(london_person(file))]
    rows = []
    for name, files in sets.items():
        rows.append([name, len(files)])
        for model in models:
            scores = measured([photo(file) for file in files], model, AU)
            shares = (scores > 0.5).sum(axis=0) / np.isfinite(scores).sum(axis=0).clip(1)
            rows[-1] += [
                percent((scores > 0.5).sum() / np.isfinite(scores).sum()),
                f"{percent(shares.max())} {AU[shares.argmax()]}",
            ]
    table(["Faces", "Photos", *(f"{model}: {kind}" for model in models for kind in ("all", "worst"))], rows)


def cost(models: list[str]) -> None:
    """ms of processor time a face, with every frame read: cutting, both networks, smoothing and the columns"""
    from vidalign.geometry.frame import Frame
    from vidalign.measures import MEASURES, PICTURE_MEASURES, measure_faces
    from vidalign.measures.reading import PictureReader
    from vidalign.models.model import load_model
    from vidalign.models.photo import align_photo
    from vidalign.track.smoothing import smooth_values

    model, rows = load_model(models[0]), []
    for name in "carphone_qcif", "talking_face_franck", "portrait_1080p_hevc":
        frames = [Frame.of(picture.grey) for picture in read_frames(clip(name), lambda number, _: number < 100)]
        fits = [align_photo(model, frame)[0] for frame in frames[::10] for _ in range(10)][: len(frames)]
        shapes, reader = np.array([fit.shape for fit in fits]), PictureReader(model)
        over_time, others = (
            partial(smooth_values, np.arange(len(fits)) / 25),
            [one for one in MEASURES if one not in PICTURE_MEASURES],
        )
        spans = []
        for _ in range(15):
            start = time.process_time()
            for frame, fit in zip(frames, fits, strict=True):
                reader.add(frame, fit.shape)
            measure_faces(model, shapes, fits, readings := reader.take(), over_time=over_time)
            middle = time.process_time()
            measure_faces(model, shapes, fits, readings, measures=others)
            spans.append([middle - start, time.process_time() - middle])
        rows.append(
            [name, round(np.ptp(shapes[0].real)), f"{1000 * np.subtract(*np.min(spans, axis=0)) / len(fits):.3f}"]
        )
    table(["Clip", "Face width, px", "ms"], rows)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", action="append", help="a built-in model's name, or a folder; by default both")
    parser.add_argument("--validation", action="store_true", help="for `units`: the people who are not set aside")
    parts, options = chosen_parts(parser, irises, portraits, heads, space, units, smiles, neutral, cost)
    for part in parts:
        announce(part)
        part(options.model or MODELS, *([options.validation] if part is units else []))
