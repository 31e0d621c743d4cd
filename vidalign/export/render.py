"""`vidalign render`: each video with its tracks drawn on it, or each photo with its faces."""

from contextlib import ExitStack, closing
from dataclasses import dataclass

import cv2
import numpy as np

from vidalign.arguments import checked
from vidalign.engine.units import Placement
from vidalign.export.drawing import draw_faces
from vidalign.export.inputs import Photo, Photos, Videos
from vidalign.export.job import Written, run_export
from vidalign.export.outputs import Outputs
from vidalign.jobs.result_videos import opened
from vidalign.jobs.summary import Summary
from vidalign.media.encoder import ClipWriter
from vidalign.media.photo import jpeg
from vidalign.sources.source import Location
from vidalign.store.people import Person
from vidalign.store.result import Result
from vidalign.store.result_video import ResultVideo, TrackChoice, track_choice

QUALITY = 20
SOUND_RATE = 48_000
LONGEST_PAUSE = 600.0  # seconds; an overlay leaves out a longer one


@dataclass(frozen=True)
class Render:
    track: TrackChoice
    ibug: bool
    people: dict[int, Person]  # by track
    kind: str = "render"

    def write(self, video: ResultVideo, name: str, outputs: Outputs) -> Written:
        frames, tracks = video.frames, video.chosen(self.track)
        if not len(frames):
            return Written(len(video.frames), 0, "no overlay, since it has no frame in the tracked range")
        width, height = round(video.info["width"] * video.stretch[0]), round(video.info["height"] * video.stretch[1])
        durations = video.timeline.durations(LONGEST_PAUSE)
        with ExitStack() as stack:
            sound = None
            if video.info["has_audio"]:
                sound = stack.enter_context(closing(video.sound(SOUND_RATE, 2, needed_from=frames.time[0])))
            even_size = width + width % 2, height + height % 2
            file = outputs.file(f"{name}.mp4")
            clip = stack.enter_context(
                ClipWriter(file, even_size, video.timeline.rate, QUALITY, sound, only_reader=True)
            )
            pictures = stack.enter_context(closing(video.pictures(np.arange(len(frames)))))
            for (row, picture), faces in zip(pictures, video.faces_by_frame(tracks), strict=True):
                image = picture.upright((width, height))
                draw_faces(image, faces, video.stretch, self.ibug, self.people)
                if even_size != (width, height):
                    image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
                clip.write(image, frames.time[row], durations[row])
        if (durations < frames.duration).any():
            return Written(
                len(video.frames), len(tracks), f"its overlay leaves out pauses of over {LONGEST_PAUSE / 60:g} minutes"
            )
        return Written(len(video.frames), len(tracks))


@dataclass(frozen=True)
class RenderPhoto:
    ibug: bool
    kind: str = "render"

    def write(self, photo: Photo, name: str, outputs: Outputs) -> Written:
        image = photo.picture()
        draw_faces(image, photo.faces, (1.0, 1.0), self.ibug)
        outputs.file(f"{name}.jpg").write_bytes(jpeg(image))
        return Written(1, len(photo.faces))


@checked
def render_videos(
    out: Location | Result,
    destination: Location,
    *,
    track: str | int = "all",
    root: Location | None = None,
    placement: Placement | None = None,
) -> Summary:
    result = opened(out)
    choice, ibug = track_choice(track, result), result.manifest.ibug
    return run_export(
        lambda video: Render(choice, ibug, result.people(video)), Videos(result, root), destination, placement
    )


@checked
def render_photos(
    table: Location, destination: Location, *, root: Location | None = None, placement: Placement | None = None
) -> Summary:
    photos = Photos(table, root)
    return run_export(lambda photo: RenderPhoto(photos.table.ibug), photos, destination, placement)
