"""Turns a head further to the side with its mesh. The teacher fails on real profiles, but these keep their points."""

import cv2
import numpy as np

from vidalign.geometry.arrays import Array, Grey, rotation_about
from vidalign.kernels.compiled import kernel


def turned(image: Grey, mesh: Array, triangles: Array, angle: float) -> tuple[Grey, Array]:
    """The picture and its mesh, with the nose swung to the picture's right by `angle` radians, or to its left."""
    if angle < 0:
        flip, shift = np.array([-1, 1, 1]), np.array([image.shape[1] - 1, 0, 0])
        image, mesh = turned(cv2.flip(image, 1), mesh * flip + shift, triangles, -angle)
        return cv2.flip(image, 1), mesh * flip + shift
    moved = turned_mesh(mesh, angle)
    shifts = _painted(mesh.astype(np.float64), triangles, moved[:, 0] - mesh[:, 0], *image.shape)
    rows, columns = np.indices(image.shape, np.float32)
    sources = _seen(columns + _spread(shifts))
    return cv2.remap(image, sources, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), moved


def turned_mesh(mesh: Array, angle: float) -> Array:
    centre = mesh.mean(axis=0)
    return (mesh - centre) @ rotation_about(1, np.array([-angle]))[0].T + centre


def depths_behind(mesh: Array, triangles: Array, vertices: list[int]) -> Array:
    """By how many pixels each of these vertices lies behind the surface that is seen."""
    mesh = mesh.astype(np.float64) - mesh.min(axis=0) + 1
    width, height, _ = mesh.max(axis=0).astype(int) + 2
    columns, rows, _ = mesh[vertices].round().astype(int).T
    return np.nan_to_num(mesh[vertices, 2] - _painted(mesh, triangles, mesh[:, 2].copy(), height, width)[rows, columns])


def _spread(shifts: Array) -> Array:
    """Hair, neck and background move with the nearest part of the face."""
    outside = np.isnan(shifts)
    _, nearest = cv2.distanceTransformWithLabels(
        outside.astype(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    filled = shifts[~outside][nearest - 1]
    return np.where(outside, cv2.blur(filled, (9, 9)), filled)


@kernel
def _painted(mesh: Array, triangles: Array, values: Array, height: int, width: int) -> Array:
    """Each pixel's mix of the vertices' values, on the nearest triangle that covers it; NaN if none does."""
    painted, depths = np.full((height, width), np.nan, np.float32), np.full((height, width), np.inf)
    for a, b, c in triangles:
        xs, ys = (mesh[a, 0], mesh[b, 0], mesh[c, 0]), (mesh[a, 1], mesh[b, 1], mesh[c, 1])
        area = (xs[1] - xs[0]) * (ys[2] - ys[0]) - (xs[2] - xs[0]) * (ys[1] - ys[0])
        if area == 0:
            continue
        for y in range(max(0, int(min(ys))), min(height, int(max(ys)) + 1)):
            for x in range(max(0, int(min(xs))), min(width, int(max(xs)) + 1)):
                of_a = ((xs[1] - x) * (ys[2] - y) - (xs[2] - x) * (ys[1] - y)) / area
                of_b = ((xs[2] - x) * (ys[0] - y) - (xs[0] - x) * (ys[2] - y)) / area
                of_c = 1 - of_a - of_b
                depth = of_a * mesh[a, 2] + of_b * mesh[b, 2] + of_c * mesh[c, 2]
                if min(of_a, of_b, of_c) >= 0 and depth < depths[y, x]:
                    depths[y, x], painted[y, x] = depth, of_a * values[a] + of_b * values[b] + of_c * values[c]
    return painted


@kernel
def _seen(targets: Array) -> Array:
    """For each pixel, the column that moves there. A row's left is now the nearer, and hides what it passes."""
    height, width = targets.shape
    sources = np.empty((height, width), np.float32)
    for y in range(height):
        column = 1
        for x in range(width):
            while column < width - 1 and targets[y, column] < x:
                column += 1
            before, after = targets[y, column - 1], targets[y, column]
            sources[y, x] = column - 1 + (x - before) / max(after - before, 1e-3)
    return sources
