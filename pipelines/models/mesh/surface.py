"""The teacher's mesh at rest, and how a face's mesh lies against it."""

import io
from typing import Any, NamedTuple
from zipfile import ZipFile

import numpy as np

from vidalign.geometry.arrays import Array, to_points

VERTICES = 468


class Surface(NamedTuple):
    vertices: Array  # (468, 3) in centimetres: x right, y down, z away
    triangles: Array  # (n, 3)
    mirror: Array  # (468,) the vertex that each becomes in a mirror

    def pose_of(self, mesh: Array) -> tuple[Array, float]:
        """The rotation from head to picture axes, and the pixels to a centimetre."""
        rest = self.vertices - self.vertices.mean(axis=0)
        left, spread, right = np.linalg.svd(mesh.T @ rest)
        return left @ right, float(spread.sum() / (rest**2).sum())

    def weights_at(self, places: Array) -> Array:
        """(places, 468) that mix a mesh's vertices into the surface behind these points of the front view at rest."""
        corners, weights = flat(self.vertices)[self.triangles], np.zeros((len(places), VERTICES))
        for row, place in zip(weights, places, strict=True):
            around = corners - place
            areas = (np.roll(around, -1, axis=1).conj() * np.roll(around, 1, axis=1)).imag
            shares = areas / areas.sum(axis=1, keepdims=True)
            best = shares.min(axis=1).argmax()
            row[self.triangles[best]] = shares[best].clip(0) / shares[best].clip(0).sum()
        return weights


def flat(mesh: Array) -> Array:
    """The vertices as points of the picture."""
    return to_points(mesh[..., :2])


def read_surface(task: bytes) -> Surface:
    from google.protobuf.empty_pb2 import Empty
    from google.protobuf.unknown_fields import UnknownFieldSet

    def field(message: bytes, number: int) -> list[Any]:
        return [item.data for item in UnknownFieldSet(Empty.FromString(message)) if item.field_number == number]

    (mesh,) = field(ZipFile(io.BytesIO(task)).read("geometry_pipeline_metadata_landmarks.binarypb"), 1)
    vertices = np.array(field(mesh, 3), np.uint32).view(np.float32).reshape(VERTICES, 5)[:, :3] * [1, -1, -1]
    mirror = np.linalg.norm(vertices[:, None] * [-1, 1, 1] - vertices, axis=2).argmin(axis=1)
    return Surface(vertices, np.array(field(mesh, 4)).reshape(-1, 3), mirror)
