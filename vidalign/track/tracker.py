"""Frames in, finished frames out."""

from bisect import bisect_left

import numpy as np

from vidalign.frame import Frame
from vidalign.models.model import Model
from vidalign.refine.ensemble import BATCH, Patch
from vidalign.settings import Settings, smallest_face
from vidalign.track import history
from vidalign.track.cast import PROBATION, Cast
from vidalign.track.finishing import LONGEST_FILL, Finished, Finisher, FrameInfo
from vidalign.track.identity import MEMORY_SECONDS
from vidalign.track.scans import ScanPlan, tick_of
from vidalign.track.shots import CutFinder, Seen
from vidalign.track.smoothing import SUPPORT
from vidalign.track.tracks import Sighting

CONTEXT = SUPPORT + LONGEST_FILL  # seconds on each side of a row that shape it
DELAY = history.SECONDS + PROBATION + CONTEXT  # seconds after which nothing can change a frame's rows
WARM_UP = MEMORY_SECONDS + history.SECONDS + PROBATION  # seconds of the past that a tracker still acts on
BLOCK = 4.0  # seconds of frames that are finished together


class FaceTracker:
    """What it finds depends only on the frames' pixels and times."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self._model, self._aligner, self._min_face = model, model.aligner(), settings.min_face
        self._cuts, self._scans = CutFinder(), ScanPlan()
        self._cast, self._finisher = Cast(model, settings, self._queue_refinement), Finisher(model, settings)
        self._moments: list[FrameInfo] = []  # those not yet finished, after some that are
        self._finished = 0  # how many of them are
        self._latest: Seen | None = None
        self._shot, self._shot_start, self._scanned = 0, 0.0, 0.0
        self._unrefined: list[tuple[Sighting, Patch]] = []

    @property
    def dropped_faces(self) -> bool:
        """Whether `max_faces` has kept any face out."""
        return self._cast.dropped_faces or self._finisher.dropped_faces

    @property
    def over_face_limit(self) -> bool:
        """Whether a frame had more than `MOST_FACES`, with no `max_faces` given. The largest were kept."""
        return self._cast.over_face_limit

    def push(self, frame: Frame) -> list[Finished]:
        """Take the next frame, and give those that are finished: mostly none, now and then some seconds' worth."""
        return [finished for seen in self._cuts.push(frame) for finished in self._step(seen)]

    def finish(self, last_duration: float) -> list[Finished]:
        """The remaining frames. `last_duration` is how long the last of them shows."""
        finished = [finished for seen in self._cuts.finish() for finished in self._step(seen)]
        if self._latest is None:
            return finished
        self._close_shot(self._latest)
        return [*finished, self._finish_until(len(self._moments), self._latest.frame.time + last_duration)]

    def _step(self, seen: Seen) -> list[Finished]:
        frame, previous = seen.frame, self._latest
        if previous is not None and seen.cut:
            self._close_shot(previous)
            self._shot += 1
        if previous is None or seen.cut:
            self._shot_start = frame.time
        number = self._moments[-1].position + 1 if self._moments else 0
        self._moments.append(
            FrameInfo(number, frame.number, frame.time, frame.pts, self._shot, frame.corrupt, frame.geometry)
        )
        self._latest = seen
        self._cast.step(number, frame)
        self._scan(seen)
        if previous is None or tick_of(frame.time, BLOCK) == tick_of(previous.frame.time, BLOCK):
            return []
        stop = self._index_at(frame.time - DELAY)
        return [self._finish_until(stop, self._moments[stop].time)] if stop > self._finished else []

    def _scan(self, seen: Seen, closing: bool = False) -> None:
        faces = [track.last for track in self._cast.active]
        smallest = smallest_face(self._min_face, seen.frame.geometry.width, seen.frame.geometry.height)
        if coarseness := self._scans.coarseness(seen.frame, seen.thumbnail, faces, smallest, closing):
            self._cast.scan(self._moments[-1].position, seen.frame, smallest, coarseness)
            self._scanned = seen.frame.time

    def _close_shot(self, last: Seen) -> None:
        if last.frame.time > self._scanned:
            self._scan(last, closing=True)
        self._cast.close(last.frame.time - self._shot_start)
        self._scans.restart()

    def _index_at(self, time: float) -> int:
        return bisect_left(self._moments, time, key=lambda moment: moment.time)

    def _finish_until(self, stop: int, end_time: float) -> Finished:
        self._refine()
        moments = self._moments[self._finished : stop]
        rows = self._finisher.rows(self._cast.reported, self._moments, slice(self._finished, stop))
        spent = min(self._index_at(end_time - CONTEXT), stop - 1)
        self._moments, self._finished = self._moments[spent:], stop - spent
        self._cast.forget(self._moments[0].position)
        return Finished(moments, np.diff([moment.time for moment in moments], append=end_time), rows)

    def _queue_refinement(self, sighting: Sighting, frame: Frame) -> None:
        if self._model.ensemble is not None:
            self._unrefined.append((sighting, Patch.of(self._aligner, frame, sighting.fit.shape)))
            if len(self._unrefined) >= BATCH:
                self._refine()

    def _refine(self) -> None:
        if self._unrefined and self._model.ensemble is not None:
            sightings, patches = zip(*self._unrefined, strict=True)
            for sighting, shape in zip(sightings, self._model.ensemble.refine(list(patches)), strict=True):
                sighting.refined = shape
            self._unrefined = []
