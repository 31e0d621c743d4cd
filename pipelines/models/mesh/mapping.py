"""Maps the teacher's mesh to the 68 points as 300-W places them. It inherits 300-W's terms."""

import numpy as np

from pipelines.models.mesh.surface import VERTICES, flat
from vidalign.geometry.arrays import Array, Shape, Shapes, error_by_size
from vidalign.geometry.markup import IBUG

PENALTY = 0.01
MAX_ERROR = 6.0  # percent of the face's size, from which a mesh is taken to be wrong, or of another face


def fit_mesh_map(meshes: Array, shapes: Shapes, mirror: Array) -> Array:
    """(468, 68) each point as a fixed blend of the vertices. `mirror` is the surface's."""
    vertices = flat(meshes)
    vertices = np.concatenate([vertices, -vertices[:, mirror].conj()])
    shapes = np.concatenate([shapes, IBUG.mirrored(shapes)])
    centres = vertices.mean(axis=1, keepdims=True)
    sizes = np.abs(vertices - centres).mean(axis=1, keepdims=True)
    vertices, shapes = (vertices - centres) / sizes, (shapes - centres) / sizes
    kept = np.abs(shapes.mean(axis=1)) < 0.5
    for _ in range(2):
        x, y = (np.concatenate([part[kept].real, part[kept].imag]).astype(float) for part in (vertices, shapes))
        blends = np.linalg.solve(x.T @ x + PENALTY * np.eye(VERTICES), x.T @ y)
        kept = error_by_size(vertices @ blends, shapes) < MAX_ERROR
    return blends.astype(np.float32)


def mapped(mesh: Array, blends: Array) -> Shape:
    vertices = flat(mesh)
    return (vertices - vertices.mean()) @ blends + vertices.mean()
