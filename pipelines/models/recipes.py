"""The sizes and thresholds that both built-in models share."""

from dataclasses import replace

from vidalign.models.thresholds import Thresholds
from vidalign.training.forests.stages import StageRecipe
from vidalign.training.forests.views import ForestsRecipe
from vidalign.training.recipes import DEFAULT, DEFAULT_FORESTS, DEFAULT_TURNED, EnsembleRecipe

# The same stages on twice the variations, which pays with tens of thousands of faces.
BUILT_IN_FORESTS = replace(
    DEFAULT_FORESTS,
    early=replace(DEFAULT_FORESTS.early, samples=400_000, penalty=4000),
    late=replace(DEFAULT_FORESTS.late, samples=600_000, penalty=28_000),
    turned=replace(DEFAULT_TURNED, samples=300_000, penalty=14_000),
)
BUILT_IN = replace(DEFAULT, name="built-in", forests=BUILT_IN_FORESTS)
# Just good enough to label other photos.
TEACHER_FORESTS = ForestsRecipe(
    early=StageRecipe((30, 22, 16, 12), 272, 32, 70_000, penalty=1500, harshness=0.7, tree_samples=12_000),
    late=StageRecipe((10, 7), 272, 32, 40_000, penalty=4000, harshness=0.4),
    turned=StageRecipe((14, 10, 7), 272, 32, 50_000, penalty=4000, harshness=0.6),
)
# A small one: most of what `--refine` gains comes from the extra passes of the forests.
BUILT_IN_ENSEMBLE = EnsembleRecipe(pool=3, bank=100_000, subset=30_000, components=160, cells=(8.0, 6.0, 4.5))
# Chosen on the clips in view. Both detectors learn by one loss, so their scores mean the same.
THRESHOLDS = Thresholds(
    min_score_to_align=0.45, min_score_clear=0.58, min_score_to_keep=0.27, min_score_in_the_dark=0.52
)
