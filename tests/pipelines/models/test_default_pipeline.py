"""The default model's pipeline at a tiny size, on a data folder that is made from one portrait."""

import json
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

import vidalign
from pipelines.models.data import corpus
from pipelines.models.data.nodding import depth_at
from pipelines.models.train_default_model import MAPPED, SETS, THRESHOLDS, Sizes, train_default_model
from tests.footage import DATA, PROJECT, error, needs_data, photo, portrait_shape, scene, sway
from tests.training.tiny import PIPELINE_ENSEMBLE, TINY
from vidalign.geometry.arrays import bounds, to_xy
from vidalign.models.folder import FORMAT1_FOLDER, ModelFolder
from vidalign.models.model import load_model
from vidalign.training.forests import views

SIZES = Sizes(TINY.forests, 8, TINY, PIPELINE_ENSEMBLE)
WFLW_FROM_IBUG = np.interp(np.arange(98), corpus.WFLW_TO_IBUG, np.arange(68)).round().astype(int)


def save(file, picture, shape=None):
    file.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(file), picture)
    if shape is not None:
        file.with_suffix(".pts").write_text("{\n" + "\n".join(f"{x} {y}" for x, y in to_xy(shape) + 1) + "\n}")


def portrait(number, size=(320, 240)):
    place = sway(number) + complex(*size) / 2 - (160 + 120j)
    return scene(place, size=size)[..., ::-1], portrait_shape() + place


def turned_portrait(number):
    """The portrait with its middle pushed to one side, as far as in a head turned by 50 degrees."""
    picture, shape = portrait(number)
    rows, columns = np.indices(picture.shape[:2], np.float32)
    push, source = (-1) ** number * 1.2, columns.copy()
    for _ in range(30):
        source += 0.4 * (columns - push * depth_at(source + 1j * rows, shape).astype(np.float32) - source)
    return cv2.remap(picture, source, rows, cv2.INTER_LINEAR), shape + push * depth_at(shape, shape)


def write_data(data):
    for number in range(30):
        save(data / f"faces/300w/train/{MAPPED[number % 3]}/image{number}.jpg", *portrait(number))
    picture, shape = portrait(0)
    save(data / "faces/wflw98/one.jpg", picture, shape[WFLW_FROM_IBUG])
    for folder, numbers in ("300w_lp", range(8)), ("300w_lp_rest", range(8, 16)):
        for number in numbers:
            save(data / f"faces/{folder}/AFW_{number}_1_0.jpg", *turned_portrait(number))
        rows = "".join(f"AFW_{number}_1_0,{number},{-50 * (-1) ** number},0\n" for number in numbers)
        (data / f"faces/{folder}/pose.csv").write_text("name,pitch_deg,yaw_deg,roll_deg\n" + rows)
    save(data / "faces/aflw2000/front.jpg", *portrait(3))
    save(data / "faces/aflw2000/side.jpg", *turned_portrait(3))
    (data / "faces/aflw2000/labels.csv").write_text("name,yaw_deg,visibility\nfront,2,\nside,50,\n")

    for part in "train", "val":
        for number in range(8):
            save(data / f"fairface/{part}/{number}.jpg", portrait(number, (224, 224))[0])
        rows = "".join(f"{part}/{number}.jpg,03-Sep,Female,East Asian\n" for number in range(8))
        (data / f"fairface/fairface_label_{part}.csv").write_text("file,age,gender,race\n" + rows)
    save(data / "london/neutral_front/001_03.jpg", portrait(0)[0])

    for number in range(6):
        for name in f"kdef/happy/AF0{number}HAS.JPG", f"faces/ck/S00{number}_1.png", f"faces/genki/{number}.jpg":
            save(data / name, portrait(number, (224, 224))[0])
    (data / "neural_dubber/lrs2/gt").mkdir(parents=True)
    (data / "neural_dubber/lrs2/gt/1.mp4").symlink_to((DATA / "video/variants/upright.mp4").absolute())
    (data / "models").symlink_to((DATA / "models").absolute())

    boxes = {}
    for number in range(4):
        picture, shape = portrait(number)
        save(data / f"scenes/train/{number}.jpg", picture)
        boxes[f"{number}.jpg"] = {"boxes_xywh": [bounds(shape).tolist()], "invalid": [0]}
    (data / "scenes/train.json").write_text(json.dumps(boxes))
    for name in "coffee", "chelsea", "brick":
        save(data / f"scenes/no_face/{name}.jpg", photo(name))

    hand = cv2.ellipse(np.full((100, 100, 3), 200, np.uint8), ((50, 60), (40, 70), 0), (110, 140, 190), -1)
    save(data / "occluders/hands/hand.jpg", hand)
    save(data / "occluders/masks/mask.png", cv2.circle(np.zeros((80, 80, 4), np.uint8), (40, 40), 38, [255] * 4, -1))
    (data / "yunet").mkdir()
    (data / "yunet/yunet_n_dynamic.onnx").write_bytes((FORMAT1_FOLDER / "detector.onnx").read_bytes())


@pytest.mark.slow
@needs_data
def test_the_pipeline_makes_a_working_model_from_an_empty_folder_and_reuses_only_what_fits(tmp_path, monkeypatch):
    data, work = tmp_path / "data", tmp_path / "work"
    write_data(data)
    monkeypatch.setattr(views, "FEWEST_PER_VIEW", 10)
    manifest = train_default_model(data, work, SIZES)

    settings = vidalign.Settings(model=work / "model", refine=True)
    assert error(vidalign.align_image(scene(160 + 120j), settings)[0].points, 160 + 120j) < 4
    late = load_model(work / "model").cascade.late
    assert late.axis.any() and late.eyelids.stages and late.lips
    assert manifest["by_yaw"]["30 to 60"]["well_placed"] == manifest["found_by_group"]["age"]["3-9"]["found"] == 1
    card = (work / "model/README.md").read_text()
    assert all(data_set.credit in card and data_set.licence in card for data_set in SETS)
    assert {"scanner.onnx", "speaking.npz", "tracker.json"} < set(manifest["files"]) and "LRS3" in card

    checkpoints = set(work.iterdir())
    assert train_default_model(data, work, SIZES)["files"] == manifest["files"] and set(work.iterdir()) == checkpoints

    picture, shape = portrait(0)
    save(data / "faces/wflw98/one.jpg", picture // 2, shape[WFLW_FROM_IBUG])
    save(data / "london/neutral_front/001_03.jpg", picture // 2)
    changed = train_default_model(data, work, replace(SIZES, ensemble=None))
    assert changed["files"]["aligner.npz"] != manifest["files"]["aligner.npz"]

    (work / "model/model.json").write_text(json.dumps(changed | {"thresholds": {"min_score_to_align": 0.01}}))
    subprocess.run(
        [sys.executable, "-m", "pipelines.models.train_default_model", "--thresholds", work / "model"],
        cwd=PROJECT,
        check=True,
    )
    assert ModelFolder.open(work / "model").thresholds == THRESHOLDS
