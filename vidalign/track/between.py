"""The frames between two anchors. Each is seeded from both sides, and needs no fit if it is just a blend of them."""

from typing import NamedTuple

import numpy as np

from vidalign.align.aligner import Fit
from vidalign.geometry.arrays import Array, Grey, Shape
from vidalign.geometry.frame import Frame
from vidalign.geometry.markup import Markup
from vidalign.shots.thumbnails import unlikeness
from vidalign.track.following import Follower
from vidalign.track.history import Stride
from vidalign.track.likeness import HEAD_STEP, head_picture
from vidalign.track.registration import register, room_for_registering
from vidalign.track.replacement import MIN_CHANGE
from vidalign.track.tracklets import FoundBy, Sighting

MAX_DIFFERENCE = 0.065  # of the face's deviation, from the blend, around any watched point
# The fits of a face that is smaller or more doubtful than this are too noisy to show what a blend would miss.
MIN_FINE_SIZE, MIN_FINE_CONFIDENCE, MAX_ROUGH_DIFFERENCE = 40, 0.6, 0.4
WATCHED = [37, 44, 49, 53, 57]  # iBUG's points on each upper lid, both halves of the upper lip, and the lower lip
MAX_STEP, MOST_STEPS = 0.6, 3  # of registering: pixels up to which one step is exact, and how many are taken
MIN_PRESENCE_SHARE = 0.1  # of the anchors', under which something has come before the face
MAX_DETOUR = 0.3  # face widths between a fit and its seed


class View(NamedTuple):
    """A head's picture, and the pose at which the face lies in it as it does in the first anchor's."""

    time: float
    head: Grey
    scale_rotation: complex
    shift: complex
    difference: float = 0.0  # from the blend of the two anchors


class Between:
    def __init__(self, follower: Follower, markup: Markup, fits_every_frame: bool) -> None:
        self._follower, self._fits_every_frame = follower, fits_every_frame
        self._watched = np.array(WATCHED if markup.is_ibug else np.linspace(0, markup.points - 1, 12), np.int64)
        self._room = room_for_registering()

    def sightings(self, start: Sighting, stride: Stride, end: Sighting) -> list[Sighting] | None:
        """One for each frame before `end`; None if the face is not where the anchors say in one of them.

        The middle frame of a stretch is fitted, until the others are blends of their fitted neighbours.
        """
        watched = (start.fit.shape[self._watched] - start.centre) / (start.fit.scale_rotation * HEAD_STEP)
        heads = start.head.astype(np.float32), end.head.astype(np.float32)
        if _is_fine(start) and unlikeness(*heads, 0) > MIN_CHANGE:  # The second may be someone else's.
            return None
        is_fine = _is_fine(start) or _is_fine(end)
        tolerance = 0 if self._fits_every_frame else MAX_DIFFERENCE if is_fine else MAX_ROUGH_DIFFERENCE
        views = self._views(start, stride, end, watched)
        least_presence = 0 if start.dark else MIN_PRESENCE_SHARE * min(start.fit.presence, end.fit.presence)
        fits, fitted, stretches = {0: start.fit, len(stride): end.fit}, set(), [(0, len(stride))]
        while stretches:
            first, last = stretches.pop()
            ends, inner = (views[first], fits[first], views[last], fits[last]), range(first + 1, last)
            if not inner or self._are_blends(views, first, last, watched, tolerance):
                fits |= {index: _blend(views[index], *ends) for index in inner}
                continue
            middle = (first + last) // 2
            seed = _blend(views[middle], *ends)
            fits[middle] = fit = self._follower.from_seed(stride[middle - 1].frame, seed.shape)
            if fit.presence < least_presence or abs(fit.shift - seed.shift) > MAX_DETOUR * start.size:
                return None
            fitted.add(middle)
            stretches += (first, middle), (middle, last)
        return [
            Sighting(
                held.position,
                view.time,
                fits[index],
                FoundBy.TRACKED,
                view.head,
                start.lately,
                start.dark,
                index not in fitted,
            )
            for index, (held, view) in enumerate(zip(stride[:-1], views[1:], strict=False), 1)
        ]

    def _views(self, start: Sighting, stride: Stride, end: Sighting, watched: Array) -> list[View]:
        """Of every frame from `start` to `end`. They follow the pixels, since the poses of fits jitter."""
        first = View(start.time, start.head, start.fit.scale_rotation, start.centre)
        last = View(end.time, end.head, end.fit.scale_rotation, end.centre)
        last = self._registered(stride[-1].frame, last, first, first, 0.0, watched, keeps_cut_pose=True)
        views = [first]
        for frame in (held.frame for held in stride[:-1]):
            share = (frame.time - first.time) / (last.time - first.time)
            scale_rotation = first.scale_rotation + share * (last.scale_rotation - first.scale_rotation)
            shift = first.shift + share * (last.shift - first.shift)
            guess = View(frame.time, head_picture(frame, scale_rotation, shift), scale_rotation, shift)
            views.append(self._registered(frame, guess, first, last, share, watched))
        return [*views, last]

    def _registered(
        self,
        frame: Frame,
        guess: View,
        before: View,
        after: View,
        share: float,
        watched: Array,
        keeps_cut_pose: bool = False,
    ) -> View:
        """The guess, if the head has changed too much to be laid on the others."""
        time, head, scale_rotation, shift, _ = guess
        for _ in range(MOST_STEPS):
            turn, move, difference = register(head, before.head, after.head, share, watched, self._room)
            is_exact = abs(move) + 12 * abs(turn) < MAX_STEP
            if is_exact and keeps_cut_pose:
                return View(time, head, scale_rotation, shift, difference)
            scale_rotation, shift = scale_rotation * (1 + turn), shift + scale_rotation * HEAD_STEP * move
            if is_exact:
                return View(time, head, scale_rotation, shift, difference)
            head = head_picture(frame, scale_rotation, shift)
        return guess._replace(difference=np.inf)

    def _are_blends(self, views: list[View], first: int, last: int, watched: Array, tolerance: float) -> bool:
        before, after = views[first], views[last]
        for view in views[first + 1 : last]:
            difference = view.difference
            if tolerance <= difference < np.inf and last - first < len(views) - 1:
                difference = register(
                    view.head, before.head, after.head, _share(view, before, after), watched, self._room
                )[2]
            if difference >= tolerance:
                return False
        return True


def _is_fine(seen: Sighting) -> bool:
    return seen.fit.confidence >= MIN_FINE_CONFIDENCE and seen.size >= MIN_FINE_SIZE


def _share(view: View, before: View, after: View) -> float:
    return (view.time - before.time) / (after.time - before.time)


def _blend(view: View, before: View, first: Fit, after: View, last: Fit) -> Fit:
    """The two fits, each carried to this view as its pixels were."""
    share = _share(view, before, after)
    early = (1 - share) * view.scale_rotation / before.scale_rotation
    late = share * view.scale_rotation / after.scale_rotation
    offset = view.shift - early * before.shift - late * after.shift
    shape: Shape = first.shape * early + last.shape * late + offset
    pose = early * first.scale_rotation + late * last.scale_rotation, early * first.shift + late * last.shift + offset
    nearer = first if share < 0.5 else last
    return Fit(shape, nearer.confidence, nearer.presence, *pose, 0.0, nearer.visibility)
