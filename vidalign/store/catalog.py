"""Which videos a result has committed, and in which files."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vidalign.errors import UsageError
from vidalign.store.keys import FileState, relative_path, relative_to
from vidalign.store.manifest import Manifest
from vidalign.store.reading import row_groups

OUR_FILE = re.compile(r"(part-[0-9a-f]{20})\.parquet")
PROBES = 16  # videos by which a root is recognised


def new_stem() -> str:
    return f"part-{os.urandom(10).hex()}"


def table_file(out: Path, table: str, stem: str) -> Path:
    return out / table / f"{stem}.parquet"


class Entry(NamedTuple):
    stem: str
    status: str
    state: FileState


class Catalog:
    def __init__(self, out: Path) -> None:
        self._out = out
        self._stems: set[str] = set()
        self.entries: dict[str, Entry] = {}

    def refresh(self) -> None:
        """Read the files that are new. A video that is done again always goes to a new one, so the old need no look."""
        names = (OUR_FILE.fullmatch(name) for name in os.listdir(self._out / "videos"))
        for stem in sorted({name[1] for name in names if name} - self._stems):
            try:
                for group in row_groups(table_file(self._out, "videos", stem), ["video", "status", *FileState._fields]):
                    for video, status, *state in zip(*group.to_pydict().values(), strict=True):
                        self.entries[video] = Entry(stem, status, FileState(*state))
            except FileNotFoundError:  # A running job has just replaced its last video.
                continue
            self._stems.add(stem)

    def find_root(self, manifest: Manifest, given: Path | None, inputs: Sequence[str] = ()) -> str:
        """The folder that holds the result's videos now. A copy prefers the videos that were copied with it."""
        stored = manifest.roots(self._out)

        def fitness(root: str) -> tuple[bool, ...]:
            same, other = self._probe(root)
            pointed_at = bool(inputs) and all(relative_to(path, root) is not None for path in inputs)
            return (
                pointed_at and bool(same or other),
                same > 0,
                not same and root == manifest.root and os.path.isdir(root),
            )

        if given is None:
            return stored[0] if len(stored) == 1 else max(stored, key=fitness)
        root = os.path.abspath(given)
        if os.path.realpath(root) not in map(os.path.realpath, stored):
            same, other = self._probe(root)
            if len(other) > same:
                raise UsageError(
                    f"--root {given} holds other videos than {self._out} was made from, such as {other[0]}"
                )
        return root

    def _probe(self, root: str) -> tuple[int, list[str]]:
        """Of some videos spread through the result, how many lie under `root`, and which are other files there."""
        known = sorted(video for video, entry in self.entries.items() if entry.state.fingerprint)
        same, other = 0, []
        for video in known[:: max(1, len(known) // PROBES)]:
            found = FileState.of(root / relative_path(video)).fingerprint
            if found == self.entries[video].state.fingerprint:
                same += 1
            elif found is not None:
                other.append(video)
        return same, other
