"""Reads the faces of a result whose points a person has placed or checked."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vidalign.engine.units import Context
from vidalign.errors import InputError, UsageError
from vidalign.geometry.arrays import Shape, bounds, to_points
from vidalign.geometry.frame import stretched
from vidalign.jobs.result_videos import ResultVideos
from vidalign.jobs.track.provenance import terms_of
from vidalign.store.arrays import Landmarks
from vidalign.store.corrections import by_video, read_corrections
from vidalign.store.result import Result
from vidalign.store.result_video import ResultVideo
from vidalign.store.schema import CORRECTED

MARGIN = 1.5  # of a face's size, that is kept on each side: more than training uses


class CorrectedFace(NamedTuple):
    video: str
    frame: int
    photo: zipfile.Path  # in memory
    shape: Shape
    terms: frozenset[str]


def corrected_faces(folder: Path) -> Iterator[CorrectedFace]:
    result = Result(folder)
    videos, terms = ResultVideos(result, None), frozenset(terms_of(result.manifest).names)
    names = by_video(one for one in read_corrections(folder).chosen(["points"]) if one.found)
    if not names:
        raise UsageError(f"{folder}: no points of this result have been corrected or checked; see `vidalign correct`")
    photos = zipfile.ZipFile(io.BytesIO(), "w")
    photos.filename = str(folder)
    for name in sorted(names):
        try:
            if (rows := videos.rows(name)) is not None:
                for frame, png, shape in _cut_out(ResultVideo(rows.part, name, videos.path(name), Context())):
                    photos.writestr(member := f"{len(photos.filelist):08}.png", png)
                    yield CorrectedFace(name, frame, zipfile.Path(photos, member), shape, terms)
        except InputError as error:
            reason = f"it is no longer at {videos.path(name)}" if error.code == "missing" else error
            raise UsageError(f"{folder}: {name}: {reason}") from None


def _cut_out(video: ResultVideo) -> Iterator[tuple[int, bytes, Shape]]:
    faces = Landmarks.joined([batch[batch.source == CORRECTED] for batch in video.landmark_batches()])
    size = round(video.info["width"] * video.stretch[0]), round(video.info["height"] * video.stretch[1])
    with closing(video.pictures(video.frames.rows_of(np.unique(faces.frame)))) as pictures:
        for row, picture in pictures if len(faces) else ():
            frame, grey = int(video.frames.frame[row]), cv2.cvtColor(picture.upright(size), cv2.COLOR_BGR2GRAY)
            for shape in stretched(to_points(faces.points[faces.frame == frame]), *video.stretch):
                corner, sides = np.split(bounds(shape), 2)
                left, top = (corner - MARGIN * sides.max()).clip(min=0).astype(int)
                right, bottom = (corner + sides + MARGIN * sides.max()).astype(int)
                png = cv2.imencode(".png", grey[top:bottom, left:right])[1].tobytes()
                yield frame, png, shape - complex(left, top)
