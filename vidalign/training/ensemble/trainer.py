"""The ensemble of regressions: a pool of SVR cascades, three of them chosen, and their fusion."""

from dataclasses import replace

import numpy as np
from tqdm import tqdm

from vidalign.align.cascade import Cascade
from vidalign.geometry.arrays import Array, Shapes
from vidalign.geometry.markup import Markup
from vidalign.refine.ensemble import FusionAxes, Regressors
from vidalign.training.checkpoints import Checkpoints
from vidalign.training.data.faces import FaceSet
from vidalign.training.ensemble.bank import BankPart, fill_bank
from vidalign.training.ensemble.fusion import run_bank, train_fusion
from vidalign.training.ensemble.reduction import Reduction, reduce_stage
from vidalign.training.ensemble.svr import choose_cascades, train_cascade
from vidalign.training.forests.stages import train_stages
from vidalign.training.forests.views import frontal_faces
from vidalign.training.recipes import EnsembleRecipe, Recipe
from vidalign.training.starts import Stage

FOLDS = 2
PASSES = 5  # of the forests, whose mean stands for a polished fit
MOST_CHECKS = 6000
FUSION_PARTS = 4  # one photo in four is kept from the cascades, for the fusion
HARSHNESS = 0.25
TRUSTS = np.linspace(0, 1, 21, dtype=np.float32)
DISTURBED = 0.7  # share of the starts that also get another face's error


def train_ensemble(
    faces: FaceSet,
    validation: FaceSet,
    cascade: Cascade,
    forests: Recipe,
    recipe: EnsembleRecipe,
    checkpoints: Checkpoints,
) -> tuple[Regressors, FusionAxes, bytes]:
    """It learns from the faces that the frontal stages fit: one linear map cannot serve profiles too."""
    mean, checkpoints = cascade.mean, checkpoints.within("ensemble")
    faces, validation = (frontal_faces(part, cascade.late.axis, mean).by_exactness() for part in (faces, validation))
    if recipe.from_mean:
        parts, own_stages = [BankPart(faces, [])], list[Stage]()
    else:
        parts = _folds(faces, cascade, forests, checkpoints)
        own_stages = [cascade.early, *cascade.late.frontal_stages]
    for_cascades, for_fusion = _split_for_fusion(parts)
    rng = checkpoints.rng("banks")
    bank = fill_bank(for_cascades, mean, recipe.bank, HARSHNESS, rng)
    # The fusion weighs the cascades against their start, so it must see the starts that `--refine` gives them.
    fusion_faces = FaceSet.joined([part.faces for part in for_fusion or parts])
    unseen = fill_bank([BankPart(fusion_faces, own_stages)], mean, recipe.bank // 3, HARSHNESS, rng, PASSES)
    check_count = min(6 * max(1, len(validation)), MOST_CHECKS)
    checks = fill_bank([BankPart(validation or faces, own_stages)], mean, check_count, 0, rng, PASSES)

    starts = bank.starts
    if not recipe.from_mean:
        # Cascades that only had to nudge a good start would learn little from the picture, and err as the forests do.
        errors = (bank.starts - bank.truth)[rng.permutation(recipe.bank)]
        starts = starts + errors * (rng.random((recipe.bank, 1)) < DISTURBED)
    settings = replace(recipe, pool=0)  # A larger pool can use what a smaller one has trained.
    reductions, shapes = [], starts
    for stage, cell in enumerate(tqdm(recipe.cells, "features", unit="stage")):
        *reduction, shapes = checkpoints.step(f"reduction{stage}", reduce_stage, bank, shapes, cell, settings)
        reductions.append(Reduction(*reduction))

    cells, bases = np.array(recipe.cells, np.float32), np.array([reduction.basis for reduction in reductions])

    def regressors(numbers: list[int], trust: Array = TRUSTS[-1:]) -> Regressors:
        stored = [checkpoints.step(f"cascade{n}", train_cascade, bank, starts, reductions, settings) for n in numbers]
        weights, bias = (np.array(part, np.float32) for part in zip(*stored, strict=True))
        return Regressors(cells, weights, bias, np.array([bases] * len(numbers)), trust)

    numbers = tqdm(range(recipe.pool), "cascades", unit="cascade")
    ends = np.concatenate([run_bank(regressors([number]), checks) for number in numbers])
    chosen = choose_cascades(faces.markup.error(ends, checks.truth))
    update = ends[chosen].mean(axis=0) - checks.starts
    three = regressors(chosen, _trust(checks.truth - checks.starts, update, faces.markup))
    return three, *train_fusion(three, unseen, checks, mean, reductions[-1].axes)


def _trust(misses: Shapes, updates: Shapes, markup: Markup) -> Array:
    """For each point and its mirror image, the share of the updates that leaves the least error."""
    errors = np.abs(misses - TRUSTS[:, None, None] * updates).mean(axis=1)
    return TRUSTS[(errors + errors[:, markup.mirror]).argmin(axis=0)]


def _folds(faces: FaceSet, cascade: Cascade, recipe: Recipe, checkpoints: Checkpoints) -> list[BankPart]:
    """Each part of the faces, with forests trained on the others."""
    parts = []
    for fold in range(FOLDS):
        others, part = faces.split(FOLDS, fold, "fold")
        runs: list[Stage] = []
        for number, stages in enumerate(recipe.for_folds()):
            within = checkpoints.within(f"fold{fold}-{number}")
            runs.append(train_stages(others, cascade.mean, cascade.pool, runs, stages, within))
        parts.append(BankPart(part, runs))
    return parts


def _split_for_fusion(parts: list[BankPart]) -> tuple[list[BankPart], list[BankPart]]:
    for_cascades, for_fusion = [], []
    for faces, forests in parts:
        most, rest = faces.split(FUSION_PARTS, 0, "fusion")
        if most:
            for_cascades.append(BankPart(most, forests))
        if rest:
            for_fusion.append(BankPart(rest, forests))
    return for_cascades, for_fusion
