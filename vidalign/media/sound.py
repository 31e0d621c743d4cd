"""A video's audio, as samples on the clock of its frames."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av
import numpy as np

from vidalign.arrays import Array
from vidalign.media.clock import RESTART
from vidalign.media.container import open_container

SLACK = 0.015  # seconds by which timestamps may stray from the count of samples before they are believed


class Sound:
    """Reads forwards only. Sample 0 plays with the first frame, and where the file has no sound there is silence."""

    def __init__(self, path: Path, start_time: float | None, rate: int, channels: int) -> None:
        self.rate, self.channels = rate, channels
        self._container = open_container(path)
        self._chunks = self._decode(start_time)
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

    def _decode(self, origin: float | None) -> Iterator[tuple[int, Array]]:
        resampler, form = None, None
        expected, position = 0.0, 0  # where the next input starts, in seconds; and the next output, in samples
        for frame in self._frames():
            if frame.time is not None:
                origin = frame.time if origin is None else origin
                jump = frame.time - origin - expected
                if jump < -RESTART and form is not None:  # Joined files: the frames' clock runs on as well.
                    origin += jump
                elif abs(jump) > SLACK or form is None:
                    expected, position = expected + jump, position + round(jump * self.rate)
            expected += frame.samples / frame.sample_rate
            if resampler is None or form != (frame.format.name, frame.layout.name, frame.sample_rate):
                form = frame.format.name, frame.layout.name, frame.sample_rate
                resampler = av.AudioResampler("s16", "mono" if self.channels == 1 else "stereo", self.rate)
            frame.pts = None
            for resampled in resampler.resample(frame):
                yield position, resampled.to_ndarray().reshape(-1, self.channels).copy()
                position += resampled.samples

    def _frames(self) -> Iterator[av.AudioFrame]:
        stream = next((stream for stream in self._container.streams.audio if stream.codec_context), None)
        if stream is None:
            return
        with suppress(av.FFmpegError):  # The picture's reader reports damage; here it is silence.
            for packet in self._container.demux(stream):
                with suppress(av.FFmpegError):
                    yield from packet.decode()
