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
from vidalign.track.likeness import appearances, likeness_cues
from vidalign.track.tracklets import CLOSE, Sighting, Track, Tracklet, by_track

MEMORY_SECONDS = 5.0  # for which a hidden face keeps its id
MAX_OVERLAP_SECONDS = 0.4  # A shape that was sliding off its face may have lasted until that was found again.
TOGETHER_SECONDS = 0.15  # within which tracklets that begin are assigned at once
DRIFT_SECONDS = 0.7  # over which a face's motion says where it will come out
VIEWS, VIEW_SECONDS = 8, 0.24  # the appearances that stand for a face, and the least time between them
# The log odds that a link needs, since a wrong id is worse than a new one; and how much more for a face that took
# another's place or comes in where one went out. In real footage those are mostly new.
TO_LINK, MORE_TO_REPLACE, MORE_TO_ENTER = 1.0, 0.5, 1.5
LESS_TO_EMERGE = 2.0  # A face that went behind another has to come out, whichever way it has turned meanwhile.
LAST_RESORT = 0.01  # scales the cost of a link that passes only for that reason
MAX_GROWTH = 3.5  # times the usual
BESIDE, MEETING_SECONDS = 1.3, 0.5  # face widths from another face, so near a tracklet's end, that make a meeting
MAX_SEQUEL_GROWTH = 0.3  # the log of the ratio of sizes
SLIDE_SECONDS = 0.3  # that a shape may take from one of them to the other


class End(NamedTuple):
    """One end of a track or tracklet."""

    seen: Sighting
    size: float  # a little further in, where the face is in full view
    drift: complex  # square pixels a second
    appearances: Array
    is_meeting: bool  # with another face, which it may go behind or come out of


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
        costs[row, column_of[track]] = _cost(group[row], cues, model.tracker.link.log_odds(cues))
    _, columns, _ = lap.lapjv(costs, extend_cost=True, cost_limit=0)
    return [tracks[column] if column >= 0 else None for column in columns]


def _cost(start: Tracklet, cues: dict[str, float], log_odds: float) -> float:
    """Under 0 for a link that may be made. One that passes only because its face emerges is the last resort."""
    cost = _needed(start, cues) - log_odds
    return min(cost, LAST_RESORT * (cost - LESS_TO_EMERGE * cues["emerges"]))


def _needed(start: Tracklet, cues: dict[str, float]) -> float:
    """A tracklet that may be no face needs more. One in the next far frame needs less, having no other way to go on."""
    least = max(0.0 if cues["far"] else TO_LINK, -start.best_log_odds)
    more = MORE_TO_REPLACE * bool(start.replaces) + MORE_TO_ENTER * cues["left_the_frame"]
    return least + more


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
            if start.replaces is not own[-1] and _can_precede(own[-1], start.first)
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
    while (last := sightings[-1]).time - start.first.time < 2 * VIEW_SECONDS:
        sequels = [other for other in tracklets if 0 < other.first.time - last.time < FAR_STEP and not other.replaces]
        sequel = min(sequels, key=lambda other: other.first.distance(last), default=None)
        if sequel is None or sequel.first.distance(last) >= CLOSE:
            break
        sightings = sightings + sequel.sightings
    return sightings


def _can_precede(earlier: Tracklet, start: Sighting) -> bool:
    end, gap = earlier.last, start.time - earlier.last.time
    if _growth(end.size, start.size, abs(gap)) > MAX_GROWTH:
        return False
    if gap <= 0:
        return gap >= -MAX_OVERLAP_SECONDS and earlier.nearest(start.position).distance(start) < CLOSE
    # In the very next frame it has not been missed at all, however far apart the frames are.
    return gap <= MEMORY_SECONDS + 0.2 or start.position == end.position + 1


def _end(model: Model, inwards: list[Sighting], own: Tracklet, tracklets: list[Tracklet]) -> End:
    """`inwards` are the sightings from that end on."""
    seen, anchors = inwards[0], [other for other in inwards if other.bust is not None]
    is_meeting = any(_is_beside(other, own, seen) for other in tracklets if other is not own)
    is_meeting |= own.split_at_meeting and seen is own.last
    if is_meeting:  # Its shape may be on its way from one face to the other, so it is judged from further in.
        inwards = inwards[min(len(inwards) // 3, sum(abs(one.time - seen.time) < SLIDE_SECONDS for one in inwards)) :]
        seen, anchors = inwards[0], [other for other in inwards if other.bust is not None] or anchors
    inner = next((other for other in inwards if abs(other.time - seen.time) >= DRIFT_SECONDS), inwards[-1])
    drift = (seen.centre - inner.centre) / math.copysign(max(abs(seen.time - inner.time), 0.1), seen.time - inner.time)
    views: list[Sighting] = []
    is_soon_sure = any(other.fit.presence >= SURE for other in anchors[:3])  # A doubtful one may be between two faces.
    for other in dropwhile(lambda other: is_soon_sure and other.fit.presence < SURE, anchors):
        if len(views) < VIEWS and (not views or abs(other.time - views[-1].time) >= VIEW_SECONDS):
            views.append(other)
    return End(seen, views[:3][-1].size, drift, appearances(model, views), is_meeting)


def _is_beside(other: Tracklet, own: Tracklet, end: Sighting) -> bool:
    """Whether it is a second face, near this end of `own`. A sequel of `own` is not: they share no frame, and are of
    one size. A face in front may be lost just before the one behind it comes out."""
    there = other.nearest(end.position)
    here = own.at(there.position)
    if here is None and abs(math.log(there.size / end.size)) > MAX_SEQUEL_GROWTH:
        here = end
    is_near = here is not None and abs(there.time - end.time) < MEETING_SECONDS and there.distance(here) < BESIDE
    return is_near and other.best_log_odds >= 0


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
    return likeness_cues(end.appearances, start.appearances) | {
        "spread": math.log(usual_distance),
        "distance": surprise * (not is_far),
        "far_distance": surprise * is_far,
        "growth": min(_growth(before.size, after.size, gap), _growth(end.size, start.size, gap)) ** 2,
        "left_the_frame": is_at_edge * min(gap, 1.0),
        "emerges": float(end.is_meeting and start.is_meeting and not is_far),
        "next_frame": float(is_next),
        "far": float(is_far),
    }


def _growth(before: float, after: float, seconds: float) -> float:
    """The change of size, over what is usual in that time."""
    return abs(math.log(after / before)) / (0.2 + 0.15 * math.sqrt(seconds))
