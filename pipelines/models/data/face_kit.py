"""Reads ICT-FaceKit's heads, in millimetres and in a camera's axes: x right, y down, z away."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array

NEUTRAL = "generic_neutral_mesh.obj"


class FaceKit(NamedTuple):
    vertices: Array  # (vertices, 3) of the mean head
    identities: Array  # (modes, vertices, 3) a standard deviation each
    expressions: dict[str, Array]  # how each moves the vertices


def landmark_vertices(folder: Path) -> list[int]:
    """Those of iBUG's 68 points."""
    return list(json.loads((folder / "vertex_indices.json").read_bytes())["idx_to_landmark_verts"])


def read_vertices(file: Path, chosen: list[int] | None = None) -> Array:
    lines = [line for line in file.read_text().splitlines() if line.startswith("v ")]
    lines = lines if chosen is None else [lines[vertex] for vertex in chosen]
    return np.loadtxt(lines, np.float32, usecols=(1, 2, 3)) * np.array([10, -10, -10], np.float32)


def read_face_kit(folder: Path, only_landmarks: bool = False) -> FaceKit:
    chosen = landmark_vertices(folder) if only_landmarks else None
    vertices = read_vertices(folder / NEUTRAL, chosen)
    moves = {
        file.stem: read_vertices(file, chosen) - vertices
        for file in sorted(folder.glob("*.obj"))
        if file.name != NEUTRAL
    }
    identities = np.array([moves.pop(name) for name in list(moves) if name.startswith("identity")])
    return FaceKit(vertices, identities, moves)
