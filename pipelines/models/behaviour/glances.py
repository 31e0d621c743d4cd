"""Turns the eyes of a portrait up or down by a known angle."""

import cv2
import numpy as np

from pipelines.models.behaviour.gaze_labels import EYEBALL, IRISES, MIN_GAP
from pipelines.models.behaviour.portraits import Portrait
from pipelines.models.mesh.points import LOWER_LID, UPPER_LID
from pipelines.models.mesh.surface import Surface, flat
from vidalign.geometry.arrays import Array
from vidalign.measures.close_ups import millimetre_of

UPPER_SHARE, LOWER_SHARE = (0.6, 1.0), (0.15, 0.55)  # of the iris's move that each lid follows, which differs by person
SKIN, LASHES = 9.0, 1.0  # mm beyond a lid that stretch, and that move whole


def glancing(portrait: Portrait, degrees: float, surface: Surface, rng: np.random.Generator) -> Portrait | None:
    """Upwards, for positive degrees. None if the lids would then hide the irises."""
    image, mesh, millimetre = portrait.face.image.copy(), portrait.mesh.copy(), millimetre_of(portrait.face.shape)
    sink, shares = -EYEBALL * np.sin(np.radians(degrees)), (rng.uniform(*UPPER_SHARE), rng.uniform(*LOWER_SHARE))
    right_lids = np.array([UPPER_LID, LOWER_LID])
    for iris, lids in zip(IRISES, (surface.mirror[right_lids], right_lids), strict=True):
        centre, reach = complex(flat(mesh)[iris]), 22 * abs(millimetre)
        upper, lower = np.sort((flat(mesh)[lids] - centre) / millimetre)
        if (lower - upper).imag.max() + sink * (shares[1] - shares[0]) < MIN_GAP:
            return None
        near = tuple(
            slice(max(0, int(middle - reach)), min(side, int(middle + reach)))
            for middle, side in zip((centre.imag, centre.real), image.shape, strict=True)
        )
        rows, columns = np.mgrid[near]
        source = centre + millimetre * _sources((columns + 1j * rows - centre) / millimetre, upper, lower, sink, shares)
        x, y = source.real.astype(np.float32), source.imag.astype(np.float32)
        image[near] = cv2.remap(portrait.face.image, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        mesh[iris, :2] += -sink * millimetre.imag, sink * millimetre.real
    return portrait._replace(face=portrait.face._replace(image=image), mesh=mesh)


def _sources(places: Array, upper_lid: Array, lower_lid: Array, sink: float, shares: tuple[float, float]) -> Array:
    """Where each place was before the iris sank. All are in millimetres from the iris's old centre."""
    x, y = places.real, places.imag
    upper, lower = (np.interp(x, lid.real, lid.imag) for lid in (upper_lid, lower_lid))
    bulge = (lower - upper).clip(0) / (lower - upper).max()
    raised, dropped = sink * shares[0] * bulge, sink * shares[1] * bulge
    above = y - raised * ((y - upper + LASHES + SKIN) / (SKIN + raised)).clip(0, 1)
    below = y - dropped * ((lower + SKIN - y) / (SKIN - dropped)).clip(0, 1)
    # What a lid hid is taken from as far from the iris's centre along that lid, so that the iris stays round.
    shown = np.minimum(np.maximum(y - sink, upper + 0.5), lower - 0.5)
    along = np.sign(x) * np.sqrt((x**2 + (y - sink) ** 2 - shown**2).clip(0))
    skin = x + 1j * np.where(y < (upper + raised + lower + dropped) / 2, above, below)
    return np.where((y > upper + raised + 0.5) & (y < lower + dropped - 0.5), along + 1j * shown, skin)
