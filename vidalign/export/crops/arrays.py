"""A track's crops as an array, in the caller's own process."""

import os
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from io import BytesIO

import cv2
import numpy as np

from vidalign.arguments import checked
from vidalign.engine.units import Context
from vidalign.errors import UsageError
from vidalign.export.by_track import RowsByTrack
from vidalign.export.crops.clips import ClipPlanner
from vidalign.export.crops.cutting import OpenClip
from vidalign.export.crops.job import framed
from vidalign.export.crops.stretches import whole_track
from vidalign.geometry.arrays import Array
from vidalign.jobs.in_process import naming
from vidalign.jobs.result_videos import ResultVideos
from vidalign.jobs.threads import one_thread
from vidalign.media.choice import EXACT
from vidalign.sources.source import Location, Source, source_at
from vidalign.store.arrays import Landmarks, VideoTracks
from vidalign.store.result import Result
from vidalign.store.result_video import ResultVideo


@checked
def load_crops(
    tracks: Result | VideoTracks,
    video: Location,
    preset: str,
    track: int | None = None,
    *,
    start: float = 0.0,
    end: float | None = None,
    size: int | None = None,
    margin: float = 0.0,
    fps: float | None = None,
    mean_face: Location | None = None,
    root: Location | None = None,
) -> Array:
    """(frames, side, side, 3) uint8 RGB: what `crop_tracks` would write, from `start` to `end` in seconds.

    With a `Result`, `video` is a name in it; with `VideoTracks`, it is the file. By default the track is the longest of
    the main ones.
    """
    framing = framed(preset, size, margin, fps, mean_face, images=True).framing
    opened = _TrackedFile(tracks, source_at(video)) if isinstance(tracks, VideoTracks) else _stored(tracks, video, root)
    if framing.preset.ibug and opened.points != 68:
        raise UsageError(f"the {preset} preset needs iBUG's 68 points, and these tracks have {opened.points}")
    wanted = opened.chosen("main" if track is None else int(track))
    if not wanted:
        numbers = ", ".join(map(str, opened.chosen("all"))) or "none"
        raise UsageError(
            f"{opened.name} has no {'face' if track is None else f'track {track}'}; its tracks: {numbers:.200}"
        )
    row = max((row for row in opened.tracks if row["track"] in wanted), key=lambda row: row["frames"])
    stretch = whole_track(opened, row)
    first, stop = np.searchsorted(opened.frames.time, [start - EXACT, np.inf if end is None else end - EXACT]).tolist()
    stretch.first, stretch.last = max(stretch.first, first), min(stretch.last, stop - 1)
    planner = ClipPlanner(opened, RowsByTrack(opened, [row["track"]], BytesIO()), framing)
    if stretch.first > stretch.last or not planner.count(stretch):
        times = f"it runs from {row['start_time']:g} to {row['end_time']:g} s"
        raise UsageError(f"track {row['track']} of {opened.name} has no frame between start and end; {times}")
    crops = np.empty((planner.count(stretch), framing.side, framing.side, 3), np.uint8)
    clip = OpenClip(planner.blocks(stretch), framing)
    clip.writers.append(lambda image, frame, _: cv2.cvtColor(image, cv2.COLOR_BGR2RGB, crops[frame.number]))
    with naming(opened.path), one_thread, closing(opened.pictures(planner.shown_rows([stretch]))) as pictures:
        for number, picture in pictures:
            clip.feed(number, picture)
    return crops


class _TrackedFile(ResultVideo):
    """A video whose rows are in memory."""

    def __init__(self, tracks: VideoTracks, path: Source) -> None:
        self.info, self.frames, self.tracks, self._landmarks = (
            tracks.info,
            tracks.frames,
            tracks.tracks,
            tracks.landmarks,
        )
        self.name, self.path, self.context = tracks.info["video"], path, Context()
        self.points, self._sequence_fps = tracks.landmarks.points.shape[1], tracks.info["fps"]

    def landmark_batches(self) -> Iterator[Landmarks]:
        return iter([self._landmarks])


def _stored(result: Result, video: Location, root: Location | None) -> ResultVideo:
    videos, name = _videos_of(result, None if root is None else os.fspath(root)), str(video)
    if name not in videos.committed:
        raise UsageError(f"{result.path} has no video {name!r}; its videos include {', '.join(result.videos[:3])}")
    return ResultVideo(result.catalog.part(videos.committed[name].stem), name, videos.path(name), Context())


_videos_of = lru_cache(maxsize=4)(ResultVideos)  # A data loader asks again and again, and the root must be looked for.
