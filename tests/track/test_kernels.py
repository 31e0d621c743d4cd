import cv2
import numpy as np
import pytest

from vidalign.align.tile import cut
from vidalign.detect.detections import Detections, merge
from vidalign.geometry.frame import Frame
from vidalign.shots.thumbnails import REACH, contrast, unlikeness
from vidalign.track.history import Held, History

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("size", "kept"),
    [((97, 131), (97, 131)), ((400, 531), (400, 531)), ((1080, 1918), (540, 959)), ((2160, 3840), (540, 960))],
)
def test_a_look_back_copy_is_the_frame_or_a_smaller_one(size, kept):
    padded = RANDOM.integers(256, size=(size[0], size[1] + 7), dtype=np.uint8)
    luma, history = padded[:, 3:-4], History()
    history.add([Held(0, Frame.of(luma)._replace(luma=luma))], is_close_up=False)
    ((held,),) = history.backwards([Held(1, Frame.of(luma))])
    assert np.abs(held.frame.luma - cv2.resize(luma, kept[::-1]).astype(int)).max() <= 1


@pytest.mark.parametrize("size", [(360, 640), (1081, 1919), (2160, 3840), (800_000, 2)])
@pytest.mark.parametrize("is_close_up", [False, True])
def test_a_face_lies_in_a_look_back_copy_where_it_lay_in_the_frame(size, is_close_up):
    rows, columns = np.indices(size)
    frame, history = Frame.of((2 * rows + 2 * columns - 200).clip(0, 255).astype(np.uint8)), History()
    history.add([Held(0, frame), Held(1, frame)], is_close_up)
    for (held,) in history.backwards([Held(2, frame)]):
        assert np.abs((cut(held.frame, 1, 70 + 90j, 32) - cut(frame, 1, 70 + 90j, 32).astype(int)).mean()) < 0.3


def test_a_thumbnails_measures_are_those_that_numpy_gives():
    first, second = RANDOM.uniform(0, 255, (2, 48, 48)).astype(np.float32)
    blocks = [cells.reshape(6, 8, 6, 8).swapaxes(1, 2).reshape(36, 64) for cells in (first, (first + second) / 2)]
    correlation = np.mean([np.corrcoef(pair)[0, 1] for pair in zip(*blocks, strict=True)])
    assert unlikeness(first, (first + second) / 2, 0) == pytest.approx(1 - correlation, abs=0.02)
    assert unlikeness(first, np.roll(first, 1, axis=1), REACH) < 0.05 < unlikeness(first, second, REACH)
    assert contrast(first) == pytest.approx(first.std(), rel=1e-5)


def test_detections_of_one_face_are_averaged_and_a_nested_one_is_dropped():
    boxes = np.float32([[4, 0, 40, 40], [100, 0, 40, 40], [0, 0, 40, 40], [-20, -20, 80, 80]])
    points = np.repeat(boxes[:, :1], 5, axis=1).astype(np.complex64)
    merged = merge([Detections(boxes, points, np.float32([0.4, 0.6, 0.8, 0.5]))])
    assert merged.boxes == pytest.approx(np.float32([[0.8, 0, 40, 40], [100, 0, 40, 40]]))
    assert merged.points[:, 0] == pytest.approx([0.8, 100]) and merged.scores == pytest.approx([0.8, 0.6])
