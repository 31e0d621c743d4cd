"""Defines iBUG's 68 points on the teacher's mesh, by geometry and from open data alone.

iBUG's points lie along the edges of brows, lids and lips. People marked those edges on the London set's fronts, and
ICT-FaceKit's vertices say how the points are spaced on them. Each point gets the place on the mesh that comes nearest
to that. The jaw is the outline that is seen. One half of the face is defined, and a mirror gives the other.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipelines.models.mesh.surface import VERTICES, Surface, flat
from vidalign.geometry.arrays import Array, Shape, to_xy
from vidalign.geometry.markup import IBUG


class Edge(NamedTuple):
    points: Sequence[int]  # iBUG's, from one end of the edge to the other
    marks: Sequence[int]  # London's along it; none on the nose
    vertices: Sequence[int]  # the mesh's along it
    closes: bool = False  # it can meet another edge, so its points must stay on the mesh's


UPPER_LID, LOWER_LID = (33, 246, 161, 160, 159, 158, 157, 173, 133), (33, 7, 163, 144, 145, 153, 154, 155, 133)
UPPER_LIP = 61, 185, 40, 39, 37, 0
# Where two edges share a point, the later one places it.
EDGES = (
    Edge(range(17, 22), (71, 72, 73, 74, 75), (70, 63, 105, 66, 107)),  # the brow's upper edge
    Edge(range(27, 31), (), (8, 168, 6, 197, 195, 5, 4, 1)),
    Edge(range(31, 34), (), (98, 97, 2)),
    Edge(range(36, 40), (18, 19, 20, 21, 22), UPPER_LID, closes=True),
    Edge((36, 41, 40, 39), (18, 28, 29, 30, 22), LOWER_LID, closes=True),
    Edge((48, 60, 61, 62), (87, 94, 95, 96), (61, 76, 62, 78, 191, 80, 81, 82, 13), closes=True),
    Edge((48, 67, 66), (87, 99, 100, 101), (78, 95, 88, 178, 87, 14), closes=True),
    Edge((48, 59, 58, 57), (87, 104, 105, 106), (61, 146, 91, 181, 84, 17)),
    Edge((48, 49, 50), (87, 88, 89), UPPER_LIP),
    Edge((50, 51), (89, 90), UPPER_LIP),
)
# The corners of the eyes and the mouth are points of both iBUG and London, so they carry ICT's nose over.
SHARED = {36: 18, 39: 22, 42: 23, 45: 27, 48: 87, 54: 93}
OUTLINE_MARKS = 134, 109, 185, 110, 186, 111, 125, 126, 127, 128, 129, 130
OUTLINE = 162, 127, 234, 93, 132, 58, 172, 136, 150, 149, 176, 148, 152  # vertices, from the temple to the chin
# Of the way from the outline to the middle of the face, how far the silhouette is sought. The nose is not part of it.
SILHOUETTE_REACH, SILHOUETTE_STEPS = 0.62, 24
STEPS = 16  # places that are tried between two vertices


class Definition(NamedTuple):
    """Offsets are in centimetres and turn with the head."""

    surface: Surface
    weights: Array  # (68, 468) that mix the vertices into each point; zero for the jaw
    offsets: Array  # (68, 3)
    cheek: Array  # (rows, steps, 468) level lines from the outline inwards, from the jaw's first point to the chin
    cheek_offsets: Array  # (rows, 3)
    jaw_shares: Array  # (9,) of the outline's length, how much lies before each point

    def shape_of(self, mesh: Array) -> Shape:
        shape, other_half = self._half(mesh), IBUG.mirrored(self._half(mesh[self.surface.mirror] * [-1, 1, 1]))
        return np.nanmean([shape, other_half], axis=0).astype(np.complex64)

    def _half(self, mesh: Array) -> Shape:
        """The points on the picture's left and in the middle; NaN for the others."""
        rotation, scale = self.surface.pose_of(mesh)
        shape = flat(self.weights @ mesh + scale * self.offsets @ rotation.T)
        shape[~self.weights.any(axis=1)] = np.nan
        lines = flat(self.cheek @ mesh) + flat(scale * self.cheek_offsets @ rotation.T)[:, None]
        outermost = (lines / complex(*rotation[:2, 1])).imag.argmax(axis=1)
        shape[:9] = _along(lines[np.arange(len(lines)), outermost], self.jaw_shares)
        return shape


def define_points(surface: Surface, ict: Shape, meshes: Array, marks: Array) -> Definition:
    """`ict` is ICT-FaceKit's 68 vertices from the front. `marks` are (faces, 189) London's points on those meshes."""
    poses = [surface.pose_of(mesh) for mesh in meshes]
    across = np.array([scale * complex(*rotation[:2, 0]) for rotation, scale in poses])[:, None]
    vertices, marks = ((points / across).mean(axis=0) for points in (flat(meshes), marks))
    affine = np.column_stack([to_xy(ict), np.ones(len(ict))])
    carried = affine @ np.linalg.lstsq(affine[list(SHARED)], marks[list(SHARED.values())])[0]

    weights, offsets = np.zeros((IBUG.points, VERTICES)), np.zeros(IBUG.points, complex)
    for edge in EDGES:
        targets = carried[list(edge.points)]
        if edge.marks:
            targets = _along(_smooth(marks[list(edge.marks)]), _shares(ict[list(edge.points)]))
        places = _places_along(edge.vertices)
        for point, target in zip(edge.points, targets, strict=True):
            weights[point] = places[np.abs(places @ vertices - target).argmin()]
            offsets[point] = 0 if edge.closes else target - weights[point] @ vertices

    places = _places_along(OUTLINE)
    first = np.abs((places @ vertices).imag - marks[SHARED[39]].imag).argmin()  # level with the eye's inner corner
    rows = places[np.linspace(first, len(places) - 1, 2 * len(OUTLINE)).round().astype(int)]
    outline = _smooth(marks[list(OUTLINE_MARKS)])
    row_offsets = outline[np.abs(outline - (rows @ vertices)[:, None]).argmin(axis=1)] - rows @ vertices
    # Halfway between an even spacing, which iBUG's definition asks for, and ICT's, which is closer near the chin.
    jaw_shares = (np.linspace(0, 1, 9) + _shares(ict[:9])) / 2
    cheek = _level_lines(surface, rows)
    return Definition(surface, weights, _in_space(offsets), cheek, _in_space(row_offsets), jaw_shares)


def _level_lines(surface: Surface, rows: Array) -> Array:
    inwards = np.linspace(0, SILHOUETTE_REACH, SILHOUETTE_STEPS)[1:]
    lines = [
        np.vstack([row, surface.weights_at(start - inwards * start.real)])
        for row, start in zip(rows, rows @ flat(surface.vertices), strict=True)
    ]
    return np.array(lines, np.float32)


def _places_along(vertices: Sequence[int]) -> Array:
    """(places, 468) weights."""
    steps = np.linspace(0, len(vertices) - 1, STEPS * (len(vertices) - 1) + 1)
    weights = np.zeros((len(steps), VERTICES))
    weights[:, list(vertices)] = (1 - np.abs(steps[:, None] - np.arange(len(vertices)))).clip(0)
    return weights


def _shares(line: Array) -> Array:
    """Of the line's length, how much lies before each of its points."""
    lengths = np.append(0, np.abs(np.diff(line)).cumsum())
    return lengths / lengths[-1]


def _along(line: Array, shares: Array) -> Array:
    return np.interp(shares, _shares(line), line)


def _smooth(line: Array) -> Array:
    from scipy.interpolate import CubicSpline

    return CubicSpline(_shares(line), line, bc_type="natural")(np.linspace(0, 1, 1000))


def _in_space(offsets: Array) -> Array:
    return np.column_stack([offsets.real, offsets.imag, np.zeros(len(offsets))])
