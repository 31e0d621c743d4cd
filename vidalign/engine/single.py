"""One video or one picture, in the caller's own process."""

from collections.abc import Generator, Iterator
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pyarrow as pa

from vidalign.arrays import Array, to_xy
from vidalign.engine.inputs import local_path
from vidalign.engine.track_job import manifest_for
from vidalign.engine.track_video import Run
from vidalign.engine.units import Context
from vidalign.errors import InputError, UsageError
from vidalign.frame import Frame
from vidalign.media.reader import VideoReader
from vidalign.models.model import load_model
from vidalign.models.photo import align_photo
from vidalign.settings import MOST_PHOTO_PIXELS, Settings
from vidalign.store.arrays import Frames, Landmarks, VideoTracks
from vidalign.store.keys import FileState, escape
from vidalign.store.summary import TrackSummary
from vidalign.store.video_row import totals, video_row


class FrameFaces(NamedTuple):
    frame: int
    time: float
    shot: int
    faces: Landmarks  # a row for each face; perhaps none


class Face(NamedTuple):
    points: Array  # (points, 2) float32 x and y
    confidence: float


def track_file(path: str | PathLike[str], settings: Settings | None = None) -> VideoTracks:
    """Track one video into memory. A damaged one gives what can be decoded, and says so in `info`."""
    settings, file = settings or Settings(), Path(local_path(path))
    manifest, video, summary = manifest_for(settings), escape(file.name), TrackSummary()
    with _open(file) as reader:
        parts = list(_tables(reader, settings))
        info = video_row(video, FileState.of(file), manifest.settings["model"], reader.damage(), True) | reader.facts()
    frames, landmarks = (pa.concat_tables(tables) for tables in zip(*parts, strict=True))
    summary.add(frames, landmarks)
    tracks = summary.table(video, manifest.schemas()["tracks"]).to_pylist()
    return VideoTracks(info | totals(frames, len(tracks)), Frames.of(frames), Landmarks.of(landmarks), tracks)


def iter_frames(path: str | PathLike[str], settings: Settings | None = None) -> Iterator[FrameFaces]:
    """Every frame's faces, in bounded memory. After the last frame of a damaged video, raises InputError."""
    with _open(Path(local_path(path))) as reader, closing(_tables(reader, settings or Settings())) as tables:
        for frame_table, landmark_table in tables:
            frames, faces = Frames.of(frame_table), Landmarks.of(landmark_table)
            ends = np.cumsum(frames.faces)
            for at, end in enumerate(ends):
                here = faces[end - frames.faces[at] : end]
                yield FrameFaces(int(frames.frame[at]), float(frames.time[at]), int(frames.shot[at]), here)
        if damage := reader.damage():
            raise InputError(damage.code, f"{path}: {damage}")


def align_image(image: Array, settings: Settings | None = None) -> list[Face]:
    """The faces in a uint8 array, grey (height, width) or RGB or RGBA (height, width, channels), the largest first."""
    settings, image = settings or Settings(), np.asarray(image)
    if image.dtype != np.uint8 or image.shape[2:] not in ((), (1,), (3,), (4,)) or image.ndim < 2 or not image.size:
        raise UsageError(
            f"expected uint8 pixels, (height, width) or with 3 or 4 channels; got {image.dtype} {image.shape}"
        )
    if image.shape[0] * image.shape[1] > MOST_PHOTO_PIXELS:
        raise UsageError(f"the picture has over {MOST_PHOTO_PIXELS:,} pixels; scale it down")
    grey = (
        image.reshape(image.shape[:2]) if image.shape[2:] < (3,) else cv2.cvtColor(image[..., :3], cv2.COLOR_RGB2GRAY)
    )
    model = load_model(settings.model, settings.detector, settings.refine)
    fits = align_photo(model, Frame.of(grey), settings.min_face)[: settings.max_faces]
    return [Face(to_xy(fit.shape), fit.confidence) for fit in fits]


def _open(path: Path) -> VideoReader:
    try:
        return VideoReader(path)
    except InputError as error:
        raise InputError(error.code, f"{path}: {error}") from error


def _tables(reader: VideoReader, settings: Settings) -> Generator[tuple[pa.Table, pa.Table], None, None]:
    run = Run(escape(reader.path.name), settings, manifest_for(settings).schemas(), Context(lambda frames, share: None))
    return run.tables(reader, reader.frames())
