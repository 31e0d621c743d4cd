"""`vidalign render`: each video with its tracks drawn on it."""

from contextlib import ExitStack, closing
from dataclasses import dataclass

import cv2
import numpy as np

from vidalign.arguments import checked
from vidalign.engine.progress import Summary
from vidalign.engine.units import Placement
from vidalign.export.drawing import draw_faces
from vidalign.export.input import ExportInput, TrackChoice, track_choice
from vidalign.export.job import Written, open_for_export, run_export
from vidalign.export.outputs import Outputs
from vidalign.media.encoder import ClipWriter
from vidalign.sources.source import Location
from vidalign.store.people import Person
from vidalign.store.result import Result

QUALITY = 20
SOUND_RATE = 48_000
LONGEST_PAUSE = 600.0  # seconds; an overlay leaves out a longer one


@dataclass(frozen=True)
class Render:
    track: TrackChoice
    ibug: bool
    people: dict[int, Person]  # by track
    kind: str = "render"

    def write(self, video: ExportInput, name: str, outputs: Outputs) -> Written:
        frames, tracks = video.frames, video.chosen(self.track)
        if not len(frames):
            return Written(0, "no overlay, since it has no frame in the tracked range")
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
                image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
                clip.write(image, frames.time[row], durations[row])
        if (durations < frames.duration).any():
            return Written(len(tracks), f"its overlay leaves out pauses of over {LONGEST_PAUSE / 60:g} minutes")
        return Written(len(tracks))


@checked
def render_videos(
    out: Location | Result,
    destination: Location,
    *,
    track: str | int = "all",
    root: Location | None = None,
    placement: Placement | None = None,
) -> Summary:
    result = open_for_export(out)
    choice, ibug = track_choice(track, result), result.manifest.ibug
    return run_export(lambda video: Render(choice, ibug, result.people(video)), result, destination, placement, root)
