"""Reads `--from-list`, by the rule in docs/commands.md."""

import csv
import io
import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from vidalign.errors import UsageError
from vidalign.file_kinds import VIDEO_ENDINGS, ending_of
from vidalign.remote.urls import is_url

SEPARATORS = "\t;,"
PADDING = ' \t,;"\xa0\x1a'  # all that a spreadsheet's empty row holds
COMMENT = re.compile(r"\s*#(\s|$)")
COLUMN_NAME = re.compile(r"(video|clip|input|source|folder|file)?[ _-]?(file|path|name|filename|filepath)?", re.I)


class FileList(NamedTuple):
    paths: list[str]
    headers: dict[int, str]  # the lines that were taken for a title or a header, by their number


class Column(NamedTuple):
    """One way to read the lines. The paths are in the one that names the most."""

    named: tuple[int, int, int]  # how many of its cells are files, are folders, and have a video's ending
    separator: str | None  # None takes each line whole
    position: int


def read_file_list(file: Path) -> FileList:
    lines = _lines(file)
    column = _path_column(file, list(lines.values()))
    found = FileList([], {})
    for number, line in lines.items():
        cells = _cells(line, column.separator)
        path = cells[column.position] if column.position < len(cells) else ""
        if not os.path.lexists(path) and os.path.lexists(whole := _cells(line, None)[0]):
            path = whole
        if not found.paths and _is_header(cells):
            found.headers[number] = line
        elif not path:
            raise UsageError(f"{file}, line {number}: has no path in column {column.position + 1}, as the others have")
        elif not os.path.lexists(path) and re.search("[\udc80-\udcff]", path):
            raise UsageError(f"{file}, line {number}: is not UTF-8, and no file has that name; save the list as UTF-8")
        else:
            found.paths.append(path)
    if not found.paths:
        raise UsageError(
            f"{file}: names no video" + "".join(f"; {line!r} is no path" for line in [*lines.values()][:1])
        )
    return found


def _lines(file: Path) -> dict[int, str]:
    """By their number, without blank lines and comments."""
    try:
        data = file.read_bytes()
        text = data.decode(json.detect_encoding(data), "surrogateescape")
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from error
    except UnicodeError as error:
        raise UsageError(f"{file}: not a text file; save it as UTF-8") from error
    lines = [line.removesuffix("\n") for line in io.StringIO(text, newline=None)]
    if "\0" in text or max(map(len, lines), default=0) > csv.field_size_limit():
        raise UsageError(f"{file}: not a text file with one path on each line; from a spreadsheet, save it as CSV")
    return {
        number: line
        for number, line in enumerate(lines, 1)
        if line.strip(PADDING) and (not COMMENT.match(line) or os.path.lexists(line))
    }


def _cells(line: str, separator: str | None) -> list[str]:
    """A line that is a path as it stands is never divided."""
    if separator is None and os.path.lexists(line):
        return [line]
    cells = next(csv.reader([line], delimiter=separator or "\0", skipinitialspace=True))
    return [cell if os.path.lexists(cell) else _as_meant(cell.strip()) for cell in cells]


def _as_meant(cell: str) -> str:
    return cell if is_url(cell) else cell.replace("\\", "/")


def _is_file(cell: str) -> bool:
    """An address is judged by its look: it ends as a video or a prefix does, and no earlier part of it does."""
    if not is_url(cell):
        return os.path.isfile(cell)
    ends = [part.endswith("/") or ending_of(part) in VIDEO_ENDINGS for part in re.split(f"[{SEPARATORS}]", cell)]
    return ends[-1] and not any(ends[:-1]) and cell.count("://") < 2


def _is_folder(cell: str) -> bool:
    return not set(cell) & set(SEPARATORS) if is_url(cell) else os.path.isdir(cell)


def _path_column(file: Path, lines: list[str]) -> Column:
    sample = lines[:: max(1, len(lines) // 1000)]
    columns = []
    for separator in (None, *SEPARATORS):
        rows = [_cells(line, separator) for line in sample]
        for position in range(max(map(len, rows), default=1)):
            cells = [row[position] for row in rows if position < len(row)]
            endings = sum(ending_of(cell) in VIDEO_ENDINGS for cell in cells)
            named = sum(map(_is_file, cells)), sum(map(_is_folder, cells)), endings
            columns.append(Column(named, separator, position))
    best = max(columns, key=lambda column: column.named)
    for other in columns:
        if other.separator == best.separator and other.position != best.position and _is_rival(other, best):
            both = f"columns {best.position + 1} and {other.position + 1} both name videos"
            raise UsageError(f"{file}: {both}; keep one path on each line")
    return best


def _is_rival(other: Column, best: Column) -> bool:
    """A column of labels may share names with folders, but not with videos."""
    return other.named == best.named or (other.named[0] > 0 and other.named[2] > 0)


def _is_header(cells: list[str]) -> bool:
    """Nothing in it looks like a path. A single word may be a folder's name, unless it is a usual column name."""
    if any(os.path.lexists(cell) or "/" in cell or ending_of(cell) in VIDEO_ENDINGS for cell in cells):
        return False
    return len(cells) > 1 or len(cells[0].split()) > 1 or bool(COLUMN_NAME.fullmatch(cells[0]))
