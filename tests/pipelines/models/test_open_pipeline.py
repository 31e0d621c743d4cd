"""The open model's pipeline at a tiny size, labelling included, on frames of GRID and generated backgrounds."""

import json
import sys
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

import vidalign
from pipelines.models.data import open_corpus
from pipelines.models.data.sets import OpenData
from pipelines.models.detector.patterns import pattern
from pipelines.models.mesh import points
from pipelines.models.mesh.landmarker import Landmarker, Region
from pipelines.models.mesh.surface import flat
from pipelines.models.speaking.trainer import SpeakingRecipe
from pipelines.models.tracker.part import TrackerRecipe, add_tracker
from pipelines.models.train_open_model import Sizes, train_open_model
from pipelines.models.train_speaking_model import train_speaking_model
from tests.footage import DATA, PROJECT, needs_data, portrait_shape
from tests.training.tiny import PIPELINE_ENSEMBLE, TINY, needs_torch
from vidalign.geometry.arrays import bounds, to_points, to_xy
from vidalign.geometry.markup import IBUG
from vidalign.models.folder import ModelFolder
from vidalign.models.model import load_model
from vidalign.models.terms import Terms
from vidalign.training.forests import views

SPEAKING = SpeakingRecipe(poor_copies=1, takes=2, voiceless=4, matcher_steps=5, scenes=30, decision_steps=20)
TRACKER = TrackerRecipe(faces=20, flowers=6, drawings=40, portraits=4, scenes=12)
SIZES = Sizes(44, 30, TINY.forests, 1500, TINY, PIPELINE_ENSEMBLE)
GRID = DATA / "video/speech/grid"


def save(file, picture):
    file.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(file), picture[..., ::-1] if picture.ndim == 3 else picture)


def link(file, target):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.symlink_to(target.absolute())


def frames_of(clip):
    with av.open(str(clip)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in islice(container.decode(video=0), 0, 48, 12)]


def london_marks(mesh):
    """Stand-ins for the human points, on the mesh's own edges."""
    marks, vertices = np.zeros(open_corpus.MARKS, complex), flat(mesh)
    edges = [(edge.marks, edge.vertices) for edge in points.EDGES] + [(points.OUTLINE_MARKS, (*points.OUTLINE, 377))]
    for numbers, along in [*edges, ((23, 27, 93), (362, 263, 291))]:
        places = np.interp(np.linspace(0, len(along) - 1, len(numbers)), range(len(along)), vertices[list(along)])
        for number, place in zip(numbers, places, strict=True):
            marks[number] = place
    return marks


def write_portraits(data):
    teacher, crops = Landmarker(open_corpus.TEACHER.read(DATA)), []
    for person, clip in enumerate(sorted(GRID.iterdir())):
        frames = frames_of(clip)
        mesh = teacher.mesh(frames[0], teacher.detect(frames[0], Region(180 + 144j, 360))[0])
        x, y, width, height = bounds(flat(mesh))
        crop = Region(complex(x + width / 2, y + height / 2), 1.25 * height)
        crops += [crop.cut(frame, 224, cv2.BORDER_REPLICATE) for frame in frames]
        save(data / f"congress-photos/img/200x250/{person}.jpg", frames[1])
        save(data / f"london/neutral_front/{person:03}_03.jpg", frames[0])
        marks = to_xy(london_marks(mesh))
        np.savetxt(data / f"london/neutral_front/{person:03}_03.tem", marks, header=str(len(marks)), comments="")
    crops[0] = np.zeros_like(crops[0])  # One that the teacher fails on.
    for part, chosen in ("train", crops), ("val", crops[1::8]):
        for number, crop in enumerate(chosen):
            save(data / f"fairface/{part}/{number}.jpg", crop)
        rows = "".join(f"{part}/{number}.jpg,20-29,Female,White\n" for number in range(len(chosen)))
        (data / f"fairface/fairface_label_{part}.csv").write_text("file,age,gender,race\n" + rows)


def write_data(data):
    write_portraits(data)
    link(data / "models/face_landmarker.task", DATA / "models/face_landmarker.task")
    clips = sorted(GRID.iterdir())
    for clip in clips[3:9]:
        link(data / "video/speech/grid" / clip.name, clip)
    link(data / "grid_s1/bbaf1n.mpg", clips[0])

    (ict := data / "ICT-FaceKit/FaceXModel").mkdir(parents=True)
    (ict / "generic_neutral_mesh.obj").write_text("".join(f"v {x} {-y} 0\n" for x, y in to_xy(portrait_shape())))
    (ict / "vertex_indices.json").write_text(json.dumps({"idx_to_landmark_verts": list(range(68))}))

    rng = np.random.default_rng(0)
    for name in "nips2017/images/{}.png", "flower_photos/a/{}.jpg", "open_images/{}.jpg", "dreambooth/dataset/a/{}.jpg":
        for number in range(6):
            save(data / name.format(number), pattern(rng))
    (data / "nips2017/images.csv").write_text("ImageId,TrueLabel\n" + "".join(f"{n},{100 * n}\n" for n in range(6)))
    hand = cv2.ellipse(np.full((100, 100, 3), 200, np.uint8), ((50, 60), (40, 70), 0), (190, 140, 110), -1)
    save(data / "occluders/hands/hand.jpg", hand)
    save(data / "occluders/masks/mask.png", cv2.circle(np.zeros((80, 80, 4), np.uint8), (40, 40), 38, [255] * 4, -1))


@pytest.mark.slow
@needs_torch
@needs_data
def test_the_pipeline_makes_a_working_model_and_opens_no_other_model_or_data(tmp_path, monkeypatch):
    data, work, opened = tmp_path / "data", tmp_path / "work", []
    write_data(data)
    monkeypatch.setattr(views, "FEWEST_PER_VIEW", 10)
    sys.addaudithook(lambda event, arguments: event == "open" and opened is not None and opened.append(arguments[0]))
    trained = train_open_model(data, work, SIZES)
    add_tracker(work / "model", load_model(work / "model"), OpenData(data), TRACKER)
    train_speaking_model(data, work, work / "model", SPEAKING)
    manifest = json.loads((work / "model/model.json").read_text())
    files, opened = [Path(name).absolute() for name in opened if isinstance(name, str | Path)], None

    built_in = {file.parent.name for file in files if file.parent.parent == PROJECT / "vidalign/models"}
    assert built_in - {"__pycache__"} == {"open"}
    assert not [file for file in files if DATA.absolute() in file.parents]
    credited = [data / row["name"] for row in manifest["training"]["data"]]
    assert all(any(folder in file.parents for folder in credited) for file in files if data in file.parents)
    assert ModelFolder.open(work / "model").terms == Terms.OPEN
    card = (work / "model/README.md").read_text()
    assert "model-labelled" in card and all(row["evidence"] in card for row in manifest["training"]["data"])

    clip = sorted(GRID.iterdir())[1]
    ours, theirs = (vidalign.track_file(clip, vidalign.Settings(model=m)).landmarks for m in (work / "model", None))
    assert len(ours) == len(theirs) and np.isfinite(ours.speaking).any()
    assert IBUG.error(to_points(ours.points), to_points(theirs.points)).mean() < 8

    checkpoints = set(work.iterdir())
    assert train_open_model(data, work, SIZES)["files"] == trained["files"]
    assert set(work.iterdir()) == checkpoints
