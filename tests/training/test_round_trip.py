"""Pre-labels of this release and of 0.2, as they come back from CVAT and from tools that keep less."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from vidalign.models.pre_labels import ANNOTATIONS, stamp_of
from vidalign.models.terms import Terms
from vidalign.training.data.annotations import read_annotations
from vidalign.training.data.selection import terms_of_data

CENTRES = np.array([10 + 20j, 30.25 + 20j, 20 + 40j, 20 + 30j])
HALF = 0.5 + 0.5j
CVAT = {"occluded": False, "keyframe": False}
PICTURE = "a_frame_000025.jpg"


def keypoints(shape):
    return [number for point in shape for number in (point.real, point.imag, 2)]


# What each release writes for a face at CENTRES: its points, and its stamp.
EXPORTS = {"0.2": (CENTRES, "crc-c3bcce9e"), "now": (CENTRES + HALF, stamp_of(keypoints(CENTRES + HALF)))}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(folder, shape, attributes, picture=PICTURE, **fields):
    """With a picture that has no notice, as after a tool has encoded it anew."""
    Path(folder, "images/default").mkdir(parents=True)
    Path(folder, "annotations").mkdir()
    cv2.imwrite(f"{folder}/images/default/{picture}", np.zeros((60, 60), np.uint8))
    face = {"id": 1, "image_id": 1, "keypoints": keypoints(shape), "attributes": attributes}
    document = {"images": [{"id": 1, "file_name": picture}], "annotations": [face]} | fields
    Path(folder, ANNOTATIONS).write_text(json.dumps(document))


def exported(release, terms="research"):
    shape, stamp = EXPORTS[release]
    write("frames", shape, attributes := {"pre_label": stamp, "terms": terms, "checked": False})
    return shape.copy(), attributes


def returned(shape, attributes, images=None, **options):
    write("back", shape, attributes, **options)
    (face,) = read_annotations([Path("back")], images and Path(images))
    return face


@pytest.mark.parametrize("release", EXPORTS)
@pytest.mark.parametrize("is_ticked", [False, True])
def test_a_face_that_was_not_moved_comes_back_exactly(release, is_ticked):
    shape, attributes = exported(release)
    face = returned(shape, attributes | CVAT | {"checked": is_ticked})
    assert (face.shape == CENTRES).all() and face.is_unchecked != is_ticked


@pytest.mark.parametrize("release", EXPORTS)
@pytest.mark.parametrize("keeps_attributes", [True, False])
@pytest.mark.parametrize("images", ["frames", "frames/images/default"])
def test_a_point_placed_in_cvat_arrives_as_that_pixels_centre_and_the_others_stay(release, keeps_attributes, images):
    shape, attributes = exported(release)
    shape[0] = 14.5 + 22.5j  # The middle of pixel (14, 22).
    face = returned(shape, CVAT | (attributes if keeps_attributes else {}), images)
    assert face.shape.tolist() == [14 + 22j, *CENTRES[1:]] and not face.is_unchecked


def test_without_the_export_of_0_2_the_points_stay_and_the_way_out_is_named(capsys):
    shape, attributes = exported("0.2")
    shape[0] += 4
    assert (returned(shape, attributes | CVAT).shape == shape).all()
    assert "half a pixel off. To mend that, give --images" in capsys.readouterr().err


def test_a_script_that_corrects_an_export_of_0_2_works_in_pixel_centres():
    shape, attributes = exported("0.2")
    assert (returned(shape + 1, attributes, "frames").shape == CENTRES + 1).all()


@pytest.mark.parametrize(("attributes", "shift"), [(CVAT, HALF), ({}, 0)])
def test_a_face_that_was_never_exported_is_shifted_only_if_cvat_wrote_it(attributes, shift):
    face = returned(CENTRES + shift, attributes, picture="a.jpg")
    assert (face.shape == CENTRES).all() and terms_of_data([face]) == Terms.OWN_DATA


@pytest.mark.parametrize("release", EXPORTS)
@pytest.mark.parametrize("terms", ["open", "research"])
def test_the_export_restores_the_attributes_that_a_tool_dropped(release, terms):
    face = returned(exported(release, terms)[0], None, "frames")
    assert (face.shape == CENTRES).all() and face.is_unchecked and face.terms == {terms}


@pytest.mark.parametrize(
    "kept", [{}, {"picture": "a.jpg", "categories": [{"id": 1, "name": "face", "keypoints": [*"0123"]}]}]
)
def test_an_export_whose_model_is_no_longer_known_counts_as_research(kept, capsys):
    assert terms_of_data([returned(CENTRES, None, **kept)]) == Terms.OWN_DATA | Terms.RESEARCH
    assert "counts as research only" in capsys.readouterr().err


@pytest.mark.parametrize(("terms", "name"), [(Terms.OPEN, "open"), (Terms.RESEARCH | Terms.OWN_DATA, "research")])
def test_the_description_that_0_2_wrote_gives_the_terms(terms, name):
    info = {"description": f"Model-labelled by vidalign 0.2.0. {terms.sentence}"}
    face = returned(CENTRES, None, info=info)
    assert face.terms == {name} and (face.shape == CENTRES).all()
