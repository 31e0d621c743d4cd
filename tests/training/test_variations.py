from dataclasses import replace

import cv2
import numpy as np
import pytest

from pipelines.models.data.nodding import nodded
from tests.footage import portrait_shape, scene
from vidalign.geometry.arrays import to_xy
from vidalign.geometry.markup import IBUG
from vidalign.measures.openness import gaps_over_widths
from vidalign.training.data import augment
from vidalign.training.data.augment import CENTRE, Augmenter
from vidalign.training.data.blinks import with_blinks, with_closed_eyes, with_pasted_eyes
from vidalign.training.data.covers import USUAL_RATES, CoverRates
from vidalign.training.data.faces import FaceSet, LabelledFace
from vidalign.training.data.mouths import by_rarity, with_open_jaw, with_open_jaws


@pytest.fixture(scope="module")
def face():
    return LabelledFace(cv2.cvtColor(scene(160 + 120j), cv2.COLOR_RGB2GRAY), portrait_shape() + (160 + 120j), "")


def marked(face, point):
    """A black picture with a white dot on one point."""
    image = np.zeros_like(face.image)
    cv2.circle(image, (to_xy(face.shape[point]) * 16).astype(int).tolist(), 40, 255, -1, cv2.LINE_AA, 4)
    return face._replace(image=image)


def dot_in(image):
    moments = cv2.moments(image)
    return complex(moments["m10"], moments["m01"]) / moments["m00"]


@pytest.mark.parametrize("point", [8, 30])
def test_augmented_shapes_stay_on_their_marks_however_the_head_is_tilted(face, point, monkeypatch):
    monkeypatch.setattr(augment, "BOWED_SHARE", 0.5)
    faces, rng = FaceSet([marked(face, point)], IBUG), np.random.default_rng(0)
    augmenter = Augmenter(faces, faces.mean_shape(), harshness=1e-9)
    for _ in range(40):
        tile, shape = augmenter.tile(0, 0.5, rng)
        assert abs(dot_in(tile) - CENTRE - shape[point]) < 0.5


def test_a_bowed_head_has_its_nose_nearer_the_chin(face):
    image, shape = nodded(*marked(face, 30)[:2], 0.5)
    assert abs(dot_in(image) - shape[30]) < 1.5  # Its mesh is coarse, which will do for the detector.
    assert abs(shape[30] - shape[8]) < 0.85 * abs(face.shape[30] - face.shape[8])


@pytest.mark.parametrize("kind", CoverRates._fields)
def test_a_cover_says_which_pixels_it_changed(face, kind):
    faces, none = FaceSet([face], IBUG), USUAL_RATES.scaled(0)
    variations = []
    for rates in none, none._replace(**{kind: 1}):
        augmenter = Augmenter(faces, faces.mean_shape(), harshness=0, cover_rates=rates)
        variations.append(augmenter.variation(0, 0, np.random.default_rng(1)))
    plain, covered = variations
    changed = plain.tile != covered.tile
    assert plain.cover is None and not changed[covered.cover == 0].any() and changed[covered.cover > 0.8].mean() > 0.8


def test_closing_an_eye_brings_the_lids_together_and_leaves_the_rest(face):
    closed = with_closed_eyes(face, 0.95)
    assert np.abs(closed.shape[[37, 44]] - closed.shape[[41, 46]]).max() < 0.5
    changed = np.argwhere(closed.image != face.image) @ [1j, 1]
    assert len(changed) > 50 and np.abs(changed[:, None] - face.shape[36:48]).min(axis=1).max() < 12


@pytest.mark.parametrize("eye", IBUG.eyes)
def test_a_pasted_shut_eye_replaces_that_eye_only(face, eye):
    winking = with_pasted_eyes(face, with_closed_eyes(face, 0.95), [eye])
    left, right, _ = gaps_over_widths(winking.shape[None])[0]
    shut, still_open = (right, left) if eye == IBUG.eyes[0] else (left, right)
    assert shut < 0.05 and still_open > 0.2
    changed = np.argwhere(winking.image != face.image) @ [1j, 1]
    assert abs(changed.mean() - face.shape[list(eye)].mean()) < 4


def test_most_blinking_copies_wink(face):
    faces = with_blinks(replace(FaceSet([], IBUG), faces=[face] * 40))
    left, right, _ = gaps_over_widths(faces.shapes[40:]).T
    assert 0.5 < np.mean(np.abs(left - right) > 0.1) < 0.9


@pytest.mark.parametrize("point", [8, 33, 48, 51, 57])
def test_points_stay_on_their_marks_as_the_jaw_opens(face, point):
    opened = with_open_jaw(marked(face, point), drop=0.5, narrowing=0.2, shade=0)
    assert abs(dot_in(opened.image) - opened.shape[point]) < 1


def test_an_opened_jaw_shows_a_dark_gap_and_leaves_the_eyes(face):
    opened, nose = with_open_jaw(face, drop=0.5, narrowing=0.1, shade=0.9), abs(face.shape[33] - face.shape[27])
    gaps = [abs(shape[66] - shape[62]) for shape in (face.shape, opened.shape)]
    assert gaps[1] - gaps[0] == pytest.approx(0.5 * nose, rel=0.15)
    assert np.abs(opened.shape - face.shape)[36:48].max() < 0.05 * nose
    column, row = to_xy(0.4 * opened.shape[62] + 0.6 * opened.shape[66]).round().astype(int)
    assert opened.image[row, column] < 60


def test_only_parted_lips_are_opened_further_and_rare_mouths_are_drawn_more_often(face):
    shut, wide = face._replace(shape=face.shape.copy()), with_open_jaw(face, 0.6, 0.1, 0.9)
    shut.shape[[67, 66, 65]] = shut.shape[61:64]
    faces = FaceSet([shut] * 9 + [wide], IBUG)
    assert len(with_open_jaws(faces)) == 11
    *usual, rare = (one.weight for one in by_rarity(faces).faces)
    assert usual == [1] * 9 and rare > 3
