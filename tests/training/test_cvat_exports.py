"""What comes back from CVAT: folders and zips, with or without their photos."""

import json
import shutil
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest

from vidalign import UsageError
from vidalign.jobs.labels import archives
from vidalign.models.pre_labels import stamp_of
from vidalign.models.terms import Terms
from vidalign.training.data.annotations import read_annotations
from vidalign.training.data.faces import load_faces
from vidalign.training.data.markups import stated_markup
from vidalign.training.data.selection import corrected, fully_labelled, splittable, terms_of_data
from vidalign.training.train import split_for_validation

KEYPOINTS = [10, 20, 2, 30.5, 20, 1, 20, 40, 2, 20, 30, 2]
SHAPE = [10 + 20j, 30.5 + 20j, 20 + 40j, 20 + 30j]
MARKUP = stated_markup(4, "0:1", "0,1", None)
PICTURE = "talks/a_frame_25.jpg"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(*faces, subset="default", names="0123", picture=PICTURE):
    photo = Path("job/images", subset, PICTURE)
    photo.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(photo), np.zeros((60, 60), np.uint8))
    document = {
        "categories": [{"id": 1, "name": "face", "keypoints": [*names]}],
        "images": [{"id": 1, "file_name": picture}],
        "annotations": [{"image_id": 1, "category_id": 1, "keypoints": KEYPOINTS} | face for face in faces or [{}]],
    }
    Path("job/annotations").mkdir(exist_ok=True)
    Path(f"job/annotations/person_keypoints_{subset}.json").write_text(json.dumps(document))


def read(source="job", images=None):
    return read_annotations([Path(source)], images)


def test_every_subset_is_read_from_a_folder_a_zip_or_a_zip_of_the_folder():
    write(subset="Train")
    write(subset="Validation")
    shutil.make_archive("flat", "zip", "job")
    shutil.make_archive("nested", "zip", ".", "job")
    with zipfile.ZipFile("nested.zip", "a") as archive:
        archive.writestr("__MACOSX/job/annotations/._person_keypoints_Train.json", b"\0")
    for source in "job", "flat.zip", "nested.zip":
        assert [face.shape.tolist() for face in read(source)] == [SHAPE] * 2
        assert [face.photo for face in load_faces(read(source), MARKUP).faces] == ["talks/a"] * 2


def test_a_missing_photo_is_named_once_with_every_place_and_can_be_pointed_at():
    write({}, {})
    Path("frames").mkdir()
    shutil.move("job/images", "frames")
    shutil.make_archive("job", "zip", "job")
    with pytest.raises(UsageError, match="--images") as refusal:
        read("job.zip", Path("elsewhere"))
    places = str(refusal.value).partition("Tried ")[2].split(", ")
    assert len(places) == 8 and {f"job.zip/images/default/{PICTURE}", f"elsewhere/{PICTURE}"} < set(places)
    assert len(read("job.zip", Path("frames"))) == 2


def test_points_are_ordered_by_their_numbers():
    write(names="1023")
    assert read()[0].shape.tolist() == [SHAPE[1], SHAPE[0], *SHAPE[2:]]


@pytest.mark.parametrize("outside", [[0, 0, 0], [-5, 30, 0]])
def test_a_point_that_is_outside_is_unknown_and_keeps_its_face_out_of_training_anew(outside):
    write({}, {"keypoints": KEYPOINTS[:9] + outside}, {"keypoints": [0] * 12})
    assert np.isnan(load_faces(read(), MARKUP).shapes).tolist() == [[False] * 4, [False, False, False, True]]
    assert len(fully_labelled(read())) == 1


@pytest.mark.parametrize("videos", [1, 2, 6])
def test_training_anew_keeps_out_whole_videos_or_else_stretches(videos):
    write()
    (face,) = read()
    frames = [Path(shutil.copy(face.photo, f"{number:02}.jpg")) for number in range(30)]
    faces = [face._replace(photo=photo, video=f"v{number % videos}") for number, photo in enumerate(frames)]
    parts = split_for_validation(load_faces(splittable(faces, fewest_videos=5), MARKUP))
    training, validation = ({face.photo for face in part.faces} for part in parts)
    assert validation and not training & validation
    assert len(training | validation) == (videos if videos >= 5 else 5 * videos)


def test_pre_labels_that_no_one_changed_or_ticked_are_not_learnt_from():
    stamp = {"pre_label": stamp_of(KEYPOINTS), "checked": False}
    write(
        {"attributes": stamp},
        {"attributes": stamp | {"checked": "true"}},
        {"attributes": stamp, "keypoints": [10.01, *KEYPOINTS[1:]]},
        {"attributes": {"pre_label": "", "checked": False}, "keypoints": [12, *KEYPOINTS[1:]]},  # Drawn anew.
    )
    assert [face.is_unchecked for face in read()] == [True, False, False, False]
    assert len(corrected(read(), fewest=3)) == 3
    with pytest.raises(UsageError, match=r"at least 4 faces that a person has corrected.*only 3 of the 4"):
        corrected(read(), fewest=4)


def test_the_copies_that_a_track_or_propagation_makes_are_left_out(capsys):
    def drawn(x, **attributes):
        return {"keypoints": [x, *KEYPOINTS[1:]], "attributes": {"occluded": False} | attributes}

    track = [drawn(11, track_id=0, keyframe=True), drawn(12, track_id=0, keyframe=False)]
    write(*track, drawn(13, keyframe=False), drawn(13, keyframe=False), drawn(14, keyframe=False))
    assert [face.shape[0].real for face in read()] == [10.5, 12.5, 13.5]
    assert "left out 2 faces that CVAT copied" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("stated", "terms"), [("open", Terms.OWN_DATA), ("Research.", Terms.OWN_DATA | Terms.RESEARCH)]
)
def test_pre_labels_keep_the_terms_of_their_model(stated, terms):
    write({"attributes": {"terms": stated}})
    assert terms_of_data(read()) == terms


@pytest.mark.parametrize("name", ["../a.jpg", "/a.jpg", "images\\..\\..\\a.jpg", "C:/a.jpg"])
def test_a_name_that_leads_out_of_a_zip_is_refused(name):
    write(picture=name)
    shutil.make_archive("job", "zip", "job")
    with pytest.raises(UsageError, match="leads out of the zip"):
        read("job.zip")
    with zipfile.ZipFile("other.zip", "w") as archive:
        archive.writestr(name, "")
    with pytest.raises(UsageError, match="leads out of the zip"):
        read("other.zip")


def test_a_zip_that_is_huge_damaged_cut_or_of_another_format_is_refused(monkeypatch):
    write()
    whole = Path(shutil.make_archive("job", "zip", "job")).read_bytes()
    inside_photo = whole.index(PICTURE.encode()) + 60
    Path("damaged.zip").write_bytes(whole[:inside_photo] + b"\xff\xff" + whole[inside_photo + 2 :])
    with pytest.raises(UsageError, match="cannot be unpacked"):
        load_faces(read("damaged.zip"), MARKUP)
    Path("cut.zip").write_bytes(whole[:-30])
    with pytest.raises(UsageError, match="cut short"):
        read("cut.zip")
    with pytest.raises(UsageError, match="export as COCO Keypoints"):
        read(shutil.make_archive("photos", "zip", "job/images"))
    monkeypatch.setattr(archives, "MOST_BYTES", 100)
    with pytest.raises(UsageError, match="over the limit"):
        read("job.zip")
