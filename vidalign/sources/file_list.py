"""Reads `--from-list`, by the rule in docs/reference/commands.md."""

import os
import re
import unicodedata
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from vidalign.errors import UsageError
from vidalign.sources.kinds import VIDEO_ENDINGS, ending_of
from vidalign.sources.lists import NOT_UTF8, SEPARATORS, read_text, records
from vidalign.sources.remote.urls import is_url

UNDIVIDED = "\0"  # a separator that no list holds
SAMPLE = 1000  # rows by which the column is chosen
COMMENT = re.compile(r"\s*#(\s|$)")
COLUMN_NAME = re.compile(r"(video|clip|input|source|folder|file)?[ _-]?(file|path|name|filename|filepath)?", re.I)


class FileList(NamedTuple):
    paths: list[str]
    headers: dict[int, str]  # the lines that were taken for a title or a header, by their number


def read_file_list(file: Path) -> FileList:
    text = read_text(file)
    if UNDIVIDED in text:
        raise UsageError(f"{file}: not a text file with one path on each line; from a spreadsheet, save it as CSV")
    separator, column = _path_column(file, text)
    found = FileList([], {})
    for line, whole, cells, problem in records(text, separator, lambda line: COMMENT.match(line) or _exists(line)):
        if COMMENT.match(whole) and not _exists(whole):
            continue
        path = _as_meant(cells[column]) if column < len(cells) else ""
        if not os.path.lexists(path) and _exists(whole):
            path = _as_meant(whole)
        if problem:
            raise UsageError(f"{file}, line {line}: {problem}")
        if not found.paths and _is_header(list(map(_as_meant, cells))):
            found.headers[line] = whole
        elif not path:
            raise UsageError(f"{file}, line {line}: has no path in column {column + 1}, as the others have")
        elif NOT_UTF8.search(path) and not os.path.lexists(path):
            raise UsageError(f"{file}, line {line}: is not UTF-8, and no file has that name; save the list as UTF-8")
        elif "\n" in path and not os.path.lexists(path):
            raise UsageError(f"{file}, line {line}: the path holds a line break, and no file has that name")
        else:
            found.paths.append(path)
    if not found.paths:
        raise UsageError(f"{file}: names no video" + "".join(f"; {no!r} is no path" for no in found.headers.values()))
    return found


def _path_column(file: Path, text: str) -> tuple[str, int]:
    """The separator and the column that name the most files, then folders, then anything with a video's ending."""
    named = {(UNDIVIDED, 0): (0, 0, 0)}
    for separator in UNDIVIDED + SEPARATORS:
        rows = [map(_as_meant, record.cells) for record in islice(records(text, separator, COMMENT.match), SAMPLE)]
        for column, cells in enumerate(zip_longest(*rows, fillvalue="")):
            endings = sum(ending_of(cell) in VIDEO_ENDINGS for cell in cells)
            named[separator, column] = sum(map(_is_file, cells)), sum(map(_is_folder, cells)), endings
    best = max(named, key=named.__getitem__)
    for (separator, column), (files, folders, endings) in named.items():
        # A column of labels may share names with folders, but not with videos.
        if separator == best[0] and column != best[1] and ((files, folders, endings) == named[best] or files * endings):
            raise UsageError(f"{file}: columns {best[1] + 1} and {column + 1} both name videos; keep one path a line")
    return best


def _as_meant(cell: str) -> str:
    """Without spaces around it, with forward slashes, and with its accents stored as the disk stores them."""
    if os.path.lexists(cell):
        return cell
    return cell.strip() if is_url(cell.strip()) else _as_on_disk(cell.strip().replace("\\", "/"))


def _as_on_disk(path: str) -> str:
    folder, name = os.path.split(path)
    if path.isascii() or folder == path or os.path.lexists(path):
        return path
    folder = _as_on_disk(folder)
    forms = [os.path.join(folder, form) for form in (name, *(unicodedata.normalize(to, name) for to in ("NFC", "NFD")))]
    return next(filter(os.path.lexists, forms), forms[0])


def _exists(cell: str) -> bool:
    return os.path.lexists(_as_meant(cell))


def _is_file(cell: str) -> bool:
    """An address is judged by its look: it ends as a video or a prefix does, and no earlier part of it does."""
    if not is_url(cell):
        return os.path.isfile(cell)
    ends = [part.endswith("/") or ending_of(part) in VIDEO_ENDINGS for part in re.split(f"[{SEPARATORS}]", cell)]
    return ends[-1] and not any(ends[:-1]) and cell.count("://") < 2


def _is_folder(cell: str) -> bool:
    return not set(cell) & set(SEPARATORS) if is_url(cell) else os.path.isdir(cell)


def _is_header(cells: list[str]) -> bool:
    """Nothing in it looks like a path. A single word may be a folder's name, unless it is a usual column name."""
    if any(os.path.lexists(cell) or "/" in cell or ending_of(cell) in VIDEO_ENDINGS for cell in cells):
        return False
    return len(cells) > 1 or bool(re.search(r"[\s,;]", cells[0]) or COLUMN_NAME.fullmatch(cells[0]))
