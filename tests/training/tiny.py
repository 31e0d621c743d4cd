"""Recipes that train in seconds."""

from dataclasses import replace
from importlib.util import find_spec

import pytest

from vidalign.training.forests.views import ForestsRecipe
from vidalign.training.recipes import QUICK_EARLY, QUICK_LIPS, EnsembleRecipe, Recipe

needs_torch = pytest.mark.skipif(find_spec("torch") is None, reason="needs PyTorch")

EARLY = replace(QUICK_EARLY, radii=(26, 18), trees=68, samples=2000, penalty=50, tree_samples=500)
LATE = replace(EARLY, radii=(10, 8))
LIPS = replace(QUICK_LIPS, groups=2, pixels=32, width=32, tiles=200, steps=100, batch=32)
TINY = Recipe(
    "tiny",
    ForestsRecipe(EARLY, LATE, turned=LATE, eyelids=replace(LATE, radii=(5,), trees=12), lips=LIPS),
    classifier_samples=1500,
)
TINY_ENSEMBLE = EnsembleRecipe(4, bank=1200, subset=500, components=24, rank=8, cells=(6.0, 4.0))
PIPELINE_ENSEMBLE = replace(TINY_ENSEMBLE, pool=3, bank=600, subset=300, cells=(6.0,))
