"""The tracker's finished frames as rows of `frames` and `landmarks`."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from vidalign.geometry.arrays import PIXEL_STEPS, Array, rounded
from vidalign.store.schema import SOURCES

if TYPE_CHECKING:
    from vidalign.track.finishing import Finished

# Values are rounded to binary fractions, whose empty low bits compress away.
CONFIDENCE_STEPS = 4096


class FrameRows(NamedTuple):
    """Consecutive rows of `frames`, with all their rows of `landmarks`."""

    frames: pa.Table
    landmarks: pa.Table


def frame_rows(video: str, finished: "Finished", schemas: dict[str, pa.Schema]) -> FrameRows:
    faces = finished.rows
    numbers = np.array([frame.number for frame in finished.frames])
    times = np.array([frame.time for frame in finished.frames])
    frame_of_face = np.searchsorted(numbers, faces.frame)
    frames = {
        "video": [video] * len(numbers),
        "frame": numbers,
        "time": times,
        "duration": finished.durations,
        "pts": [frame.pts for frame in finished.frames],
        "shot": [frame.shot for frame in finished.frames],
        "faces": np.bincount(frame_of_face, minlength=len(numbers)),
        "corrupt": [frame.corrupt for frame in finished.frames],
    }
    landmarks = {
        "video": [video] * len(faces.frame),
        "frame": faces.frame,
        "time": times[frame_of_face],
        "track": faces.track,
        "confidence": rounded(faces.confidence, CONFIDENCE_STEPS),
        "source": [SOURCES[source] for source in faces.source.tolist()],
        **face_columns(rounded(faces.points, PIXEL_STEPS), faces.measures),
    }
    return FrameRows(pa.table(frames, schema=schemas["frames"]), pa.table(landmarks, schema=schemas["landmarks"]))


def face_columns(points: Array, measures: dict[str, Array]) -> dict[str, Any]:
    """The coordinates, the box and the measures of (faces, points, 2) shapes."""
    x, y = points[..., 0], points[..., 1]
    return {
        "x": _lists(x),
        "y": _lists(y),
        "box_x": x.min(axis=1),
        "box_y": y.min(axis=1),
        "box_width": np.ptp(x, axis=1),
        "box_height": np.ptp(y, axis=1),
        **{name: pa.array(values, mask=np.isnan(values)) for name, values in measures.items()},
    }


def _lists(values: Array) -> pa.Array:
    kind = pa.list_(pa.field("element", pa.float32()), values.shape[1])
    return pa.FixedSizeListArray.from_arrays(np.ascontiguousarray(values, np.float32).ravel(), type=kind)
