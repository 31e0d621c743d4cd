"""Trains the boosted trees that fuse the three cascades."""

import numpy as np
import xgboost

from vidalign.geometry.arrays import Array, Shape, Shapes, fitted
from vidalign.refine.ensemble import FusionAxes, Regressors
from vidalign.training.ensemble.bank import Bank
from vidalign.training.ensemble.reduction import row_weights
from vidalign.training.forests.trees import principal_axes

RESIDUAL_AXES, SHAPE_AXES, HOG_AXES = 24, 16, 48
ROUNDS = 160
TREES = {
    "tree_method": "hist", "multi_strategy": "multi_output_tree", "max_depth": 4, "eta": 0.06, "min_child_weight": 150,
    "colsample_bynode": 0.5, "max_bin": 32, "base_score": 0.0, "nthread": 1,
}  # fmt: skip


def run_bank(regressors: Regressors, bank: Bank) -> Shapes:
    return np.concatenate([regressors.run(integrals, bank.starts[rows]) for rows, integrals in bank.batches()], axis=1)


def train_fusion(
    regressors: Regressors, unseen: Bank, validation: Bank, mean: Shape, hog_axes: Array
) -> tuple[FusionAxes, bytes]:
    """Learn the residual from the cascades' mean on faces that they did not see, for as many rounds as help."""
    ends = [run_bank(regressors, bank) for bank in (unseen, validation)]
    misses = [bank.truth - end.mean(axis=0) for bank, end in zip((unseen, validation), ends, strict=True)]
    weights = row_weights(misses[0])
    forms = (fitted(ends[0].mean(axis=0), mean) - mean).view(np.float32)
    axes = FusionAxes(
        mean,
        principal_axes(forms, SHAPE_AXES).T,
        principal_axes(misses[0].view(np.float32) * weights, RESIDUAL_AXES).T,
        hog_axes[:, :HOG_AXES].astype(np.float16).astype(np.float32),
    )
    features = [
        axes.features(bank.starts, end, bank.hog(end.mean(axis=0), regressors.cells[-1]))
        for bank, end in zip((unseen, validation), ends, strict=True)
    ]
    targets = misses[0].view(np.float32) @ axes.residual_axes
    trees = xgboost.train(TREES, xgboost.DMatrix(features[0], targets, weight=weights[:, 0] ** 2), ROUNDS)

    def error(rounds: int) -> float:
        residuals = trees.inplace_predict(features[1], iteration_range=(0, rounds)) @ axes.residual_axes.T
        return float(np.abs(misses[1] - residuals.view(np.complex64)).mean())

    return axes, bytes(trees[: min(range(1, ROUNDS + 1), key=error)].save_raw("ubj"))
