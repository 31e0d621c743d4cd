"""A video's audio, as samples on the clock of its frames."""

from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

import av
import numpy as np

from vidalign.geometry.arrays import Array
from vidalign.media.channels import mixable, resampler_to
from vidalign.media.choice import EXACT
from vidalign.media.clock import RESTART
from vidalign.media.container import open_container
from vidalign.media.sound_stream import decoded, voice_stream
from vidalign.sources.opening import second_reader
from vidalign.sources.source import VideoInput

SLACK = 0.015  # seconds by which timestamps may stray from the count of samples before they are believed
LEAD_IN = 2.0  # seconds that are decoded before the needed ones, for the decoder to settle
PIECE_SECONDS = 0.5  # of sound that are mixed and converted at once, since a call costs more than a frame's samples
SEEKABLE = ("mov", "matroska")  # formats that store each packet's time, and in which it does not restart
INTERLEAVING = 2.0  # seconds by which the sound may be stored ahead of its pictures


class TimedSound(NamedTuple):
    frame: av.AudioFrame
    time: float
    jump: float  # seconds by which it starts later than the one before it ends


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
        self._video = second_reader(video)
        self._beat = beat
        self.has_samples = False  # whether any have been decoded so far
        self._container = open_container(self._video, for_sound=True)
        self._chunks = self._decode(self._packets(start_time, needed_from), start_time)
        self._held: list[tuple[int, Array]] = []

    def close(self) -> None:
        self._chunks.close()  # It refers back to this object, and so would keep the decoder until a collection.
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

    def _decode(self, packets: Iterator[av.Packet], origin: float | None) -> Generator[tuple[int, Array], None, None]:
        position, layout = 0, "mono" if self.channels == 1 else "stereo"
        for _, frames in groupby(self._timed(packets, origin), key=lambda timed: _form(timed.frame)):
            resampler = resampler_to(layout, self.rate)
            for jump, frame in _gathered(frames):
                position += round(jump * self.rate)
                try:
                    pieces = resampler.resample(mixable(frame))
                except av.FFmpegError:  # Damage can decode to a rate or a layout that FFmpeg cannot convert.
                    resampler, pieces = resampler_to(layout, self.rate), []
                    position += round(frame.samples / frame.sample_rate * self.rate)
                for piece in pieces:
                    self.has_samples = True
                    yield position, piece.to_ndarray().reshape(-1, self.channels).copy()
                    position += piece.samples

    def _timed(self, packets: Iterator[av.Packet], origin: float | None) -> Iterator[TimedSound]:
        stamp, expected = None, 0.0
        for number, frame in enumerate(decoded(packets)):
            self._beat()
            jump, time = 0.0, frame.time
            if time is not None and time != stamp:  # Some recorders give every frame the same time.
                stamp = time
                origin = time if origin is None else origin
                stray = time - origin - expected
                if stray < -RESTART and number:  # Joined files: the frames' clock runs on as well.
                    origin += stray
                elif abs(stray) > SLACK or not number:
                    jump = stray
            frame.pts = None
            yield TimedSound(frame, expected + jump, jump)
            expected += jump + frame.samples / frame.sample_rate

    def _packets(self, origin: float | None, needed_from: float, may_seek: bool = True) -> Iterator[av.Packet]:
        """Passes over those that play well before the needed time, unless their timestamps restart on the way."""
        stream = voice_stream(self._container, self._video, self._beat)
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
                self._container = open_container(self._video, for_sound=True)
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


def _form(frame: av.AudioFrame) -> tuple[str, str, int]:
    return frame.format.name, frame.layout.name, frame.sample_rate


def _gathered(frames: Iterator[TimedSound]) -> Iterator[tuple[float, av.AudioFrame]]:
    """The same sound and jumps, in longer frames that end at the same times wherever reading began."""
    waiting, waiting_jump, waiting_piece = av.AudioFifo(), 0.0, 0.0
    for frame, time, jump in frames:
        piece = (time + EXACT) // PIECE_SECONDS
        if (jump or piece != waiting_piece) and (gathered := waiting.read()):
            yield waiting_jump, gathered
            waiting_jump = 0.0
        waiting_jump, waiting_piece = waiting_jump + jump, piece
        waiting.write(frame)
    if gathered := waiting.read():
        yield waiting_jump, gathered
