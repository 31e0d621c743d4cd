"""The steps in time between frames: short as in video, far as in a time-lapse, or a jump."""

from typing import NamedTuple

from vidalign.geometry.frame import Frame

FAR_STEP = 0.22  # seconds from which one frame no longer says where a face will be in the next: under 5 frames/s
MIN_JUMP_SECONDS = 5.0  # as long as a hidden face keeps its id
JUMP_RATIO = 30  # times the step beside it. Keyframes may be 0.5 s and then 10 s apart, and that is no jump.
ASSUMED_STEP = 1.0  # seconds, in a video of two frames


def passes_tick(first: float, second: float, period: float) -> bool:
    """Periodic work falls on a grid of the video's own time, so that it does not depend on where tracking began."""
    return int(first / period + 0.01) != int(second / period + 0.01)


class TimedFrame(NamedTuple):
    frame: Frame
    after_jump: bool = False


class JumpFinder:
    """A jump is a long step, far longer than a step beside it. So the frame after a long step waits for the next."""

    def __init__(self) -> None:
        self._times: list[float] = []  # of the last three frames
        self._held: Frame | None = None

    def push(self, frame: Frame) -> list[TimedFrame]:
        ready = self._release([frame.time - self._held.time]) if self._held else []
        self._times = [*self._times[-2:], frame.time]
        if len(self._times) > 1 and frame.time - self._times[-2] > MIN_JUMP_SECONDS + 1e-3:
            self._held = frame
        else:
            ready.append(TimedFrame(frame))
        return ready

    def finish(self) -> list[TimedFrame]:
        return self._release([]) if self._held else []

    def _release(self, steps_beside: list[float]) -> list[TimedFrame]:
        assert self._held is not None
        frame, self._held = self._held, None
        if len(self._times) == 3:
            steps_beside.append(self._times[1] - self._times[0])
        step = frame.time - self._times[-2]
        return [TimedFrame(frame, after_jump=step > JUMP_RATIO * min(steps_beside, default=ASSUMED_STEP))]
