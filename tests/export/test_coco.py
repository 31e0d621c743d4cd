import json
import os
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from pycocotools.coco import COCO

import vidalign
from tests.footage import error, flip_bit, largest, scene, sway, write_video
from vidalign import UsageError
from vidalign.geometry.arrays import to_xy
from vidalign.training.data.annotations import read_annotations

ANNOTATIONS = "annotations/person_keypoints_default.json"
ONE_WORKER = vidalign.Placement(workers=1)


def export(out="out", folder="coco", **options):
    return vidalign.export_tracks(out, folder, "coco", placement=ONE_WORKER, **options)


def listed(folder="coco"):
    return [image["file_name"] for image in json.loads(Path(folder, ANNOTATIONS).read_bytes())["images"]]


def on_disk(folder="coco"):
    images = Path(folder, "images/default")
    return sorted(file.relative_to(images).as_posix() for file in images.rglob("*.jpg"))


def faces_with_pictures(folder):
    coco = COCO(Path(folder, ANNOTATIONS))
    for face in coco.loadAnns(coco.getAnnIds()):
        (image,) = coco.loadImgs(face["image_id"])
        picture = cv2.imread(str(Path(folder, "images/default", image["file_name"])))[..., ::-1]
        assert picture.shape[:2] == (image["height"], image["width"])
        yield np.reshape(face["keypoints"], (-1, 3)), face, image, picture


@pytest.fixture(scope="module")
def exported(library, tmp_path_factory):
    folder = tmp_path_factory.mktemp("coco")
    summary = export(library / "out", folder)
    assert (summary.frames, summary.tracks, summary.problems) == (3, 4, [])
    return folder


def test_pycocotools_reads_a_frame_a_second_with_every_face(exported, library):
    result = vidalign.Result(library / "out")
    assert listed(exported) == on_disk(exported)
    assert listed(exported) == ["one_frame_000000.jpg", "one_frame_000025.jpg", "sub/two_frame_000000.jpg"]
    for keypoints, face, image, _ in faces_with_pictures(exported):
        rows = result.load(image["video"]).track(face["track"])
        assert keypoints[:, :2] == pytest.approx(rows.points[rows.frame == image["frame"]][0] + 0.5, abs=0.006)
        assert (keypoints[:, 2] == 2).all() and face["num_keypoints"] == 68


def test_the_cvat_label_has_the_points_lines_and_attributes_of_the_file(exported):
    document = json.loads((exported / ANNOTATIONS).read_bytes())
    (category,), (label,) = document["categories"], json.loads((exported / "labels.json").read_bytes())
    svg = ElementTree.fromstring(f"<root>{label['svg']}</root>")
    circles = [circle.attrib for circle in svg.iter("circle")]
    lines = [[int(line.attrib[f"data-node-{end}"]) for end in ("from", "to")] for line in svg.iter("line")]
    assert (label["name"], label["type"]) == (category["name"], "skeleton")
    assert [point["name"] for point in label["sublabels"]] == category["keypoints"] == [*map(str, range(68))]
    assert [circle["data-label-name"] for circle in circles] == category["keypoints"]
    assert [int(circle["data-node-id"]) for circle in circles] == [*range(1, 69)]
    assert all(0 < float(circle[axis]) < 100 for circle in circles for axis in ("cx", "cy"))
    assert lines == category["skeleton"] and len(lines) == 63 and [42, 37] in lines
    assert {attribute["name"] for attribute in label["attributes"]} == set(document["annotations"][0]["attributes"])


def test_training_reads_the_folder_and_knows_its_videos_and_pre_labels(exported, library):
    faces = read_annotations([exported])
    tracked = vidalign.Result(library / "out").load("one.mp4").landmarks.points[0]
    assert to_xy(faces[0].shape) == pytest.approx(tracked, abs=0.006)
    assert [face.video for face in faces] == ["one", "one", "sub/two", "sub/two"]
    assert all(face.is_unchecked and face.terms == {"research"} for face in faces)


@pytest.mark.slow
@pytest.mark.skipif("VIDALIGN_DATUMARO" not in os.environ, reason="VIDALIGN_DATUMARO must name a Python with Datumaro")
def test_a_round_trip_through_datumaro_changes_nothing(exported, tmp_path):
    script = Path(__file__).with_name("datumaro_round_trip.py")
    subprocess.run([os.environ["VIDALIGN_DATUMARO"], "-I", script, exported, tmp_path / "back"], check=True)
    archive = shutil.make_archive(tmp_path / "back", "zip", tmp_path / "back")

    def essence(source):
        faces = read_annotations([Path(source)])
        return sorted((f.video, f.photo.name, str(f.shape.tolist()), f.is_unchecked, f.terms) for f in faces)

    assert essence(archive) == essence(exported)


def test_a_range_of_a_rotated_anamorphic_video_gives_the_upright_picture_that_the_points_are_on(tmp_path):
    squeezed = (cv2.resize(scene(sway(number)), (160, 240)) for number in range(30))
    video = write_video(tmp_path / "a.mp4", (np.rot90(p, -1) for p in squeezed), rotation=90, aspect=Fraction(1, 2))
    vidalign.track_videos(video, tmp_path / "out", vidalign.Settings(start=0.4), ONE_WORKER)
    export(tmp_path / "out", tmp_path / "coco", fps=2)
    assert listed(tmp_path / "coco") == ["a_frame_000010.jpg", "a_frame_000022.jpg"]
    for keypoints, _, image, picture in faces_with_pictures(tmp_path / "coco"):
        assert np.abs(picture.astype(int) - scene(sway(image["frame"]))).mean() < 8
        assert error(keypoints[:, :2] - 0.5, sway(image["frame"])) < 5


@pytest.mark.parametrize(("model", "source"), [("research", "a.mp4"), ("open", "a.png")])
def test_a_picture_keeps_the_terms_and_origin_of_its_points_when_all_else_is_dropped(tmp_path, model, source):
    settings = vidalign.Settings(model=model)
    if source == "a.png":
        cv2.imwrite(str(tmp_path / source), scene(160 + 120j)[..., ::-1])
        vidalign.align_photos(tmp_path / source, out := tmp_path / "faces.parquet", settings, placement=ONE_WORKER)
    else:
        video = write_video(tmp_path / source, [scene(160 + 120j)] * 10)
        vidalign.track_videos(video, out := tmp_path / "out", settings, ONE_WORKER)
    export(out, tmp_path / "coco")
    (exported,), file = read_annotations([tmp_path / "coco"]), tmp_path / "coco" / ANNOTATIONS
    document = json.loads(file.read_bytes())
    del document["info"], document["categories"], document["annotations"][0]["attributes"]
    file.write_text(json.dumps(document))
    (returned,) = read_annotations([file])
    assert returned.terms == {model} and (returned.shape == exported.shape).all()

    exported.photo.with_suffix(".pts").write_text("{ 11 21  31 21  21 41 }")
    assert read_annotations([exported.photo.parent])[0].terms == {model}


def test_points_outside_the_picture_and_hidden_parts_are_flagged(tmp_path):
    masked = scene(160 + 120j)
    masked[135:200, 100:220] = 150, 190, 220
    for name, picture in ("cut", scene(32 + 120j)), ("masked", masked):
        cv2.imwrite(str(tmp_path / f"{name}.png"), picture[..., ::-1])
    vidalign.align_photos(tmp_path, tmp_path / "faces.parquet", placement=ONE_WORKER)
    export(tmp_path / "faces.parquet", tmp_path / "coco")
    (cut, face, *_), (masked, *_) = faces_with_pictures(tmp_path / "coco")
    assert ((cut[:, 2] == 0) == (cut[:, 0] < 0)).all() and 50 < face["num_keypoints"] < 68 and face["bbox"][0] == 0
    assert masked[:, 2].tolist() == [2] * 48 + [1] * 20


def test_another_choice_replaces_the_pictures_and_a_failed_video_is_not_listed(work):
    export(fps=5)
    assert len(listed()) == 10
    summary = export(hardest=50)
    assert listed() == on_disk() and len(listed()) < 6 and "near-duplicates" in summary.notes[0].text
    assert export(hardest=50).skipped == 3
    os.remove("videos/one.mp4")
    assert [problem.video for problem in export().problems] == ["one.mp4"]
    assert listed() == ["sub/two_frame_000000.jpg"]


def test_damaged_rows_cost_only_their_videos(work):
    flip_bit(largest("out/landmarks"), 2000)
    failed = {problem.video for problem in export(hardest=3).problems}
    assert failed and listed() == on_disk()
    assert not failed & {image["video"] for image in json.loads(Path("coco", ANNOTATIONS).read_bytes())["images"]}


@pytest.mark.parametrize("name", [ANNOTATIONS, "annotations/corrected.json"])
def test_a_persons_corrections_and_their_pictures_are_never_touched(library, exported, tmp_path, name):
    folder = shutil.copytree(exported, tmp_path / "coco")
    (folder / name).write_text("corrected")
    with pytest.raises(UsageError, match="has been edited"):
        export(library / "out", folder, hardest=1)
    assert (folder / name).read_text() == "corrected" and on_disk(folder) == on_disk(exported)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fps": 0}, "over 0"),
        ({"fps": float("nan")}, "over 0"),
        ({"hardest": 0}, "at least 1"),
        ({"track": "main"}, "every face"),
        ({"placement": vidalign.Placement(shard=(0, 2))}, "shards"),
        ({"format": "csv", "hardest": 3}, "for the coco format"),
    ],
)
def test_a_wrong_option_is_refused(library, tmp_path, options, cause):
    with pytest.raises(UsageError, match=cause):
        vidalign.export_tracks(library / "out", tmp_path / "coco", **{"format": "coco"} | options)
    assert not (tmp_path / "coco").exists()
