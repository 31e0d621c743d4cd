"""The tracks of the present shot: how they begin, are confirmed, are lost and go on."""

from vidalign.frame import Frame
from vidalign.models.model import Model
from vidalign.shots.dissolves import Dissolve
from vidalign.shots.timing import FAR_STEP, passes_tick
from vidalign.track.detection import Candidate, detect_near
from vidalign.track.evidence import is_face, is_promising
from vidalign.track.follower import Follower
from vidalign.track.history import LOOK_BACK_SECONDS, History
from vidalign.track.identity import MEMORY_SECONDS, LostTracks, claim_to
from vidalign.track.likeness import describe_appearance
from vidalign.track.refinement import RefinementQueue
from vidalign.track.replacement import find_replacement
from vidalign.track.tracks import SAME_FACE_DISTANCE, FoundBy, Observation, Track

MIN_TRACK_SECONDS = 0.25  # unless its shot is shorter
PROBATION_SECONDS = 1.0  # after it is found, by which a track is confirmed or dropped
MIN_CHECKS = 3  # by the detector, after which a track can be confirmed before its probation is over
# A lost track waits for its face to return, for that face to be found by a scan, and for its probation.
LOST_SECONDS = MEMORY_SECONDS + LOOK_BACK_SECONDS + PROBATION_SECONDS
CLEAR_LOG_ODDS = 1.0  # from which a new face is taken for a lost one without waiting for its probation
MAX_LOOK_BACK_GAP = 0.15  # seconds without the face, after which looking back ends
MAX_CLUTTER = 4  # tracks that may be followed beyond `max_faces`
REVIEW_SECONDS = LOOK_BACK_SECONDS / 2  # between tests of whether a face has been replaced


class ShotTracks:
    def __init__(self, model: Model, max_faces: int) -> None:
        self._model = model
        self._thresholds = model.thresholds
        self._max_faces = max_faces
        self._follower = Follower(model)
        self._history = History()
        self._time: float | None = None  # of the latest frame
        self._step = 0.0  # seconds from the one before
        self._lost = LostTracks(model.thresholds)
        self.active: list[Track] = []
        self.reported: list[Track] = []  # confirmed tracks, of this shot or earlier ones, until they are written
        self.refinement = RefinementQueue(model.ensemble, self._follower.aligner)
        self.left_out_faces = False  # for want of room under `max_faces`

    def step(self, position: int, frame: Frame) -> None:
        """Follow every face into the next frame."""
        self._step = 0.0 if self._time is None else frame.time - self._time
        self._time = frame.time
        self._history.add(position, frame)
        for track in list(self.active):
            if observation := self._follower.step(track, position, frame):
                track.extend(observation)
                self.refinement.add(observation, frame)
            else:
                self._lose(track, frame)
        if len(self.active) > 1:
            self._separate(frame)
        for track in self.active:
            self._remember_appearance(track, frame)
        if passes_tick(frame.time - self._step, frame.time, REVIEW_SECONDS):
            for track in list(self.active):
                self._split_if_replaced(track, is_ending=False)
        if self._lost.tracks:
            self._seek_lost(position, frame)
        self._review_probations(frame.time)

    def admit(self, position: int, frame: Frame, candidate: Candidate, min_size: float = 0.0) -> None:
        """Begin a track, if the candidate is a face of at least this width that no track has."""
        centre = complex(candidate.rough.mean())
        in_place = (track for track in self.active if abs(track.last.centre - centre) < 0.45 * track.last.size)
        if not all(map(self._may_be_clutter, in_place)):
            return
        full = self._is_full()
        if full and self.left_out_faces:
            return
        fit = self._follower.fit_candidate(frame, candidate)
        observation = self._follower.observe(position, frame, fit, FoundBy.DETECTED)
        if observation.size < min_size:
            return
        observation.score = candidate.score
        track = Track.starting_with(observation)
        if not is_promising(observation, candidate.score, self._thresholds) or not self._make_room_for(track):
            return
        if full:
            self.left_out_faces = not self._may_be_clutter(track)
            return
        self._describe(track, frame)
        self.refinement.add(observation, frame)
        self._look_back(track)
        self.active.append(track)
        self._join_to_lost(track, CLEAR_LOG_ODDS)

    def faces(self) -> list[Observation]:
        """In the latest frame, leaving out what may be clutter."""
        return [track.last for track in self.active if not self._may_be_clutter(track)]

    def has_just_lost_one(self, position: int) -> bool:
        return any(track.last.position == position - 1 for track in self._lost.tracks)

    def close(self, shot_seconds: float) -> None:
        """End every track, judging those on probation by what there is."""
        for track in list(self.active):
            self._split_if_replaced(track, is_ending=True)
        for track in list(self.active):
            if not track.confirmed and self._is_convincing(track, min(MIN_TRACK_SECONDS, shot_seconds)):
                self._confirm(track)
        self.active, self._lost.tracks = [], []
        self._time = None
        self._history.clear()

    def split(self, dissolve: Dissolve) -> None:
        """Let no track cross the middle of a dissolve that is over. What goes on after it is a new track."""
        self._history.forget_before(dissolve.middle)
        self._lost.keep_only(lambda track: track.first.position >= dissolve.middle)
        for track in dict.fromkeys([*self.reported, *self.active]):
            if not (track.observations and track.first.position < dissolve.middle <= track.last.position):
                continue
            if track in self.active:
                self._go_on_as_new_track(track, dissolve.middle)
            elif (later := track.split_off(dissolve.middle)).last.position > dissolve.end:  # Else it was fading out.
                later.confirmed = True
                self.reported.append(later)
            if track.confirmed and track.first.position > dissolve.start:  # The new face fading in.
                self.reported.remove(track)

    def forget_before(self, position: int) -> None:
        """Let go of observations that have been written."""
        for track in self.reported:
            track.forget_before(position)
        alive = {*self.active, *self._lost.tracks}
        self.reported = [track for track in self.reported if track.observations or track in alive]

    def _may_be_clutter(self, track: Track) -> bool:
        return not track.confirmed and not self._is_convincing(track, min_seconds=0)

    def _make_room_for(self, new: Track) -> bool:
        """Whether its place is free. A clear face takes it from tracks that may be clutter."""
        holders = [track for track in self.active if track.has_face_of(new.last)]
        if holders and not self._may_be_clutter(new) and all(map(self._may_be_clutter, holders)):
            self.active = [track for track in self.active if track not in holders]
        return not self._is_taken(new.last)

    def _is_full(self) -> bool:
        """Some clutter on probation does not count, or it could keep the one real face out for ever."""
        if len(self.active) < self._max_faces:
            return False
        if len(self.active) >= self._max_faces + MAX_CLUTTER:
            return True
        return len(self.faces()) >= self._max_faces

    def _look_back(self, track: Track) -> None:
        """Follow a new track into the past, to where its face appeared or to another track's rows."""
        past = Track.starting_with(track.first)
        past.appearances = track.appearances
        for position, frame in self._history.before(track.first.position):
            observation = self._follower.step(past, position, frame)
            if observation is None:
                if past.last.time - frame.time < MAX_LOOK_BACK_GAP:
                    continue
                break
            if self._is_taken(observation):
                break
            past.extend(observation)
            self._remember_appearance(past, frame)
            if not past.confirmed and len(past.scores) > MIN_CHECKS:
                if not is_face(past, self._thresholds, lies_as_usual=True):
                    break
                past.confirmed = True  # Enough is known, and the detector can check less often.
            self.refinement.add(observation, frame)
        past.retract_doubtful_end(self._thresholds.min_presence_trusted)
        for other in self.active:
            past.retract_from(other)
        track.observations = dict(reversed(past.observations.items())) | track.observations
        track.first = past.last

    def _remember_appearance(self, track: Track, frame: Frame) -> None:
        """At each of the detector's checks; but not beside another face, which the shape may have slid onto."""
        now = track.last
        if track.checked_at != now.time:
            return
        if now.fit.presence < self._thresholds.min_presence_trusted and len(track.appearances) >= 2:
            return
        if not self._is_beside_another(track, now):
            self._describe(track, frame)

    def _is_beside_another(self, track: Track, observation: Observation) -> bool:
        return any(other.is_near(observation, 0.9) for other in self.active if other is not track)

    def _describe(self, track: Track, frame: Frame) -> None:
        if track.last.appearance is None:
            track.last.appearance = describe_appearance(self._model, frame, track.last.fit)
            track.appearances.append(track.last.appearance)

    def _is_taken(self, observation: Observation) -> bool:
        return any(track.has_face_of(observation) for track in (*self.active, *self.reported))

    def _lose(self, track: Track, frame: Frame) -> None:
        track.retract_doubtful_end(self._thresholds.min_presence_trusted)
        if track.confirmed:
            track = self._split_if_replaced(track, is_ending=True)
        self.active.remove(track)
        if not track.confirmed and self._is_convincing(track):
            track = self._confirm(track)
        if track.confirmed or self._is_convincing(track, min_seconds=0):  # It may yet last long enough.
            self._lost.add(track, frame.geometry, self.active)

    def _separate(self, frame: Frame) -> None:
        """Where two tracks have come to one face, leave it to the one with the better claim."""
        for first, second in _pairs_on_one_face(self.active):
            if first not in self.active or second not in self.active:
                continue
            fit = max(first.last.fit, second.last.fit, key=lambda fit: fit.presence)
            appearance = describe_appearance(self._model, frame, fit)
            claims = {track: (track.confirmed, claim_to(appearance, track)) for track in (first, second)}
            loser, winner = sorted(claims, key=claims.__getitem__)
            loser.retract_from(winner)
            self._lose(loser, frame)

    def _seek_lost(self, position: int, frame: Frame) -> None:
        self._lost.keep_only(lambda track: _may_return(track, position, frame.time))
        for place in self._lost.places_to_search(frame.time):
            candidate = detect_near(self._model, frame, place)
            if candidate and candidate.score >= self._thresholds.min_score_to_align:
                self.admit(position, frame, candidate)

    def _split_if_replaced(self, track: Track, is_ending: bool) -> Track:
        """Gives the track that now holds the latest observation."""
        frame = self._history.frame_at(track.last.position)
        if frame is None or self._step >= FAR_STEP:
            return track
        if self._is_beside_another(track, track.last):  # Then `_separate` decides whose face it is.
            return track
        if is_ending:
            self._describe(track, frame)
        position = find_replacement(self._model, track, self._history, is_ending)
        if position is None:
            return track
        later = self._go_on_as_new_track(track, position)
        if track.last.time - track.first.time < MIN_TRACK_SECONDS and track.id is None:  # As if it had flickered by.
            track.observations.clear()
            return later
        if not track.confirmed and self._is_convincing(track):
            track = self._confirm(track)
        if track.confirmed:
            track.replaced = True
            self._lost.add(track, frame.geometry)
        return later

    def _go_on_as_new_track(self, track: Track, position: int) -> Track:
        later = track.split_off(position)
        self.active[self.active.index(track)] = later
        if frame := self._history.frame_at(later.last.position):
            self._describe(later, frame)
            if not later.scores:
                candidate = detect_near(self._model, frame, later.last.fit.shape)
                later.last.score = candidate.score if candidate else 0.0
        return later

    def _review_probations(self, time: float) -> None:
        for track in [track for track in self.active if not track.confirmed]:
            if track.last.appearance is not None and self._join_to_lost(track, CLEAR_LOG_ODDS):
                continue
            over = time - track.found_at > PROBATION_SECONDS
            # More of its appearance may yet show that it is a lost face.
            early = len(track.scores) >= MIN_CHECKS and not self._lost.may_precede(track)
            if (over or early) and self._is_convincing(track):
                self._confirm(track)
            elif over:
                self.active.remove(track)

    def _is_convincing(self, track: Track, min_seconds: float = MIN_TRACK_SECONDS) -> bool:
        # One far frame stands for all the time up to the next.
        too_short = track.last.time - track.first.time < 0.99 * min_seconds and self._step < FAR_STEP
        return not too_short and is_face(track, self._thresholds, self._lies_as_usual(track))

    def _lies_as_usual(self, track: Track) -> bool:
        """As another face in view does; or upright, unless confirmed faces lie otherwise."""
        turns = track.last.turns
        others = [other for other in self.active if other is not track]
        if turns == 0 and not any(other.confirmed for other in others):
            return True
        return any(other.last.turns == turns for other in others)

    def _confirm(self, track: Track) -> Track:
        """Gives the track that now holds its observations."""
        track = self._join_to_lost(track, min_log_odds=0.0) or track
        if not track.confirmed:
            track.confirmed = True
            self.reported.append(track)
        return track

    def _join_to_lost(self, track: Track, min_log_odds: float) -> Track | None:
        """Make the track part of the lost one that it most likely is, if any."""
        earlier = self._lost.take_predecessor(track, min_log_odds)
        if earlier is not None:
            earlier.absorb(track)
            self.active = [earlier if other is track else other for other in self.active]
        return earlier


def _may_return(track: Track, position: int, time: float) -> bool:
    if not track.confirmed:
        return time - track.found_at < PROBATION_SECONDS
    return time - track.last.time < LOST_SECONDS or position - track.last.position <= 2


def _pairs_on_one_face(tracks: list[Track]) -> list[tuple[Track, Track]]:
    """Sweeps from left to right, since a crowd has too many pairs to try them all in every frame."""
    ordered = sorted(tracks, key=lambda track: track.last.centre.real)
    reach = SAME_FACE_DISTANCE * max(track.last.size for track in tracks)
    pairs = []
    for index, left in enumerate(ordered):
        for right in ordered[index + 1 :]:
            if right.last.centre.real - left.last.centre.real >= reach:
                break
            if left.last.distance(right.last) < SAME_FACE_DISTANCE:
                pairs.append((left, right))
    return pairs
