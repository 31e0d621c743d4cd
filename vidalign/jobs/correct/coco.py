"""Reads a corrected COCO export: which faces a person has moved, ticked, drawn or deleted."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vidalign.errors import UsageError
from vidalign.geometry.arrays import to_points, to_xy
from vidalign.geometry.frame import stretched
from vidalign.jobs.correct.edited import EditedVideo
from vidalign.jobs.correct.matching import Drawn, requests_for
from vidalign.jobs.correct.requests import Listed
from vidalign.jobs.labels.archives import File, files_in, is_collection, read_file
from vidalign.jobs.labels.coco import CocoFace, keypoint_files, picture_name, read_keypoints
from vidalign.jobs.labels.fields import as_id, as_size
from vidalign.jobs.labels.round_trip import exported_faces, returned_face
from vidalign.models.pre_labels import video_of
from vidalign.sources.lists import video_finder
from vidalign.store.corrections import Corrections
from vidalign.store.keys import digest

MAX_STRETCH = 1.02  # between a picture's proportions and its video's


class Picture(NamedTuple):
    name: str
    frame: int
    image: dict[str, Any]
    faces: list[CocoFace]


class CocoReader:
    def __init__(
        self,
        videos: Collection[str],
        corrections: Corrections,
        open_video: Callable[[str], EditedVideo],
        problems: list[str],
        say: Callable[[str], None],
    ) -> None:
        self._corrections, self._open_video, self._problems, self._say = corrections, open_video, problems, say
        self._find_video = video_finder(videos)
        self._by_file_name: dict[str, set[str]] = defaultdict(set)
        for video in videos:
            for name in video, os.path.splitext(video)[0]:
                self._by_file_name[name.replace("\\", "%")].add(video)

    def read(self, source: Path) -> list[Listed]:
        files = keypoint_files(files_in(source)) if is_collection(source) else [source]
        if not files:
            raise UsageError(
                f"{source}: no annotations/person_keypoints_*.json. From CVAT, export as COCO Keypoints 1.0"
            )
        listed: list[Listed] = []
        for file in files:
            try:
                listed += self._read(file)
            except OSError as error:
                self._problems.append(f"{file}: {error.strerror}")
            except KeyError as error:
                self._problems.append(f"{file}: {error} is missing")
            except (ValueError, TypeError, AttributeError, RecursionError) as error:
                self._problems.append(f"{file}: {error}")
        return listed

    def _read(self, file: File) -> Iterator[Listed]:
        coco, exported, origin = read_keypoints(file), exported_faces(file, None), digest(read_file(file).hex())
        if coco.copies:
            self._say(f"{file}: left out {coco.copies:,} faces that CVAT copied from other pictures.")
        # Without its stamp, only the rows tell whether a face was touched, and applying the file changes those.
        has_stamps = bool(exported) or any(face.stamp for face in coco.faces)
        origins = self._corrections.rows["origin"].drop_null().to_pylist()
        was_applied = any(other.startswith(origin) for other in origins)
        if was_applied and not has_stamps:
            return
        for name, pictures in self._by_video(file, coco.images, coco.faces).items():
            try:
                video = self._open_video(name)
            except ValueError as error:
                self._problems.append(f"{file}: {error}")
                continue
            in_force = self._corrections.chosen(("points", "face"), [name])
            for picture in sorted(pictures, key=lambda picture: picture.frame):
                place = f"{file}, {picture.name}"
                try:
                    pre_labels = exported.get(picture.name, [])
                    faces = [_drawn(video, picture, face, pre_labels, coco.description) for face in picture.faces]
                    requests, kept = requests_for(video, picture.frame, faces, in_force, has_stamps)
                except ValueError as error:
                    self._problems.append(f"{place}: {error}")
                    continue
                for track in () if was_applied else kept:
                    self._say(f"{place}: track {track} stays, since a correction made that row; `drop` takes it out.")
                yield from (Listed(request, place, origin) for request in requests)

    def _by_video(self, file: File, images: list[dict[str, Any]], faces: list[CocoFace]) -> dict[str, list[Picture]]:
        faces_of, pictures = defaultdict(list), defaultdict(list)
        for face in faces:
            faces_of[face.picture].append(face)
        for name, image in {picture_name(image): image for image in images}.items():
            try:
                video, frame = self._frame_of(name, image, faces_of[name])
                pictures[video].append(Picture(name, frame, image, faces_of[name]))
            except ValueError as error:
                self._problems.append(f"{file}, {name}: {error}")
        return pictures

    def _frame_of(self, name: str, image: dict[str, Any], faces: list[CocoFace]) -> tuple[str, int]:
        """A labelling tool keeps a picture's name, and a face's attributes, which may have been pasted from another."""
        if "video" in image and "frame" in image:
            return self._find_video(str(image["video"])), int(as_id(image["frame"]))
        stem = video_of(name)
        if stem is None:
            raise ValueError("it is not named as a frame that `vidalign export --format coco` wrote")
        stated = {str(face.attributes.get("video") or "") for face in faces} - {""}
        videos = self._by_file_name.get(stem, set())
        if len(videos) != 1:
            videos = {stem} & videos or stated or {stem}
        return self._find_video(min(videos)), int(re.findall("[0-9]+", name.rpartition(".")[0])[-1])


def _drawn(video: EditedVideo, picture: Picture, face: CocoFace, exported: list[CocoFace], notice: str) -> Drawn:
    width, height, aspect = (video.info[name] for name in ("width", "height", "pixel_aspect"))
    size = as_size(picture.image.get("width"), picture.image.get("height"), picture.name)
    across, down = size or (width * max(aspect, 1.0), height / min(aspect, 1.0))
    if not 1 / MAX_STRETCH < across * height / (down * width * aspect) < MAX_STRETCH:
        raise ValueError(
            f"a picture of {across} x {down} is not a frame of {video.info['video']}, of {width} x {height}"
        )
    returned = returned_face(face, exported, [notice])
    # A point outside the picture keeps its place, unless the tool has written zeros for it.
    stated = to_points(face.keypoints[:, :2])
    shape = stated - (face.shape - returned.shape)
    shape[(face.keypoints[:, 2] == 0) & (stated == 0)] = np.nan
    points = to_xy(stretched(shape, width / across, height / down))
    track, tracks = (re.findall("[0-9]+", as_id(face.attributes.get(name, ""))) for name in ("track", "tracks"))
    return Drawn(points, returned.is_unchecked, face.is_ticked, next(map(int, track), None), set(map(int, tracks)))
