"""Warps a face into a small upright tile, straight from the stored luma plane.

Tile coordinates have their origin at the tile's centre, so tiles of any size share them. A pose is the pair
`scale_rotation`, `shift` that takes them to the frame's square coordinates.
"""

import math

import numpy as np

from vidalign.geometry.arrays import Array, Grey
from vidalign.geometry.frame import Frame
from vidalign.kernels.compiled import inner_kernel, lean_kernel, luma_kernel
from vidalign.kernels.intrinsics import least, most, times, two_pixels

TILE = 128
FACE = 80.0  # the mean shape's width in a tile
CONTRAST = 48.0  # standard deviation that a face's pixels are scaled to
FLATTEST = 3.0  # grey levels; anything flatter would only have its noise scaled up
# Where in a tile pixel the source is sampled: more often for a larger face, which would otherwise alias.
TAPS = np.array([0, 2 + 2j, -2 - 2j, 3 + 1j, -3 - 1j, 1 - 3j, -1 + 3j]) / 8


def cut(frame: Frame, scale_rotation: complex, shift: complex, side: int = TILE) -> Grey:
    """A new tile of the frame at this pose."""
    tile = np.empty((side, side), np.uint8)
    warp(frame.luma, frame.geometry.to_stored, complex(scale_rotation), complex(shift), tile, warp_room(side))
    return tile


@luma_kernel
def warp(luma: Grey, to_stored: Array, scale_rotation: complex, shift: complex, tile: Grey, room: Array) -> None:
    """Fill `tile` with the picture at this pose, repeating the frame's edge outside it. `room` is from `warp_room`."""
    if luma.shape[0] < 2 or luma.shape[1] < 2 or luma.strides[1] != 1:
        raise ValueError("luma must be at least 2 x 2, with adjacent columns")
    height, width = tile.shape
    x_axis, y_axis = complex(to_stored[0, 0], to_stored[1, 0]), complex(to_stored[0, 1], to_stored[1, 1])
    across = times(x_axis, scale_rotation.real) + times(y_axis, scale_rotation.imag)
    down = times(y_axis, scale_rotation.real) - times(x_axis, scale_rotation.imag)
    centre = times(x_axis, shift.real) + times(y_axis, shift.imag) + complex(to_stored[0, 2], to_stored[1, 2])
    area = abs(across) * abs(down)
    halvings = (area > 2.2**2) + (area > 10**2)
    taps, sums = TAPS[(1 << halvings) - 1 : (2 << halvings) - 1], room[5]
    for row in range(height):
        for column in range(width):
            sums[column] = 1 << (15 + halvings)
        for tap in taps:
            start = centre + times(across, tap.real - (width - 1) / 2) + times(down, tap.imag + row - (height - 1) / 2)
            _add_line(luma, start, across, room)
        out = tile[row]
        for column in range(width):
            out[column] = sums[column] >> (16 + halvings)


def warp_room(width: int) -> Array:
    return np.empty((6, width), np.int32)


@inner_kernel
def _add_line(luma: Grey, start: complex, step: complex, room: Array) -> None:
    """Add bilinear samples along a line, times 65536, to `room[5]`. Only the loads are left out of vector registers."""
    places, x_parts, y_parts, upper, lower, sums = room[0], room[1], room[2], room[3], room[4], room[5]
    x0, y0, dx, dy = np.float32(start.real), np.float32(start.imag), np.float32(step.real), np.float32(step.imag)
    right, bottom = np.float32(luma.shape[1] - 1.004), np.float32(luma.shape[0] - 1.004)
    zero, fine, stride = np.float32(0), np.float32(256), np.int32(luma.strides[0])
    for column in range(len(sums)):
        x, y = x0 + dx * np.float32(np.int32(column)), y0 + dy * np.float32(np.int32(column))
        x_fine, y_fine = np.int32(least(most(x, zero), right) * fine), np.int32(least(most(y, zero), bottom) * fine)
        places[column] = (y_fine >> 8) * stride + (x_fine >> 8)
        x_parts[column], y_parts[column] = x_fine & 255, y_fine & 255
    for column in range(len(sums)):
        address = np.int64(luma.ctypes.data) + places[column]
        upper[column], lower[column] = two_pixels(address), two_pixels(address + stride)
    for column in range(len(sums)):
        x_part, y_part = x_parts[column], y_parts[column]
        top = (upper[column] & 255) * (256 - x_part) + (upper[column] >> 8) * x_part
        under = (lower[column] & 255) * (256 - x_part) + (lower[column] >> 8) * x_part
        sums[column] += top * (256 - y_part) + under * y_part


@lean_kernel
def contrast_gain(tile: Grey) -> float:
    """The factor that gives the middle of the face a standard contrast, whatever the light or the luma range."""
    start = tile.shape[0] // 2 - 32
    total = squares = np.int64(0)
    for row in range(start, start + 64, 2):
        line = tile[row, start : start + 64]
        for column in range(64):
            value = np.int64(line[column])
            total += value
            squares += value * value
    count = 32 * 64
    return CONTRAST / math.sqrt(most(0.0, squares / count - (total / count) ** 2) + FLATTEST**2)
