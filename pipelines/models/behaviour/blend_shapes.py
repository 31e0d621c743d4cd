"""The teacher's 52 blend shapes, which it reads from its own mesh."""

import io
from zipfile import ZipFile

import cv2
import numpy as np

from pipelines.models.mesh.landmarker import MESH_POINTS
from pipelines.models.mesh.surface import VERTICES
from vidalign.geometry.arrays import Array

# The vertices that its network takes: the outline, brows, eyes, the nose's ridge and lips; and then the irises.
READ = [
    0, 1, 4, 5, 6, 7, 8, 10, 13, 14, 17, 21, 33, 37, 39, 40, 46, 52, 53, 54, 55, 58, 61, 63, 65, 66, 67, 70, 78, 80, 81,
    82, 84, 87, 88, 91, 93, 95, 103, 105, 107, 109, 127, 132, 133, 136, 144, 145, 146, 148, 149, 150, 152, 153, 154,
    155, 157, 158, 159, 160, 161, 162, 163, 168, 172, 173, 176, 178, 181, 185, 191, 195, 197, 234, 246, 249, 251, 263,
    267, 269, 270, 276, 282, 283, 284, 285, 288, 291, 293, 295, 296, 297, 300, 308, 310, 311, 312, 314, 317, 318, 321,
    323, 324, 332, 334, 336, 338, 356, 361, 362, 365, 373, 374, 375, 377, 378, 379, 380, 381, 382, 384, 385, 386, 387,
    388, 389, 390, 397, 398, 400, 402, 405, 409, 415, 454, 466, *range(VERTICES, MESH_POINTS),
]  # fmt: skip
# Its outputs that tell of an expression, with the two sides of the face together. Those of cheeks and nose never move.
SHAPES = {
    "brow down": (1, 2), "inner brow up": (3,), "outer brow up": (4, 5), "blink": (9, 10), "squint": (19, 20),
    "eyes wide": (21, 22), "jaw open": (25,), "dimple": (28, 29), "frown": (30, 31), "funnel": (32,),
    "lower lip down": (34, 35), "press": (36, 37), "pucker": (38,), "roll lower": (40,), "roll upper": (41,),
    "shrug lower": (42,), "shrug upper": (43,), "smile": (44, 45), "stretch": (46, 47), "upper lip up": (48, 49),
}  # fmt: skip
NAMES = (*SHAPES, "lips apart")
INNER_LIPS, EYE_CORNERS = (13, 14), (33, 263)


def blend_shapes(task: bytes, meshes: Array, _: np.random.Generator) -> list[Array]:
    """(meshes, `NAMES`) from 0 to about 1, and NaN for a mesh that is."""
    network = cv2.dnn.readNetFromTFLite(
        np.frombuffer(ZipFile(io.BytesIO(task)).read("face_blendshapes.tflite"), np.uint8)
    )
    values = np.full((len(meshes), len(NAMES)), np.nan, np.float32)
    for row, mesh in zip(values, meshes, strict=True):
        if np.isfinite(mesh).all():
            network.setInput(np.ascontiguousarray(256 * mesh[None, READ, :2], np.float32))
            outputs = network.forward().ravel()
            gap, width = (np.linalg.norm(mesh[one] - mesh[other]) for one, other in (INNER_LIPS, EYE_CORNERS))
            row[:] = [*(outputs[list(sides)].mean() for sides in SHAPES.values()), 2 * gap / width]
    return [values]
