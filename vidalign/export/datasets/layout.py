"""Writes the samples as a folder for Hugging Face's `datasets`, or as WebDataset's tar files."""

import io
import json
import math
import tarfile
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from vidalign.export.datasets.samples import KIND, Row, cached_name
from vidalign.export.outputs import Outputs
from vidalign.store.export_records import ExportRecord, WrittenFile, record_path
from vidalign.store.keys import digest
from vidalign.store.schema import write_table

SCORES = "face_size", "sharpness", "brightness", "confidence", "max_abs_yaw", "mouth_visible", "speaking", "sync_offset"
PLACE = {
    "track": pa.int32(),
    "person": pa.int32(),
    "name": pa.string(),
    "start_time": pa.float64(),
    "duration": pa.float64(),
    "segment": pa.int64(),
    "text": pa.string(),
}
METADATA = pa.schema(
    {
        # Hugging Face replaces `video` with the clip, but only if `file_name` follows it. `source` keeps the name.
        **dict.fromkeys(("video", "file_name", "audio_path", "points_path", "part", "source"), pa.string()),
        **PLACE,
        "frames": pa.int64(),
        **dict.fromkeys(SCORES, pa.float32()),
    }
)
SHARD = pa.field("shard", pa.string())
LEFT_OUT = pa.schema(
    {"video": pa.string(), "reason": pa.string(), "duplicate_of": pa.string(), **PLACE}
    | dict.fromkeys(SCORES, pa.float32())
)
FILE_COLUMNS = {"mp4": "file_name", "wav": "audio_path", "npy": "points_path"}  # by ending
SHARD_BYTES = 256 << 20
FEWEST_SHARDS = 8  # of a part that has as many samples, since each of a loader's workers needs a shard of its own


class Cache(NamedTuple):
    """The files that workers have cut."""

    folder: Path
    files: dict[str, WrittenFile]

    @staticmethod
    def of(folder: Path, videos: list[str]) -> "Cache":
        records = (ExportRecord.read(record_path(folder, KIND, video)) for video in videos)
        return Cache(folder, {file.name: file for record in records for file in record.files})

    def files_of(self, sample: Row) -> dict[str, WrittenFile]:
        """By ending."""
        names = {ending: cached_name(sample["key"], ending) for ending in FILE_COLUMNS}
        return {ending: self.files[name] for ending, name in names.items() if name in self.files}


def metadata_of(sample: Row, cache: Cache) -> Row:
    paths = {FILE_COLUMNS[ending]: f"{sample['key']}.{ending}" for ending in cache.files_of(sample)}
    own = {name: sample.get(name) for name in METADATA.names}
    return own | paths | {"source": sample["video"]} | sample.get("listed", {})


def write_folder(outputs: Outputs, part: str, samples: list[Row], cache: Cache, listed: list[pa.Field]) -> None:
    for sample in samples:
        for ending, file in cache.files_of(sample).items():
            outputs.link(f"{part}/{sample['key']}.{ending}", cache.folder / file.name, file)
    _write_metadata(outputs, part, [metadata_of(sample, cache) for sample in samples], listed)


def write_shards(outputs: Outputs, part: str, samples: list[Row], cache: Cache, listed: list[pa.Field]) -> None:
    """Shuffled, since a loader mixes only the samples that lie near each other."""
    shuffled, rows = sorted(samples, key=lambda sample: digest(sample["key"])), []
    size = sum(file.size for sample in samples for file in cache.files_of(sample).values())
    count = min(len(samples), max(FEWEST_SHARDS, math.ceil(size / SHARD_BYTES)))
    for number in range(count):
        shard = f"{number:06}.tar"
        with tarfile.open(outputs.file(f"{part}/{shard}"), "w", format=tarfile.USTAR_FORMAT) as tar:
            for sample in shuffled[number::count]:
                rows.append(metadata_of(sample, cache) | {SHARD.name: shard})
                _add_sample(tar, sample, rows[-1], cache)
    _write_metadata(outputs, part, rows, [SHARD, *listed])


def write_left_out(outputs: Outputs, left_out: list[Row]) -> None:
    rows = [row | {"reason": "; ".join(row["lost"]), "text": row.get("listed", {}).get("text")} for row in left_out]
    rows.sort(key=lambda row: (row["video"], row["start_time"]))
    write_table(outputs.file("left_out.parquet"), pa.Table.from_pylist(rows, LEFT_OUT))


def _add_sample(tar: tarfile.TarFile, sample: Row, metadata: Row, cache: Cache) -> None:
    members = {ending: (cache.folder / file.name).read_bytes() for ending, file in cache.files_of(sample).items()}
    members["json"] = json.dumps(metadata, default=str).encode()
    if "text" in sample.get("listed", {}):
        members["txt"] = (metadata["text"] or "").encode()
    for ending, content in members.items():
        member = tarfile.TarInfo(f"{sample['key']}.{ending}")
        member.size = len(content)
        tar.addfile(member, io.BytesIO(content))


def _write_metadata(outputs: Outputs, part: str, rows: list[Row], more: list[pa.Field]) -> None:
    write_table(outputs.file(f"{part}/metadata.parquet"), pa.Table.from_pylist(rows, pa.schema([*METADATA, *more])))
