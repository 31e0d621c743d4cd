import numpy as np
import pytest

import vidalign
from tests.correct.doing import Labelling, correct, faces, line, place, spans
from tests.export.test_hardest import chosen, track
from tests.footage import error, run, sway
from tests.training.corrections import followed, portrait, raised, shape_in
from vidalign import UsageError
from vidalign.geometry.arrays import to_points, to_xy
from vidalign.jobs.correct.corrector import Corrector
from vidalign.store.corrections import Request
from vidalign.training.data.annotations import read_annotations
from vidalign.training.data.pictures import picture_and_shape


def frames_of(tool, video):
    return [image["frame"] for image in tool.document["images"] if image["video"] == video]


def test_every_gap_is_offered_and_one_placed_face_fills_it(work):
    correct(line("drop", "sway.mp4", 0, first_frame=30, last_frame=44))
    assert frames_of(Labelling(), "sway.mp4") == [0, 25, 50, 75]
    tool = Labelling(gaps=True)
    assert frames_of(tool, "sway.mp4") == [0, 25, 37, 50, 75] and len(frames_of(tool, "gap.mp4")) == 3
    assert vidalign.correct_result("out", "frames").added == []
    guess = np.reshape(tool.face("sway.mp4", 37)["keypoints"], (-1, 3))[:, :2] - 0.5
    middle = faces("sway.mp4").points[0].mean(axis=0) + np.array([sway(37).real - 160, 0])
    tool.move("sway.mp4", 37, slice(None), middle - guess.mean(axis=0))
    assert len(tool.apply().added) == 1 and tool.apply().added == []
    after = faces("sway.mp4")
    assert spans("sway.mp4") == {0: (0, 89)} and len(after) == 90 and error(after.points, sway(after.frame)).max() < 6


def test_the_hardest_are_the_frames_that_mend_most(work):
    correct(line("drop", "sway.mp4", 0, first_frame=20, last_frame=70))
    tool = Labelling(gaps=True, hardest=1)
    assert frames_of(tool, "sway.mp4") == [45]
    confidence = np.ones(500)
    confidence[100], confidence[380:420] = 0.1, 0.4
    assert 385 <= chosen(1, a=track(confidence))["a"][0] < 415


def test_only_corrected_faces_are_read_for_training_and_they_lie_on_their_pictures(work):
    with pytest.raises(UsageError, match="no points of this result"):
        read_annotations([work / "out"])
    place("sway.mp4", 14, faces("sway.mp4").points[14] + 0.5, track=0)
    (face,) = read_annotations([work / "out"])
    image, shape = picture_and_shape(face)
    assert face.video == "sway.mp4" and "research" in " ".join(face.terms)
    assert np.abs(shape - shape_in(image)).mean() < 2


@pytest.mark.slow
def test_a_model_learns_from_a_results_corrected_frames(work):
    requests = [
        Request("points", video, 0, frame=frame, points=to_xy(raised(to_points(faces(video).points[frame]))))
        for video in ("sway.mp4", "alone.mp4")
        for frame in range(0, 30, 5)
    ]
    Corrector("out").apply(requests)
    assert "tuned is better" in run("train", "out", "--from", "research", "-o", "tuned").stderr
    assert followed(shape_in(portrait(3)), shape_in(portrait(3), "tuned"))[0] > 0.8
