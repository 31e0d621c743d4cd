"""How large a model is, and how long it trains."""

from dataclasses import dataclass, replace

from vidalign.errors import UsageError
from vidalign.training.forests.stages import StageRecipe


@dataclass(frozen=True)
class PaperRecipe:
    """Yang and Patras's cascade: many small forests whose trees are averaged."""

    stages: int = 500
    trees: int = 5
    candidates: int = 400
    starts: int = 20  # for each face
    views: int = 10  # perturbed or mirrored tiles of a face, which share its starts
    gabor: bool = False  # also read 32 Gabor and 2 gradient planes


@dataclass(frozen=True)
class Recipe:
    name: str
    forests: tuple[StageRecipe, StageRecipe] | PaperRecipe  # early and late stages, or the paper's
    judge_samples: int

    def for_folds(self) -> tuple[StageRecipe, ...]:
        """Cheaper forests of the same kind, which show how this model errs on faces that it has not seen."""
        stages = DEFAULT.forests if isinstance(self.forests, PaperRecipe) else self.forests
        assert isinstance(stages, tuple)
        return tuple(
            replace(s, samples=min(s.samples, 50_000), penalty=min(s.penalty, 5000), tree_samples=5000) for s in stages
        )


DEFAULT = Recipe(
    "default",
    (
        StageRecipe((28, 20, 15, 12), 272, 32, 160_000, penalty=2500, harshness=0.9, tree_samples=24_000),
        StageRecipe(
            (10, 8, 7, 6, 5), 408, 64, 300_000, penalty=20_000, harshness=0.6, tree_samples=30_000, robustness=1.5
        ),
    ),
    judge_samples=200_000,
)
QUICK = Recipe(
    "quick",
    (
        StageRecipe((26, 18, 13), 204, 32, 16_000, penalty=800, harshness=0.5, run=7, tree_samples=2500, candidates=48),
        StageRecipe((10, 8, 6), 272, 32, 16_000, penalty=2500, harshness=0.4, run=7, tree_samples=2500, candidates=48),
    ),
    judge_samples=12_000,
)
WITH_GABOR = PaperRecipe(gabor=True, views=4)  # each of its tiles takes 600 KB
PAPER = Recipe("paper", PaperRecipe(), judge_samples=20_000)


def recipe_named(name: str, gabor: bool = False) -> Recipe:
    recipes = {recipe.name: recipe for recipe in (QUICK, DEFAULT, PAPER)}
    if name not in recipes:
        raise UsageError(f"there is no recipe {name!r}; there are {', '.join(recipes)}")
    if gabor and recipes[name] is not PAPER:
        raise UsageError("--gabor belongs to --recipe paper")
    return replace(PAPER, forests=WITH_GABOR) if gabor else recipes[name]


@dataclass(frozen=True)
class EnsembleRecipe:
    pool: int = 100  # cascades trained, of which three are kept
    bank: int = 100_000  # perturbed faces, from which each cascade draws its subset
    subset: int = 15_000
    components: int = 96  # principal components of the HOG features
    rank: int = 56  # principal components of the update
    penalty: float = 0.0025  # for each sample; sets the middle of the range of C
    cells: tuple[float, ...] = (9.0, 7.5, 6.0, 5.0, 4.5)  # of each stage's HOG, in tile pixels
    from_mean: bool = False  # start from the mean shape as the paper does, not from the forests' shape


def ensemble_for(recipe: Recipe, pool: int) -> EnsembleRecipe:
    if recipe is QUICK:
        return EnsembleRecipe(pool, bank=6000, subset=3000, components=48, rank=24, penalty=0.01)
    return EnsembleRecipe(pool)
