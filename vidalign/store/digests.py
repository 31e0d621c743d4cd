"""Digests of a video's rows, which do not depend on how they are split into row groups and files.

Page checksums leave out a file's headers and its footer. A digest covers all that comes out of it, and lets whatever
is derived from the rows know that they have changed. An upgrade, which only adds columns of nulls, leaves it the same.
"""

import hashlib
import zlib
from typing import Any

import numpy as np
import pyarrow as pa

from vidalign.geometry.arrays import Array
from vidalign.store.earlier_formats import ADDED_IN_FORMAT2, FORMAT1_COLUMNS
from vidalign.store.schema import ROW_TABLES

DIGITS = 12  # for each table; `rows_digest` is the three tables' digests in a row
FORMAT2_NAMES = {name for table in ROW_TABLES for name in FORMAT1_COLUMNS[table] + ADDED_IN_FORMAT2[table]}


class RowTally:
    """The count and the digest of one video's rows in one table."""

    def __init__(self) -> None:
        self.count = 0
        self._hash = hashlib.sha256()

    def add(self, encoded: Array) -> None:
        """Rows from `encode_rows`."""
        self.count += len(encoded)
        self._hash.update(encoded.ravel().data)

    def add_text(self, text: str) -> None:
        self._hash.update(text.encode())

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()[:DIGITS]

    def matches(self, table: str, video_row: dict[str, Any]) -> bool:
        """Whether these are the rows that were committed. Format 1 has no digests, and counts only some tables."""
        if video_row.get("rows_digest") is not None:
            start = ROW_TABLES.index(table) * DIGITS
            return bool(self.digest == video_row["rows_digest"][start : start + DIGITS])
        if table == "landmarks":
            return bool(self.count) == bool(video_row["tracks"])
        return bool(self.count == (video_row[table] or 0))


def rows_digest(tallies: dict[str, RowTally]) -> str:
    return "".join(tallies[table].digest for table in ROW_TABLES)


def encode_rows(rows: pa.Table) -> Array:
    """(rows, bytes) uint8: the values of every column but `video`. Stored digests depend on this layout.

    The columns of format 2 stand side by side. A later one is added onto the first of those, where it is not null.
    """
    names = rows.column_names[1:]
    encoded = encode_columns(rows.select([name for name in names if name in FORMAT2_NAMES]))
    first_column = encoded[:, :8].view("<u8")
    for name in set(names) - FORMAT2_NAMES:
        odd_factor = np.uint64(int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]) | 1)
        value = encode_columns(rows.select([name])).view("<u8")
        is_known = rows[name].is_valid().to_numpy()[:, None]
        first_column += (value + np.uint64(1)) * odd_factor * is_known
    return encoded


def encode_columns(rows: pa.Table) -> Array:
    """(rows, bytes) uint8: eight for each number or text, and then the lists."""
    lists, scalars = [], []
    for name in rows.column_names:
        column = rows[name].combine_chunks()
        if pa.types.is_fixed_size_list(column.type):
            size = column.type.list_size
            values = column.values.slice(column.offset * size, len(column) * size)
            lists.append(values.to_numpy(zero_copy_only=False).reshape(len(column), size))
        elif pa.types.is_string(column.type):
            words = column.dictionary_encode(null_encoding="encode")
            codes = np.array([zlib.crc32((word or "").encode()) for word in words.dictionary.to_pylist()])
            scalars.append(codes[words.indices.to_numpy()])
        else:
            scalars.append(column.to_numpy(zero_copy_only=False))
    numbers = np.column_stack(scalars).astype("<f8")
    numbers[np.isnan(numbers)] = np.inf  # Null has one pattern of bits, on any processor.
    return np.hstack([numbers.view(np.uint8), *(values.astype("<f4").view(np.uint8) for values in lists)])
