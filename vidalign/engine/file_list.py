"""Reads `--from-list`: a path on each line, as a shell, Windows or a spreadsheet writes it."""

import csv
import json
import os
from pathlib import Path

from vidalign.engine.inputs import VIDEO_ENDINGS
from vidalign.errors import UsageError


def read_file_list(file: Path) -> list[str]:
    """Relative paths start from the current folder. Empty lines, `#` comments and headers are passed over."""
    try:
        data = file.read_bytes()
        text = data.decode(json.detect_encoding(data), "surrogateescape")
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from error
    except UnicodeError as error:
        raise UsageError(f"{file}: not a text file; save it as UTF-8") from error
    if "\0" in text:
        raise UsageError(f"{file}: not a text file with one path on each line; from a spreadsheet, save it as CSV")
    paths: list[str] = []
    for number, line in enumerate(text.replace("\r", "\n" if "\n" not in text else "").split("\n"), 1):
        found = _paths_in(line)
        if len(found) > 1:
            raise UsageError(f"{file}, line {number}: names both {found[0]} and {found[1]}; keep one path on each line")
        if found and not os.path.lexists(found[0]) and any("\udc80" <= letter <= "\udcff" for letter in found[0]):
            raise UsageError(f"{file}, line {number}: is not UTF-8, and no file has that name; save the list as UTF-8")
        if not found and paths and (rest := line.strip(' \t,;"\xa0\x1a')) and not rest.startswith("#"):
            found = [rest]  # To be reported as missing.
        paths += found
    if not paths:
        raise UsageError(f"{file}: names no video")
    return paths


def _paths_in(line: str) -> list[str]:
    if line.strip() and os.path.isfile(line):
        return [line]
    if line.lstrip().startswith("#"):
        return []
    rows = [next(csv.reader([line], delimiter=mark, skipinitialspace=True), []) for mark in "\t;,"]
    readings = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    for cells in readings:
        cells[:] = [cell if os.path.lexists(cell) else cell.replace("\\", "/") for cell in cells]
        # A folder counts only by itself: a label in another column may share its name.
        if found := [cell for cell in cells if os.path.isfile(cell) or (len(cells) == 1 and os.path.isdir(cell))]:
            return found
    videos = ([cell for cell in cells if os.path.splitext(cell)[1].lower() in VIDEO_ENDINGS] for cells in readings)
    return next((found[:1] for found in videos if found), [])
