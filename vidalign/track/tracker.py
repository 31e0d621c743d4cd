"""Frames in, finished frames out."""

from bisect import bisect_left

import numpy as np

from vidalign.frame import Frame
from vidalign.models.model import Model
from vidalign.settings import MOST_FACES, Settings, smallest_face
from vidalign.shots.cuts import CutFinder, MarkedFrame
from vidalign.shots.dissolves import Dissolve, DissolveFinder, Thumbnail
from vidalign.shots.timing import FAR_STEP, JumpFinder, TimedFrame, passes_tick
from vidalign.track.detection import MIN_SIZE_SHARE, scan
from vidalign.track.finishing import CONTEXT_SECONDS, Finished, Finisher, FrameInfo
from vidalign.track.history import LOOK_BACK_SECONDS
from vidalign.track.scans import FINE, ScanPlan
from vidalign.track.shot_tracks import LOST_SECONDS, PROBATION_SECONDS, ShotTracks

DELAY = LOOK_BACK_SECONDS + PROBATION_SECONDS + CONTEXT_SECONDS  # seconds after which a frame's rows cannot change
WARM_UP = LOST_SECONDS  # seconds of the past that a tracker still acts on
MIN_SHOT_SECONDS = 0.1  # a dissolve any nearer to a cut is a part of it
BLOCK_SECONDS = 4.0  # of frames that are finished together


class FaceTracker:
    """What it finds depends only on the frames' pixels and times."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self._model = model
        self._settings = settings
        max_faces = settings.max_faces or MOST_FACES
        self._jumps = JumpFinder()
        self._cuts = CutFinder()
        self._dissolves = DissolveFinder()
        self._scans = ScanPlan()
        self._tracks = ShotTracks(model, max_faces)
        self._finisher = Finisher(model, settings.smooth, max_faces)
        self._frames: list[FrameInfo] = []  # those not yet finished, after some that are
        self._finished = 0  # how many of them are
        self._latest: MarkedFrame | None = None
        self._shot = 0
        self._started_at = 0.0  # the time of the first frame since the last cut, dissolve or jump

    @property
    def dropped_faces(self) -> bool:
        """Whether `max_faces` has kept any face out."""
        return self._left_out_faces and self._settings.max_faces is not None

    @property
    def over_face_limit(self) -> bool:
        """Whether a frame had more than `MOST_FACES`, with no `max_faces` given. The largest were kept."""
        return self._left_out_faces and self._settings.max_faces is None

    @property
    def _left_out_faces(self) -> bool:
        return self._tracks.left_out_faces or self._finisher.left_out_faces

    def push(self, frame: Frame) -> list[Finished]:
        """Take the next frame, and give those that are finished: mostly none, now and then some seconds' worth.

        The frame may be held for a few more calls, so its pixels must not be written to.
        """
        return self._track(self._mark_cuts(self._jumps.push(frame)))

    def finish(self, last_duration: float) -> list[Finished]:
        """The remaining frames. `last_duration` is how long the last of them shows."""
        finished = self._track(self._mark_cuts(self._jumps.finish()) + self._cuts.finish())
        if self._latest is not None:
            self._end_tracks(self._latest)
            finished.append(self._finish_until(len(self._frames), self._latest.frame.time + last_duration))
        return finished

    def _mark_cuts(self, frames: list[TimedFrame]) -> list[MarkedFrame]:
        return [marked for timed in frames for marked in self._cuts.push(timed)]

    def _track(self, frames: list[MarkedFrame]) -> list[Finished]:
        finished = []
        for marked in frames:
            previous = self._latest
            self._step(marked)
            time = marked.frame.time
            if previous and passes_tick(previous.frame.time, time, BLOCK_SECONDS):
                stop = self._index_at(time - DELAY)
                if stop > self._finished:
                    finished.append(self._finish_until(stop, self._frames[stop].time))
        return finished

    def _step(self, marked: MarkedFrame) -> None:
        frame = marked.frame
        if self._latest is None:
            self._started_at = frame.time
        elif marked.after_cut or marked.after_jump:
            self._end_tracks(self._latest)
            self._started_at = frame.time
        elif frame.time - self._latest.frame.time >= FAR_STEP:  # Such frames cannot show a dissolve.
            self._end_dissolve()
        if marked.after_cut:
            self._shot += 1
        position = self._frames[-1].position + 1 if self._frames else 0
        self._frames.append(
            FrameInfo(position, frame.number, frame.time, frame.pts, self._shot, frame.corrupt, frame.geometry)
        )
        self._latest = marked
        self._tracks.step(position, frame)
        if dissolve := self._dissolves.push(Thumbnail(position, frame.time, marked.thumbnail)):
            self._split_shot(dissolve)
        self._scan(marked)

    def _scan(self, marked: MarkedFrame, last_of_shot: bool = False) -> None:
        frame, position = marked.frame, self._frames[-1].position
        faces = self._tracks.faces()
        smallest = smallest_face(self._settings.min_face, frame.geometry.width, frame.geometry.height)
        lost_one = self._tracks.has_just_lost_one(position)
        if due := self._scans.next_scan(frame, marked.thumbnail, faces, smallest, lost_one, last_of_shot):
            thresholds = self._model.thresholds
            min_score = thresholds.min_score_to_align if due.coarseness == FINE else thresholds.min_score_clear
            known = [(face.centre, face.size) for face in faces]
            for candidate in scan(
                self._model, frame, smallest * due.coarseness, min_score, known, due.other_coarseness is not None
            ):
                self._tracks.admit(position, frame, candidate, MIN_SIZE_SHARE * smallest)

    def _end_tracks(self, last: MarkedFrame) -> None:
        self._end_dissolve()
        self._scan(last, last_of_shot=True)
        self._tracks.close(last.frame.time - self._started_at)
        self._scans = ScanPlan()

    def _end_dissolve(self) -> None:
        dissolve = self._dissolves.finish()
        self._dissolves = DissolveFinder()
        if dissolve:
            self._split_shot(dissolve)

    def _split_shot(self, dissolve: Dissolve) -> None:
        middle = dissolve.middle - self._frames[0].position
        time = self._frames[middle].time
        if min(time - self._started_at, self._frames[-1].time - time) < MIN_SHOT_SECONDS:
            return
        self._shot += 1
        self._frames[middle:] = [frame._replace(shot=self._shot) for frame in self._frames[middle:]]
        self._started_at = time
        self._tracks.split(dissolve)
        self._scans = ScanPlan()

    def _index_at(self, time: float) -> int:
        return bisect_left(self._frames, time, key=lambda frame: frame.time)

    def _finish_until(self, stop: int, end_time: float) -> Finished:
        self._tracks.refinement.flush()
        frames = self._frames[self._finished : stop]
        rows = self._finisher.rows(self._tracks.reported, self._frames, self._finished, stop)
        unneeded = min(self._index_at(end_time - CONTEXT_SECONDS), stop - 1)
        self._frames = self._frames[unneeded:]
        self._finished = stop - unneeded
        self._tracks.forget_before(self._frames[0].position)
        return Finished(frames, np.diff([frame.time for frame in frames], append=end_time), rows)
