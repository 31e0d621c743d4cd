import av
import numpy as np
import pytest

from tests.footage import DATA, needs_data, scene
from vidalign.geometry.frame import Geometry, Orientation
from vidalign.media.colour import Picture
from vidalign.media.hdr import HLG, PQ, tone_mapped


def picture_of(frame):
    return Picture.of(frame, Geometry.of((frame.height, frame.width), Orientation()))


@pytest.mark.parametrize(("transfer", "grey_card", "white"), [(PQ, 0.38, 0.58), (HLG, 0.38, 0.75)])
def test_hdrs_reference_levels_become_a_mid_grey_and_nearly_white(transfer, grey_card, white):
    signal = np.repeat(np.array([[[0], [grey_card], [white], [1]]]) * 65535, 3, axis=2).astype(np.uint16)
    assert tone_mapped(signal, transfer)[0, :, 1].tolist() == pytest.approx([0, 109, 241, 255], abs=3)


@needs_data
@pytest.mark.parametrize("name", ["hdr_hlg.mp4", "hdr_pq.mp4"])
def test_an_hdr_picture_has_the_colours_of_its_sdr_original(name):
    def first(name):
        with av.open(str(DATA / "video/variants" / name)) as container:
            return picture_of(next(container.decode(video=0)))

    shift = np.array([[1.0, 0, -110], [0, 1, -60]])
    original, mapped = (first(name).warp(shift, 140).mean(axis=(0, 1)) for name in ("upright.mp4", name))
    assert mapped / mapped.mean() == pytest.approx(original / original.mean(), abs=0.03)
    assert mapped.mean() > 0.7 * original.mean()
    assert (first(name).warp(shift - [[0, 0, 900], [0, 0, 0]], 16, padding=110) == 110).all()


@pytest.mark.parametrize("tag", [{"colorspace": 8}, {"colorspace": 14}, {"color_trc": 9}, {"color_primaries": 3}])
def test_a_colour_tag_that_ffmpeg_refuses_still_gives_the_picture(tag):
    frame = av.VideoFrame.from_ndarray(scene(), "bgr24").reformat(format="yuv420p")
    for name, value in tag.items():
        setattr(frame, name, value)
    assert np.abs(picture_of(frame).upright((320, 240)).astype(int) - scene()).mean() < 6
