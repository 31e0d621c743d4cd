"""The faces of the present shot: who is followed, who is lost, who has just come in."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from vidalign.arrays import Shape
from vidalign.detect.entry import rough_shapes
from vidalign.frame import Frame
from vidalign.models.model import Model
from vidalign.settings import MOST_FACES, Settings
from vidalign.track import history
from vidalign.track.follower import FAINT, SURE, Follower
from vidalign.track.identity import MEMORY_SECONDS, likeness, predecessor
from vidalign.track.tracks import Sighting, Source, Track

NEWCOMER = 0.5  # the detector's score from which a place is aligned
PROMISING = 0.9  # its score plus half the fit's presence, from which a track is begun
CONVINCING = 1.05  # the detector's mean score plus half the mean presence, from which a track is confirmed
SHORTEST = 0.25  # seconds that a track must last, unless its shot is shorter
PROBATION = 1.0  # seconds after its birth by which a track is confirmed or dropped
BACKOFF = 0.4  # a lost face is sought again after this share of the time that it has been lost


class Cast:
    def __init__(self, model: Model, settings: Settings, on_sighting: Callable[[Sighting, Frame], None]) -> None:
        self._model, self._settings, self._on_sighting = model, settings, on_sighting
        self._follower, self._history = Follower(model), history.History()
        self.active: list[Track] = []
        self._lost: list[Track] = []
        self.reported: list[Track] = []  # confirmed tracks, of this shot or earlier ones, until they are written
        self.dropped_faces = False
        self.over_face_limit = False

    def step(self, number: int, frame: Frame) -> None:
        self._history.add(number, frame)
        for track in list(self.active):
            if sighting := self._follower.step(track, number, frame):
                track.extend(sighting)
                self._on_sighting(sighting, frame)
            else:
                self._lose(track, frame)
        if len(self.active) > 1:
            self._separate(frame)
        for track in self.active:
            self._remember_look(track, frame)
        if self._lost:
            self._seek_lost(number, frame)
        self._review(frame.time)

    def scan(self, number: int, frame: Frame, smallest: float, coarseness: int) -> None:
        found = self._model.detector.detect(frame, smallest * coarseness, NEWCOMER)
        found = found.take(found.sizes >= 0.9 * smallest)
        if len(found.scores) > MOST_FACES and self._settings.max_faces is None:
            self.over_face_limit = True
        found = found.take(np.argsort(-found.sizes, kind="stable"))
        for rough, score in zip(rough_shapes(found, self._model.entry), found.scores, strict=True):
            self._admit(number, frame, rough, float(score))

    def close(self, shot_seconds: float) -> None:
        """End the shot: judge the tracks still on probation by what there is, and forget everyone."""
        for track in [track for track in self.active if not track.confirmed]:
            if _convincing(track, min(SHORTEST, shot_seconds)):
                self._confirm(track)
        self.active, self._lost = [], []
        self._history.clear()

    def forget(self, before: int) -> None:
        """Let go of the sightings before this frame, which have been written."""
        for track in self.reported:
            track.sightings = {number: sighting for number, sighting in track.sightings.items() if number >= before}
        self.reported = [t for t in self.reported if t.sightings or t in self._lost or t in self.active]

    def _admit(self, number: int, frame: Frame, rough: Shape, score: float) -> None:
        centre = complex(rough.mean())
        if any(abs(track.last.centre - centre) < 0.45 * track.last.size for track in self.active):
            return
        if len(self.active) >= (self._settings.max_faces or MOST_FACES):
            if self._settings.max_faces is None:
                self.over_face_limit = True
            else:
                self.dropped_faces = True
            return
        fit = self._follower.enter(frame, rough, score)
        sighting = Sighting.of(number, frame.time, fit, Source.DETECTED)
        if fit.presence < FAINT or score + fit.presence / 2 < PROMISING or self._holder(sighting):
            return
        track = Track(frame.time, sighting, sighting, {number: sighting}, scores=[score])
        track.checked = track.vouched = frame.time
        track.looks.append(self._follower.look(frame, fit))
        self._on_sighting(sighting, frame)
        self._look_back(track)
        self.active.append(track)
        self._continue(track, least_odds=1.0)

    def _look_back(self, track: Track) -> None:
        """Follow a new track into the past, to where its face appeared or to another track's rows."""
        past = Track(track.born, track.first, track.first, looks=track.looks, scores=track.scores)
        past.checked = past.vouched = track.born
        for number, frame in self._history.before(track.first.number):
            sighting = self._follower.step(past, number, frame)
            if sighting is None or self._holder(sighting):
                break
            past.extend(sighting)
            self._remember_look(past, frame)
            past.confirmed = len(past.scores) > 3  # Enough is known, and the detector can look less often.
            self._on_sighting(sighting, frame)
        past.trim()
        for other in self.active:
            past.leave(other)
        track.sightings = dict(reversed(past.sightings.items())) | track.sightings
        track.first = past.last

    def _remember_look(self, track: Track, frame: Frame) -> None:
        """At each of the detector's checks; but not beside another face, which the shape may have slid onto."""
        now = track.last
        if track.checked == now.time and (now.fit.presence >= SURE or len(track.looks) < 2):
            others = (other.sightings.get(now.number) for other in self.active if other is not track)
            if not any(other is not None and other.apart(now) < 0.9 for other in others):
                track.looks.append(self._follower.look(frame, now.fit))

    def _holder(self, sighting: Sighting) -> bool:
        others = (track.sightings.get(sighting.number) for track in (*self.active, *self.reported))
        return any(other is not None and other.same_face(sighting) for other in others)

    def _lose(self, track: Track, frame: Frame) -> None:
        self.active.remove(track)
        track.trim()
        if not track.confirmed and _convincing(track, SHORTEST):
            track = self._confirm(track)
        if track.confirmed:
            track.searched = track.last.time
            track.note_drift()
            x, y = track.last.centre.real, track.last.centre.imag
            track.at_edge = min(x, y, frame.geometry.width - x, frame.geometry.height - y) < track.last.size / 2
            self._lost.append(track)

    def _separate(self, frame: Frame) -> None:
        """Where two tracks have come to one face, leave it to the one that it looks like, and that came smoothly."""
        for pair in list(combinations(self.active, 2)):
            if pair[0].last.same_face(pair[1].last) and all(track in self.active for track in pair):
                look = [self._follower.look(frame, max(pair, key=lambda track: track.last.fit.presence).last.fit)]
                loser, winner = sorted(
                    pair, key=lambda track: (track.confirmed, likeness(track.looks, look) - track.swerve)
                )
                loser.leave(winner)
                self._lose(loser, frame)

    def _seek_lost(self, number: int, frame: Frame) -> None:
        time = frame.time
        self._lost = [
            track for track in self._lost if time - track.last.time < MEMORY_SECONDS + history.SECONDS + PROBATION
        ]
        for track in list(self._lost):
            missing = time - track.last.time
            if track in self._lost and missing <= MEMORY_SECONDS and time - track.searched >= BACKOFF * missing:
                track.searched = time
                score, rough = self._follower.glimpse(frame, track.last.fit.shape + track.drift * min(missing, 0.3))
                if rough is not None and score >= NEWCOMER:
                    self._admit(number, frame, rough, score)

    def _review(self, time: float) -> None:
        for track in [track for track in self.active if not track.confirmed]:
            over = time - track.born > PROBATION  # At a very low frame rate, three looks would take longer.
            if (over or len(track.scores) >= 3) and _convincing(track, SHORTEST):
                self._confirm(track)
            elif over:
                self.active.remove(track)

    def _confirm(self, track: Track) -> Track:
        if earlier := self._continue(track, least_odds=0.0):
            return earlier
        track.confirmed = True
        self.reported.append(track)
        return track

    def _continue(self, track: Track, least_odds: float) -> Track | None:
        """Make the track part of the lost one that it most likely is, if any."""
        earlier = predecessor(track, self._lost, least_odds)
        if earlier is not None:
            self._lost.remove(earlier)
            earlier.absorb(track)
            self.active = [earlier if other is track else other for other in self.active]
        return earlier


def _convincing(track: Track, seconds: float) -> bool:
    presence = np.mean([sighting.fit.presence for sighting in track.sightings.values()] or [0.0])
    long_enough = track.last.time - track.first.time >= 0.99 * seconds
    return bool(long_enough and np.mean(track.scores) + presence / 2 >= CONVINCING)
