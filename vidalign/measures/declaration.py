"""How a measure declares its columns of `landmarks`.

`is_possible` says whether a model gives it. `part` names its file in a model folder, which `Model.part` reads.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from vidalign.geometry.arrays import Array, Shapes, rounded
from vidalign.measures.close_ups import CloseUp

if TYPE_CHECKING:  # The process that commits reads the columns, and must not load any kernel.
    from vidalign.align.aligner import Fit
    from vidalign.media.sound import Sound
    from vidalign.models.model import Model

TrackValues = dict[int, dict[str, float]]  # by track, and column of `tracks`
OpenSound = Callable[[int, float], "Sound"]  # the video's sound in mono, given a rate and the first time that is needed


class Column(NamedTuple):
    name: str
    steps: int  # values are rounded to 1 / steps: a power of two, so that the empty low bits compress away
    visibility: str | None = None  # the column which, under 0.5, makes this one null, as an interpolated row does
    dtype: type[np.floating] = np.float32

    def rounded(self, values: Array) -> Array:
        return rounded(values, self.steps, self.dtype)


class ShapeMeasure(NamedTuple):
    """Reads the final shapes, interpolated ones too, in square pixels. Gives (rows, columns), NaN where unknown."""

    name: str
    columns: tuple[Column, ...]
    compute: Callable[["Model", Shapes], Array]
    is_possible: Callable[["Model"], bool] = lambda model: True
    part: str | None = None


class FitMeasure(NamedTuple):
    """Reads what the forests saw in each frame. Gives (rows, columns) values, NaN where unknown.

    An interpolated row has no fit, so its values are null.
    """

    name: str
    columns: tuple[Column, ...]
    compute: Callable[["Model", Sequence["Fit"]], Array]
    is_possible: Callable[["Model"], bool] = lambda model: True
    part: str | None = None


class Smoothing(NamedTuple):
    """A value is averaged with those that are near it both in time and in size, so that a jump stays sharp."""

    seconds: float
    change: float  # in the values' own unit


# Takes (rows, n) values of one track, NaN where the picture was not read. Gives them filled in and smoothed.
OverTime = Callable[[Array, Smoothing], Array]


class ReadFaces(NamedTuple):
    """What a `PictureMeasure` is computed from, with a row for each face."""

    shapes: Shapes  # the final ones
    cut_at: Shapes  # the fitted ones, at which the close-ups were cut
    outputs: Array  # (rows, close-ups, outputs) of the network; NaN in a frame that was not read
    known: Mapping[str, Array]  # the columns of the measures before it; visibility is NaN in an interpolated row
    over_time: OverTime

    def smoothed(self, values: Array, is_readable: Array, smoothing: Smoothing) -> Array:
        """(rows, n) values. Those of a row that is not readable become NaN, and do not reach its neighbours."""
        readable = is_readable[:, None]
        return np.where(readable, self.over_time(np.where(readable, values, np.nan), smoothing), np.nan)


class PictureMeasure(NamedTuple):
    """Reads close-ups of the face with its `part`, an ONNX network. Gives (rows, columns), NaN where unknown."""

    name: str
    columns: tuple[Column, ...]
    close_ups: tuple[CloseUp, ...]  # of one size
    outputs: int  # of the network, for each
    compute: Callable[[ReadFaces], Array]
    part: str
    points: tuple[tuple[str, str], ...] = ()  # the columns that are x and y of a place in the picture
    is_slow: bool = False  # It changes so slowly that a smoothed track needs it read only at anchors.

    def is_possible(self, model: "Model") -> bool:
        return model.markup.is_ibug and model.folder is not None and self.part in model.folder.checksums


class Listener(Protocol):
    """Takes one video's rows in order, and gives their (rows, columns) values in order, as late as it needs."""

    def push(self, faces: Mapping[str, Array], known_until: float) -> Array:
        """`faces` are columns of `landmarks` and the measure's inputs. No row up to `known_until` is still to come."""

    def finish(self) -> Array: ...

    def track_values(self) -> TrackValues:
        """Once it has finished."""


class SoundMeasure(NamedTuple):
    """Reads a video's rows over time, with its sound. Without sound its columns are null, and a photo lacks them.

    `compute` gives (rows, inputs) values from the fits. They go with the rows as far as the listener, and no further.
    """

    name: str
    columns: tuple[Column, ...]
    inputs: tuple[str, ...]
    compute: Callable[["Model", Sequence["Fit"]], Array]
    listen: Callable[["Model", OpenSound], Listener]
    track_columns: tuple[str, ...] = ()  # of `tracks`
    is_possible: Callable[["Model"], bool] = lambda model: True
    part: str | None = None


Measure = ShapeMeasure | FitMeasure | PictureMeasure | SoundMeasure
