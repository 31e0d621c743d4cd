"""A face in one frame, an unbroken run of those, and the track that such runs make."""

import cmath
import math
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, replace
from enum import IntEnum
from operator import attrgetter
from typing import NamedTuple

from vidalign.align.aligner import Fit
from vidalign.align.tile import FACE
from vidalign.geometry.arrays import Array, Grey, Shape

SAME_FACE = 0.4  # face widths between two centres, under which both shapes lie on one face
CLOSE = 0.6  # and under which one may be sliding onto the other's face
CROSSWISE = math.radians(70)


class FoundBy(IntEnum):
    """The codes of the `source` column."""

    DETECTED = 0
    TRACKED = 1
    REINITIALIZED = 2
    INTERPOLATED = 3


class Lately(NamedTuple):
    """When each was last done to a face, which says when it is due again."""

    checked: float  # by the detector
    detected: float
    searched: float = -math.inf  # from many starts


@dataclass(slots=True, eq=False)
class Sighting:
    position: int  # of the frame, among those that the tracker was given
    time: float
    fit: Fit
    found_by: FoundBy
    head: Grey  # a small picture of it
    lately: Lately
    dark: bool = False  # too faint for the forests to say whether it is a face
    is_blend: bool = False  # of the fits on either side, so that it needed none of its own
    score: float | None = None  # the detector's, where it was asked
    log_odds: float | None = None  # that it is a face, likewise
    bust: Grey | None = None  # a wider picture, at anchors
    appearance: Array | None = None  # from the two pictures, once it is needed
    refined: Shape | None = None
    readings: Array | None = None  # what the measures' networks make of its close-ups, unless it is a blend

    @property
    def centre(self) -> complex:
        return self.fit.shift

    @property
    def size(self) -> float:
        """About the face's width."""
        return FACE * abs(self.fit.scale_rotation)

    @property
    def roll(self) -> float:
        return cmath.phase(self.fit.scale_rotation)

    @property
    def is_detected(self) -> bool:
        return self.lately.detected == self.time

    def distance(self, other: "Sighting") -> float:
        """Between centres, in face widths."""
        return abs(self.centre - other.centre) / max(self.size, other.size)

    def has_face_of(self, other: "Sighting") -> bool:
        """A shape that lies the wrong way up on a face is further from its centre."""
        is_crosswise = abs(cmath.phase(self.fit.scale_rotation / other.fit.scale_rotation)) > CROSSWISE
        return self.distance(other) < (2 if is_crosswise else 1) * SAME_FACE


@dataclass(eq=False)
class Track:
    """One face in one shot, which its tracklets share."""

    is_accepted: bool = False
    id: int | None = None  # from its first row on


@dataclass(eq=False)
class Tracklet:
    """A face that was followed through consecutive frames without a doubt."""

    sightings: list[Sighting]  # in the order of time, unless it is being followed back
    velocity: complex = 0j  # square pixels a second
    best_log_odds: float = -math.inf  # that it is a face
    replaces: "Tracklet | None" = None  # the other person, whose place it took from one frame to the next
    split_at_meeting: bool = False  # whether it ends because another face came out beside it or went behind it
    track: Track | None = None  # once it has been linked

    @property
    def first(self) -> Sighting:
        return self.sightings[0]

    @property
    def last(self) -> Sighting:
        return self.sightings[-1]

    @property
    def seconds(self) -> float:
        return abs(self.last.time - self.first.time)

    def at(self, position: int) -> Sighting | None:
        index = position - self.first.position
        return self.sightings[index] if 0 <= index < len(self.sightings) else None

    def nearest(self, position: int) -> Sighting:
        return self.sightings[min(max(0, position - self.first.position), len(self.sightings) - 1)]

    def index_at(self, time: float) -> int:
        """Of the first sighting from that time on."""
        return bisect_left(self.sightings, time, key=attrgetter("time"))

    def split_off_before(self, position: int, at_meeting: bool = False) -> "Tracklet":
        """Gives the earlier sightings as a tracklet of their own, which keeps the track. This one may still be live."""
        index = position - self.first.position
        earlier = replace(self, sightings=self.sightings[:index], split_at_meeting=at_meeting)
        self.sightings, self.replaces, self.track = self.sightings[index:], None, None
        return earlier


def by_track(tracklets: list[Tracklet]) -> dict[Track, list[Tracklet]]:
    own = defaultdict(list)
    for tracklet in tracklets:
        if tracklet.track is not None:
            own[tracklet.track].append(tracklet)
    return own
