"""The two tables that describe a video's crops."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from vidalign.export.crops.choosing import Choice
from vidalign.export.crops.clips import Clip, ClipPlanner
from vidalign.store.people import Person
from vidalign.store.result_video import ResultVideo
from vidalign.store.schema import TableWriter, write_table

TRACKS = pa.schema(
    {
        "video": pa.string(),
        "track": pa.int32(),
        "kept": pa.bool_(),
        "reason": pa.string(),
        "path": pa.string(),
        "audio_path": pa.string(),
        "start_time": pa.float64(),
        "duration": pa.float64(),
        "frames": pa.int64(),
        "stretch": pa.int32(),
        "segment": pa.int64(),
        "sync_offset": pa.float32(),
        "has_sound": pa.bool_(),
        "person": pa.int32(),
        "name": pa.string(),
    }
)
FRAMES = pa.schema(
    {
        "video": pa.string(),
        "track": pa.int32(),
        "crop_frame": pa.int64(),
        "source_frame": pa.int64(),
        "time": pa.float64(),
        "seen": pa.bool_(),
        "matrix": pa.list_(pa.float64(), 6),
        "stretch": pa.int32(),
        "person": pa.int32(),
        "name": pa.string(),
    }
)
NOBODY = None, None
NO_FACE = "no face in the segment"


def write_tracks(
    file: Path,
    video: ResultVideo,
    choice: Choice,
    clips: list[Clip],
    audible: set[str],
    planner: ClipPlanner,
    people: dict[int, Person],
) -> None:
    """`audible` holds the paths of the clips whose sound is not silence."""
    rows: dict[tuple[int, int], dict[str, Any]] = {}
    for stretch in choice.stretches:
        person, name = people.get(stretch.track["track"], NOBODY)
        rows[stretch.track["track"], stretch.number] = {
            "video": video.name,
            "track": stretch.track["track"],
            "stretch": stretch.number,
            "segment": stretch.segment,
            "kept": not stretch.reasons,
            "reason": "; ".join(stretch.reasons) or None,
            "start_time": video.frames.time[stretch.first],
            "duration": stretch.seconds,
            "sync_offset": stretch.track["sync_offset"],
            "person": person,
            "name": name,
        }
    for stretch, path, audio_path, _ in clips:
        rows[stretch.track["track"], stretch.number] |= {
            "path": path,
            "audio_path": audio_path,
            "duration": planner.duration(stretch),
            "frames": planner.count(stretch),
            "has_sound": path in audible,
        }
    faceless = [
        {"video": video.name, "track": track, "segment": number, "kept": False, "reason": NO_FACE}
        | {"start_time": start, "duration": end - start}
        for number, start, end, track in choice.faceless
    ]
    write_table(file, pa.Table.from_pylist([*rows.values(), *faceless], TRACKS))


def write_frames(
    file: Path, video: ResultVideo, clips: list[Clip], planner: ClipPlanner, people: dict[int, Person]
) -> None:
    with TableWriter(file, FRAMES) as writer:
        for clip in clips:
            person, name = people.get(clip.stretch.track["track"], NOBODY)
            for block in planner.blocks(clip.stretch):
                video.context.alive()
                columns = {
                    "video": [video.name] * len(block.rows),
                    "track": [clip.stretch.track["track"]] * len(block.rows),
                    "stretch": [clip.stretch.number] * len(block.rows),
                    "crop_frame": block.numbers,
                    "source_frame": video.frames.frame[block.rows],
                    "time": block.times,
                    "seen": block.seen,
                    "matrix": pa.FixedSizeListArray.from_arrays(block.matrices.ravel(), 6),
                    "person": [person] * len(block.rows),
                    "name": [name] * len(block.rows),
                }
                writer.write(pa.table(columns, schema=FRAMES))
