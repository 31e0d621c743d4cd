"""Makes more of the mouths that photo collections hold few of: open jaws, puckers, bared teeth."""

from dataclasses import replace

import cv2
import numpy as np

from vidalign.geometry.arrays import Array, Shape, Shapes
from vidalign.training.data.faces import FaceSet, LabelledFace

UPPER_LIP, LOWER_LIP = [48, 61, 62, 63, 54], [48, 67, 66, 65, 54]  # the edges that meet
NOSE = 27, 33  # its length is the unit here, since neither the jaw nor a turn changes it
MIN_GAP, MIN_WIDTH = 0.14, 0.7  # in noses. In a narrower gap, or in a profile, the lips would be stretched.
DROPS = 0.1, 0.6  # in noses, how much further the jaw opens
NARROWING, SHADE = (0.0, 0.25), (0.65, 0.95)
LIFT = 0.15  # of a drop, by how much the upper lip rises
WEIGHT = 0.25  # of a copy, against its original
MOST_RARITY = 6.0


def by_rarity(faces: FaceSet) -> FaceSet:
    """The further an iBUG mouth is from the usual gap, width, thickness and curve, the more often it is drawn."""
    if not faces.markup.is_ibug:
        return faces
    traits = _traits(faces.shapes)
    apart = traits - np.median(traits, axis=0)
    distances = ((apart / (1.5 * np.median(np.abs(apart), axis=0) + 0.01)) ** 2).mean(axis=1)
    factors = np.sqrt(distances).clip(1, MOST_RARITY).tolist()
    return replace(faces, faces=[f._replace(weight=f.weight * x) for f, x in zip(faces.faces, factors, strict=True)])


def _traits(shapes: Shapes) -> Array:
    """(faces, 4) in noses."""
    across = shapes[:, 54] - shapes[:, 48]
    nose = np.abs(shapes[:, NOSE[1]] - shapes[:, NOSE[0]]) + 1e-6
    local = shapes * (np.exp(-1j * np.angle(across)) / nose)[:, None]
    gap, height = (local[:, 66] - local[:, 62]).imag, (local[:, 57] - local[:, 51]).imag
    return np.column_stack([gap, np.abs(across) / nose, height - gap, (local[:, 62] - local[:, 48]).imag])


def with_open_jaws(faces: FaceSet) -> FaceSet:
    """The faces, and a copy with a wider gap of each whose lips are apart. Only iBUG shapes say where the lips are."""
    if not faces.markup.is_ibug:
        return faces
    rng, (gaps, widths, *_) = np.random.default_rng(0), _traits(faces.shapes).T
    copies = [
        with_open_jaw(face._replace(weight=face.weight * WEIGHT), *(rng.uniform(*r) for r in (DROPS, NARROWING, SHADE)))
        for face in faces.where((gaps > MIN_GAP) & (widths > MIN_WIDTH)).faces
    ]
    return replace(faces, faces=faces.faces + copies)


def with_open_jaw(face: LabelledFace, drop: float, narrowing: float, shade: float) -> LabelledFace:
    """Stretch the gap by `drop` noses, and the cheeks with it. The corners are drawn in, and what opens is shaded."""
    shape = face.shape
    # Mouth coordinates run from -1 at one corner to 1 at the other.
    centre, axis = (shape[48] + shape[54]) / 2, (shape[54] - shape[48]) / 2
    local, drop = (shape - centre) / axis, drop * abs(shape[NOSE[1]] - shape[NOSE[0]]) / abs(axis)
    midline, gap = 0.4 * local[UPPER_LIP] + 0.6 * local[LOWER_LIP], max(0.1, (local[66] - local[62]).imag)

    def band(x: Array) -> tuple[Array, Array]:
        """The top and the height of what is stretched."""
        reach = 0.15 * gap + np.minimum(0.25 * x**2, 1.2)
        return np.interp(x, np.sort(midline.real), midline.imag) - 0.8 * reach, 2 * reach

    def bulge(points: Array) -> Array:
        """From a place in the new picture to the same place before the corners and the upper lip were moved."""
        near = np.exp(-0.5 * ((points.real / 1.3) ** 2 + ((points.imag - drop / 3) / (0.8 + drop / 2)) ** 2))
        return near * (1.5 * narrowing * points.real + 1j * LIFT * drop)

    rows, columns = np.indices(face.image.shape, np.float32)
    grid = ((columns + 1j * rows - centre) / axis).astype(np.complex64)
    grid += bulge(grid)
    top, height = band(grid.real)
    down = ((grid.imag - top) / (height + drop)).clip(0, 1)
    source = centre + axis * (grid - 1j * drop * down)
    maps = source.real.astype(np.float32), source.imag.astype(np.float32)
    image = cv2.remap(face.image, *maps, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    # Darkest under the upper teeth, and lighter on the tongue.
    cavity = (3 * (1 - (grid.real / 0.8) ** 2 - (2 * down - 1) ** 2)).clip(0, 1) * (1 - 0.4 * down**2)
    image = (image * (1 - shade * cavity)).astype(np.uint8)

    top, height = band(local.real)
    dropped = local + 1j * drop * ((local.imag - top) / height).clip(0, 1)
    moved: Shape = dropped
    for _ in range(8):
        moved = dropped - bulge(moved)
    return face._replace(image=image, shape=(centre + axis * moved).astype(np.complex64))
