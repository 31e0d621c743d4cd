"""The portraits that a model's networks learn from. People who are set aside for measuring are left out."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from pipelines.models.behaviour.portraits import Portrait, portraits_of
from pipelines.models.data import expressions, open_corpus
from pipelines.models.data.set_aside import is_set_aside
from pipelines.models.data.sets import DataSet
from vidalign.models.model import Model
from vidalign.training.checkpoints import Checkpoints

Read = Callable[[DataSet[Any]], Any]


class Material(NamedTuple):
    everyday: list[Portrait]  # FairFace's
    london: list[Portrait]
    # Only for a research model:
    kdef: list[Portrait]
    ck: list[Portrait]
    genki: list[Portrait]


def read_material(read: Read, model: Model, is_open: bool, fairface: int, checkpoints: Checkpoints) -> Material:
    task = read(open_corpus.TEACHER)

    def portraits(files: list[Path], longest_side: int, weight: float) -> list[Portrait]:
        return portraits_of(model, task, files, longest_side, weight, checkpoints)

    def for_research(data_set: DataSet[Any], longest_side: int, weight: float) -> list[Portrait]:
        return [] if is_open else portraits([photo.file for photo in read(data_set)], longest_side, weight)

    london = portraits(read(open_corpus.LONDON), 360, 4.0)
    return Material(
        everyday=portraits([photo.file for photo in read(open_corpus.FAIRFACE)["train"][:fairface]], 160, 1.0),
        london=[one for one in london if not is_set_aside(london_person(one.file))],
        kdef=for_research(expressions.KDEF, 160, 8.0),
        ck=for_research(expressions.CK, 160, 8.0),
        genki=for_research(expressions.GENKI, 200, 2.0),
    )


def london_person(file: Path) -> str:
    return file.stem[:3]


def as_seen_from_the_front(london: list[Portrait]) -> list[Portrait]:
    """Each with the blend shapes of the same person's frontal photo. The teacher's own change with the view."""

    def sitting(one: Portrait) -> tuple[str, str]:
        return london_person(one.file), one.file.parent.name.split("_")[0]

    fronts = {sitting(one): one for one in london if one.file.parent.name.endswith("front")}
    return [one._replace(blend_shapes=fronts.get(sitting(one), one).blend_shapes) for one in london]
