"""Decides whether a face that turns up is one that was lost, by where it is and how it looks."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from vidalign.arrays import Array, Shape
from vidalign.frame import Geometry
from vidalign.models.thresholds import Thresholds
from vidalign.shots.timing import FAR_STEP
from vidalign.track.likeness import likeness
from vidalign.track.tracks import Observation, Track

MEMORY_SECONDS = 5.0  # for which a hidden face keeps its id
# A shape that was sliding off its face may have lasted a moment longer than the face took to be found again.
MAX_OVERLAP_SECONDS = 0.4
EDGE_PENALTY = 1.5  # log odds against a face that left the frame: where one went out, others come in
LIKENESS_WEIGHT = 28.0  # log odds for each unit of likeness
STEADY_MARGIN = 0.16  # a face that hardly changed, as in a video call, must return within this of its usual likeness
MAX_PLACE_LOG_ODDS = 1.5  # so that the right place never makes up for the wrong appearance
MIN_NEXT_FRAME_LOG_ODDS = 0.8  # a face that goes as another comes, between far frames, may well have moved there
BESIDE = 1.0  # face widths
EMERGING_LOG_ODDS = 3.0  # for a face that comes out from behind the very head that hid one
REPLACED_LOG_ODDS = -1.0  # of any place, for a face whose own has been taken
BACKOFF = 0.4  # a lost face is sought again after this share of the time that it has been lost


class LostTracks:
    """The tracks whose faces may still return."""

    def __init__(self, thresholds: Thresholds) -> None:
        self._thresholds = thresholds
        self.tracks: list[Track] = []

    def add(self, track: Track, geometry: Geometry, others: Iterable[Track] = ()) -> None:
        track.hidden_behind = next((other for other in others if other.is_near(track.last, BESIDE)), None)
        x, y = track.last.centre.real, track.last.centre.imag
        track.lost_at_edge = min(x, y, geometry.width - x, geometry.height - y) < track.last.size / 2
        track.searched_at = track.last.time
        track.measure_drift()
        self.tracks.append(track)

    def keep_only(self, is_wanted: Callable[[Track], bool]) -> None:
        self.tracks = list(filter(is_wanted, self.tracks))

    def places_to_search(self, time: float) -> list[Shape]:
        """Where lost faces were last. Each is sought less and less often."""
        places = []
        for track in self.tracks:
            missing = time - track.last.time
            if missing <= MEMORY_SECONDS and time - track.searched_at >= BACKOFF * missing:
                track.searched_at = time
                places.append(track.last.fit.shape + track.drift * min(missing, 0.3))
        return places

    def may_precede(self, found: Track) -> bool:
        return any(_can_precede(track.last, found.first) for track in self.tracks)

    def take_predecessor(self, found: Track, min_log_odds: float) -> Track | None:
        """The track that `found` most likely continues, if any. It is lost no longer."""
        best, best_log_odds = None, min_log_odds
        for track in self.tracks:
            if _can_precede(track.last, found.first):
                log_odds = log_odds_of_return(track, found.first, found.appearances, self._thresholds)
                if log_odds > best_log_odds:
                    best, best_log_odds = track, log_odds
        if best is not None:
            self.tracks.remove(best)
        return best


def log_odds_of_return(track: Track, start: Observation, appearances: Iterable[Array], thresholds: Thresholds) -> float:
    """That a face which turns up at `start`, and has these appearances, is the track's."""
    known = np.array(track.appearances)
    if track.hidden_behind is not None and track.hidden_behind.is_near(start, BESIDE):
        return LIKENESS_WEIGHT * (likeness(known, appearances) - thresholds.even_likeness) + EMERGING_LOG_ODDS
    steadiness = float((known[1:] * known[:-1]).sum()) / max(1, len(known) - 1)  # the likeness of each to the next
    even = max(thresholds.even_likeness, steadiness - STEADY_MARGIN)
    return LIKENESS_WEIGHT * (likeness(known, appearances) - even) + _log_odds_by_place(track, start)


def claim_to(appearance: Array, track: Track) -> float:
    """A track's claim to a face that another has too. A shape that is being hidden swerves, and shrinks or swells."""
    growth = math.log(track.last.size / track.shortly_before().size)
    return likeness(track.appearances, [appearance]) - track.swerve - 0.5 * abs(growth)


def _can_precede(end: Observation, start: Observation) -> bool:
    gap = start.time - end.time
    if gap <= 0:
        return gap >= -MAX_OVERLAP_SECONDS and start.distance(end) <= 1
    # In the very next frame it has not been missed at all, however far apart the frames are.
    return gap <= MEMORY_SECONDS + 0.2 or start.position == end.position + 1


def _log_odds_by_place(track: Track, start: Observation) -> float:
    """A hidden face stays where it was, or goes on as it was going. The longer it is hidden, the less that says."""
    if track.replaced:
        return REPLACED_LOG_ODDS
    end = track.last
    gap = min(abs(start.time - end.time), MEMORY_SECONDS)
    moves = 0, track.velocity * min(gap, 0.3), track.drift * min(gap, 1.0), track.drift * gap
    distance = min(abs(start.centre - end.centre - move) for move in moves) / end.size
    usual_distance = 0.3 + 0.8 * math.sqrt(gap) + 0.5 * abs(track.drift) * min(gap, 1.0) / end.size
    growth = math.log(start.size / end.size)
    usual_growth = 0.2 + 0.15 * math.sqrt(gap)
    log_odds = 2.0 - 2 * math.log(usual_distance) - 1.5 * math.log1p((2 * distance / usual_distance) ** 2)
    log_odds -= (growth / usual_growth) ** 2 / 2
    if track.lost_at_edge:
        log_odds -= EDGE_PENALTY * min(gap, 1.0)
    if gap >= FAR_STEP and abs(start.position - end.position) == 1:
        log_odds = max(log_odds, MIN_NEXT_FRAME_LOG_ODDS)
    return min(log_odds, MAX_PLACE_LOG_ODDS)
