"""A worker's part: cuts a video's candidates into the set's cache, and lists them with their scores."""

import json
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from vidalign.export.by_track import RowsByTrack
from vidalign.export.crops.clips import Clip, ClipPlanner
from vidalign.export.crops.cutting import Cutter, OpenClip
from vidalign.export.crops.job import Crop
from vidalign.export.crops.manifest import NO_FACE
from vidalign.export.crops.stretches import Stretch
from vidalign.export.datasets.scores import ClipWatcher
from vidalign.export.job import Written
from vidalign.export.outputs import Outputs
from vidalign.geometry.arrays import Array
from vidalign.store.keys import digest
from vidalign.store.result_video import ResultVideo

Row = dict[str, Any]  # a stretch. One that was cut has a `key`, and one that is left out has `lost`, seconds by cause.
KIND = "samples"


def cached_name(key: str, ending: str) -> str:
    """It has no ending, so that a search for the set's clips never finds one that was left out."""
    return f"{digest(key)[:2]}/{key}-{ending}"


def list_name(video: str) -> str:
    return cached_name(digest(video), "list")


@dataclass(frozen=True)
class CutSamples:
    crop: Crop
    kind = KIND

    def write(self, video: ResultVideo, name: str, outputs: Outputs) -> Written:
        with outputs.scratch() as scratch:
            faces, choice = self.crop.choose(video, scratch)
            for stretch in choice.stretches:
                self._judge(video, stretch)
            rows = self._cut(video, name, faces, [each for each in choice.stretches if not each.reasons], outputs)
        tracks = {row["track"] for row in rows}
        rows += [_placed(video, each) | {"lost": each.lost} for each in choice.stretches if each.reasons]
        for number, start, end, track in choice.faceless:
            place = {"track": track, "segment": number, "start_time": start, "duration": end - start}
            rows.append(place | {"lost": {NO_FACE: end - start}})
        outputs.file(list_name(video.name)).write_text(json.dumps(rows))
        return Written(len(video.frames), len(tracks))

    def _judge(self, video: ResultVideo, stretch: Stretch) -> None:
        if video.frames.corrupt[stretch.spanned].any():
            stretch.reject("damaged frames")
        if self.crop.sync and self.crop.filters.speaking and stretch.track["sync_offset"] is None:
            stretch.reject("sync unknown")

    def _cut(
        self, video: ResultVideo, name: str, faces: RowsByTrack, stretches: list[Stretch], outputs: Outputs
    ) -> list[Row]:
        planner = ClipPlanner(video, faces, self.crop.framing)
        cutter = Cutter(video, planner, self.crop.framing, False, outputs)
        clips, rows = [], {}
        for stretch in stretches:
            key = _key(video.name, name, stretch)
            clip = self.crop.clip(video, stretch, key)
            clip = clip._replace(path=cached_name(key, "mp4"), audio_path=clip.audio_path and cached_name(key, "wav"))
            clips.append(clip)
            rows[clip.path] = _placed(video, stretch) | _row_scores(video, faces, stretch)
            rows[clip.path] |= {"key": key, "duration": planner.duration(stretch), "frames": planner.count(stretch)}

        def watch(clip: Clip, opened: OpenClip) -> None:
            watcher, row = ClipWatcher(), rows[clip.path]

            def finish(error: type[BaseException] | None, *_: object) -> None:
                if error is None:
                    watcher.save_points(outputs.file(cached_name(row["key"], "npy")))
                    row.update(watcher.scores(), fingerprint=watcher.fingerprint().as_text())
                    row["has_sound"] = clip.path in cutter.audible

            opened.writers.append(watcher.write)
            opened.push(finish)

        cutter.cut(clips, watch)
        return list(rows.values())


def _key(video: str, name: str, stretch: Stretch) -> str:
    """Without dots or folders, which WebDataset and Hugging Face would read meanings into."""
    words = "_".join(re.findall("[A-Za-z0-9]+", name))[-40:].lstrip("_") or "video"
    return f"{words}-{digest(video)[:12]}-{stretch.track['track']:03}-{stretch.number:03}"


def _placed(video: ResultVideo, stretch: Stretch) -> Row:
    start = float(video.frames.time[stretch.first])
    return {
        "track": stretch.track["track"],
        "segment": stretch.segment,
        "start_time": start,
        "duration": stretch.seconds,
    }


def _row_scores(video: ResultVideo, faces: RowsByTrack, stretch: Stretch) -> Row:
    track, (first, last) = stretch.track["track"], video.frames.frame[[stretch.first, stretch.last]]
    rows = faces.read(track, faces.rows_before(track, first), faces.rows_before(track, last + 1))
    return {
        "face_size": _mean(rows["size"]),
        "confidence": _mean(rows["confidence"]),
        "max_abs_yaw": float(np.abs(rows["yaw"]).max()),
        "mouth_visible": _mean(rows["mouth_visible"]),
        "speaking": _mean(rows["speaking"]),
        "sync_offset": stretch.track["sync_offset"],
    }


def _mean(values: Array) -> float | None:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None
