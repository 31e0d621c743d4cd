import pytest

from bench.accuracy import test_set as faces_of
from bench.lips import LIPS, is_wide_open
from tests.footage import needs_data
from vidalign.geometry.frame import Frame
from vidalign.geometry.markup import IBUG
from vidalign.models.model import load_model


@needs_data
@pytest.mark.parametrize(("model", "most_error"), [("research", 6.5), ("open", 10)])
def test_a_scream_is_not_fitted_as_a_half_open_mouth(model, most_error):
    faces = faces_of("challenging")
    aligner, errors = load_model(model).aligner(), []
    for face in faces.where(is_wide_open(faces.shapes)).faces:
        fit = aligner.follow(Frame.of(face.image), face.shape)
        errors.append(100 * abs(fit.shape - face.shape)[LIPS].mean() / IBUG.eye_distance(face.shape))
    assert len(errors) > 10 and sum(errors) / len(errors) < most_error
