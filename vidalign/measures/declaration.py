"""How a measure declares its columns of `landmarks`."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vidalign.arrays import Array, Shapes

if TYPE_CHECKING:  # The process that commits reads the columns, and must not load any kernel.
    from vidalign.align.aligner import Fit
    from vidalign.models.model import Model


class GapFill(Enum):
    """What an interpolated row holds."""

    FROM_SHAPE = auto()  # the measure of the interpolated shape
    LOWER_END = auto()  # the lower of the values before and after the gap
    FROM_AROUND = auto()  # what the seconds around it say


class Column(NamedTuple):
    name: str
    steps: int  # values are rounded to 1 / steps: a power of two, so that the empty low bits compress away
    gap_fill: GapFill
    visibility: str | None = None  # the column which, under 0.5, makes this one null
    dtype: type[np.floating] = np.float32

    def rounded(self, values: Array) -> Array:
        return (np.round(values * self.steps) / self.steps).astype(self.dtype)


class ShapeMeasure(NamedTuple):
    """Reads the final shapes, in square pixels. Gives (rows, columns) values, NaN where unknown."""

    columns: tuple[Column, ...]
    compute: Callable[["Model", Shapes], Array]


class FitMeasure(NamedTuple):
    """Reads what the forests saw in each frame. Gives (rows, columns) values, NaN where unknown."""

    columns: tuple[Column, ...]
    compute: Callable[["Model", Sequence["Fit"]], Array]


class SoundMeasure(NamedTuple):
    """Reads finished rows and the video's sound. Its columns are NaN until a job that has the sound fills them."""

    columns: tuple[Column, ...]
