"""Joins tracklets into tracks: each that begins goes on from one that has ended, or is a new face."""

import math
from collections.abc import Iterator
from itertools import dropwhile
from typing import NamedTuple

import lap
import numpy as np

from vidalign.geometry.arrays import Array
from vidalign.geometry.frame import Geometry
from vidalign.models.model import Model
from vidalign.shots.timing import FAR_STEP
from vidalign.track.following import SURE
from vidalign.track.likeness import TONES, appearances, likeness
from vidalign.track.tracklets import Sighting, Track, Tracklet, by_track

MEMORY_SECONDS = 5.0  # for which a hidden face keeps its id
MAX_OVERLAP_SECONDS = 0.4  # A shape that was sliding off its face may have lasted until that was found again.
TOGETHER_SECONDS = 0.15  # within which tracklets that begin are assigned at once
DRIFT_SECONDS = 0.7  # over which a face's motion says where it will come out
VIEWS, VIEW_SECONDS = 5, 0.45  # the appearances that stand for a face, and the least time between them
# A link needs log odds of 0, and more for a face that took another's place or comes in where one went out. In real
# footage those are mostly new.
MORE_TO_REPLACE, MORE_TO_ENTER = 1.0, 1.0
MAX_GROWTH = 3.5  # times the usual
BESIDE = 1.3  # face widths


class End(NamedTuple):
    """One end of a track or tracklet."""

    seen: Sighting
    size: float  # a little further in, where the face is in full view
    drift: complex  # square pixels a second
    appearances: Array
    steadiness: float  # how alike those are
    beside: set[Track | Tracklet]  # the heads that it may be hidden behind


def link(model: Model, starts: list[Tracklet], tracklets: list[Tracklet], geometry: Geometry) -> None:
    """Give each of `starts` a track. All are of one shot, and `tracklets` holds them too."""
    for group in _groups(starts):
        for start, track in zip(group, _assigned(model, group, tracklets, geometry), strict=True):
            start.track = track or Track()


def _groups(starts: list[Tracklet]) -> Iterator[list[Tracklet]]:
    """Tracklets that begin together and share a frame, and so are different faces."""
    group: list[Tracklet] = []
    for start in sorted(starts, key=lambda start: (start.first.position, start.first.centre.real)):
        is_late = group and start.first.time - group[0].first.time > TOGETHER_SECONDS
        if is_late or any(other.last.position < start.first.position for other in group):
            yield group
            group = []
        group.append(start)
    if group:
        yield group


def _assigned(model: Model, group: list[Tracklet], tracklets: list[Tracklet], geometry: Geometry) -> list[Track | None]:
    candidates = candidates_for(model, group, tracklets, geometry)
    tracks = list(dict.fromkeys(track for _, track, _ in candidates))
    if not tracks:
        return [None] * len(group)
    costs = np.ones((len(group), len(tracks)))
    column_of = {track: column for column, track in enumerate(tracks)}
    for row, track, cues in candidates:
        costs[row, column_of[track]] = _needed(group[row], cues) - model.tracker.link.log_odds(cues)
    _, columns, _ = lap.lapjv(costs, extend_cost=True, cost_limit=0)
    return [tracks[column] if column >= 0 else None for column in columns]


def _needed(start: Tracklet, cues: dict[str, float]) -> float:
    """More too for a tracklet that may be no face at all."""
    return MORE_TO_REPLACE * bool(start.replaces) + MORE_TO_ENTER * cues["left_the_frame"] - min(0, start.best_log_odds)


def candidates_for(
    model: Model, group: list[Tracklet], tracklets: list[Tracklet], geometry: Geometry
) -> list[tuple[int, Track, dict[str, float]]]:
    """Each of the group, by its index, with each track that it can go on from, and the cues for that."""
    beginnings: dict[int, End] = {}
    candidates = []
    for track, own in by_track(sorted(tracklets, key=lambda tracklet: tracklet.last.position)).items():
        rows = [
            row
            for row, start in enumerate(group)
            if start.replaces is not own[-1] and _can_precede(own[-1].last, start.first)
        ]
        if rows:
            end = _end(model, [seen for tracklet in own for seen in tracklet.sightings][::-1], own[-1], tracklets)
        for row in rows:
            start = group[row]
            if row not in beginnings:
                beginnings[row] = _end(model, _onwards(start, tracklets), start, tracklets)
            candidates.append((row, track, _cues(end, beginnings[row], geometry)))
    return candidates


def _onwards(start: Tracklet, tracklets: list[Tracklet]) -> list[Sighting]:
    """Its sightings. A face that comes into view may stumble at first, so a brief one takes its sequels' too."""
    sightings = start.sightings
    for other in tracklets:
        last, is_brief = sightings[-1], sightings[-1].time - start.first.time < VIEW_SECONDS
        if (
            is_brief
            and 0 < other.first.time - last.time < FAR_STEP
            and other.first.distance(last) < 1
            and not other.replaces
        ):
            sightings = sightings + other.sightings
    return sightings


def _can_precede(end: Sighting, start: Sighting) -> bool:
    gap = start.time - end.time
    if _growth(end.size, start.size, abs(gap)) > MAX_GROWTH:
        return False
    if gap <= 0:
        return gap >= -MAX_OVERLAP_SECONDS and start.distance(end) <= 1
    # In the very next frame it has not been missed at all, however far apart the frames are.
    return gap <= MEMORY_SECONDS + 0.2 or start.position == end.position + 1


def _end(model: Model, inwards: list[Sighting], own: Tracklet, tracklets: list[Tracklet]) -> End:
    """`inwards` are the sightings from that end on."""
    seen = inwards[0]
    inner = next((other for other in inwards if abs(other.time - seen.time) >= DRIFT_SECONDS), inwards[-1])
    drift = (seen.centre - inner.centre) / math.copysign(max(abs(seen.time - inner.time), 0.1), seen.time - inner.time)
    views: list[Sighting] = []
    anchors = [other for other in inwards if other.bust is not None]
    is_soon_sure = any(other.fit.presence >= SURE for other in anchors[:3])  # A doubtful one may be between two faces.
    for other in dropwhile(lambda other: is_soon_sure and other.fit.presence < SURE, anchors):
        if len(views) < VIEWS and (not views or abs(other.time - views[-1].time) >= VIEW_SECONDS):
            views.append(other)
    looks = appearances(model, views)
    steps = (looks[1:, :TONES] * looks[:-1, :TONES]).sum(axis=1)
    neighbours = ((other, other.nearest(seen.position)) for other in tracklets if other is not own)
    beside = {
        other.track or other
        for other, there in neighbours
        if abs(there.time - seen.time) < FAR_STEP and there.distance(seen) < BESIDE
    }
    return End(seen, views[:2][-1].size, drift, looks, float(steps.mean()) if len(steps) else 0.9, beside)


def _cues(end: End, start: End, geometry: Geometry) -> dict[str, float]:
    """A hidden face stays where it was, or moves as it does in view. The longer it is hidden, the less that says."""
    before, after = end.seen, start.seen
    gap = min(abs(after.time - before.time), MEMORY_SECONDS)
    moves = [drift * min(gap, seconds) for drift in (end.drift, start.drift) for seconds in (0, 0.3, 1, gap)]
    distance = min(abs(after.centre - before.centre - move) for move in moves) / before.size
    usual_distance = 0.3 + 0.8 * math.sqrt(gap) + 0.5 * abs(end.drift) * min(gap, 1.0) / before.size
    surprise = math.log1p((2 * distance / usual_distance) ** 2)
    is_next = after.position - before.position == 1
    is_far = is_next and gap >= FAR_STEP
    x, y = before.centre.real, before.centre.imag
    is_at_edge = min(x, y, geometry.width - x, geometry.height - y) < before.size / 2
    tones, pattern = likeness(end.appearances, start.appearances)
    return {
        "bias": 1.0,
        "tones": _closeness(tones),
        "pattern": pattern,
        "steadiness": _closeness(min(end.steadiness, start.steadiness)),
        "spread": math.log(usual_distance),
        "distance": surprise * (not is_far),
        "far_distance": surprise * is_far,
        "growth": min(_growth(before.size, after.size, gap), _growth(end.size, start.size, gap)) ** 2,
        "left_the_frame": is_at_edge * min(gap, 1.0),
        "emerges": float(bool(end.beside & start.beside)),
        "next_frame": float(is_next),
        "far": float(is_far),
    }


def _growth(before: float, after: float, seconds: float) -> float:
    """The change of size, over what is usual in that time."""
    return abs(math.log(after / before)) / (0.2 + 0.15 * math.sqrt(seconds))


def _closeness(likeness: float) -> float:
    """Near 1, small differences of likeness tell much."""
    return -math.log(1.01 - min(likeness, 1.0))
