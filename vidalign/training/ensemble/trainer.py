"""The ensemble of regressions: a pool of SVR cascades, three of them chosen, and their fusion."""

from dataclasses import replace

import numpy as np
from tqdm import tqdm

from vidalign.align.cascade import Cascade
from vidalign.models.folder import checksum
from vidalign.refine.ensemble import FusionAxes, Regressors
from vidalign.training.checkpoints import Checkpoints
from vidalign.training.data.faces import FaceSet
from vidalign.training.ensemble.bank import Source, fill_bank
from vidalign.training.ensemble.fusion import run_bank, train_fusion
from vidalign.training.ensemble.reduction import Reduction, reduce_stage
from vidalign.training.ensemble.svr import choose_cascades, train_cascade
from vidalign.training.forests.stages import train_stages
from vidalign.training.recipes import EnsembleRecipe, Recipe

FOLDS = 2
FUSION_PARTS = 8  # one photo in eight is kept from the cascades, for the fusion
HARSHNESS = 0.25
DISTURBED = 0.7  # share of the starts that also get another face's error


def train_ensemble(
    faces: FaceSet,
    validation: FaceSet,
    cascade: Cascade,
    forests: Recipe,
    recipe: EnsembleRecipe,
    checkpoints: Checkpoints,
) -> tuple[Regressors, FusionAxes, bytes]:
    mean = cascade.mean
    sources = [(faces, [])] if recipe.from_mean else _unseen_by_forests(faces, cascade, forests, checkpoints)
    own = [] if recipe.from_mean else [cascade.early, cascade.late]
    checkpoints = checkpoints.within(f"ensemble{checksum(repr(replace(recipe, pool=0)).encode())[:6]}")
    halves = [(_trusted(part).split(FUSION_PARTS, 0, "fusion"), stages) for part, stages in sources]
    rng = checkpoints.rng("banks")
    bank = fill_bank([(half[0], stages) for half, stages in halves if len(half[0])], mean, recipe.bank, HARSHNESS, rng)
    kept_out = [(half[1], stages) for half, stages in halves if len(half[1])] or sources
    unseen = fill_bank(kept_out, mean, recipe.bank // 8, HARSHNESS, rng)
    checks = fill_bank([(_trusted(validation), own)], mean, 6 * len(validation), 0, rng)

    # Cascades that only had to nudge a good start would learn little from the picture, and err as the forests do.
    errors = (bank.starts - bank.truth)[rng.permutation(recipe.bank)] * (rng.random((recipe.bank, 1)) < DISTURBED)
    shapes = starts = bank.starts if recipe.from_mean else bank.starts + errors
    reductions = []
    for stage, cell in enumerate(tqdm(recipe.cells, "features", unit="stage")):
        *reduction, shapes = checkpoints.step(f"reduction{stage}", reduce_stage, bank, shapes, cell, recipe)
        reductions.append(Reduction(*reduction))

    cells, bases = np.array(recipe.cells, np.float32), np.array([reduction.basis for reduction in reductions])

    def regressors(numbers: list[int], trust: float = 1.0) -> Regressors:
        stored = [checkpoints.step(f"cascade{n}", train_cascade, bank, starts, reductions, recipe) for n in numbers]
        weights, bias = (np.array(part, np.float32) for part in zip(*stored, strict=True))
        return Regressors(cells, weights, bias, np.array([bases] * len(numbers)), np.array([trust], np.float32))

    ends = np.concatenate(
        [run_bank(regressors([n]), checks) for n in tqdm(range(recipe.pool), "cascades", unit="cascade")]
    )
    chosen = choose_cascades(faces.markup.error(ends, checks.truth))
    update = ends[chosen].mean(axis=0) - checks.starts
    trust = min(np.linspace(0.2, 1, 17), key=lambda share: np.abs(checks.starts + share * update - checks.truth).mean())
    three = regressors(chosen, trust)
    return three, *train_fusion(three, unseen, checks, mean, reductions[-1].axes)


def _unseen_by_forests(faces: FaceSet, cascade: Cascade, recipe: Recipe, checkpoints: Checkpoints) -> list[Source]:
    """Each part of the faces, with forests trained on the others."""
    sources = []
    for fold in range(FOLDS):
        rest, part = faces.split(FOLDS, fold, "fold")
        sources.append(
            (
                part,
                train_stages(rest, cascade.mean, cascade.pool, recipe.for_folds(), checkpoints.within(f"fold{fold}")),
            )
        )
    return sources


def _trusted(faces: FaceSet) -> FaceSet:
    """Refinement is about the last pixel, so faces with less exact labels are drawn more rarely still."""
    return replace(faces, faces=[face._replace(weight=face.weight**1.8) for face in faces.faces])
