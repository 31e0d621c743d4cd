"""Frames in, finished frames out. docs/contributing/tracker.md describes each step."""

from bisect import bisect_left
from operator import attrgetter

import numpy as np

from vidalign.geometry.frame import Frame
from vidalign.models.model import Model
from vidalign.settings import MOST_FACES, Settings
from vidalign.shots.cuts import CutFinder, MarkedFrame
from vidalign.shots.dissolves import Dissolve, DissolveFinder, Thumbnail
from vidalign.shots.timing import FAR_STEP, JumpFinder, TimedFrame, passes_tick
from vidalign.track.finishing import CONTEXT_SECONDS, MAX_FILL_SECONDS, Finished, Finisher, FrameInfo
from vidalign.track.history import LOOK_BACK_SECONDS, Held, Stride
from vidalign.track.linking import MEMORY_SECONDS
from vidalign.track.live import LiveTracklets
from vidalign.track.tracklets import by_track
from vidalign.track.tracks import make_tracks, still_needed

ANCHOR_SECONDS = 1 / 8
MOST_HELD_FRAMES, MOST_HELD_PIXELS = 16, 26_000_000  # between two anchors
BLOCK_SECONDS = 4.0  # of frames that are finished together
DELAY = LOOK_BACK_SECONDS + CONTEXT_SECONDS  # seconds after which a frame's rows cannot change
WARM_UP = MEMORY_SECONDS + LOOK_BACK_SECONDS  # seconds of the past that a tracker still acts on
MIN_SHOT_SECONDS = 0.1  # a dissolve any nearer to a cut is a part of it


class FaceTracker:
    """What it finds depends only on the frames' pixels and times."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self._model, self._settings = model, settings
        self._jumps, self._cuts, self._dissolves = JumpFinder(), CutFinder(), DissolveFinder()
        self._faces = LiveTracklets(model, settings)
        self._finisher = Finisher(model, settings.smooth, settings.max_faces or MOST_FACES)
        self._frames: list[FrameInfo] = []  # those not yet finished, after some that are
        self._finished = 0  # how many of them are
        self._linked_until = -np.inf
        self._stride: Stride = []
        self._latest: MarkedFrame | None = None
        self._is_at_anchor = False
        self._began_at = 0.0  # the time of the first frame since the last cut, dissolve or jump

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
        return self._faces.left_out_faces or self._finisher.left_out_faces

    def push(self, frame: Frame) -> list[Finished]:
        """Take the next frame, and give those that are finished: mostly none, now and then a block.

        The frame may be held for some seconds, so its pixels must not be written to.
        """
        return self._track(self._mark_cuts(self._jumps.push(frame)))

    def finish(self, last_duration: float) -> list[Finished]:
        """The remaining frames. `last_duration` is how long the last of them shows."""
        finished = self._track(self._mark_cuts(self._jumps.finish()) + self._cuts.finish())
        if self._latest is not None:
            self._end_dissolve()
            self._advance(self._latest, ends_shot=True)
            finished.append(self._finish_until(len(self._frames), self._latest.frame.time + last_duration))
        return finished

    def _mark_cuts(self, frames: list[TimedFrame]) -> list[MarkedFrame]:
        return [marked for timed in frames for marked in self._cuts.push(timed)]

    def _track(self, frames: list[MarkedFrame]) -> list[Finished]:
        finished = []
        for marked in frames:
            previous, time = self._latest, marked.frame.time
            self._take(marked)
            if previous and passes_tick(previous.frame.time, time, BLOCK_SECONDS):
                stop = min(self._index_at(time - DELAY), len(self._frames) - 2)
                if stop > self._finished:
                    finished.append(self._finish_until(stop, self._frames[stop].time))
        return finished

    def _take(self, marked: MarkedFrame) -> None:
        """An anchor waits for the next frame, which says whether its shot ends there."""
        frame, previous = marked.frame, self._latest
        begins_anew = previous is None or marked.after_cut or marked.after_jump
        if previous is not None:
            is_apart = begins_anew or frame.time - previous.frame.time >= FAR_STEP
            if is_apart:
                self._end_dissolve()
            if is_apart or self._is_at_anchor:
                self._advance(previous, ends_shot=begins_anew)
            is_full = len(self._stride) + 1 >= min(MOST_HELD_FRAMES, MOST_HELD_PIXELS // frame.luma.size)
            self._is_at_anchor = is_full or passes_tick(previous.frame.time, frame.time, ANCHOR_SECONDS)
        if begins_anew:
            self._is_at_anchor, self._began_at = True, frame.time
        position, shot = (
            (self._frames[-1].position + 1, self._frames[-1].shot + marked.after_cut) if self._frames else (0, 0)
        )
        self._frames.append(
            FrameInfo(position, frame.number, frame.time, frame.pts, shot, begins_anew, frame.corrupt, frame.geometry)
        )
        self._stride.append(Held(position, frame))
        self._latest = marked
        if dissolve := self._dissolves.push(Thumbnail(position, frame.time, marked.thumbnail)):
            self._split_shot(dissolve)

    def _advance(self, anchor: MarkedFrame, ends_shot: bool) -> None:
        self._faces.advance(self._stride, anchor.thumbnail, ends_shot)
        self._stride = []

    def _end_dissolve(self) -> None:
        dissolve, self._dissolves = self._dissolves.finish(), DissolveFinder()
        if dissolve:
            self._split_shot(dissolve)

    def _split_shot(self, dissolve: Dissolve) -> None:
        middle = dissolve.middle - self._frames[0].position
        time = self._frames[middle].time
        if min(time - self._began_at, self._frames[-1].time - time) >= MIN_SHOT_SECONDS:
            self._frames[middle:] = [frame._replace(shot=frame.shot + 1) for frame in self._frames[middle:]]
            self._frames[middle], self._began_at = self._frames[middle]._replace(begins_anew=True), time

    def _index_at(self, time: float) -> int:
        return bisect_left(self._frames, time, key=attrgetter("time"))

    def _finish_until(self, stop: int, end_time: float) -> Finished:
        faces, frames = self._faces, self._frames[self._finished : stop]
        faces.queue.flush()
        make_tracks(self._model, faces.tracklets, self._frames, self._linked_until, end_time + MAX_FILL_SECONDS)
        self._linked_until = end_time + MAX_FILL_SECONDS
        accepted = {track: own for track, own in by_track(faces.tracklets).items() if track.is_accepted}
        rows = self._finisher.rows(accepted, self._frames, self._finished, stop)
        unneeded = min(self._index_at(end_time - CONTEXT_SECONDS), stop - 1)
        passed = [frame.position for frame in self._frames[: unneeded + 1] if frame.begins_anew]
        self._frames, self._finished = self._frames[unneeded:], stop - unneeded
        faces.tracklets = still_needed(faces.tracklets, self._frames, max(passed, default=0))
        return Finished(frames, np.diff([frame.time for frame in frames], append=end_time), rows)
