"""One face in one shot, while it is being followed."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from vidalign.align.aligner import Fit
from vidalign.align.tile import FACE
from vidalign.arrays import Array, Shape

LOOKS = 12  # appearances that a track remembers
VELOCITY_SECONDS = 0.04  # over which the velocity that seeds the next frame is averaged
DRIFT_SECONDS = 0.7  # and the one that says where a hidden face will come out
RETRACT_SECONDS = 1.0


class Source(IntEnum):
    DETECTED = 0
    TRACKED = 1
    REINITIALIZED = 2
    INTERPOLATED = 3


@dataclass(slots=True)
class Sighting:
    number: int
    time: float
    fit: Fit
    centre: complex
    size: float  # about the face's width
    source: Source
    vouched: bool = False  # the detector saw a face here too
    refined: Shape | None = None

    @staticmethod
    def of(number: int, time: float, fit: Fit, source: Source) -> "Sighting":
        return Sighting(number, time, fit, fit.shift, FACE * abs(fit.scale_rotation), source, source == Source.DETECTED)

    def apart(self, other: "Sighting") -> float:
        """The distance between centres, in face widths."""
        return abs(self.centre - other.centre) / max(self.size, other.size)

    def same_face(self, other: "Sighting") -> bool:
        return self.apart(other) < 0.4


@dataclass(eq=False)
class Track:
    born: float  # when the detector found it; looking back may begin it earlier
    first: Sighting
    last: Sighting
    sightings: dict[int, Sighting] = field(default_factory=dict)  # by frame number, until they are written
    velocity: complex = 0j  # square pixels a second
    drift: complex = 0j  # the same, over longer, as it was when the face was lost
    swerve: float = 0.0  # face widths by which it has lately left its path
    looks: deque[Array] = field(default_factory=lambda: deque(maxlen=LOOKS))
    scores: list[float] = field(default_factory=list)  # the detector's, until the track is confirmed
    confirmed: bool = False
    at_edge: bool = False  # it was lost at the frame's edge
    checked: float = 0.0  # when the detector last looked at it
    vouched: float = 0.0  # and when it last saw it
    searched: float = -np.inf  # when it was last sought from many starts
    id: int | None = None

    def extend(self, sighting: Sighting) -> None:
        step = sighting.time - self.last.time
        if step:  # Negative when the face is followed into the past.
            speed = (sighting.centre - self.last.centre) / step
            self.swerve = max(abs((speed - self.velocity) * step) / sighting.size, self.swerve * 0.5 ** abs(step / 0.2))
            self.velocity += (speed - self.velocity) / (1 + VELOCITY_SECONDS / abs(step))
        self.last = self.sightings[sighting.number] = sighting

    def seed(self, time: float) -> Shape:
        """The last shape, moved on as the face was moving, by at most a third of its width."""
        move = self.velocity * max(-0.1, min(time - self.last.time, 0.1))
        return self.last.fit.shape + move / max(1.0, 3 * abs(move) / self.last.size)

    def trim(self) -> None:
        """Take back the doubtful end of a track that is lost: the shape was already sliding off."""
        self._retract(lambda sighting: not sighting.vouched and sighting.fit.presence < 0.6)

    def note_drift(self) -> None:
        recent = (s for s in self.sightings.values() if s.time >= self.last.time - DRIFT_SECONDS)
        earlier = next(recent, self.last)
        self.drift = (self.last.centre - earlier.centre) / max(self.last.time - earlier.time, 0.1)

    def leave(self, other: "Track") -> None:
        """Take back the sightings in which this track was being drawn onto the other's face."""
        self._retract(lambda own: (theirs := other.sightings.get(own.number)) is not None and own.apart(theirs) < 0.5)

    def _retract(self, wrong: Callable[[Sighting], bool]) -> None:
        """Sightings are held in the order in which they were made. The oldest may be in written rows, and stay."""
        end = self.last.time
        while self.sightings and wrong(self.last) and abs(end - self.last.time) < RETRACT_SECONDS:
            del self.sightings[self.last.number]
            self.last = next(reversed(self.sightings.values()), self.first)

    def absorb(self, later: "Track") -> None:
        self.sightings = {n: s for n, s in self.sightings.items() if n < later.first.number} | later.sightings
        self.looks.extend(later.looks)
        self.last, self.velocity = later.last, later.velocity
        self.checked, self.vouched = later.checked, later.vouched
        self.scores += later.scores
