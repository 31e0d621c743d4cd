"""Puts the whole set in place as one export, so that a sample which moves or goes leaves nothing behind."""

import os
from pathlib import Path

import pyarrow as pa

from vidalign.errors import UsageError
from vidalign.export.datasets.layout import Cache, metadata_of, write_folder, write_left_out, write_shards
from vidalign.export.datasets.page import page
from vidalign.export.datasets.parts import PARTS
from vidalign.export.datasets.selection import Selection
from vidalign.export.inputs import Videos
from vidalign.export.outputs import Outputs
from vidalign.export.placing import Provenance, is_done, put_in_place, staging
from vidalign.store.export_records import RECORDS, ExportRecord, record_path
from vidalign.store.keys import digest

CARD, PAGE = "README.md", "samples.html"
WHOLE_SET = "set"  # in the place of a video's name


class SetFolder:
    def __init__(self, path: Path, videos: Videos, preset: str) -> None:
        """Raises before anything is cut if the folder holds another set."""
        self.path, self.cache, self.split_file = path, path / RECORDS / "cache", path / RECORDS / "split.json"
        self._kind = f"crop-{preset}-dataset"
        self._owners = videos.result.manifest.result_id, digest(ascii(videos.place))
        record = ExportRecord.read(record_path(path, self._kind, WHOLE_SET))
        taken = [name for name in (CARD, PAGE, *(f"{part}/metadata.parquet" for part in PARTS)) if self._has(name)]
        if taken and not set(record.owners) & set(self._owners):
            raise UsageError(f"{path / taken[0]} is not from a {preset} set of this result; choose another -o")

    @property
    def holds_a_set(self) -> bool:
        return self._has(CARD)

    def publish(
        self, selection: Selection, cache: Cache, listed: list[pa.Field], card: str, shards: bool
    ) -> tuple[int, int]:
        """Gives the numbers of files that were placed and deleted."""
        described = [metadata_of(sample, cache) for sample in selection.samples]
        contents = [file.digest for file in cache.files.values()]
        left_out = [(row["lost"], row["person"], row["name"], row.get("listed")) for row in selection.left_out]
        signature = digest(ascii([card, shards, described, contents, left_out]))
        if is_done(self.path, self._kind, WHOLE_SET, signature):
            return 0, 0
        with staging(self.path) as scratch:
            outputs, write_part = Outputs(scratch), write_shards if shards else write_folder
            for part in PARTS:
                if samples := [sample for sample in selection.samples if sample["part"] == part]:
                    write_part(outputs, part, samples, cache, listed)
            write_left_out(outputs, selection.left_out)
            outputs.file(PAGE).write_text(page(selection.samples, cache), "utf-8")
            outputs.file(CARD).write_text(card, "utf-8")
            files, provenance = outputs.finished(), Provenance(signature, self._owners)
            return len(files), put_in_place(self.path, self._kind, WHOLE_SET, provenance, scratch, files)

    def _has(self, name: str) -> bool:
        return os.path.lexists(self.path / name)
