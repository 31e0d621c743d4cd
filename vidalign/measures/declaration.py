"""How a measure declares its columns of `landmarks`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vidalign.arrays import Array, Shapes, rounded

if TYPE_CHECKING:  # The process that commits reads the columns, and must not load any kernel.
    from vidalign.align.aligner import Fit
    from vidalign.models.model import Model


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


class FitMeasure(NamedTuple):
    """Reads what the forests saw in each frame. Gives (rows, columns) values, NaN where unknown.

    An interpolated row has no fit, so its values are null.
    """

    name: str
    columns: tuple[Column, ...]
    compute: Callable[["Model", Sequence["Fit"]], Array]
    is_possible: Callable[["Model"], bool] = lambda model: True


class SoundMeasure(NamedTuple):
    """Reads finished rows and the video's sound. Its columns are NaN until a job that has the sound fills them."""

    name: str
    columns: tuple[Column, ...]
    is_possible: Callable[["Model"], bool] = lambda model: True
