import cv2
import numpy as np
import pytest

from pipelines.models.breakdown import scores_by_yaw
from pipelines.models.data import corpus
from pipelines.models.data.nodding import nodded
from tests.footage import DATA, needs_data, portrait_shape, scene
from vidalign.align.planes import tile_of
from vidalign.align.tile import cut
from vidalign.align.views import BLEND_FROM, BLEND_TO, asymmetry_of
from vidalign.geometry.frame import Frame
from vidalign.geometry.markup import IBUG
from vidalign.measures.openness import gaps_over_widths
from vidalign.measures.pose import head_pose
from vidalign.models.model import load_model
from vidalign.training.data.blinks import with_closed_eyes
from vidalign.training.data.faces import LabelledFace
from vidalign.training.evaluation import score_faces
from vidalign.training.starts import runner

PLACE = 160 + 120j


@pytest.fixture(scope="module")
def face():
    return LabelledFace(cv2.cvtColor(scene(PLACE), cv2.COLOR_RGB2GRAY), portrait_shape() + PLACE, "")


def test_the_stages_for_one_side_do_in_a_mirror_what_those_for_the_other_do(face):
    cascade, grey = load_model().cascade, cut(Frame.of(face.image), 1.1, PLACE)
    right, left = cascade.mean + 0.3, cascade.mean - 0.3
    runner([cascade.late.facing_right.part(0, 1)], cascade.mean)(*tile_of(grey), right[None])
    runner([cascade.late.facing_left.part(0, 1)], cascade.mean)(*tile_of(grey[:, ::-1]), left[None])
    assert np.abs(IBUG.mirrored(left) - right).mean() < 0.2 * np.abs(right - cascade.mean).mean()


def test_asymmetry_is_positive_to_the_right_whatever_the_pose():
    cascade = load_model().cascade
    axis = cascade.late.axis
    turned = (cascade.mean + 12 * IBUG.points * axis) * np.complex64(2j) + np.complex64(300 + 40j)
    assert axis[30].real > 0 and asymmetry_of(axis, cascade.mean, turned) == pytest.approx(12, abs=0.1)


def test_the_turned_stages_take_over_gradually():
    aligner = load_model().aligner()
    mean, step = aligner.cascade.mean, IBUG.points * aligner.cascade.late.axis
    asymmetries = 0, BLEND_FROM, (BLEND_FROM + BLEND_TO) / 2, -BLEND_TO, 14
    shares = [aligner.turned_share(mean + asymmetry * step) for asymmetry in asymmetries]
    assert shares == pytest.approx([0, 0, 0.5, 1, 1], abs=0.02)


@pytest.mark.parametrize("eye", IBUG.eyes)
def test_a_wink_shuts_one_eye_only(face, eye):
    fit = load_model().aligner().follow(Frame.of(with_closed_eyes(face, 0.95, [eye]).image), face.shape)
    left, right, _ = gaps_over_widths(fit.shape[None])[0]
    assert (right / left if eye == IBUG.eyes[0] else left / right) < 0.5 and min(fit.visibility) > 0.5


def test_a_bowed_head_is_fitted_and_its_pitch_changes(face):
    model, (image, shape) = load_model(), nodded(face.image, face.shape, 0.5)
    fit = model.aligner().follow(Frame.of(image), shape)
    level, bowed = head_pose(model, np.array([face.shape, fit.shape]))[:, 1]
    assert IBUG.error(fit.shape, shape) < 6 and fit.confidence > 0.8 and abs(bowed - level) > 12


@needs_data
def test_real_profiles_are_well_placed_with_a_fair_confidence():
    aflw = corpus.AFLW2000.read(DATA)
    turned = np.abs(aflw.yaws) > 30
    scores = score_faces(load_model(), aflw.faces.where(turned))
    bands = scores_by_yaw(scores, aflw.yaws[turned])
    assert bands["30 to 60"]["well_placed"] >= 0.94 and bands["Over 60"]["well_placed"] >= 0.8
    assert np.median(scores.confidence[np.abs(aflw.yaws[turned]) > 60]) > 0.8
