"""`vidalign render`: each video with its tracks drawn on it."""

from contextlib import ExitStack, closing
from dataclasses import dataclass

import cv2
import numpy as np

from vidalign.engine.progress import Summary
from vidalign.engine.units import Placement
from vidalign.export.drawing import draw_face
from vidalign.export.job import Location, open_for_export, run_export
from vidalign.export.outputs import Outputs
from vidalign.export.source import Source, TrackChoice, track_choice
from vidalign.media.colour import Picture
from vidalign.media.encoder import ClipWriter
from vidalign.media.sound import Sound
from vidalign.store.result import Result

QUALITY = 20
SOUND_RATE = 48_000


@dataclass(frozen=True)
class Render:
    track: TrackChoice
    ibug: bool
    kind: str = "render"

    def write(self, source: Source, name: str, outputs: Outputs) -> int:
        info, frames, faces = source.tracks.info, source.tracks.frames, source.faces(self.track)
        stretch = source.stretch
        width, height = round(info["width"] * stretch[0]), round(info["height"] * stretch[1])
        starts = np.searchsorted(faces.frame, np.arange(len(frames) + 1))
        with ExitStack() as stack:
            reader = stack.enter_context(source.open())
            sound = None
            if info["has_audio"]:
                sound = stack.enter_context(closing(Sound(source.path, info["start_time"], SOUND_RATE, 2)))
            even = width + width % 2, height + height % 2
            clip = stack.enter_context(ClipWriter(outputs.file(f"{name}.mp4"), even, source.rate, QUALITY, sound))
            for number, frame in source.pictures(reader):
                image = Picture.of(reader, frame).upright((width, height))
                for row in range(starts[number], starts[number + 1]):
                    points, filled = (faces.points[row] + 0.5) * stretch - 0.5, faces.source[row] == "interpolated"
                    draw_face(image, points, faces.track[row], faces.confidence[row], filled, self.ibug)
                image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
                clip.write(image, frames.time[number], frames.duration[number])
                if sound is not None:
                    sound.forget(frames.time[number])
        return len(source.chosen(self.track))


def render_videos(
    out: Location | Result,
    destination: Location,
    *,
    track: str | int = "all",
    root: Location | None = None,
    placement: Placement | None = None,
) -> Summary:
    result = open_for_export(out)
    return run_export(Render(track_choice(track), result.manifest.ibug), result, destination, placement, root)
