"""How large a model is, and how long it trains."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from vidalign.errors import UsageError
from vidalign.geometry.arrays import Grey
from vidalign.models.folder import MANIFEST, ModelFolder
from vidalign.models.terms import Terms
from vidalign.models.thresholds import Thresholds
from vidalign.training.card import Credit
from vidalign.training.forests.stages import StageRecipe
from vidalign.training.forests.views import ForestsRecipe
from vidalign.training.networks.lips import LipsRecipe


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
    forests: ForestsRecipe | PaperRecipe
    classifier_samples: int  # for the confidence forest, and as many for the visibility forest

    def for_folds(self) -> list[StageRecipe]:
        """Cheaper forests of the same kind, which show how this model errs on faces that it has not seen."""
        forests = DEFAULT_FORESTS if isinstance(self.forests, PaperRecipe) else self.forests
        return [
            replace(run, samples=min(run.samples, 30_000), penalty=min(run.penalty, 3000), tree_samples=4000)
            for run in (forests.early, forests.late)
        ]


DEFAULT_TURNED = StageRecipe((15, 12, 9, 7, 6), 340, 32, 150_000, penalty=8000, harshness=0.7, tree_samples=20_000)
DEFAULT_FORESTS = ForestsRecipe(
    early=StageRecipe((30, 22, 16, 12), 272, 32, 200_000, penalty=2500, harshness=0.9, tree_samples=24_000),
    late=StageRecipe(
        (10, 8, 7, 6, 5),
        408,
        64,
        300_000,
        penalty=20_000,
        harshness=0.5,
        misplacement=0.75,
        tree_samples=30_000,
        robustness=1.5,
    ),
    turned=DEFAULT_TURNED,
    eyelids=StageRecipe((6, 4.5), 96, 12, 100_000, penalty=1000, harshness=0.5, misplacement=0.5, robustness=0.7),
    lips=LipsRecipe((13, 8, 5.5), groups=8, pixels=144, width=128, tiles=160_000, steps=8000),
)
DEFAULT = Recipe("default", DEFAULT_FORESTS, classifier_samples=140_000)
QUICK_EARLY = StageRecipe(
    (26, 18, 13), 204, 32, 16_000, penalty=800, harshness=0.5, run=7, tree_samples=2500, candidates=48
)
QUICK_LATE = replace(QUICK_EARLY, radii=(10, 8, 6), trees=272, penalty=2500, harshness=0.4)
QUICK_EYELIDS = replace(QUICK_LATE, radii=(5,), trees=48, components=12, samples=8000, penalty=400)
QUICK_LIPS = LipsRecipe((7,), groups=3, pixels=96, width=64, tiles=5000, steps=600, harshness=0.4, batch=96)
QUICK_FORESTS = ForestsRecipe(QUICK_EARLY, QUICK_LATE, turned=QUICK_LATE, eyelids=QUICK_EYELIDS, lips=QUICK_LIPS)
QUICK = Recipe("quick", QUICK_FORESTS, classifier_samples=12_000)
WITH_GABOR = PaperRecipe(gabor=True, views=4)  # each of its tiles takes 600 KB
PAPER = Recipe("paper", PaperRecipe(), classifier_samples=20_000)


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


@dataclass(frozen=True)
class Plan:
    recipe: Recipe = DEFAULT
    ensemble: EnsembleRecipe | None = None
    seed: int = 0
    name: str = "custom"
    data: Sequence[Credit] = ()  # for the card: what the data is
    borrowed_data: Sequence[Credit] = ()  # and what the parts from another model were made of
    terms: Terms = Terms.OWN_DATA  # what all that allows
    terms_note: str = ""  # and what the card says of that, after the terms' own sentence
    thresholds: Thresholds = field(default_factory=Thresholds)
    backgrounds: Sequence[Grey] = field(default=(), repr=False)  # pictures without a face

    def borrowing(self, model: ModelFolder) -> "Plan":
        """For a model that takes parts from another. That one's terms, credits and thresholds come with them."""
        training = json.loads((model.path / MANIFEST).read_bytes()).get("training", {})
        credits = [Credit(**row) for row in training.get("data", ())]
        return replace(
            self,
            terms=self.terms | model.terms,
            terms_note=f"What it did not train comes from the model `{model.identity}`, whose terms apply too: "
            + model.terms.sentence,
            borrowed_data=credits + [Credit(**row) for row in training.get("borrowed_data", ())],
            thresholds=model.thresholds,
        )
