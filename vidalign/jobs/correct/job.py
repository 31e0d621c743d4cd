"""`vidalign correct`: applies lists and corrected COCO exports to a result, or takes corrections back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from vidalign.arguments import check_argument, checked
from vidalign.engine.progress import say
from vidalign.errors import UsageError
from vidalign.jobs.correct.corrector import Corrector
from vidalign.jobs.correct.edited import EditedVideo
from vidalign.jobs.correct.lists import read_list
from vidalign.jobs.correct.requests import Listed
from vidalign.jobs.labels.archives import is_collection
from vidalign.sources.kinds import ending_of
from vidalign.sources.source import Location, local_path
from vidalign.store.catalog import Catalog
from vidalign.store.corrections import Correction, read_corrections
from vidalign.store.result import Result


@dataclass
class CorrectionSummary:
    added: list[Correction] = field(default_factory=list)
    skipped: int = 0  # rows and faces that were in force already
    undone: list[Correction] = field(default_factory=list)


@checked
def correct_result(
    out: Location | Result,
    files: Location | Iterable[Location] = (),
    *,
    undo: int | Iterable[int] = (),
    root: Location | None = None,
    model: Location | None = None,
) -> CorrectionSummary:
    """Apply CSV or Parquet lists and corrected COCO exports, in one commit; or take back the corrections of these ids.

    Points need the videos and the result's model. `root` and `model` say where those are, if they have moved.
    """
    paths = [files] if isinstance(files, str | PathLike) else list(files)
    ids = list(undo) if isinstance(undo, Iterable) else [undo]
    for values, name, kind in (paths, "each file", Location), (ids, "each id", int):
        for value in values:
            check_argument(name, value, kind)
    if paths and ids:
        raise UsageError("give files or --undo, not both")
    corrector = Corrector(str(out.path) if isinstance(out, Result) else out, root, model, say=say)
    if not paths:
        return CorrectionSummary(undone=corrector.undo(list(map(int, ids))) if ids else [])
    listed: list[Listed] = []

    def read(catalog: Catalog, open_video: Callable[[str], EditedVideo], problems: list[str]) -> list[Listed]:
        listed[:] = [one for path in paths for one in _read(Path(local_path(path)), catalog, open_video, problems)]
        return listed

    added = corrector.apply_read(read)
    return CorrectionSummary(added, skipped=len(listed) - len(added))


def _read(path: Path, catalog: Catalog, open_video: Callable[[str], EditedVideo], problems: list[str]) -> list[Listed]:
    if not path.exists():
        raise UsageError(f"{path}: no such file or folder")
    if not is_collection(path) and ending_of(path.name) != ".json":
        return read_list(path, catalog.videos, problems)
    from vidalign.jobs.correct.coco import CocoReader  # It loads OpenCV, which a list does without.

    return CocoReader(catalog.videos, read_corrections(catalog.out), open_video, problems, say).read(path)
