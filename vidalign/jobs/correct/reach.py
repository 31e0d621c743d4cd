"""How far a correction to points reaches along its track."""

import numpy as np

from vidalign.geometry.arrays import Array
from vidalign.store.arrays import Frames

CARRY_SECONDS, CARRY_FRAMES = 1.5, 30  # over the longer of which a move fades, unless a corrected frame comes first
BRIDGE_SECONDS = 5.0  # within which it reaches a frame that was corrected together with it
MAX_GAP_SECONDS = 0.5  # without a row, that it is carried across


def fading(frames: Frames, indices: Array, is_corrected: Array, together: int | None) -> Array:
    """For rows that lead away from a corrected one, the share of its moves. Only another such row ends it with a 0.

    It falls in a straight line, so that the moves of two corrected frames add up to their interpolation.
    """
    seconds = abs(frames.time[indices] - frames.time[indices[0]])
    reach = max(CARRY_SECONDS, CARRY_FRAMES * float(np.median(frames.duration[indices[:CARRY_FRAMES]])))
    if together is not None and together in frames.frame:
        apart = abs(frames.time[frames.rows_of(together)] - frames.time[indices[0]])
        reach = apart if apart <= max(reach, BRIDGE_SECONDS) else reach
    reach = seconds[1:][is_corrected[1:]].min(initial=reach)
    is_past_gap = np.append(0, np.cumsum((abs(np.diff(indices)) > 2) & (np.diff(seconds) > MAX_GAP_SECONDS))) > 0
    is_reached = np.where(is_corrected, seconds <= reach, seconds < reach - 1e-6) & ~is_past_gap
    return 1 - seconds[is_reached] / reach
