"""The tracker's two uses of the detector: on a whole frame, and on a small patch around one face."""

from collections.abc import Sequence

from vidalign.align.cascade import pose_of
from vidalign.align.tile import FACE
from vidalign.detect.detections import Place
from vidalign.geometry.arrays import Shape
from vidalign.geometry.frame import Frame
from vidalign.models.finding import MIN_SURE_SCORE, Candidate, face_at, find_faces
from vidalign.models.model import Model

BOX_OVER_FACE = 1.2  # a detection's size over the face's width
MIN_PATCH_SCORE = 0.1


def scan(
    model: Model,
    frame: Frame,
    smallest: float,
    min_score: float,
    known: Sequence[tuple[complex, float]] = (),
    all_turns: bool = True,
) -> list[Candidate]:
    """Faces of any roll, each once in its best turn, the largest first.

    `known` are the centres and widths of faces that are followed already, which are left out. Without `all_turns`,
    turned faces are sought only if those are turned, which about halves the cost.
    """
    places = [Place(centre, BOX_OVER_FACE * width, 1) for centre, width in known]
    return find_faces(model, frame, smallest, min_score, places, all_turns)


def detect_near(model: Model, frame: Frame, around: Shape, enough: float = MIN_SURE_SCORE) -> Candidate | None:
    """The face at about this shape's place and size. The patch is turned as the shape is."""
    scale_rotation, shift = pose_of(model.cascade.mean, around)
    scale = abs(scale_rotation)
    return face_at(
        model, frame, Place(shift, BOX_OVER_FACE * FACE * scale, scale_rotation / scale), MIN_PATCH_SCORE, enough
    )
