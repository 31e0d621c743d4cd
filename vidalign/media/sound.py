"""A video's audio, as samples on the clock of its frames."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import BinaryIO, cast

import av
import numpy as np

from vidalign.arrays import Array
from vidalign.files import FileView, Source, VideoInput
from vidalign.media.clock import RESTART
from vidalign.media.container import open_container, sound_stream

SLACK = 0.015  # seconds by which timestamps may stray from the count of samples before they are believed
LEAD_IN = 2.0  # seconds that are decoded before the needed ones, for the decoder to settle
GATHERED = 16_384  # samples that are converted at once, since a call costs more than a frame's worth of them
SEEKABLE = ("mov", "matroska")  # formats that store each packet's time, and in which it does not restart
INTERLEAVING = 2.0  # seconds by which the sound may be stored ahead of its pictures


class Sound:
    """Reads forwards only. Sample 0 plays with the first frame, and where the file has no sound there is silence."""

    def __init__(
        self,
        video: VideoInput,
        start_time: float | None,
        rate: int,
        channels: int,
        needed_from: float,
        beat: Callable[[], None],
    ) -> None:
        """`start_time` is the first frame's timestamp in seconds. Nothing before `needed_from` will be asked for."""
        self.rate, self.channels = rate, channels
        self._video: VideoInput = video if isinstance(video, Source) else cast(BinaryIO, FileView(video))
        self._beat = beat
        self.has_samples = False  # whether any have been decoded so far
        self._container = open_container(self._video)
        self._chunks = self._decode(self._packets(start_time, needed_from), start_time)
        self._held: list[tuple[int, Array]] = []

    def close(self) -> None:
        self._container.close()

    def between(self, start: int, stop: int) -> Array:
        """(samples, channels) int16."""
        while (not self._held or self._held[-1][0] < stop) and (chunk := next(self._chunks, None)):
            self._held.append(chunk)
        samples = np.zeros((stop - start, self.channels), np.int16)
        for at, values in self._held:
            first, last = max(at, start), min(at + len(values), stop)
            if first < last:
                samples[first - start : last - start] = values[first - at : last - at]
        return samples

    def forget(self, before: float) -> None:
        """Nothing earlier than this time will be asked for."""
        limit = round(before * self.rate)
        while (not self._held or self._held[-1][0] < limit) and (chunk := next(self._chunks, None)):
            self._held = [*self._held[-1:], chunk]
        self._held = [(at, values) for at, values in self._held if at + len(values) > limit]

    def _decode(self, packets: Iterator[av.Packet], origin: float | None) -> Iterator[tuple[int, Array]]:
        position, layout = 0, "mono" if self.channels == 1 else "stereo"
        for _, frames in groupby(self._with_jumps(packets, origin), key=lambda pair: _form(pair[1])):
            resampler = av.AudioResampler("s16", layout, self.rate)
            for jump, frame in _gathered(frames):
                position += round(jump * self.rate)
                for resampled in resampler.resample(frame):
                    yield position, resampled.to_ndarray().reshape(-1, self.channels).copy()
                    position += resampled.samples

    def _with_jumps(self, packets: Iterator[av.Packet], origin: float | None) -> Iterator[tuple[float, av.AudioFrame]]:
        """Each frame, after the seconds by which it starts later than the one before it ends."""
        stamp, expected = None, 0.0
        for number, frame in enumerate(_frames(packets)):
            self._beat()
            self.has_samples = True
            jump, time = 0.0, frame.time
            if time is not None and time != stamp:  # Some recorders give every frame the same time.
                stamp = time
                origin = time if origin is None else origin
                stray = time - origin - expected
                if stray < -RESTART and number:  # Joined files: the frames' clock runs on as well.
                    origin += stray
                elif abs(stray) > SLACK or not number:
                    jump = stray
            expected += jump + frame.samples / frame.sample_rate
            frame.pts = None
            yield jump, frame

    def _packets(self, origin: float | None, needed_from: float, may_seek: bool = True) -> Iterator[av.Packet]:
        """Passes over those that play well before the needed time, unless their timestamps restart on the way."""
        stream = sound_stream(self._container)
        if stream is None:
            return
        if origin is None or needed_from <= LEAD_IN:
            yield from self._container.demux(stream)
            return
        first_time, latest = origin + needed_from - LEAD_IN, -np.inf
        has_sought = may_seek and needed_from > LEAD_IN + INTERLEAVING and self._seek(first_time - INTERLEAVING)
        packets = self._container.demux(stream)
        for packet in packets:
            time = -np.inf if packet.pts is None else float(packet.pts * packet.time_base)
            landed_late = has_sought and latest == -np.inf and time >= first_time
            if time <= latest or landed_late:
                self._container.close()
                self._container = open_container(self._video)
                yield from self._packets(origin, needed_from if has_sought else 0.0, may_seek=False)
                return
            if time >= first_time:
                yield packet
                break
            latest = time
            self._beat()
        yield from packets

    def _seek(self, time: float) -> bool:
        """Whether the container may have moved."""
        if not self._container.format.name.startswith(SEEKABLE):
            return False
        with suppress(av.FFmpegError):
            self._container.seek(int(time * av.time_base))
        return True


def _frames(packets: Iterator[av.Packet]) -> Iterator[av.AudioFrame]:
    with suppress(av.FFmpegError):  # The picture's reader reports damage; here it is silence.
        for packet in packets:
            with suppress(av.FFmpegError):
                yield from packet.decode()


def _form(frame: av.AudioFrame) -> tuple[str, str, int]:
    return frame.format.name, frame.layout.name, frame.sample_rate


def _gathered(frames: Iterator[tuple[float, av.AudioFrame]]) -> Iterator[tuple[float, av.AudioFrame]]:
    """The same sound and jumps, in longer frames."""
    waiting, waiting_jump = av.AudioFifo(), 0.0
    for jump, frame in frames:
        if (jump or waiting.samples >= GATHERED) and (gathered := waiting.read()):
            yield waiting_jump, gathered
            waiting_jump = 0.0
        waiting_jump += jump
        waiting.write(frame)
    if gathered := waiting.read():
        yield waiting_jump, gathered
