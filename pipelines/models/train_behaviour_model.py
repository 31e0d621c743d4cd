"""Train the networks for irises, gaze and action units, with fixed seeds, and add them to a landmark model's folder.

    python -m pipelines.models.train_behaviour_model DATA WORK MODEL

They learn from that model's own points, and from open photos only if that model's terms are open. It needs the
`build-models` extra. Finished steps are kept in WORK, so a stopped run goes on.
"""

from dataclasses import dataclass

from pipelines.models.behaviour.network import Convolution, NetworkRecipe

EYE = NetworkRecipe((Convolution(16, 4, 2), Convolution(32, 3, 2), Convolution(32, 3, 2)), (96, 48), 120_000, 9000)
FACE = NetworkRecipe((Convolution(16, 6, 3, 2), Convolution(32, 3, 2), Convolution(32, 3, 2)), (128, 64), 150_000, 7000)


@dataclass(frozen=True)
class BehaviourRecipe:
    eye: NetworkRecipe = EYE
    face: NetworkRecipe = FACE
    fairface: int = 40_000  # photos
