"""Finds where one face was replaced by another in its place, as when the tiles of a video call change.

The shape goes on without a stumble, and the frame as a whole hardly changes. So the head's own pictures are searched
for a cut or a dissolve between two people who do not look alike.
"""

from itertools import pairwise
from statistics import median, median_low

import numpy as np

from vidalign.models.model import Model
from vidalign.shots.dissolves import MixLimits, Thumbnail, dissolve_strength, middle_of
from vidalign.shots.thumbnails import measure_mix, unlikeness
from vidalign.track.following import SURE
from vidalign.track.likeness import appearances, likeness_cues
from vidalign.track.linking import TO_LINK
from vidalign.track.tracklets import SAME_FACE, Sighting, Tracklet

SPANS = (1, 2, 3, 5, 9, 14)  # anchors between the two ends that are compared
VIEWS = 5  # on each side, a quarter of a second apart
REACH_SECONDS = 2.5  # that the longest span and the views beside it take
MIN_SIZE = 32  # pixels that a face is wide; noise changes a smaller one's appearance
MIN_CONFIDENCE = 0.5  # The picture of a head jumps with a bad fit.
MAX_MOVE = 0.6  # face widths; the picture of a head that moves further changes by its blur and its background
MIN_CHANGE = 0.5  # the `unlikeness` of two people's heads
MORE_ACROSS_A_CUT = 2.0  # log odds that one person needs. A well-fitted head seldom changes so much in a frame.
# A head turns and talks, so its dissolve is a rougher mix than a whole frame's.
HEAD_LIMITS = MixLimits(
    max_residual=0.5, min_between=0.45, min_detail_lost=0.45, min_change=0.25, min_change_if_exact=0.1
)


def find_replacement(model: Model, tracklet: Tracklet, done: float, due: float) -> int | None:
    """The position of the first frame that shows someone else, in a change that reaches between these times."""
    near = tracklet.sightings[tracklet.index_at(done - REACH_SECONDS) : tracklet.index_at(due + REACH_SECONDS)]
    anchors = [seen for seen in near if seen.bust is not None]
    heads = [seen.head.astype(np.float32) for seen in anchors]
    for span in SPANS:
        for first in range(0, len(anchors) - span, 1 + span // 4):
            start, end = anchors[first], anchors[first + span]
            if not (
                done < end.time and start.time <= due and unlikeness(heads[first], heads[first + span], 0) > MIN_CHANGE
            ):
                continue
            if not (_is_clear(start) and _is_clear(end)) or start.distance(end) > MAX_MOVE:
                continue
            between = near[start.position - near[0].position : end.position - near[0].position + 1]
            position = _cut_in(between) if span <= 2 else None
            is_cut = position is not None
            if position is None and start.distance(end) < SAME_FACE:  # A head that passes another's looks like a mix.
                position = _dissolve_in(between)
            if position is not None:
                before, after = anchors[first::-2][:VIEWS], anchors[first + span :: 2][:VIEWS]
                if _are_two_people(model, before, after, is_cut):
                    return position
    return None


def _are_two_people(model: Model, before: list[Sighting], after: list[Sighting], is_cut: bool) -> bool:
    confidence = min(median(seen.fit.confidence for seen in side) for side in (before, after))
    if confidence < MIN_CONFIDENCE:
        return False
    cues = likeness_cues(appearances(model, before), appearances(model, after))
    return model.tracker.link.log_odds(cues) < TO_LINK + MORE_ACROSS_A_CUT * (is_cut and confidence >= SURE)


def _is_clear(seen: Sighting) -> bool:
    """A hand before the face changes its appearance too."""
    return seen.fit.presence >= SURE and seen.size >= MIN_SIZE


def _thumbnails(sightings: list[Sighting]) -> list[Thumbnail]:
    return [Thumbnail(seen.position, seen.time, seen.head.astype(np.float32)) for seen in sightings]


def _cut_in(sightings: list[Sighting]) -> int | None:
    """The first of the largest steps: the fit may jump again just after a cut."""
    changes = [unlikeness(before.cells, after.cells, 0) for before, after in pairwise(_thumbnails(sightings))]
    usual = median_low(changes) if len(changes) > 1 else 0.0  # A shaking camera changes every frame.
    least = max(MIN_CHANGE, 0.8 * max(changes), 2.5 * usual)
    return next((seen.position for seen, change in zip(sightings[1:], changes, strict=True) if change > least), None)


def _dissolve_in(sightings: list[Sighting]) -> int | None:
    first, *inner, last = _thumbnails([*sightings[:-1][:: 1 + len(sightings) // 10], sightings[-1]])
    if not inner:
        return None
    middle = min(inner, key=lambda one: abs(measure_mix(first.cells, one.cells, last.cells)[0] - 0.5))
    return middle_of(_thumbnails(sightings)).position if dissolve_strength([first, middle, last], HEAD_LIMITS) else None
