"""Pictures that the caller has decoded: one by itself, or a video's frames."""

import math
from types import SimpleNamespace
from typing import TYPE_CHECKING

import cv2
import numpy as np

from vidalign.arguments import check_argument
from vidalign.errors import UsageError
from vidalign.geometry.arrays import Array, Grey
from vidalign.geometry.frame import Frame, Geometry, Orientation
from vidalign.jobs.in_process import FrameFaces, by_frame
from vidalign.jobs.photos import faces_in
from vidalign.jobs.threads import one_thread
from vidalign.jobs.track.provenance import manifest_for
from vidalign.media.choice import FrameChoice
from vidalign.models.model import load_model
from vidalign.settings import MOST_PHOTO_PIXELS, MOST_PIXELS, Settings
from vidalign.store.rows import frame_rows
from vidalign.track.finishing import Finished
from vidalign.track.tracker import FaceTracker


class Face(SimpleNamespace):
    """One face in a picture. Each measure of `landmarks` is an attribute too, NaN where unknown."""

    points: Array  # (points, 2) float32 x and y
    confidence: float
    box: Array  # (4,) x, y, width, height

    if TYPE_CHECKING:

        def __getattr__(self, measure: str) -> float: ...

    def __repr__(self) -> str:
        x, y, width, height = self.box
        pose = "" if math.isnan(self.yaw) else f", yaw {self.yaw:.0f}, pitch {self.pitch:.0f}, roll {self.roll:.0f}"
        return f"<Face: {width:.0f} x {height:.0f} at ({x:.0f}, {y:.0f}), confidence {self.confidence:.2f}{pose}>"


@one_thread
def align_image(image: Array, settings: Settings | None = None) -> list[Face]:
    """The faces in a uint8 array, grey (height, width) or RGB or RGBA (height, width, channels), the largest first."""
    check_argument("settings", settings, Settings | None)
    found = faces_in(_grey(image, MOST_PHOTO_PIXELS), settings or Settings())
    return [
        Face(
            points=points,
            confidence=float(found.confidence[row]),
            box=np.concatenate([points.min(axis=0), np.ptp(points, axis=0)]),
            **{name: float(values[row]) for name, values in found.measures.items()},
        )
        for row, points in enumerate(found.points)
    ]


class Tracker:
    """Tracks the frames of one video. They come back in order, some seconds late, since the tracker looks ahead."""

    def __init__(self, settings: Settings | None = None) -> None:
        check_argument("settings", settings, Settings | None)
        settings = settings or Settings()
        if not FrameChoice.of(settings).is_everything:
            raise UsageError("a Tracker tracks every frame that it is given; leave out start, end, fps and keyframes")
        self._tracker = FaceTracker(load_model(settings.model, settings.detector, settings.refine), settings)
        self._schemas = manifest_for(settings).schemas
        self._geometries: dict[tuple[int, ...], Geometry] = {}  # by size, the first frame's first
        self._frames = 0
        self._time = -math.inf
        self._finished = False

    @one_thread
    def push(self, image: Array, time: float) -> list[FrameFaces]:
        """Take the next frame, as `align_image` does, and its time in seconds. Gives the frames that are finished."""
        check_argument("time", time, float)
        if self._finished:
            raise UsageError("this Tracker has finished; make a new one for the next video")
        if not self._time < time < math.inf:
            after = f", and later than the last frame's, {self._time:g}" if self._frames else ""
            raise UsageError(f"time must be finite{after}; got {time:g}")
        grey = _grey(image, MOST_PIXELS).copy()  # Frames are held for a while, and the caller may reuse the array.
        if grey.shape not in self._geometries:
            first = next(iter(self._geometries.values()), None)
            self._geometries[grey.shape] = Geometry.of(grey.shape, Orientation(), first=first)
        frame = Frame(grey, self._geometries[grey.shape], time=float(time), number=self._frames)
        self._frames, self._time = self._frames + 1, float(time)
        return self._by_frame(self._tracker.push(frame))

    @one_thread
    def finish(self) -> list[FrameFaces]:
        """The frames that are left."""
        if self._finished:
            return []
        self._finished = True
        return self._by_frame(self._tracker.finish(last_duration=0.0))

    def _by_frame(self, finished: list[Finished]) -> list[FrameFaces]:
        return [faces for some in finished for faces in by_frame(frame_rows("", some, self._schemas))]


def checked_pixels(image: Array) -> Array:
    """(height, width) grey, or (height, width, 3) RGB."""
    try:
        pixels = np.asarray(image)
    except ValueError as error:
        raise UsageError(f"image must be an array of uint8 pixels ({error})") from error
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,), (4,)) or not pixels.size:
        got = f"{pixels.dtype} {pixels.shape}" if pixels.ndim else type(image).__name__
        raise UsageError(f"image must be uint8 pixels, (height, width) or with 3 or 4 channels; got {got}")
    return pixels.reshape(pixels.shape[:2]) if pixels.shape[2:] in ((), (1,)) else pixels[..., :3]


def _grey(image: Array, most_pixels: int) -> Grey:
    pixels = checked_pixels(image)
    if pixels.shape[0] * pixels.shape[1] > most_pixels:
        raise UsageError(f"the picture has over {most_pixels:,} pixels; scale it down")
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
