"""Trains the early stages on all faces, and the late ones on each view's own."""

from dataclasses import dataclass, replace

import numpy as np

from vidalign.align.forests import Forests
from vidalign.align.settling import Settling
from vidalign.align.views import BLEND_FROM, BLEND_TO, Views, asymmetry_of, mirrored_stages
from vidalign.geometry.arrays import Array, Shape, Shapes, fitted
from vidalign.geometry.markup import IBUG
from vidalign.measures.openness import gaps_over_widths
from vidalign.training.checkpoints import Checkpoints
from vidalign.training.data.blinks import SHUT, with_lids_together
from vidalign.training.data.faces import FaceSet
from vidalign.training.data.mouths import by_rarity
from vidalign.training.forests.settling import train_settling
from vidalign.training.forests.stages import StageRecipe, train_stages
from vidalign.training.forests.trees import principal_axes
from vidalign.training.networks.lips import LipsRecipe, train_lips
from vidalign.training.starts import Stage

# Asymmetry by which each view's faces reach past its end, since the early stages misjudge it by about that much.
FRONTAL_MARGIN, TURNED_MARGIN = 0.5, 2.0
SHUT_EYE_WEIGHT = 6.0  # for the eyelid stages
FEWEST_PER_VIEW = 200  # faces; with fewer, one run of late stages serves all views


@dataclass(frozen=True)
class ForestsRecipe:
    early: StageRecipe
    late: StageRecipe
    turned: StageRecipe | None = None  # late stages for turned faces
    eyelids: StageRecipe | None = None  # last stages for one eye of iBUG's, which also serve the other in a mirror
    lips: LipsRecipe | None = None  # networks for iBUG's lips


def asymmetry_axis(faces: FaceSet) -> Shape:
    """The main way in which the shapes differ from their mirror images, or zeros if too few faces are turned."""
    markup, mean = faces.markup, faces.mean_shape()
    shapes = fitted(faces.shapes, mean)
    axis = principal_axes((shapes - markup.mirrored(shapes)).view(np.float32), 1).view(np.complex64)[0]
    # The points in the middle of a face stand out, so they move the way that it turns.
    in_the_middle = np.abs(mean.real) <= np.median(np.abs(mean.real))
    axis = (axis * np.copysign(len(axis) ** -0.5, axis[in_the_middle].real.sum())).astype(np.complex64)
    turned = np.count_nonzero(np.abs(asymmetries(faces, axis, mean)) > BLEND_FROM)
    return axis if min(turned, len(faces) - turned) >= FEWEST_PER_VIEW else np.zeros_like(axis)


def asymmetries(faces: FaceSet, axis: Shape, mean: Shape) -> Array:
    return np.array([asymmetry_of(axis, mean, face.shape) for face in faces.faces])


def frontal_faces(faces: FaceSet, axis: Shape, mean: Shape) -> FaceSet:
    return faces.where(np.abs(asymmetries(faces, axis, mean)) < BLEND_TO + FRONTAL_MARGIN)


def faces_facing_right(faces: FaceSet, axis: Shape, mean: Shape) -> FaceSet:
    """The turned faces, those that face left as their mirror images."""
    turned = [
        face if asymmetry > 0 else face.mirrored(faces.markup)
        for face, asymmetry in zip(faces.faces, asymmetries(faces, axis, mean), strict=True)
        if abs(asymmetry) > BLEND_FROM - TURNED_MARGIN
    ]
    return replace(faces, faces=turned)


def train_forests(
    faces: FaceSet, mean: Shape, pool: Shapes, axis: Shape, recipe: ForestsRecipe, checkpoints: Checkpoints
) -> tuple[Forests, Views]:
    early = train_stages(faces, mean, pool, [], recipe.early, checkpoints.within("early"))
    if recipe.turned is None:
        axis = np.zeros_like(axis)
    frontal = frontal_faces(faces, axis, mean)
    for_details = by_rarity(frontal.by_exactness())
    late = train_stages(for_details, mean, pool, [early], recipe.late, checkpoints.within("late"))
    settling = _settling(for_details, mean, pool, [early, late], recipe.late, checkpoints, mirrors=True)
    views = Views.single(late, len(mean)).settled_by(settling, Settling(), faces.markup)
    if recipe.turned is not None and axis.any():
        turned = faces_facing_right(faces, axis, mean)
        right = train_stages(turned, mean, pool, [early], recipe.turned, checkpoints.within("turned"), mirrors=False)
        for_right = _settling(turned, mean, pool, [early, right], recipe.turned, checkpoints, mirrors=False)
        views = Views.of(late, right, axis, faces.markup).settled_by(settling, for_right, faces.markup)
    before: list[Stage] = [early, late, settling]
    if recipe.eyelids is not None and faces.markup.is_ibug:
        views = views._replace(eyelids=train_eyelids(frontal, mean, pool, before, recipe.eyelids, checkpoints))
    if recipe.lips is not None and faces.markup.is_ibug:
        views = views._replace(lips=train_lips(for_details, mean, pool, before, recipe.lips, checkpoints))
    return early, views


def _settling(
    faces: FaceSet,
    mean: Shape,
    pool: Shapes,
    before: list[Stage],
    recipe: StageRecipe,
    checkpoints: Checkpoints,
    mirrors: bool,
) -> Settling:
    return Settling(*checkpoints.step("settling", train_settling, faces, mean, pool, before, recipe, mirrors))


def train_eyelids(
    faces: FaceSet, mean: Shape, pool: Shapes, before: list[Stage], recipe: StageRecipe, checkpoints: Checkpoints
) -> Forests:
    """Stages that see the whole face read each eye partly from the other, and so miss a wink. These cannot."""
    shut = gaps_over_widths(faces.shapes)[:, :2].min(axis=1) < SHUT
    faces = FaceSet.joined([faces.where(~shut), faces.where(shut).weighted(SHUT_EYE_WEIGHT)])
    faces = replace(faces, faces=list(map(with_lids_together, faces.faces)))
    right_eye = train_stages(
        faces, mean, pool, before, replace(recipe, points=IBUG.eyes[0] * 2), checkpoints.within("eyelids")
    )
    return Forests.joined([right_eye, mirrored_stages(right_eye, IBUG)])
