import tracemalloc

import numpy as np

from tests.footage import portrait_shape
from vidalign.export.hardest import HardestFrames
from vidalign.geometry.arrays import to_xy
from vidalign.store.arrays import Landmarks


def track(confidence, first=0, speed=1.0, source="tracked", scale=1.0):
    """A face that moves and rolls, at 25 frames a second."""
    frames = first + np.arange(len(confidence))
    shapes = scale * portrait_shape() * np.exp(0.002j * speed * frames[:, None]) + speed * frames[:, None]
    return Landmarks(
        frame=frames,
        time=frames / 25,
        track=np.zeros(len(frames), int),
        points=to_xy(shapes),
        confidence=np.asarray(confidence, np.float32),
        source=np.full(len(frames), source),
    )


def chosen(count, **videos):
    picker = HardestFrames(count)
    for name, faces in videos.items():
        picker.offer(name, faces)
    return picker.chosen()


def test_the_least_sure_frame_of_each_hard_moment_is_chosen():
    confidence = np.ones(500)
    confidence[98:103], confidence[398:403] = [0.5, 0.3, 0.1, 0.3, 0.5], [0.7, 0.6, 0.5, 0.6, 0.7]
    assert chosen(2, a=track(confidence)) == {"a": [100, 400]}


def test_one_hopeless_video_does_not_take_every_place():
    frames = chosen(10, hard=track([0.1] * 500), easier=track([0.9] * 500, speed=-1))
    assert len(frames["hard"]) > len(frames["easier"]) > 1 and len(frames["hard"] + frames["easier"]) == 10


def test_a_still_face_and_a_copied_video_give_no_duplicates():
    assert chosen(5, still=track([0.2] * 500, speed=0)) == {"still": [19]}  # The first that carries both ways.
    frames = chosen(20, a=track([0.5] * 200), copy=track([0.5] * 200))
    assert not set(frames["a"]) & set(frames.get("copy", ()))


def test_interpolated_and_tiny_faces_are_not_sought():
    filled, tiny = track([0.1] * 10, source="interpolated"), track([0.1] * 10, scale=0.15)
    assert chosen(1, filled=filled, tiny=tiny, plain=track([0.5] * 10)).keys() == {"plain"}


def test_memory_does_not_grow_with_the_result():
    def peak(batches):
        picker = HardestFrames(5)
        tracemalloc.start()
        for batch in range(batches):
            faces = track([0.9] * 999 + [0.0 if batch == 1 else 0.9], first=1000 * batch)
            faces.time = faces.time * 25  # Every row is a candidate.
            picker.offer("a", faces)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert 1999 in picker.chosen()["a"]
        return most

    assert peak(60) < 1.2 * peak(12)
