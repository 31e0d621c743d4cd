"""One face in one shot, while it is being followed."""

import cmath
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum

from vidalign.align.aligner import Fit
from vidalign.arrays import Array, Shape

MAX_APPEARANCES = 12  # that a track remembers
VELOCITY_SECONDS = 0.04  # over which the velocity that seeds the next frame is averaged
DRIFT_SECONDS = 0.7  # and the one that says where a hidden face will come out
SWERVE_HALF_LIFE = 0.2  # seconds
MAX_RETRACT_SECONDS = 1.0
SAME_FACE_DISTANCE = 0.4  # face widths between two centres, under which both shapes lie on one face


class FoundBy(IntEnum):
    """The codes of the `source` column."""

    DETECTED = 0
    TRACKED = 1
    REINITIALIZED = 2
    INTERPOLATED = 3


@dataclass(slots=True)
class Observation:
    """One face in one frame."""

    position: int  # of the frame, among those that the tracker was given
    time: float
    fit: Fit
    centre: complex
    size: float  # about the face's width
    found_by: FoundBy
    dark: bool  # too faint for the forests to say whether it is a face
    detected: bool = False  # the detector saw a face here too
    score: float | None = None  # the detector's, where it was asked
    appearance: Array | None = None  # now and then
    refined: Shape | None = None

    @property
    def turns(self) -> int:
        """The face's roll, in clockwise quarter turns from 0 to 3."""
        return round(cmath.phase(self.fit.scale_rotation) / (math.pi / 2)) % 4

    @property
    def tilt(self) -> float:
        """Degrees from the nearest quarter turn."""
        return abs((math.degrees(cmath.phase(self.fit.scale_rotation)) + 45) % 90 - 45)

    def distance(self, other: "Observation") -> float:
        """Between centres, in face widths."""
        return abs(self.centre - other.centre) / max(self.size, other.size)


@dataclass(eq=False)
class Track:
    found_at: float  # when the detector found it; looking back may begin it earlier
    first: Observation
    last: Observation
    checked_at: float  # when the detector last checked it
    detected_at: float  # and when it last saw it
    searched_at: float = -math.inf  # when it was last sought, from many starts or as a lost face
    observations: dict[int, Observation] = field(default_factory=dict)  # by position, until they are written
    appearances: deque[Array] = field(default_factory=lambda: deque(maxlen=MAX_APPEARANCES))
    velocity: complex = 0j  # square pixels a second
    drift: complex = 0j  # the same, over longer, as it was when the face was lost
    swerve: float = 0.0  # face widths by which it has lately left its path
    confirmed: bool = False
    lost_at_edge: bool = False
    hidden_behind: "Track | None" = None  # the face beside which it was lost
    replaced: bool = False  # it ended because another face took its place
    id: int | None = None

    @staticmethod
    def starting_with(observation: Observation) -> "Track":
        time = observation.time
        track = Track(found_at=time, first=observation, last=observation, checked_at=time, detected_at=time)
        track.observations[observation.position] = observation
        return track

    @property
    def scores(self) -> list[float]:
        """The detector's. Its checks of frames that the face was not in say nothing against the track."""
        return [seen.score for seen in self.observations.values() if seen.score is not None]

    def extend(self, observation: Observation) -> None:
        step = observation.time - self.last.time  # negative when the face is followed into the past
        if step:
            velocity = (observation.centre - self.last.centre) / step
            swerve = abs((velocity - self.velocity) * step) / observation.size
            self.swerve = max(swerve, self.swerve * 0.5 ** abs(step / SWERVE_HALF_LIFE))
            self.velocity += (velocity - self.velocity) / (1 + VELOCITY_SECONDS / abs(step))
        self.observations[observation.position] = observation
        self.last = observation

    def seed(self, time: float) -> Shape:
        """The last shape, moved on as the face was moving, for at most 0.1 s and by at most a third of its width."""
        move = self.velocity * max(-0.1, min(time - self.last.time, 0.1))
        return self.last.fit.shape + move / max(1.0, 3 * abs(move) / self.last.size)

    def is_near(self, observation: Observation, widths: float) -> bool:
        """Whether this track, in that observation's frame, is within so many face widths of it."""
        own = self.observations.get(observation.position)
        return own is not None and own.distance(observation) < widths

    def has_face_of(self, observation: Observation) -> bool:
        """A shape that lies the wrong way up on a face is further from its centre."""
        own = self.observations.get(observation.position)
        if own is None:
            return False
        crosswise = abs(cmath.phase(own.fit.scale_rotation / observation.fit.scale_rotation)) > math.radians(70)
        return own.distance(observation) < (2 if crosswise else 1) * SAME_FACE_DISTANCE

    def shortly_before(self) -> Observation:
        """The first observation within `DRIFT_SECONDS` of the last."""
        recent = (seen for seen in self.observations.values() if seen.time >= self.last.time - DRIFT_SECONDS)
        return next(recent, self.last)

    def measure_drift(self) -> None:
        earlier = self.shortly_before()
        self.drift = (self.last.centre - earlier.centre) / max(self.last.time - earlier.time, 0.1)

    def retract_doubtful_end(self, min_presence: float) -> None:
        """For a track that is lost: its shape was already sliding off the face."""
        self._retract(lambda observation: not observation.detected and observation.fit.presence < min_presence)

    def retract_from(self, other: "Track") -> None:
        """Take back the observations in which this track was being drawn onto the other's face."""
        self._retract(lambda observation: other.is_near(observation, 0.5))

    def _retract(self, is_wrong: Callable[[Observation], bool]) -> None:
        """Observations are held in the order in which they were made. The oldest may be in written rows, and stay."""
        end = self.last.time
        while self.observations and is_wrong(self.last) and abs(end - self.last.time) < MAX_RETRACT_SECONDS:
            del self.observations[self.last.position]
            self.last = next(reversed(self.observations.values()), self.first)

    def absorb(self, later: "Track") -> None:
        start = later.first.position
        earlier = {position: seen for position, seen in self.observations.items() if position < start}
        self.observations = earlier | later.observations
        self.appearances.extend(later.appearances)
        self.replaced = False
        self.hidden_behind = None
        self.first = min(self.first, later.first, key=lambda observation: observation.position)
        self.last = later.last
        self.velocity = later.velocity
        self.checked_at = later.checked_at
        self.detected_at = later.detected_at

    def split_off(self, position: int) -> "Track":
        """Move the observations from this position on to a new track, which is on probation from the last of them."""
        moved = {at: seen for at, seen in self.observations.items() if at >= position}
        later = Track.starting_with(self.last)
        later.observations = moved
        later.first = moved[min(moved)]
        later.velocity = self.velocity
        later.detected_at = self.detected_at
        later.appearances.extend(seen.appearance for seen in moved.values() if seen.appearance is not None)
        own = [one for one in self.appearances if not any(one is seen.appearance for seen in moved.values())]
        self.appearances = deque(own or self.appearances, maxlen=MAX_APPEARANCES)
        self.observations = {at: seen for at, seen in self.observations.items() if at < position}
        self.last = next(reversed(self.observations.values()), self.first)
        return later

    def forget_before(self, position: int) -> None:
        self.observations = {at: seen for at, seen in self.observations.items() if at >= position}
