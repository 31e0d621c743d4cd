"""Reads the lists that people type or save from a spreadsheet."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import timedelta
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

from vidalign.errors import UsageError
from vidalign.sources.opening import for_arrow

Parsed = TypeVar("Parsed")

SEPARATORS = "\t;,"
PADDING = ' \t\n,;"\xa0\x1a'  # all that a spreadsheet's empty row holds
NOT_UTF8 = re.compile("[\udc80-\udcff]")


class Record(NamedTuple):
    line: int  # where it begins, from 1
    text: str
    cells: list[str]
    problem: str | None = None


class Row(NamedTuple):
    number: int  # from 0, below the header
    cells: dict[str, str]  # by column; empty where the list has no value, or no such column
    has_decimal_commas: bool  # as a spreadsheet writes them if it divides cells otherwise
    place: str  # its file and line, for messages

    def whole_number(self, column: str) -> int | None:
        text = re.sub(r"(?<=\d)[.,]0+$", "", self.cells[column])  # pandas makes floats of whole numbers among nulls.
        if text and not text.isdecimal():
            raise ValueError(f"{column} must be a whole number or empty, not {text!r}")
        return int(text) if text else None


def read_text(file: Path) -> str:
    """Bytes that are not UTF-8 are kept, since a file's name may hold them."""
    try:
        data = file.read_bytes()
        encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
        return io.TextIOWrapper(io.BytesIO(data), encoding, "surrogateescape").read()
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from error
    except UnicodeError as error:
        raise UsageError(f"{file}: not a text file; save it as CSV in UTF-8") from error


def records(text: str, separator: str, is_whole: Callable[[str], object] = lambda line: False) -> Iterator[Record]:
    """All but the empty ones. A quoted cell may hold line breaks. A line that `is_whole` is one cell as it stands."""
    lines, first = text.split("\n"), 0
    while first < len(lines):
        record = Record(first + 1, lines[first], [lines[first]])
        if not is_whole(record.text):
            rest = (lines[later] + "\n" for later in range(first, len(lines)))
            reader = csv.reader(rest, delimiter=separator, skipinitialspace=True)
            try:
                cells, spanned = next(reader), lines[first : first + reader.line_num]
                if len(spanned) > 1:  # A stray quote must not swallow the rows after it.
                    next(csv.reader((line.rstrip(" ") for line in spanned), reader.dialect, strict=True))
                record = Record(first + 1, "\n".join(spanned), cells)
            except csv.Error:
                record = record._replace(cells=record.text.split(separator), problem="a quote is not closed")
        first += 1 + record.text.count("\n")
        if record.text.strip(PADDING):
            yield record


def read_table(
    file: Path,
    required: Sequence[str],
    optional: Sequence[str],
    parse: Callable[[Row], Parsed],
    problems: list[str] | None = None,
    check_header: Callable[[list[str]], None] = lambda names: None,
) -> list[Parsed]:
    """A CSV or Parquet table with a header. Every row for which `parse` raises ValueError is named in one error.

    With `problems`, they are added to that list instead.
    """
    if file.suffix.lower() == ".parquet":
        place, separator, rows = "row", ",", _parquet_records(file)
    else:
        text = read_text(file)
        separator = max(reversed(SEPARATORS), key=text.lstrip().partition("\n")[0].count)
        place, rows = "line", records(text, separator)
    header = next(rows, Record(0, "", [])).cells
    names, columns = [re.sub(r"[\s-]+", "_", name.strip().lower()) for name in header], [*required, *optional]
    if not set(required) <= set(names) or any(names.count(column) > 1 for column in columns):
        wanted = " and ".join(", ".join(required).rsplit(", ", 1))
        raise UsageError(f"{file}: needs one column each named {wanted}; its first row has {', '.join(header)!r:.200}")
    check_header(names)
    parsed, wrong = [], [] if problems is None else problems
    for number, (line, _, values, problem) in enumerate(rows):
        given = dict(zip(names, values, strict=False))
        cells = {column: given.get(column, "").strip() for column in columns}
        try:
            if problem or "".join(values[len(names) :]).strip():
                raise ValueError(problem or f"has more cells than the header; quote any that hold {separator!r}")
            if any(map(NOT_UTF8.search, cells.values())):
                raise ValueError("is not UTF-8; save the list as UTF-8")
            parsed.append(parse(Row(number, cells, separator != ",", f"{file}, {place} {line}")))
        except ValueError as error:
            wrong.append(f"{file}, {place} {line}: {error}")
    if wrong and problems is None:
        raise UsageError("\n".join(wrong))
    return parsed


def video_finder(videos: Collection[str]) -> Callable[[str], str]:
    """Gives the video that a cell names, whichever way either stores its accents, or raises ValueError."""
    known = {unicodedata.normalize("NFC", video): video for video in videos} | {video: video for video in videos}

    def find(cell: str) -> str:
        plain = cell.replace("\\", "/").removeprefix("./")
        for name in cell, plain, unicodedata.normalize("NFC", plain):
            if name in known:
                return known[name]
        raise ValueError(f"the result has no video {cell!r}; its names are such as {next(iter(videos), 'a.mp4')!r}")

    return find


def _parquet_records(file: Path) -> Iterator[Record]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with for_arrow(file) as opened:
            table = pq.ParquetFile(opened).read()
    except (OSError, pa.ArrowException) as error:
        raise UsageError(f"{file}: cannot be read as Parquet ({error})") from error
    values = zip(*(map(_as_text, column.to_pylist()) for column in table.columns), strict=True)
    return (Record(number, "", list(row)) for number, row in enumerate(chain([table.column_names], values)))


def _as_text(value: object) -> str:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    return "" if value is None or value != value else str(value)
