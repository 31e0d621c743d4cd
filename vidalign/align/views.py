"""Late stages for each view of a head, chosen by the shape that the early stages found.

One run of stages for all views would pay for profiles on frontal faces. A face goes through one view's stages only, or
through two where the views meet, so that its points do not jump as the head turns.
"""

from typing import NamedTuple

import numpy as np

from vidalign.align.forests import Forests, scale_rotation_of
from vidalign.align.networks import Network
from vidalign.align.settling import Settling
from vidalign.geometry.arrays import Shape
from vidalign.geometry.markup import Markup
from vidalign.kernels.compiled import lean_kernel
from vidalign.kernels.intrinsics import least, most, times

# The asymmetries, in tile pixels, between which the turned stages take over: about 35 and 45 degrees of yaw.
BLEND_FROM, BLEND_TO = 8.5, 10.0


class Views(NamedTuple):
    frontal: Forests
    eyelids: Forests  # stages after the frontal ones, each of which reads and moves one eye only; there may be none
    facing_right: Forests  # the picture's right
    facing_left: Forests  # the mirror image of those
    axis: Shape  # how the points move as a head turns to the right, scaled to give the asymmetry; zeros for one view
    settlings: tuple[Settling, ...] = (Settling(),) * 3  # after the frontal stages, the right ones and the left ones
    lips: tuple[Network, ...] = ()  # the last stages of a frontal face

    @staticmethod
    def single(stages: Forests, points: int) -> "Views":
        return Views(stages, stages.part(0, 0), stages, stages, np.zeros(points, np.complex64))

    @staticmethod
    def of(frontal: Forests, facing_right: Forests, axis: Shape, markup: Markup) -> "Views":
        return Views(frontal, frontal.part(0, 0), facing_right, mirrored_stages(facing_right, markup), axis)

    def settled_by(self, frontal: Settling, facing_right: Settling, markup: Markup) -> "Views":
        return self._replace(settlings=(frontal, facing_right, facing_right.mirrored(markup)))

    @property
    def frontal_stages(self) -> list[Forests | Settling | Network]:
        """In the order in which they run."""
        return [self.frontal, self.settlings[0], self.eyelids, *self.lips]


def mirrored_stages(forests: Forests, markup: Markup) -> Forests:
    """The stages that do in a mirror what these do. They share their trees, since no plane has a direction's sign."""
    return forests._replace(
        anchors=np.array(markup.mirror, np.uint16)[forests.anchors],
        offsets=-forests.offsets.conj(),
        basis=markup.mirrored(forests.basis.view(np.complex64)).view(np.float32),
    )


@lean_kernel
def asymmetry_of(axis: Shape, mean: Shape, shape: Shape) -> float:
    """How far the points have moved as a head turns to the picture's right: their root mean square, in tile pixels."""
    total = 0j
    for point in range(len(axis)):
        total += times(axis[point].conjugate(), shape[point])
    pose = scale_rotation_of(mean, shape)
    return times(total, pose.conjugate()).real / (pose.real * pose.real + pose.imag * pose.imag + 1e-18)


@lean_kernel
def turned_share(asymmetry: float) -> float:
    """The weight of the turned stages against the frontal ones."""
    return least(1.0, most(0.0, (abs(asymmetry) - BLEND_FROM) / (BLEND_TO - BLEND_FROM)))
