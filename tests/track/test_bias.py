"""Points lie on 0-based pixel centres. The truth here is geometry and fixed numbers, so a constant bias shows."""

import cv2
import numpy as np
import pytest

import vidalign
from tests.footage import photo, write_video
from vidalign.geometry.arrays import to_points
from vidalign.geometry.markup import IBUG

SIDE = 128
MOST_BIAS = 0.2  # pixels
# Eye corners, the tip of the nose and mouth corners in scikit-image's `astronaut`, model-labelled.
LABELS = {
    36: 195.1 + 100.8j,
    39: 212.1 + 103.6j,
    42: 237.5 + 104.9j,
    45: 255.8 + 104.2j,
    30: 224.8 + 127.3j,
    48: 200.8 + 138.6j,
    54: 245.3 + 140.3j,
}


def portraits():
    """The head at half size, from several corners of the photo, since one fit alone is too noisy."""
    for corner in 96 + 0j, 91 + 3j, 102 + 6j, 85 + 1j, 107 + 4j, 88 + 9j:
        left, top = int(corner.real), int(corner.imag)
        head = photo("astronaut")[top : top + 2 * SIDE, left : left + 2 * SIDE]
        yield corner, cv2.resize(head, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


@pytest.fixture(params=["align_image", "track_file"])
def shape_in(request, tmp_path):
    def find(picture):
        if request.param == "align_image":
            return to_points(vidalign.align_image(np.ascontiguousarray(picture))[0].points)
        faces = vidalign.track_file(write_video(tmp_path / "a.mp4", [picture] * 8, crf="5")).track(0)
        return to_points(faces.points).mean(axis=0)

    return find


def assert_unbiased(offsets):
    assert abs(np.mean(offsets)) < MOST_BIAS


def test_a_mirrored_picture_gives_mirrored_points(shape_in):
    pairs = ((shape_in(picture), shape_in(picture[:, ::-1])[list(IBUG.mirror)]) for _, picture in portraits())
    assert_unbiased([(shape.real + mirrored.real - (SIDE - 1)) / 2 for shape, mirrored in pairs])


@pytest.mark.parametrize("shape_in", ["track_file"], indirect=True)  # Only the tracker seeks faces at any roll.
def test_a_picture_upside_down_gives_points_upside_down(shape_in):
    pairs = ((shape_in(picture), shape_in(picture[::-1, ::-1])) for _, picture in portraits())
    assert_unbiased([(shape + turned - (SIDE - 1) * (1 + 1j)) / 2 for shape, turned in pairs])


def test_points_scale_about_pixel_centres(shape_in):
    half = 0.5 + 0.5j
    pairs = (
        (shape_in(picture), shape_in(cv2.resize(picture, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)))
        for _, picture in portraits()
    )
    assert_unbiased([(3 * (shape + half) - (large + half)) / 2 for shape, large in pairs])


def test_points_lie_where_they_were_labelled(shape_in):
    labels, half = np.array(list(LABELS.values())), 0.5 + 0.5j
    offsets = [shape_in(picture)[list(LABELS)] + half - (labels - corner + half) / 2 for corner, picture in portraits()]
    assert np.abs(offsets).max() < 1.5
    assert_unbiased(offsets)
