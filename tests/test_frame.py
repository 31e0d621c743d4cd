from itertools import product

import cv2
import numpy as np
import pytest

from vidalign.align.tile import cut
from vidalign.geometry.frame import Frame, Geometry, Orientation

PICTURE = cv2.GaussianBlur(np.random.default_rng(0).integers(256, size=(60, 90), dtype=np.uint8), (0, 0), 1)


@pytest.mark.parametrize("flags", list(product([False, True], repeat=3)))
def test_a_warp_reads_a_turned_plane_as_if_it_were_upright(flags):
    orientation = Orientation(*flags)
    turned = Frame(PICTURE, Geometry.of(PICTURE.shape, orientation))
    upright = Frame.of(orientation.apply(PICTURE))
    difference = cut(turned, 0.9 + 0.2j, 30 + 28j, 32).astype(int) - cut(upright, 0.9 + 0.2j, 30 + 28j, 32)
    assert np.abs(difference).max() <= 1
    assert np.array_equal(turned.upright(1), upright.luma)


def test_a_warp_at_unit_scale_copies_pixels():
    assert np.array_equal(cut(Frame.of(PICTURE), 1, 17.5 + 27.5j, 16), PICTURE[20:36, 10:26])


@pytest.mark.parametrize("shift", [-1e9, 1e9 + 1e9j, complex(np.nan, np.inf)])
def test_a_warp_far_outside_the_frame_repeats_its_edge(shift):
    tile = cut(Frame.of(np.full((40, 40), 77, np.uint8)), 5, shift)
    assert (tile == 77).all()


def test_a_large_face_is_averaged_and_not_aliased():
    noise = np.random.default_rng(0).integers(256, size=(1200, 1200), dtype=np.uint8)
    for scale, most_noise in (8.1, 0.5), (10.1, 0.4):  # with two taps a side, and with four
        assert cut(Frame.of(noise), scale, 600 + 600j)[8:-8, 8:-8].std() < most_noise * noise.std()


def test_points_after_a_change_of_size_refer_to_the_first_size():
    first = Geometry.of((100, 200), Orientation())
    later = Geometry.of((200, 400), Orientation(), first=first)
    assert later.output_size == (200, 100)
    assert np.allclose(later.to_stored @ [199.5, 99.5, 1], [399.5, 199.5])
