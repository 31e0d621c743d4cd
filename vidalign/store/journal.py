"""Makes several renames one: once the journal that lists them is written, whoever finds it completes them."""

import json
from functools import partial
from pathlib import Path
from typing import NamedTuple

from vidalign.errors import VidalignError
from vidalign.files import replacing, sync
from vidalign.sources.source import Source
from vidalign.store.in_use import when_free
from vidalign.store.layout import PART_FILE, SINGLE_FILES, SUSPECTS, UNDO_FILE, WORK, stems_in
from vidalign.store.manifest import NAME
from vidalign.store.schema import TABLES

JOURNAL = f"{WORK}/journal.json"


class Step(NamedTuple):
    staged: Path | None  # the file that becomes the target; with None, the target is deleted
    target: Path


def commit(out: Path, steps: list[Step], scratch: Path, patience: float) -> None:
    """Under the result's lock, do all the steps in order, even if this process dies half-way."""
    for step in steps:
        if step.staged is not None:
            sync(step.staged)
    names = [[path and path.relative_to(out).as_posix() for path in step] for step in steps]
    with replacing(out / JOURNAL, beside=scratch) as file:
        file.write_text(json.dumps(names))
    replay(out, patience)


def replay(out: Path, patience: float) -> None:
    """Under the result's lock, complete the commit that is in the journal, if there is one."""
    if not (out / JOURNAL).exists():
        return
    steps = _read(out)
    if steps is None:  # Any part may be half replaced, and only reading them all can tell.
        (out / SUSPECTS).mkdir(exist_ok=True)
        for stem in stems_in(out, "videos"):
            (out / SUSPECTS / stem).touch()
    for staged, target in steps or []:
        table, _, name = target.partition("/")
        is_part = table in TABLES and PART_FILE.fullmatch(name)
        is_ours = is_part or target in (NAME, *SINGLE_FILES) or UNDO_FILE.fullmatch(target)
        if not is_ours or (staged and (not staged.startswith(f"{WORK}/job-") or ".." in staged or "\0" in staged)):
            raise VidalignError(f"{out / JOURNAL}: names a file that vidalign did not write; delete it")
        if staged is None:
            when_free(partial((out / target).unlink, missing_ok=True), out / target, patience)
        elif (out / staged).is_file():
            (out / target).parent.mkdir(exist_ok=True)
            when_free(partial((out / staged).replace, out / target), out / target, patience)
    when_free((out / JOURNAL).unlink, out / JOURNAL, patience)


def stems_in_transit(out: Source) -> set[str]:
    """The parts that an unfinished commit is adding or replacing."""
    return {Path(target).stem for _, target in _read(out) or []}


def _read(out: Source) -> list[tuple[str | None, str]] | None:
    """None if the journal is gone or damaged."""
    try:
        steps = [(staged, target) for staged, target in json.loads((out / JOURNAL).read_bytes())]
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        return None
    is_whole = all(isinstance(staged, str | None) and isinstance(target, str) for staged, target in steps)
    return steps if is_whole else None
