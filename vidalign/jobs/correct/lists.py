"""Reads a list of corrections to tracks and people."""

from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path

from vidalign.errors import UsageError
from vidalign.jobs.correct.requests import Listed
from vidalign.sources.lists import Row, read_table, video_finder
from vidalign.sources.state import file_digest
from vidalign.store.corrections import Request

ACTIONS = ("drop", "split", "join", "name", "merge", "move")
NUMBERS = ("track", "other_track", "first_frame", "last_frame", "person", "other_person")
COLUMNS = ("video", "name", *NUMBERS)
RANGE_WORDS = {"frame", "frames", "first", "last", "start", "end", "from", "to", "time"}


def read_list(file: Path, videos: Collection[str], problems: list[str]) -> list[Listed]:
    find_video = video_finder(videos)

    def parse(row: Row) -> Listed:
        action, video = row.cells["action"].lower(), row.cells["video"]
        if action not in ACTIONS:
            raise ValueError(f"action must be one of {', '.join(ACTIONS)}, not {row.cells['action']!r}")
        numbers = {column: row.whole_number(column) for column in NUMBERS}
        return Listed(
            Request(action, find_video(video) if video else None, name=row.cells["name"] or None, **numbers), row.place
        )

    def check_header(names: list[str]) -> None:
        """Other columns may hold notes. But to pass over a mistyped `first_frame` would drop a whole track."""
        for name in sorted(set(names) - {"action", *COLUMNS}):
            if get_close_matches(name, COLUMNS, cutoff=0.8) or RANGE_WORDS & set(name.split("_")):
                raise UsageError(f"{file}: {name} is no column of corrections; there are action, {', '.join(COLUMNS)}")

    listed = read_table(file, ("action",), COLUMNS, parse, problems, check_header)
    origin = file_digest(file)
    return [one._replace(origin=origin) for one in listed]
