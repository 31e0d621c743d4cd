import numpy as np
import pytest

from vidalign.geometry.markup import IBUG
from vidalign.training.checkpoints import Checkpoints
from vidalign.training.data.faces import FaceSet, LabelledFace
from vidalign.training.recipes import EnsembleRecipe

FACE = LabelledFace(np.zeros((4, 6), np.uint8), np.zeros(68, np.complex64), "a")


@pytest.mark.parametrize(
    ("face", "recipe", "seed", "made_again"),
    [
        (FACE._replace(image=FACE.image.copy()), EnsembleRecipe(), 0, False),
        (FACE._replace(image=FACE.image + 1), EnsembleRecipe(), 0, True),
        (FACE._replace(image=FACE.image.T), EnsembleRecipe(), 0, True),
        (FACE._replace(shape=FACE.shape + 1j), EnsembleRecipe(), 0, True),
        (FACE._replace(weight=0.5), EnsembleRecipe(), 0, True),
        (FACE, EnsembleRecipe(rank=3), 0, True),
        (FACE, EnsembleRecipe(), 1, True),
    ],
)
def test_a_step_is_reused_only_for_the_same_data_and_settings(tmp_path, face, recipe, seed, made_again):
    Checkpoints(tmp_path, 0).step("one", lambda *_: [np.array("old")], FaceSet([FACE], IBUG), EnsembleRecipe())
    (result,) = Checkpoints(tmp_path, seed).step("one", lambda *_: [np.array("new")], FaceSet([face], IBUG), recipe)
    assert result == ("new" if made_again else "old")


def test_an_argument_whose_content_is_unknown_is_refused(tmp_path):
    with pytest.raises(TypeError, match="cannot be keyed"):
        Checkpoints(tmp_path, 0).step("one", lambda *_: [], iter([1]))
