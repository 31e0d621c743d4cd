"""The four tables, and how their files are encoded."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from vidalign.measures import COLUMNS, TRACK_COLUMNS

ROW_TABLES = ("landmarks", "frames", "tracks")
TABLES = (*ROW_TABLES, "videos")  # in the order of publishing: `videos` is the commit
SOURCES = ("detected", "tracked", "reinitialized", "interpolated")  # of the tracker's rows
CORRECTED = "corrected"  # the source of points that a person has placed
BOX = ("box_x", "box_y", "box_width", "box_height")
MEASURE_TYPES = {column.name: pa.from_numpy_dtype(column.dtype) for column in COLUMNS}
ROW_GROUP_BYTES = 6 << 20
METADATA_KEY = b"vidalign"


def column_types(points: int) -> dict[str, dict[str, pa.DataType]]:
    """For each table, the type of each column, in their order."""
    coordinates = pa.list_(pa.field("element", pa.float32()), points)
    return {
        "landmarks": {
            "video": pa.string(),
            "frame": pa.int64(),
            "time": pa.float64(),
            "track": pa.int32(),
            "x": coordinates,
            "y": coordinates,
            "confidence": pa.float32(),
            "source": pa.string(),
            **dict.fromkeys(BOX, pa.float32()),
            **MEASURE_TYPES,
        },
        "frames": {
            "video": pa.string(),
            "frame": pa.int64(),
            "time": pa.float64(),
            "duration": pa.float64(),
            "pts": pa.int64(),
            "shot": pa.int32(),
            "faces": pa.int32(),
            "corrupt": pa.bool_(),
        },
        "tracks": {
            "video": pa.string(),
            "track": pa.int32(),
            "shot": pa.int32(),
            "first_frame": pa.int64(),
            "last_frame": pa.int64(),
            "start_time": pa.float64(),
            "end_time": pa.float64(),
            "frames": pa.int64(),
            "median_face_size": pa.float32(),
            "mean_confidence": pa.float32(),
            "max_abs_yaw": pa.float32(),
            "interpolated_share": pa.float32(),
            "speaking_share": pa.float32(),
            **dict.fromkeys(TRACK_COLUMNS, pa.float32()),
        },
        "videos": {
            "video": pa.string(),
            "status": pa.string(),
            "error_code": pa.string(),
            "error": pa.string(),
            "bytes": pa.int64(),
            "modified_ns": pa.int64(),
            "fingerprint": pa.string(),
            "width": pa.int32(),
            "height": pa.int32(),
            "rotation": pa.int32(),
            "pixel_aspect": pa.float64(),
            "fps": pa.float64(),
            "time_base": pa.string(),
            "start_time": pa.float64(),
            "has_audio": pa.bool_(),
            "audio_offset": pa.float64(),
            "frames": pa.int64(),
            "duration": pa.float64(),
            "tracks": pa.int32(),
            "cpu_seconds": pa.float64(),
            "vidalign_version": pa.string(),
            "model": pa.string(),
            "rows_digest": pa.string(),
            "measures": pa.list_(pa.field("element", pa.string())),
        },
    }


def widened(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Rows of an earlier format, with the columns that they lack as nulls."""
    stored = set(table.column_names)
    columns = [table[field.name] if field.name in stored else pa.nulls(len(table), field.type) for field in schema]
    return pa.table(columns, schema=schema)


def concatenated(tables: Iterable[pa.Table], schema: pa.Schema) -> pa.Table:
    """One table, even of none."""
    return pa.concat_tables([*tables] or [schema.empty_table()]).replace_schema_metadata(schema.metadata)


def with_column(table: pa.Table, name: str, values: Any) -> pa.Table:
    field = table.schema.field(name)
    return table.set_column(table.column_names.index(name), field, pa.array(values, field.type))


def open_native(path: Path, mode: str) -> pa.NativeFile:
    """A file that Arrow handles without Python.

    Given a Python file, Arrow's I/O threads need the interpreter to free their buffers. One that gets to it while the
    interpreter shuts down aborts the process. The name goes as bytes, since it need not be UTF-8.
    """
    return pa.OSFile(os.fsencode(path), mode)


class TableWriter:
    """Writes one file, gathering small tables into row groups."""

    def __init__(self, path: Path, schema: pa.Schema, many_videos: bool = False) -> None:
        """Reading one video costs all of each row group that it is in, so `many_videos` get smaller groups."""
        self._group_bytes = ROW_GROUP_BYTES // 3 if many_videos else ROW_GROUP_BYTES
        # Splitting floats into byte planes is silently skipped for a list's own name, or with a dictionary.
        floats = [
            f"{field.name}.list.element" if pa.types.is_fixed_size_list(field.type) else field.name
            for field in schema
            if pa.types.is_floating(field.type) or pa.types.is_fixed_size_list(field.type)
        ]
        self._file = open_native(path, "wb")
        self._writer = pq.ParquetWriter(
            self._file,
            schema,
            compression="zstd",
            use_dictionary=[field.name for field in schema if field.type == pa.string()],
            use_byte_stream_split=floats,
            write_page_checksum=True,
        )
        self._waiting: list[pa.Table] = []
        self._bytes = 0

    def write(self, table: pa.Table) -> None:
        self._waiting.append(table)
        self._bytes += table.nbytes
        if self._bytes >= self._group_bytes or len(self._waiting) >= 1024:
            self._flush()

    def _flush(self) -> None:
        if any(map(len, self._waiting)):
            self._writer.write_table(pa.concat_tables(self._waiting).combine_chunks(), row_group_size=1 << 26)
        self._waiting, self._bytes = [], 0

    def __enter__(self) -> "TableWriter":
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        with self._file, self._writer:
            if error is None:
                self._flush()


def write_table(path: Path, table: pa.Table) -> None:
    with TableWriter(path, table.schema) as writer:
        writer.write(table)
