"""Decodes a source once, and feeds each frame to every clip that shows it."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from typing import NamedTuple

import cv2

from vidalign.export.crops.clips import Clip, ClipFrames, ClipPlanner, Framing
from vidalign.export.outputs import Outputs
from vidalign.geometry.arrays import Array, Shape
from vidalign.media.colour import Picture
from vidalign.media.encoder import ClipWriter
from vidalign.media.sound import Sound
from vidalign.store.result_video import ResultVideo

QUALITY = 15  # models train on these
SOUND_RATE = 16_000


class ClipFrame(NamedTuple):
    """One row of `ClipFrames`."""

    number: int
    row: int
    time: float
    duration: float
    seen: bool
    matrix: Array
    shape: Shape


Writer = Callable[[Array, ClipFrame, Picture], object]  # takes a BGR crop, and the picture that it was cut from


class OpenClip(ExitStack):
    """A clip that is being cut. Each of its `writers` gets every frame."""

    def __init__(self, blocks: Iterator[ClipFrames], framing: Framing) -> None:
        super().__init__()
        self._framing = framing
        self.writers: list[Writer] = []
        self._frames = (ClipFrame(*frame) for block in blocks for frame in zip(*block, strict=True))
        self.next_frame = next(self._frames, None)

    def feed(self, row: int, picture: Picture) -> None:
        image, matrix = None, None
        while (frame := self.next_frame) is not None and frame.row == row:
            if image is None or (frame.matrix != matrix).any():  # A held frame is warped once.
                image = picture.warp(frame.matrix, self._framing.side, self._framing.preset.padding)
                matrix = frame.matrix
            for write in self.writers:
                write(image, frame, picture)
            self.next_frame = next(self._frames, None)


class Cutter:
    def __init__(
        self, video: ResultVideo, planner: ClipPlanner, framing: Framing, images: bool, outputs: Outputs
    ) -> None:
        self._video, self._planner, self._framing = video, planner, framing
        self._images, self._outputs = images, outputs
        self._sound: Sound | None = None
        self.audible: set[str] = set()  # the paths of the clips that have sound

    def cut(self, clips: list[Clip], watch: Callable[[Clip, OpenClip], None] = lambda *_: None) -> None:
        """Only the clips that are running hold an encoder. `watch` is told of each as it opens, to add writers."""
        if not clips:
            return
        frames, rows = self._video.frames, self._planner.shown_rows([clip.stretch for clip in clips])
        waiting = deque(sorted(clips, key=lambda clip: clip.stretch.first))
        running: list[OpenClip] = []
        # Seconds by which a crop frame's sound, shifted by `sound_lag`, can begin before its source frame.
        look_back = 2 + 1 / (self._framing.fps or 1)
        with ExitStack() as stack:
            if any(clip.audio_path for clip in clips):
                sound = self._video.sound(SOUND_RATE, 1, needed_from=frames.time[rows[0]] - look_back)
                self._sound = stack.enter_context(closing(sound))
            stack.push(lambda *error: _abandon(running, error))
            for row, picture in stack.enter_context(closing(self._video.pictures(rows))):
                while waiting and waiting[0].stretch.first <= row:
                    running.append(self._open(waiting[0]))
                    watch(waiting.popleft(), running[-1])
                if self._sound is not None:
                    self._sound.forget(frames.time[row] - look_back)
                for clip in list(running):
                    clip.feed(row, picture)
                    if clip.next_frame is None:
                        running.remove(clip)
                        clip.close()

    def _open(self, clip: Clip) -> OpenClip:
        opened = OpenClip(self._planner.blocks(clip.stretch), self._framing)
        if self._images:

            def write_picture(image: Array, frame: ClipFrame, _: Picture) -> None:
                self._outputs.file(f"{clip.path}/{frame.number:06}.png").write_bytes(cv2.imencode(".png", image)[1])

            opened.writers.append(write_picture)
            return opened
        wav = self._outputs.file(clip.audio_path) if clip.audio_path else None
        size, rate = (self._framing.side, self._framing.side), self._framing.fps or self._video.timeline.rate
        writer = opened.enter_context(ClipWriter(self._outputs.file(clip.path), size, rate, QUALITY, self._sound, wav))

        def write_frame(image: Array, frame: ClipFrame, _: Picture) -> None:
            writer.write(image, frame.time + clip.sound_lag, frame.duration)
            if writer.is_audible:
                self.audible.add(clip.path)

        opened.writers.append(write_frame)
        return opened


def _abandon(clips: list[OpenClip], error: tuple) -> None:
    for clip in clips:
        clip.__exit__(*error)
