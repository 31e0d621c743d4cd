"""The sizes that both built-in models share, beside `vidalign train`'s default recipe."""

from vidalign.training.forests.stages import StageRecipe
from vidalign.training.forests.views import ForestsRecipe
from vidalign.training.recipes import EnsembleRecipe

# Just good enough to label other photos.
TEACHER_FORESTS = ForestsRecipe(
    early=StageRecipe((30, 22, 16, 12), 272, 32, 70_000, penalty=1500, harshness=0.7, tree_samples=12_000),
    late=StageRecipe((10, 7), 272, 32, 40_000, penalty=4000, harshness=0.4),
    turned=StageRecipe((14, 10, 7), 272, 32, 50_000, penalty=4000, harshness=0.6),
)
# A small one: most of what `--refine` gains comes from the extra passes of the forests.
BUILT_IN_ENSEMBLE = EnsembleRecipe(pool=3, bank=60_000, subset=12_000, cells=(8.0, 6.0, 4.5))
