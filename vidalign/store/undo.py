"""What a correction has replaced in its video, so that it can be taken back without the video or the model."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from vidalign.sources.source import Source
from vidalign.store.corrections import Correction
from vidalign.store.digests import RowTally, encode_rows
from vidalign.store.part import OTHER_ROWS
from vidalign.store.reading import DamagedFile, row_groups, stored_metadata
from vidalign.store.schema import METADATA_KEY, concatenated, widened, write_table


class Replaced(NamedTuple):
    """All that these tracks had in these frames."""

    landmarks: pa.Table
    tracks: list[int]
    first_frame: int
    last_frame: int
    track_values: list[dict[str, Any]]  # for each of the tracks, columns of `tracks`


class Applied(NamedTuple):
    correction: Correction
    replaced: Replaced | None  # None if its face was not found


def write_replaced(path: Path, replaced: Replaced) -> None:
    rows, *others = replaced
    stored = {"others": others, "columns": rows.column_names, "digest": _digest(rows, others)}
    write_table(path, rows.replace_schema_metadata({METADATA_KEY: json.dumps(stored)}))


def read_replaced(path: Source, schema: pa.Schema) -> Replaced:
    """`schema` is that of `landmarks`, which may have gained columns since."""
    try:
        stored = json.loads(stored_metadata(path)[METADATA_KEY])
        written = pa.schema(map(schema.field, stored["columns"]))
        rows = concatenated(row_groups(path, written), written)
        if _digest(rows, stored["others"]) == stored["digest"]:
            return Replaced(widened(rows, schema), *stored["others"])
    except (ValueError, KeyError, TypeError):
        pass
    raise DamagedFile(path, OTHER_ROWS)


def _digest(rows: pa.Table, others: list[Any]) -> str:
    tally = RowTally()
    tally.add_text(json.dumps(others))
    if len(rows):
        tally.add(encode_rows(rows))
    return tally.digest
