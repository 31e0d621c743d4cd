import numpy as np
import pytest

from vidalign.geometry.markup import IBUG
from vidalign.measures.openness import openness
from vidalign.measures.pose import head_pose
from vidalign.models.model import load_model
from vidalign.track.smoothing import Smoother

MODEL = load_model()
MEAN, TIMES = MODEL.cascade.mean, np.arange(90) / 30


def smoothed(truth, times=TIMES, noise=0.4, confidence=1.0):
    raw = (truth + noise * np.random.default_rng(0).standard_normal((len(truth), 68, 2)) @ [1, 1j]).astype(np.complex64)
    return raw, Smoother(MEAN, IBUG)(times, raw, np.full(len(truth), confidence), np.ones(len(truth), bool))


def test_noise_goes_and_motion_stays_in_time():
    truth = MEAN + 30 * np.sin(4 * TIMES)[:, None]
    raw, smooth = smoothed(truth)
    assert np.abs(np.diff(smooth - truth, axis=0)).mean() < 0.3 * np.abs(np.diff(raw - truth, axis=0)).mean()
    assert np.abs((smooth - truth).mean(axis=1)).max() < 0.3


def test_a_blink_of_two_frames_keeps_its_depth_and_its_time():
    truth = np.tile(MEAN, (90, 1))
    truth[40:42, [37, 38, 43, 44]] = MEAN[[41, 40, 47, 46]]
    eyes = openness(MODEL, smoothed(truth, noise=0.15)[1])[:, :2].mean(axis=1)
    assert np.flatnonzero(eyes < 0.1 * np.median(eyes)).tolist() == [40, 41]


def test_a_gap_in_time_keeps_its_two_sides_apart():
    truth = MEAN + np.repeat([0, 1.5], 45)[:, None]
    assert np.abs(smoothed(truth, TIMES + np.repeat([0, 3], 45), noise=0)[1] - truth).max() < 0.01


def test_the_signs_of_the_angles():
    nose = np.isin(np.arange(68), range(27, 36)) * 5 + (np.arange(68) >= 17) * 5
    level, right, up, clockwise = head_pose(
        MODEL, np.array([MEAN, MEAN + nose, MEAN - 1j * nose, MEAN * np.exp(0.35j)])
    )
    assert np.abs(level[:3]).max() < 6
    assert right[0] > level[0] + 1 and up[1] > level[1] + 8
    assert clockwise[2] == pytest.approx(20, abs=0.5)


def test_left_is_the_persons_own():
    wink = MEAN.copy()
    wink[[43, 44]] = wink[[47, 46]]
    left, right, _ = openness(MODEL, wink[None])[0]
    assert wink[42].real > 0 and left == 0 and right > 0.2


@pytest.mark.parametrize(("upper", "lower", "shut"), [([43, 44], [47, 46], 0), ([37, 38], [41, 40], 1)])
@pytest.mark.parametrize("confidence", [1.0, 0.1])
def test_a_wink_keeps_its_depth_and_leaves_the_other_eye_open(upper, lower, shut, confidence):
    truth = np.tile(MEAN, (90, 1))
    truth[40:43, upper] = MEAN[lower]
    eyes = openness(MODEL, smoothed(truth, noise=0.15, confidence=confidence)[1])[:, :2]
    eyes /= np.median(eyes, axis=0)
    assert np.flatnonzero(eyes[:, shut] < 0.2).tolist() == [40, 41, 42] and eyes[:, 1 - shut].min() > 0.85


def turned_by(share):
    """Shapes that are roughly in profile at 1: the nose and the inner face move towards the outline."""
    depth = np.isin(np.arange(68), range(27, 36)) * 20 + (np.arange(68) >= 17) * 38
    return MEAN + np.asarray(share)[:, None] * depth


def test_a_profile_that_flips_for_a_frame_or_two_stays_turned():
    shares = np.ones(90)
    shares[[20, 45, 46, 70]] = 0.6
    raw, smooth = smoothed(turned_by(shares), noise=0.8)
    raw_turn, smooth_turn = (
        (shapes[:, 27:].mean(axis=1) - shapes[:, :17].mean(axis=1)).real for shapes in (raw, smooth)
    )
    assert np.ptp(raw_turn) > 15 and np.ptp(smooth_turn) < 3


def test_a_quick_turn_into_profile_is_not_smeared():
    truth = turned_by(np.interp(TIMES, [1.4, 1.7], [0, 1]))
    assert np.abs(smoothed(truth)[1] - truth).mean(axis=1).max() < 1.5
