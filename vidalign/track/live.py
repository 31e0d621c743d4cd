"""Makes tracklets, an anchor at a time: follows the faces in view, finds new ones, and follows those back."""

from collections.abc import Callable

from vidalign.geometry.arrays import Array
from vidalign.models.finding import MIN_SIZE_SHARE, MIN_SURE_SCORE, Candidate
from vidalign.models.model import Model
from vidalign.settings import MOST_FACES, Settings, smallest_face
from vidalign.shots.timing import FAR_STEP
from vidalign.track.acceptance import TO_BEGIN, TO_KEEP, best_log_odds, face_cues
from vidalign.track.batches import SightingQueue
from vidalign.track.between import Between
from vidalign.track.detection import detect_near, scan
from vidalign.track.following import LIKELY, Follower
from vidalign.track.history import Held, History, Stride
from vidalign.track.likeness import bust_picture
from vidalign.track.linking import MEMORY_SECONDS
from vidalign.track.scans import FINE, ScanPlan, is_close_up
from vidalign.track.tracklets import CLOSE, SAME_FACE, Sighting, Tracklet

MAX_LEAP = 0.35  # face widths from one anchor to the next; a faster face is followed through every frame
PROBATION_SECONDS = 0.7  # after which a tracklet that is hardly a face is no longer followed
CLUTTER_SECONDS = 2.5  # for which its place is then passed over; looking back covers them
MAX_RETRACT_SECONDS = 1.0
BACKOFF = 0.4  # a lost face is sought again after this share of the time that it has been lost
MAX_CLUTTER = 4  # tracklets that may be followed beyond `max_faces`


class LiveTracklets:
    def __init__(self, model: Model, settings: Settings) -> None:
        self._model, self._settings = model, settings
        self._follower = Follower(model)
        self._between = Between(self._follower, model.markup, fits_every_frame=settings.refine or not settings.smooth)
        self._history, self._scans = History(), ScanPlan()
        self._lost: dict[Tracklet, float] = {}  # with the time at which each was last sought
        self._clutter: list[Sighting] = []  # the last of each tracklet that has lately failed its probation
        self._last_faces: list[Sighting] = []  # in this shot or an earlier one: they tell which way up a video is
        self._anchor: Held | None = None  # the latest
        self.live: list[Tracklet] = []
        self.tracklets: list[Tracklet] = []  # live or not, of this shot or earlier ones, until they are forgotten
        self.queue = SightingQueue(model, self._follower.aligner, settings.smooth)
        self.left_out_faces = False  # for want of room under `max_faces`

    def advance(self, stride: Stride, thumbnail: Array, ends_shot: bool) -> None:
        """Follow each face to the stride's anchor, and begin a tracklet for each new face there."""
        is_far = self._anchor is not None and stride[0].frame.time - self._anchor.frame.time >= FAR_STEP
        if is_far:  # Nothing can be followed over such a step, but linking may bridge it.
            self._history.clear()
        for tracklet in list(self.live):
            if is_far or not self._follow(tracklet, stride) or _has_failed_probation(tracklet):
                self._end(tracklet)
        for pair in _pairs_on_one_face(self.live):
            self._part(*pair)
        self._seek_lost(stride)
        self._scan(stride, thumbnail, ends_shot)
        self._anchor = stride[-1]
        recent = [seen for seen in self._last_faces if self._anchor.frame.time - seen.time < MEMORY_SECONDS]
        self._last_faces = [face.last for face in self._faces()] or recent
        if ends_shot:
            self.live, self._lost, self._anchor = [], {}, None
            self._scans, self._clutter = ScanPlan(), []
            self._history.clear()
        else:
            self._history.add(stride, is_close_up([face.last for face in self._faces()], self._smallest(stride)))

    def _faces(self) -> list[Tracklet]:
        return [tracklet for tracklet in self.live if tracklet.best_log_odds >= 0]

    def _smallest(self, stride: Stride) -> float:
        geometry = stride[-1].frame.geometry
        return smallest_face(self._settings.min_face, geometry.width, geometry.height)

    def _follow(self, tracklet: Tracklet, stride: Stride) -> bool:
        """Leap to the anchor; failing that, walk there a frame at a time. Gives whether the face got there."""
        anchor, last = stride[-1], tracklet.last
        if len(stride) > 1 and abs(tracklet.velocity * (anchor.frame.time - last.time)) < MAX_LEAP * last.size:
            end = self._follower.next_sighting(tracklet, anchor, may_search=False)
            is_near = end is not None and end.distance(last) < MAX_LEAP
            if end and is_near and (between := self._between.sightings(last, stride, end)) is not None:
                self._extend(tracklet, [*between, end], stride)
                return True
        for held in stride:
            if (seen := self._follower.next_sighting(tracklet, held, may_search=True)) is None:
                return False
            self._extend(tracklet, [seen], stride)
        return True

    def _extend(self, tracklet: Tracklet, sightings: list[Sighting], stride: Stride) -> None:
        """Also takes all that will be needed of their frames."""
        last, anchor = sightings[-1], stride[-1]
        if tracklet.sightings:
            tracklet.velocity = (last.centre - tracklet.last.centre) / (last.time - tracklet.last.time)
        tracklet.sightings += sightings
        if last.position == anchor.position:
            last.bust = bust_picture(anchor.frame, last.fit.scale_rotation, last.centre)
        if last.score is not None:
            others = [other.last for other in self._faces() if other is not tracklet]
            others = others or [seen for seen in self._last_faces if seen.position < tracklet.first.position]
            last.log_odds = self._model.tracker.face.log_odds(face_cues(last, others))
            if tracklet.best_log_odds < 0 or tracklet.seconds < PROBATION_SECONDS:
                tracklet.best_log_odds = best_log_odds(tracklet.sightings)
        for seen in sightings:
            self.queue.add(
                seen, stride[abs(seen.position - stride[0].position)].frame, seen.position == anchor.position
            )

    def _end(self, tracklet: Tracklet) -> None:
        _retract(tracklet, _is_doubtful)
        self.live.remove(tracklet)
        if _has_failed_probation(tracklet):
            self._clutter.append(tracklet.last)
        elif tracklet.best_log_odds >= TO_KEEP:
            self._lost[tracklet] = tracklet.last.time

    def _part(self, first: Tracklet, second: Tracklet) -> None:
        """Two have come to one face. Unless one is clutter, both end: it is found anew, and linking says whose."""
        if first not in self.live or second not in self.live:
            return
        weaker, stronger = sorted([first, second], key=lambda one: (_is_established(one), one.best_log_odds))
        unretracted = Tracklet(list(weaker.sightings))
        are_both_faces = _is_established(weaker)
        _retract(weaker, lambda seen: _is_close(seen, stronger))
        self._end(weaker)
        if are_both_faces:
            _retract(stronger, lambda seen: _is_close(seen, unretracted))
            self._end(stronger)

    def _seek_lost(self, stride: Stride) -> None:
        """Where each was last, less and less often."""
        position, frame, _ = stride[-1]
        for lost, sought_at in list(self._lost.items()):
            missing = frame.time - lost.last.time
            is_forgotten = missing > MEMORY_SECONDS and position > lost.last.position + 1
            if is_forgotten or any(
                live.first.position > lost.last.position and live.first.has_face_of(lost.last) for live in self.live
            ):
                del self._lost[lost]
            elif frame.time - sought_at >= BACKOFF * missing:
                self._lost[lost] = frame.time
                candidate = detect_near(self._model, frame, lost.last.fit.shape)
                is_seen = candidate is not None and candidate.score >= self._model.thresholds.min_score_to_keep
                if candidate and is_seen and self._begin(stride, candidate):
                    del self._lost[lost]

    def _scan(self, stride: Stride, thumbnail: Array, ends_shot: bool) -> None:
        (position, frame, _), thresholds = stride[-1], self._model.thresholds
        smallest = self._smallest(stride)
        faces = [face.last for face in self._faces()]
        has_just_lost_one = any(lost.last.position == position - 1 for lost in self._lost)
        if due := self._scans.next_scan(frame, thumbnail, faces, smallest, has_just_lost_one, ends_shot):
            # Doubtful places can wait for a fine scan, from which looking back reaches this frame.
            min_score = thresholds.min_score_to_align if due.coarseness == FINE else thresholds.min_score_clear
            self._clutter = [seen for seen in self._clutter if frame.time - seen.time < CLUTTER_SECONDS]
            known = [(seen.centre, seen.size) for seen in faces]
            for candidate in scan(self._model, frame, smallest * due.coarseness, min_score, known, due.all_turns):
                is_clutter = any(abs(seen.centre - candidate.centre) < SAME_FACE * seen.size for seen in self._clutter)
                if not is_clutter or candidate.score >= MIN_SURE_SCORE:
                    self._begin(stride, candidate, MIN_SIZE_SHARE * smallest)

    def _begin(self, stride: Stride, candidate: Candidate, min_size: float = 0.0) -> bool:
        """Begin a tracklet, if the candidate is a face of at least this width that none has. Gives whether it was."""
        centre, most_faces = complex(candidate.rough.mean()), self._settings.max_faces or MOST_FACES
        faces = self._faces()
        followed = (face.last for face in faces if len(face.sightings) > 1)
        is_full = len(faces) >= most_faces or len(self.live) >= most_faces + MAX_CLUTTER
        if (is_full and self.left_out_faces) or any(
            abs(face.centre - centre) < SAME_FACE * face.size for face in followed
        ):
            return False
        seen, tracklet = self._follower.first_sighting(stride[-1], candidate), Tracklet([])
        self._extend(tracklet, [seen], stride)
        holders = [live for live in self.live if live.last.has_face_of(seen)]
        is_clearest = all(_yields_to(holder, tracklet) for holder in holders)
        if seen.size < min_size or tracklet.best_log_odds < TO_BEGIN or not is_clearest:
            return False
        if is_full and not holders:
            self.left_out_faces = tracklet.best_log_odds >= 0
            return False
        for holder in holders:
            self.live.remove(holder)
            if holder.seconds and holder.track:  # It is linked already.
                holder.sightings.pop()
            else:
                self.tracklets.remove(holder)
        self._follow_back(tracklet, stride)
        self.live.append(tracklet)
        self.tracklets.append(tracklet)
        return True

    def _follow_back(self, tracklet: Tracklet, latest: Stride) -> None:
        """To where its face appeared, or to the sightings of another tracklet that is a face."""
        others = [other for other in self.tracklets if other.best_log_odds >= TO_KEEP]
        for stride in self._history.backwards(latest):
            count = len(tracklet.sightings)
            has_got_there = self._follow(tracklet, stride)
            taken = [index for index, seen in enumerate(tracklet.sightings[count:], count) if _is_taken(seen, others)]
            if taken:
                del tracklet.sightings[taken[0] :]
                break
            if not has_got_there or _has_failed_probation(tracklet):
                _retract(tracklet, _is_doubtful)
                break
        _retract(tracklet, lambda seen: any(_is_close(seen, other) for other in self.live))
        recent = tracklet.sightings[min(len(latest), len(tracklet.sightings) - 1)]
        tracklet.sightings.reverse()
        tracklet.velocity = (tracklet.last.centre - recent.centre) / max(tracklet.last.time - recent.time, 1e-3)


def _has_failed_probation(tracklet: Tracklet) -> bool:
    return tracklet.seconds > PROBATION_SECONDS and tracklet.best_log_odds < TO_KEEP


def _yields_to(holder: Tracklet, new: Tracklet) -> bool:
    """Clutter does to a face, and so does a less clear one that has only just been found."""
    return (
        holder.best_log_odds < new.best_log_odds
        and new.best_log_odds >= 0
        and (holder.best_log_odds < 0 or not holder.seconds)
    )


def _is_established(tracklet: Tracklet) -> bool:
    return tracklet.seconds > PROBATION_SECONDS / 2 and tracklet.best_log_odds >= 0


def _is_doubtful(seen: Sighting) -> bool:
    is_detected = seen.is_detected and (seen.log_odds or 0) >= TO_BEGIN  # The detector may pass the wall behind a face.
    return not is_detected and seen.fit.presence < LIKELY


def _is_close(seen: Sighting, other: Tracklet) -> bool:
    there = other.at(seen.position)
    return there is not None and there.distance(seen) < CLOSE


def _is_taken(seen: Sighting, others: list[Tracklet]) -> bool:
    return any((there := other.at(seen.position)) and there.has_face_of(seen) for other in others)


def _retract(tracklet: Tracklet, is_wrong: Callable[[Sighting], bool]) -> None:
    """Take back its last sightings: a shape slides off its face for a while before that shows."""
    sightings, end = tracklet.sightings, tracklet.last.time
    while len(sightings) > 1 and is_wrong(sightings[-1]) and abs(end - sightings[-1].time) < MAX_RETRACT_SECONDS:
        sightings.pop()


def _pairs_on_one_face(tracklets: list[Tracklet]) -> list[tuple[Tracklet, Tracklet]]:
    """Sweeps from left to right, since a crowd has too many pairs to try them all."""
    ordered = sorted(tracklets, key=lambda tracklet: tracklet.last.centre.real)
    reach = max((tracklet.last.size for tracklet in tracklets), default=0)
    pairs = []
    for index, left in enumerate(ordered):
        for right in ordered[index + 1 :]:
            if right.last.centre.real - left.last.centre.real >= reach:
                break
            if left.last.has_face_of(right.last):
                pairs.append((left, right))
    return pairs
