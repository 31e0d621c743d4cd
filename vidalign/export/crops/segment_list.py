"""Reads `crop --segments`: a table of videos and times, as CSV or Parquet."""

import csv
import io
import json
import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from vidalign.errors import UsageError
from vidalign.store.schema import open_native
from vidalign.times import parse_seconds

REQUIRED = ("video", "start", "end")
Row = dict[str, Any]


class ListedSegment(NamedTuple):
    number: int  # its row in the list, from 0
    start: float
    end: float
    track: int | None


def read_segment_list(file: Path, videos: Collection[str]) -> dict[str, tuple[ListedSegment, ...]]:
    """By video. Every row must be right, so that a data set never lacks one without a word."""
    segments = defaultdict(list)
    try:
        rows = list(_parquet_rows(file) if file.suffix.lower() == ".parquet" else _csv_rows(file))
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror or error}") from error
    except (UnicodeError, csv.Error, pa.ArrowException) as error:
        raise UsageError(f"{file}: not a CSV file in UTF-8 or UTF-16, nor a .parquet file ({error})") from error
    if not rows:
        raise UsageError(f"{file}: lists no segment")
    for number, (place, row) in enumerate(rows):
        try:
            segments[_video(row["video"], videos)].append(_segment(number, row))
        except ValueError as error:
            raise UsageError(f"{file}, {place}: {error}") from error
    return {video: tuple(listed) for video, listed in segments.items()}


def _parquet_rows(file: Path) -> Iterator[tuple[str, Row]]:
    with open_native(file, "rb") as opened:
        table = pq.ParquetFile(opened).read()
    table = table.rename_columns(_column_names(file, table.column_names))
    return ((f"row {number}", row) for number, row in enumerate(table.to_pylist(), 1))


def _csv_rows(file: Path) -> Iterator[tuple[str, Row]]:
    data = file.read_bytes()
    text = io.StringIO(data.decode(json.detect_encoding(data)), newline=None).read()
    separator = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader, names = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True), None
    for cells in reader:
        if not "".join(cells).strip():
            continue
        if names is None:
            names = _column_names(file, cells)
            continue
        if "".join(cells[len(names) :]).strip():
            raise UsageError(
                f"{file}, line {reader.line_num}: has more cells than the header; quote any that hold {separator!r}"
            )
        row = dict.fromkeys(names, "") | dict(zip(names, (cell.strip() for cell in cells), strict=False))
        for name in "start", "end":  # Subtitles write 0:01,5; so does a spreadsheet that divides cells otherwise.
            if separator != "," or ":" in row[name]:
                row[name] = row[name].replace(",", ".")
        yield f"line {reader.line_num}", row


def _column_names(file: Path, header: list[str]) -> list[str]:
    names = [name.strip().lower() for name in header]
    if any(names.count(name) != 1 for name in REQUIRED) or names.count("track") > 1:
        raise UsageError(
            f"{file}: needs one column each named video, start and end; its first row has {', '.join(header)}"
        )
    return names


def _video(name: object, videos: Collection[str]) -> str:
    for key in str(name), str(name).replace("\\", "/").removeprefix("./"):
        if key in videos:
            return key
    raise ValueError(f"the result has no video {name!r}; its names are such as {min(videos, default='a.mp4')!r}")


def _segment(number: int, row: Row) -> ListedSegment:
    start, end = _seconds("start", row["start"]), _seconds("end", row["end"])
    if end <= start:
        raise ValueError(f"end, {end:g} s, is not after start, {start:g} s")
    track = str(row.get("track")).removesuffix(".0")  # pandas makes floats of whole numbers among nulls.
    if track in ("", "None", "nan"):
        return ListedSegment(number, start, end, None)
    if not track.isdecimal():
        raise ValueError(f"track must be a track's number or empty, not {row['track']!r}")
    return ListedSegment(number, start, end, int(track))


def _seconds(column: str, value: object) -> float:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    seconds = float(value) if isinstance(value, int | float) else parse_seconds(str(value))
    if seconds is None or not 0 <= seconds < math.inf:
        raise ValueError(f"{column} must be seconds or [H:]M:S, such as 90.5 or 1:30.5, not {value!r}")
    return seconds
