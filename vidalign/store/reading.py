"""Reads one Parquet file of ours, a row group at a time, and tells damage from other trouble."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from vidalign.errors import InputError, VidalignError
from vidalign.sources.opening import for_arrow, size_of
from vidalign.sources.source import Source

PARQUET = ds.ParquetFileFormat()
MAGIC = b"PAR1"  # the last bytes of a whole file


class DamagedFile(InputError):
    """A file of a result is missing, or does not hold what was written. It costs only the videos in that file."""

    def __init__(self, path: Source, cause: str) -> None:
        super().__init__("lost_rows", f"{path}: {cause}; run `vidalign track` again to mend the result")
        self.path, self.cause = path, cause

    def __reduce__(self) -> tuple[type, tuple[Source, str]]:
        return DamagedFile, (self.path, self.cause)


def row_groups(
    path: Source,
    schema: pa.Schema,
    columns: list[str] | None = None,
    video: str | None = None,
    on_damage: Callable[[DamagedFile], None] | None = None,
) -> Iterator[pa.Table]:
    """Only the rows of `video`, if given. With `on_damage`, what is damaged is passed over instead of raising."""
    wanted = ds.field("video") == video
    with _noticing_damage(path, on_damage), for_arrow(path) as file:
        fragment = PARQUET.make_fragment(file)
        if not fragment.physical_schema.equals(schema):
            raise DamagedFile(path, "it holds other columns than the result has")
        if fragment.metadata.num_rows != sum(group.num_rows for group in fragment.row_groups):
            raise DamagedFile(path, "its counts of rows disagree")
        # It reads on this thread alone. A fragment reads on Arrow's, which must never hold a Python file's bytes.
        parquet = pq.ParquetFile(file, metadata=fragment.metadata, pre_buffer=False, page_checksum_verification=True)
        for group in fragment.subset(wanted).row_groups if video is not None else fragment.row_groups:
            with _noticing_damage(path, on_damage):
                rows = parquet.read_row_group(group.id, columns, use_threads=False)
                rows.validate(full=True)
                if len(rows) != group.num_rows:
                    raise DamagedFile(path, "its counts of rows disagree")
                yield rows if video is None else rows.filter(pc.equal(rows["video"], video))


def stored_metadata(path: Source) -> dict[bytes, bytes]:
    with _noticing_damage(path, None), for_arrow(path) as file:
        return PARQUET.make_fragment(file).physical_schema.metadata or {}


def rows_by_video(rows: pa.Table) -> Iterator[tuple[str, slice]]:
    """Each run of rows that belong to one video."""
    runs = pc.run_end_encode(rows["video"].combine_chunks())
    ends = runs.run_ends.to_numpy()
    for video, start, stop in zip(runs.values.to_pylist(), np.append(0, ends).tolist(), ends.tolist(), strict=False):
        yield video, slice(start, stop)


def missing_or_cut(path: Source) -> DamagedFile | None:
    """What can be told of a file without reading it."""
    try:
        with _noticing_damage(path, None), path.open("rb") as file:
            file.seek(max(0, size_of(file) - len(MAGIC)))
            return None if file.read() == MAGIC else DamagedFile(path, "it is cut short")
    except DamagedFile as damage:
        return damage


@contextmanager
def _noticing_damage(path: Source, on_damage: Callable[[DamagedFile], None] | None) -> Iterator[None]:
    try:
        yield
        return
    except DamagedFile as error:
        damage = error
    except FileNotFoundError:
        damage = DamagedFile(path, "it is missing")
    except (pa.ArrowException, OSError, UnicodeError) as error:
        if isinstance(error, OSError) and error.errno:  # The system's refusal says nothing of what the file holds.
            raise VidalignError(f"cannot read {path}: {os.strerror(error.errno)}") from error
        damage = DamagedFile(path, f"it is damaged ({' '.join(str(error).split())[:120]})")
    if on_damage is None:
        raise damage from None
    on_damage(damage)
