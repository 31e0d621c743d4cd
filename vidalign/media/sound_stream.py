"""Chooses among a video's audio streams, by listening to a few places that depend on the file alone."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import IntEnum

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer

from vidalign.media.channels import samples_of
from vidalign.media.container import is_default, open_container
from vidalign.sources.opening import second_reader
from vidalign.sources.source import VideoInput

PLACES, PLACE_SECONDS = 32, 2.0  # that are listened to at most
LEVEL_SECONDS = 0.02  # over which one level is taken
AUDIBLE = 1e-3  # the root mean square of the faintest sound that counts: 60 dB under full scale
SWING = 2.0  # how much louder than its pauses a voice is at least. Hiss, hum and timecode are steadier.


class Heard(IntEnum):
    NOTHING_DECODED = 0
    SILENCE = 1
    STEADY_SOUND = 2
    VOICE = 3  # or whatever else comes and goes as one does


def voice_stream(container: InputContainer, video: VideoInput, beat: Callable[[], None]) -> AudioStream | None:
    """The default stream, unless another has a voice and it has none. `container` is `video`'s, and is not moved."""
    streams = _decodable(container)
    if len(streams) < 2:
        return streams[0] if streams else None
    heard = [Heard.NOTHING_DECODED] * len(streams)
    with open_container(second_reader(video)) as second:
        its_streams = _decodable(second)
        for packets in _places(second, its_streams):
            beat()
            for number, stream in enumerate(its_streams):
                if heard[number] < Heard.VOICE:
                    own = (packet for packet in packets if packet.stream_index == stream.index)
                    heard[number] = max(heard[number], _listen(list(decoded(own))))
                if heard[0] == Heard.VOICE:
                    return streams[0]
    return streams[heard.index(max(heard))]


def decoded(packets: Iterator[av.Packet]) -> Iterator[av.AudioFrame]:
    with suppress(av.FFmpegError):  # The picture's reader reports damage; here it is silence.
        for packet in packets:
            with suppress(av.FFmpegError):
                yield from (frame for frame in packet.decode() if frame.sample_rate > 0 and frame.samples)


def _decodable(container: InputContainer) -> list[AudioStream]:
    """The default one first, all set up to decode on the calling thread."""
    streams = [stream for stream in container.streams.audio if stream.codec_context is not None]
    for stream in streams:
        stream.codec_context.thread_count = 1
    return sorted(streams, key=is_default, reverse=True)


def _places(container: InputContainer, streams: list[AudioStream]) -> Iterator[list[av.Packet]]:
    """The packets of each place: spread over a long file, and one after another in a short one."""
    spacing = (container.duration or 0) // PLACES
    is_long = spacing > 2 * PLACE_SECONDS * av.time_base
    for place in range(PLACES if is_long else 2 * PLACES):
        if is_long and place:
            with suppress(av.FFmpegError):
                container.seek((container.start_time or 0) + place * spacing, any_frame=True)
        packets, seconds = [], dict.fromkeys((stream.index for stream in streams), 0.0)
        with suppress(av.FFmpegError):
            for packet in container.demux(*streams):
                if not packet.size:
                    break
                packets.append(packet)
                seconds[packet.stream_index] += float((packet.duration or 0) * packet.time_base) or LEVEL_SECONDS
                if seconds[packet.stream_index] >= PLACE_SECONDS:
                    break
        yield packets


def _listen(frames: list[av.AudioFrame]) -> Heard:
    if not frames:
        return Heard.NOTHING_DECODED
    last = frames[-1]
    samples = np.hstack([samples_of(frame) for frame in frames if frame.layout.name == last.layout.name])
    count = max(1, round(samples.shape[1] / last.sample_rate / LEVEL_SECONDS))
    length = max(1, samples.shape[1] // count)
    levels = samples[:, : count * length].reshape(len(samples), -1, length).std(axis=2)
    quiet, loud = np.percentile(levels, [10, 90], axis=1)
    if (loud > np.maximum(AUDIBLE, SWING * quiet)).any():
        return Heard.VOICE
    return Heard.STEADY_SOUND if loud.max() > AUDIBLE else Heard.SILENCE
