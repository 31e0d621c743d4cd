"""The four tables, and how their files are encoded."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from vidalign.measures import COLUMNS

TABLES = ("landmarks", "frames", "tracks", "videos")  # in the order of publishing: `videos` is the commit
SOURCES = ("detected", "tracked", "reinitialized", "interpolated")
BOX = ("box_x", "box_y", "box_width", "box_height")
MEASURES = tuple(column.name for column in COLUMNS)
ROW_GROUP_BYTES = 6 << 20
METADATA_KEY = b"vidalign"


def schemas(points: int, metadata: str = "") -> dict[str, pa.Schema]:
    text, flag, small, large, real, exact = pa.string(), pa.bool_(), pa.int32(), pa.int64(), pa.float32(), pa.float64()
    coordinates = pa.list_(pa.field("element", real), points)
    columns = {
        "landmarks": {
            "video": text, "frame": large, "time": exact, "track": small, "x": coordinates, "y": coordinates,
            "confidence": real, "source": text, **dict.fromkeys(BOX + MEASURES, real),
        },
        "frames": {
            "video": text, "frame": large, "time": exact, "duration": exact, "pts": large, "shot": small,
            "faces": small, "corrupt": flag,
        },
        "tracks": {
            "video": text, "track": small, "shot": small, "first_frame": large, "last_frame": large,
            "start_time": exact, "end_time": exact, "frames": large, "median_face_size": real, "mean_confidence": real,
            "max_abs_yaw": real, "interpolated_share": real,
        },
        "videos": {
            "video": text, "status": text, "error_code": text, "error": text, "bytes": large, "modified_ns": large,
            "fingerprint": text, "width": small, "height": small, "rotation": small, "pixel_aspect": exact,
            "fps": exact, "time_base": text, "start_time": exact, "has_audio": flag, "audio_offset": exact,
            "frames": large, "duration": exact, "tracks": small, "cpu_seconds": exact, "vidalign_version": text,
            "model": text,
        },
    }  # fmt: skip
    return {name: pa.schema(fields, {METADATA_KEY: metadata} if metadata else None) for name, fields in columns.items()}


class TableWriter:
    """Writes one file, gathering small tables into row groups."""

    def __init__(self, path: Path, schema: pa.Schema) -> None:
        # Splitting floats into byte planes is silently skipped for a list's own name, or with a dictionary.
        floats = [
            f"{field.name}.list.element" if pa.types.is_fixed_size_list(field.type) else field.name
            for field in schema
            if pa.types.is_floating(field.type) or pa.types.is_fixed_size_list(field.type)
        ]
        texts = [field.name for field in schema if field.type == pa.string()]
        self._file = path.open("wb")  # pyarrow would refuse a name that is not UTF-8.
        self._writer = pq.ParquetWriter(
            self._file, schema, compression="zstd", use_dictionary=texts, use_byte_stream_split=floats
        )
        self._waiting: list[pa.Table] = []
        self._bytes = 0

    def write(self, table: pa.Table) -> None:
        self._waiting.append(table)
        self._bytes += table.nbytes
        if self._bytes >= ROW_GROUP_BYTES or len(self._waiting) >= 1024:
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
