"""Reads `crop --segments`, a table of videos and times, and holds it against the result."""

from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from vidalign.errors import UsageError
from vidalign.sources.lists import Row, read_table, video_finder
from vidalign.store.part import Part
from vidalign.store.reading import DamagedFile
from vidalign.store.result import Result
from vidalign.times import parse_seconds

SLACK_FRAMES = 2  # by which a rounded time may lie outside what was tracked


class ListedSegment(NamedTuple):
    number: int  # its row in the list, from 0
    start: float
    end: float
    track: int | None


class HeardSegment(ListedSegment):
    """Its times are those of the sound, as a subtitle's are. Where the sound lags, its pictures come earlier."""


class Tracked(NamedTuple):
    """What a result holds of one video, in seconds."""

    start: float
    end: float
    slack: float
    tracks: dict[int, tuple[float, float]]  # the times of their first and last rows


def read_segment_list(file: Path, result: Result) -> dict[str, tuple[ListedSegment, ...]]:
    """By video. Every row must be right, so that a data set never lacks one without a word."""
    find_video = video_finder(result.videos)
    tracked_in = cache(lambda stem: _tracked_in(result.catalog.part(stem)))

    def parse(row: Row) -> tuple[str, ListedSegment]:
        video = find_video(row.cells["video"])
        segment = ListedSegment(row.number, _seconds(row, "start"), _seconds(row, "end"), row.whole_number("track"))
        if segment.end <= segment.start:
            raise ValueError(f"end, {segment.end:g} s, is not after start, {segment.start:g} s")
        committed = result.catalog.videos.get(video)
        if committed and (tracked := tracked_in(committed.stem).get(video)):
            _require_tracked(segment, video, tracked)
        return video, segment

    segments = defaultdict(list)
    for video, segment in read_table(file, ("video", "start", "end"), ("track",), parse):
        segments[video].append(segment)
    if not segments:
        raise UsageError(f"{file}: lists no segment")
    return {video: tuple(listed) for video, listed in segments.items()}


def _seconds(row: Row, column: str) -> float:
    text = row.cells[column]
    seconds = parse_seconds(text.replace(",", ".") if row.has_decimal_commas or ":" in text else text)
    if seconds is None:
        raise ValueError(f"{column} must be seconds or [H:]M:S, such as 90.5 or 1:30.5, not {text!r}")
    return seconds


def _require_tracked(segment: ListedSegment, video: str, tracked: Tracked) -> None:
    times = f"{segment.start:g} to {segment.end:g} s"
    is_inside = tracked.start - tracked.slack <= segment.start and segment.end <= tracked.end + tracked.slack
    if not is_inside or segment.start >= tracked.end:
        raise ValueError(f"{times} is outside {video}, whose frames run from {tracked.start:g} to {tracked.end:g} s")
    if segment.track is not None:
        if segment.track not in tracked.tracks:
            raise ValueError(f"{video} has no track {segment.track}; it has {len(tracked.tracks)}, numbered from 0")
        first, last = tracked.tracks[segment.track]
        if segment.start > last + tracked.slack or segment.end <= first:
            raise ValueError(f"{times} is outside track {segment.track} of {video}, from {first:g} to {last:g} s")


def _tracked_in(part: Part) -> dict[str, Tracked]:
    """Without the videos that failed or whose rows are damaged, which the export reports."""
    start, videos = part.manifest.tracked_with.start, {}
    with suppress(DamagedFile):
        tracks: dict[str, dict[int, tuple[float, float]]] = defaultdict(dict)
        for rows in part.row_groups("tracks", ["video", "track", "start_time", "end_time"]):
            for track in rows.to_pylist():
                tracks[track["video"]][track["track"]] = track["start_time"], track["end_time"]
        for video, row in part.video_rows().items():
            if row["status"] != "failed":
                slack = SLACK_FRAMES * row["duration"] / max(1, row["frames"])
                videos[video] = Tracked(start, start + row["duration"], slack, tracks[video])
    return videos
