"""Opens a video so that nothing in it can make FFmpeg open anything else, and chooses its streams."""

from contextlib import suppress
from functools import cache
from typing import Any

import av
from av.audio.stream import AudioStream
from av.codec.codec import UnknownCodecError
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from vidalign.errors import InputError, reading_input
from vidalign.sources.opening import for_ffmpeg
from vidalign.sources.source import VideoInput

# Playlists, concat scripts and image sequences name other files, and FFmpeg draws plain text as video.
FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,mxf,dv,gif,apng,h264,hevc,m4v,mpegvideo,ivf,obu,yuv4mpegpipe,nut,rm,wtv,"
    "dhav,jpeg_pipe,mjpeg,mpjpeg,mp3,wav,flac,aac"
)
OPTIONS = {"protocol_whitelist": "file", "format_whitelist": FORMATS}
# PyAV 18 refuses a good video for one tag that is not UTF-8. PyAV 19 does not, and has no such argument.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}


def open_container(video: VideoInput, for_sound: bool = False) -> InputContainer:
    """A file object is read from its start, by one container at a time.

    To learn about a stream, FFmpeg decodes its start. `for_sound` spares it that for the pictures.
    """
    options = OPTIONS | ({"codec_whitelist": _sound_decoders()} if for_sound else {})
    with reading_input():
        try:
            return av.open(for_ffmpeg(video), "r", container_options=options, **ANY_TAGS)
        except av.error.ArgumentError as error:
            reason = "not a video format that vidalign reads (playlists are never followed)"
            raise InputError("not_video", reason) from error
        except av.FFmpegError as error:
            if isinstance(error, OSError):
                raise
            raise InputError("not_video", "not a video, or its header is damaged or cut off") from error


@cache
def _sound_decoders() -> str:
    names = []
    for name in av.codecs_available:
        with suppress(UnknownCodecError):  # It is only an encoder.
            names += [name] if av.Codec(name, "r").type == "audio" else []
    return ",".join(names)


def picture_stream(container: InputContainer, most_pixels: int) -> VideoStream:
    """The default video stream, or the one with the most pixels of several, set up to decode on the calling thread."""
    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not streams:
        raise InputError("no_video_stream", "no video stream" + (" (audio only)" if container.streams.audio else ""))
    streams = [stream for stream in streams if stream.codec_context is not None]
    if not streams:
        raise InputError("no_frames", "FFmpeg has no decoder for its video stream")
    stream = max(streams, key=lambda stream: (is_default(stream), frame_pixels(stream) * (stream.frames or 1)))
    decoder = stream.codec_context
    check_size(decoder.width, decoder.height, most_pixels)
    decoder.thread_count = 1
    decoder.options = {"max_pixels": str(2 * most_pixels)}
    return stream


def frame_pixels(stream: VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height


def is_default(stream: VideoStream | AudioStream) -> bool:
    return bool(stream.disposition & Disposition.default)


def check_size(width: int, height: int, most_pixels: int) -> None:
    if width * height > most_pixels:
        raise InputError("too_large", f"{width} x {height} is over the limit of {most_pixels:,} pixels; scale it down")
