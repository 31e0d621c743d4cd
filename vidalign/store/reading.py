"""Reads one Parquet file of ours, a row group at a time."""

from collections.abc import Collection, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from vidalign.errors import VidalignError


def row_groups(
    path: Path, columns: list[str] | None = None, videos: Collection[str] | None = None
) -> Iterator[pa.Table]:
    """Only the rows of `videos`, if given; `columns` must then include `video`."""
    with path.open("rb") as handle:
        try:
            file = pq.ParquetFile(handle)
            for index in range(file.num_row_groups):
                if videos is None:
                    yield file.read_row_group(index, columns, use_threads=False)
                elif _may_hold(file.metadata.row_group(index).column(0).statistics, videos):
                    yield only(file.read_row_group(index, columns, use_threads=False), videos)
        except (pa.ArrowException, OSError) as error:
            raise VidalignError(f"{path}: not a readable Parquet file ({error})") from error


def only(table: pa.Table, videos: Collection[str]) -> pa.Table:
    import pyarrow.compute as pc  # Slow to import, and a plain job never needs it.

    return table.filter(pc.is_in(table["video"], pa.array(list(videos), pa.string())))


def _may_hold(statistics: pq.Statistics | None, videos: Collection[str]) -> bool:
    if statistics is None or not statistics.has_min_max:
        return True
    low, high = statistics.min, statistics.max
    return any(low <= video <= high for video in videos)
