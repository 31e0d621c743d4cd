"""The times to cut and the text that goes with each, from subtitles or from the user's table."""

from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.parquet as pq

from vidalign.errors import UsageError
from vidalign.export.crops.segment_list import HeardSegment, ListedSegment, read_segment_list
from vidalign.export.datasets.layout import METADATA, SHARD
from vidalign.export.datasets.subtitles import Subtitles
from vidalign.export.inputs import Videos
from vidalign.sources.lists import NOT_UTF8, SEPARATORS, read_table, read_text, records
from vidalign.sources.opening import for_arrow
from vidalign.store.result import Result

TIMES = ("video", "start", "end", "track")


class Texts(Protocol):
    columns: list[pa.Field]  # that samples get beside their own

    def segments(self, video: str) -> tuple[ListedSegment, ...]: ...

    def values(self, video: str, segment: int) -> dict[str, Any]: ...


class SubtitleTexts:
    def __init__(self, videos: Videos, language: str | None) -> None:
        self.columns: list[pa.Field] = []
        self._subtitles = Subtitles(videos.root, videos.names, language)
        self._texts: dict[str, list[str]] = {}
        if not any(map(self._subtitles.files_of, videos.committed)):
            wanted = f"NAME.{language}.srt or .vtt" if language else "NAME.srt, NAME.vtt or such as NAME.en.vtt"
            raise UsageError(f"--subtitles: no video in {videos.root} has {wanted} beside it")

    @property
    def videos_without(self) -> list[str]:
        return sorted(video for video, texts in self._texts.items() if not texts)

    def segments(self, video: str) -> tuple[ListedSegment, ...]:
        cues = self._subtitles.cues_of(video)
        self._texts[video] = [cue.text for cue in cues]
        return tuple(HeardSegment(number, cue.start, cue.end, None) for number, cue in enumerate(cues))

    def values(self, video: str, segment: int) -> dict[str, Any]:
        return {"text": self._texts[video][segment]}


class ListedTexts:
    def __init__(self, file: Path, result: Result) -> None:
        self.listed = read_segment_list(file, result)
        table = _whole_table(file)
        others = {name: table[name] for name in table.column_names if name.strip().lower() not in TIMES}
        self._values = {_free_name(name): column for name, column in others.items()}
        if len(self._values) < len(others):
            raise UsageError(f"{file}: two of its columns would have one name in the set; rename one")
        if "text" in self._values:
            self._values["text"] = self._values["text"].cast(pa.string())
        self.columns = [pa.field(name, column.type) for name, column in self._values.items() if name != "text"]

    def segments(self, video: str) -> tuple[ListedSegment, ...]:
        return self.listed.get(video, ())

    def values(self, video: str, segment: int) -> dict[str, Any]:
        return {name: column[segment].as_py() for name, column in self._values.items()}


def _whole_table(file: Path) -> pa.Table:
    """A CSV's cells stay text, so that `007` and `1e5` are kept as they were typed."""
    if file.suffix.lower() == ".parquet":
        with for_arrow(file) as opened:
            table = pq.ParquetFile(opened).read()
        return table.select([name for name in table.column_names if not name.startswith("__index_level_")])
    text = read_text(file)
    header = max((next(records(text, separator)).cells for separator in reversed(SEPARATORS)), key=len)
    if NOT_UTF8.search("".join(header)):
        raise UsageError(f"{file}: its header is not UTF-8; save the list as UTF-8")
    names = {name.strip().lower(): name.strip() for name in header if name.strip()}
    rows = read_table(file, list(names), (), lambda row: row.cells)
    return pa.table({name: pa.array([row[key] for row in rows], pa.string()) for key, name in names.items()})


def _free_name(column: str) -> str:
    """Hugging Face takes any column that ends in `file_name` for more clips."""
    folded = column.strip().lower()
    if folded == "text":
        return folded
    is_taken = folded in (*METADATA.names, SHARD.name) or folded.endswith(("file_name", "file_names"))
    return f"{column}_listed" if is_taken else column
