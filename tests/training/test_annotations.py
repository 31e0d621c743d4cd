import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from vidalign import UsageError
from vidalign.geometry.arrays import error_by_size
from vidalign.geometry.markup import IBUG, WFLW
from vidalign.training.data.annotations import read_annotations
from vidalign.training.data.faces import load_faces
from vidalign.training.data.markups import stated_markup

PTS = "version: 1\nn_points: 3\n{\n11 21\n31.5 21\n21 41\n}\n"
SHAPE = [10 + 20j, 30.5 + 20j, 20 + 40j]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("a.png", np.zeros((60, 60), np.uint8))


def shapes(source="."):
    return [face.shape.tolist() for face in read_annotations([Path(source)])]


@pytest.mark.parametrize(
    "text",
    [
        PTS,
        "\ufeff" + PTS.replace("\n", "\r\n"),
        PTS.replace("\n", "\r"),
        PTS.upper(),
        PTS.replace(" ", " \t ").replace("\n", " \n\n"),
        PTS.replace(": ", ":").strip(),
    ],
)
def test_a_pts_file_reads_the_same_however_it_was_saved(text):
    Path("a.PTS").write_bytes(text.encode())
    assert shapes() == [SHAPE]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PTS[:-8], "cut short"),
        (PTS.replace("21 41\n", ""), "need 6 numbers"),
        (PTS.replace("31.5", "31,5"), "31,5"),
        (PTS.replace("11", "nan"), "not a number"),
    ],
)
def test_a_broken_file_is_named_with_the_reason(text, cause):
    Path("a.pts").write_text(text)
    with pytest.raises(UsageError, match=f"a.pts: .*{cause}"):
        shapes()


def test_dlib_parts_are_ordered_by_number():
    parts = "".join(
        f"<Part NAME='{name}' X=' {p.real}' Y='{p.imag}'/>" for name, p in zip(["1", "2", "10"], SHAPE, strict=True)
    )
    Path("set.xml").write_text(
        f"<dataset><images><image file='a.png'><box>{parts}</box><box ignore='1'/></image></images></dataset>"
    )
    assert shapes("set.xml") == [SHAPE]


def test_coco_keypoints_are_read():
    def write(last):
        face = {"id": 7, "image_id": 1, "keypoints": [10, 20, 2, 30.5, 20, 1, 20, 40, last]}
        Path("set.json").write_text(
            json.dumps({"images": [{"id": 1, "file_name": "a.png"}], "annotations": [face]}), "utf-8-sig"
        )

    write(2)
    assert shapes("set.json") == [SHAPE]
    write(0)
    with pytest.raises(UsageError, match="no annotated faces"):  # Two points are no shape.
        shapes("set.json")


def test_a_missing_or_unreadable_photo_is_named():
    Path("b.pts").write_text(PTS)
    with pytest.raises(UsageError, match=r"b\.pts: no photo"):
        shapes()
    Path("b.jpg").write_text("text")
    with pytest.raises(UsageError, match=r"b\.jpg is not a readable picture"):
        load_faces(read_annotations([Path()]), stated_markup(3, "0:1", "0,1", None))


def test_a_markup_is_known_or_must_be_stated():
    assert stated_markup(68, None, None, None) == IBUG and stated_markup(98, None, None, None) == WFLW
    assert stated_markup(5, "0:1, 3:4", "0,1", "0").mirror == (1, 0, 2, 4, 3)
    for mirror, cause in (None, "state --mirror"), ("0:1,1:2", "pair up"), ("0:9", "from 0 to 4"):
        with pytest.raises(UsageError, match=cause):
            stated_markup(5, mirror, "0,1", None)


def write_coco(listed_id=1, **fields):
    face = {"id": 7, "image_id": 1, "keypoints": [10, 20, 2, 30.5, 20, "2", 20, 40, 2]}
    document = {"images": [{"id": listed_id, "file_name": "a.png"}], "annotations": [face, face | fields]}
    Path("set.json").write_text(json.dumps(document))


@pytest.mark.parametrize(("flag", "faces"), [(0, 2), ("0", 2), ("False", 2), (None, 2), (1, 1), ("1", 1), (True, 1)])
def test_a_flag_means_the_same_as_a_number_or_as_text(flag, faces):
    write_coco(iscrowd=flag)
    parts = "".join(f"<part name='{number}' x='{p.real}' y='{p.imag}'/>" for number, p in enumerate(SHAPE))
    boxes = f"<box>{parts}</box><box ignore='{flag}'>{parts}</box>"
    Path("set.xml").write_text(f"<dataset><images><image file='a.png'>{boxes}</image></images></dataset>")
    assert shapes("set.json") == shapes("set.xml") == [SHAPE] * faces


def test_an_id_means_the_same_as_a_number_or_as_text():
    write_coco(listed_id="1")
    assert shapes("set.json") == [SHAPE] * 2


@pytest.mark.parametrize(
    ("fields", "cause"), [({"iscrowd": "maybe"}, "must be 0 or 1"), ({"image_id": 5}, "not listed")]
)
def test_a_flag_or_id_that_means_nothing_is_refused(fields, cause):
    write_coco(**fields)
    with pytest.raises(UsageError, match=cause):
        shapes("set.json")


@pytest.mark.parametrize("ending", ["jpg", "png", "webp"])  # The formats with EXIF that dlib reads.
@pytest.mark.parametrize("orientation", [3, 6])
def test_dlib_points_refer_to_the_stored_pixels_and_pts_to_the_upright_ones(ending, orientation):
    stored, tags = np.zeros((60, 80), np.uint8), Image.Exif()
    stored[16:45, 6:35], tags[0x0112] = 255, orientation
    Image.fromarray(stored).save(f"b.{ending}", exif=tags)
    parts = "".join(f"<part name='{number}' x='{p.real}' y='{p.imag}'/>" for number, p in enumerate(SHAPE))
    Path("set.xml").write_text(f"<dataset><image file='b.{ending}'><box>{parts}</box></image></dataset>")
    upright = [79 + 59j - p if orientation == 3 else 59 + 1j * p for p in SHAPE]
    Path("b.pts").write_text("{" + " ".join(f"{p.real + 1} {p.imag + 1}" for p in upright) + "}")
    for source in "set.xml", "b.pts":
        (face,) = load_faces(read_annotations([Path(source)]), stated_markup(3, "0:1", "0,1", None)).faces
        assert face.image[face.shape.imag.astype(int), face.shape.real.astype(int)].min() > 200, source


def test_a_full_profile_whose_eye_corners_coincide_is_accepted_and_scored():
    Path("a.pts").write_text("{ 21 11  21 11  31 41 }")
    faces = load_faces(read_annotations([Path()]), stated_markup(3, "0:1", "0,1", None))
    assert error_by_size(faces.shapes + 1, faces.shapes) == pytest.approx(100 / 300**0.5)
    assert np.isfinite(faces.markup.error(faces.shapes + 1, faces.shapes)).all()


def load_with_size(form, width, height, shape=SHAPE):
    """The face of `b.jpg`, from a file that states this size."""
    if form == "json":
        face = {"image_id": 1, "keypoints": [number for p in shape for number in (p.real, p.imag, 2)]}
        image = {"id": 1, "file_name": "b.jpg", "width": width, "height": height}
        Path("set.json").write_text(json.dumps({"images": [image], "annotations": [face]}))
    else:
        parts = "".join(f"<part name='{number}' x='{p.real}' y='{p.imag}'/>" for number, p in enumerate(shape))
        image = f"<image file='b.jpg' width='{width}' height='{height}'><box>{parts}</box></image>"
        Path("set.xml").write_text(f"<dataset>{image}</dataset>")
    return load_faces(read_annotations([Path(f"set.{form}")]), stated_markup(3, "0:1", "0,1", None)).faces[0]


@pytest.mark.parametrize("form", ["json", "xml"])
@pytest.mark.parametrize(("size", "scale"), [((80, 60), 1), (("40", 30.0), 0.5), ((160, 120), 2), ((0, 0), 1)])
def test_points_follow_a_picture_that_was_resized(form, size, scale):
    cv2.imwrite("b.jpg", np.zeros((60, 80), np.uint8))
    stated = [(point + 0.5 + 0.5j) * scale - (0.5 + 0.5j) for point in SHAPE]
    assert load_with_size(form, *size, stated).shape.tolist() == SHAPE


@pytest.mark.parametrize("form", ["json", "xml"])
@pytest.mark.parametrize("is_upright", [False, True])
def test_a_stated_size_tells_whether_the_tool_obeyed_exif(form, is_upright):
    stored, tags = np.zeros((60, 80), np.uint8), Image.Exif()
    stored[16:45, 6:35], tags[0x0112] = 255, 6
    Image.fromarray(stored).save("b.jpg", exif=tags)
    face = load_with_size(form, 60, 80, [59 + 1j * p for p in SHAPE]) if is_upright else load_with_size(form, 80, 60)
    assert face.image[face.shape.imag.astype(int), face.shape.real.astype(int)].min() > 200


@pytest.mark.parametrize("form", ["json", "xml"])
@pytest.mark.parametrize(
    ("size", "cause"),
    [((60, 80), "60 x 80, but b.jpg is 80 x 60, so it has been turned"), ((80, 64), "cropped"), (("a", 60), "pixels")],
)
def test_a_picture_of_other_proportions_than_stated_is_refused(form, size, cause):
    cv2.imwrite("b.jpg", np.zeros((60, 80), np.uint8))
    with pytest.raises(UsageError, match=cause):
        load_with_size(form, *size)
