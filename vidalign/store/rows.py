"""The tracker's finished frames as rows of `frames` and `landmarks`."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from vidalign.arrays import Array
from vidalign.store.schema import SOURCES

if TYPE_CHECKING:
    from vidalign.track.finishing import Finished

# Values are rounded to binary fractions, whose empty low bits compress away.
PIXEL_STEPS = 16
CONFIDENCE_STEPS = 4096


def coordinates(values: Array) -> pa.Array:
    """(rows, points) as a column of fixed-size lists."""
    kind = pa.list_(pa.field("element", pa.float32()), values.shape[1])
    return pa.FixedSizeListArray.from_arrays(np.ascontiguousarray(values, np.float32).ravel(), type=kind)


def tables_of(video: str, finished: "Finished", schemas: dict[str, pa.Schema]) -> tuple[pa.Table, pa.Table]:
    _, numbers, times, pts, shots, corrupt, _ = zip(*finished.frames, strict=True)
    rows = finished.rows
    at = rows.frame - numbers[0]
    frames = [[video] * len(numbers), numbers, times, finished.durations, pts, shots]
    frames += [np.bincount(at, minlength=len(numbers)), corrupt]
    x, y = _rounded(rows.points, PIXEL_STEPS).transpose(2, 0, 1)
    left, top = x.min(axis=1), y.min(axis=1)
    landmarks = [[video] * len(at), rows.frame, np.array(times)[at], rows.track, coordinates(x), coordinates(y)]
    landmarks += [_rounded(rows.confidence, CONFIDENCE_STEPS), [SOURCES[source] for source in rows.source.tolist()]]
    landmarks += [left, top, x.max(axis=1) - left, y.max(axis=1) - top]
    landmarks += [pa.array(column, mask=np.isnan(column)) for column in rows.measures.values()]
    return pa.table(frames, schema=schemas["frames"]), pa.table(landmarks, schema=schemas["landmarks"])


def _rounded(values: Array, steps: int | Array) -> Array:
    return (np.round(values * steps) / steps).astype(np.float32)
