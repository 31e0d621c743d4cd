"""Train the networks for irises, gaze and action units, with fixed seeds, and add them to a landmark model's folder.

    python -m pipelines.models.train_behaviour_model DATA WORK MODEL

They learn from that model's own points, and from open photos only if that model's terms are open. It needs the
`build-models` extra. Finished steps are kept in WORK, so a stopped run goes on.
"""

import json
import sys
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pipelines.models.amending import add_part
from pipelines.models.behaviour.codes import coded_by_people, coded_by_the_teacher, read_ck_codes, read_smiles
from pipelines.models.behaviour.features import train_features
from pipelines.models.behaviour.gaze_part import train_gaze
from pipelines.models.behaviour.material import as_seen_from_the_front, read_material
from pipelines.models.behaviour.network import Convolution, NetworkRecipe
from pipelines.models.behaviour.units_part import train_units
from pipelines.models.data import expressions, open_corpus
from pipelines.models.data.sets import DataSet, OpenData
from pipelines.models.mesh.surface import read_surface
from vidalign.measures import action_units, gaze
from vidalign.models.folder import MANIFEST, ModelFolder
from vidalign.models.model import load_model
from vidalign.models.terms import Terms
from vidalign.training.card import Credit
from vidalign.training.checkpoints import Checkpoints

USE = "gaze and action units"
EYE = NetworkRecipe((Convolution(16, 4, 2), Convolution(32, 3, 2), Convolution(32, 3, 2)), (96, 48), 120_000, 9000)
FACE = NetworkRecipe(
    (Convolution(16, 6, 3, 2), Convolution(32, 3, 2), Convolution(32, 3, 2)), (128, 64), 300_000, 16_000
)


@dataclass(frozen=True)
class BehaviourRecipe:
    eye: NetworkRecipe = EYE
    face: NetworkRecipe = FACE
    fairface: int = 40_000  # photos


def train_behaviour_model(data: Path, work: Path, folder: Path, recipe: BehaviourRecipe) -> None:
    model, checkpoints, open_data = load_model(folder), Checkpoints(work, seed=0), OpenData(data)
    is_open = Terms.RESEARCH not in ModelFolder.open(folder).terms
    credits: dict[str, Credit] = {}

    def read(data_set: DataSet[Any]) -> Any:
        credits[data_set.folder] = data_set.credit_for(data)
        return open_data.read(data_set) if is_open else data_set.read(data)

    material = read_material(read, model, is_open, recipe.fairface, checkpoints)
    everyday, london, kdef, ck, genki = material
    surface = read_surface(read(open_corpus.TEACHER))
    eyes = train_gaze([*everyday, *london, *kdef, *genki], surface, model.cascade, recipe.eye, checkpoints)

    taught = [*everyday, *as_seen_from_the_front(london), *ck, *genki]
    features = train_features(taught, kdef, model.cascade, recipe.face, checkpoints)
    if is_open:
        coded = coded_by_the_teacher(material)
    else:
        codes, smiles = read_ck_codes(data / expressions.CK.folder), read_smiles(data / expressions.GENKI.folder)
        coded = coded_by_people(material, codes, smiles)
    units = train_units(features, coded, model.cascade, recipe.face, checkpoints)

    add_part(folder, gaze.MEASURE.part, eyes, with_this_use(folder, credits.values()), {"behaviour": asdict(recipe)})
    add_part(folder, action_units.MEASURE.part, units, [], {})


def with_this_use(folder: Path, credits: Iterable[Credit]) -> list[Credit]:
    """A set that the card already names keeps its entry, which says how the other parts use it."""
    rows = json.loads((folder / MANIFEST).read_bytes())["training"]["data"]
    named = {row["name"]: Credit(**row) for row in rows}
    entries = (named.get(credit.name, credit._replace(use=USE, weight=0.0)) for credit in credits)
    return [entry if USE in entry.use else entry._replace(use=f"{entry.use}; {USE}") for entry in entries]


if __name__ == "__main__":
    match sys.argv[1:]:
        case [data_folder, work_folder, model_folder]:
            train_behaviour_model(Path(data_folder), Path(work_folder), Path(model_folder), BehaviourRecipe())
        case _:
            sys.exit(__doc__)
