"""Opens a local file so that nothing in it can make FFmpeg open anything else."""

import os
import stat
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from vidalign.errors import InputError

# Playlists, concat scripts and image sequences name other files, and FFmpeg draws plain text as video.
VIDEO_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,mxf,dv,gif,apng,h264,hevc,m4v,mpegvideo,ivf,obu,yuv4mpegpipe,nut,rm,wtv,"
    "dhav,jpeg_pipe,mjpeg,mp3,wav,flac,aac"
)
PHOTO_FORMATS = "image2,jpeg_pipe,png_pipe,webp_pipe,bmp_pipe,tiff_pipe,pgm_pipe,ppm_pipe,gif,apng"


def open_container(path: Path, photo: bool = False) -> InputContainer:
    kind = "picture" if photo else "video"
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError("unreadable", "not a regular file")
        if not status.st_size:
            raise InputError("not_video", "the file is empty")
        options = {"protocol_whitelist": "file", "format_whitelist": PHOTO_FORMATS if photo else VIDEO_FORMATS}
        # Absolute, since FFmpeg takes the start of `12:30.mp4` for a protocol.
        return av.open(
            os.path.abspath(path), metadata_errors="replace", container_options=options | {"pattern_type": "none"}
        )
    except FileNotFoundError as error:
        raise InputError("missing", "no such file") from error
    except OSError as error:
        raise InputError("unreadable", error.strerror or str(error)) from error
    except av.error.ArgumentError as error:
        raise InputError(
            "not_video", f"not a {kind} format that vidalign reads (playlists are never followed)"
        ) from error
    except av.FFmpegError as error:
        raise InputError("not_video", f"not a {kind}, or its header is damaged or cut off") from error


def picture_stream(container: InputContainer, most_pixels: int) -> VideoStream:
    """The first video stream that is not cover art, set up to decode on the calling thread."""
    cover = av.stream.Disposition.attached_pic
    stream = next((stream for stream in container.streams.video if not stream.disposition & cover), None)
    if stream is None:
        raise InputError("no_video_stream", "no video stream" + (" (audio only)" if container.streams.audio else ""))
    if stream.codec_context is None:
        raise InputError("no_frames", "FFmpeg has no decoder for its video stream")
    check_size(stream.width, stream.height, most_pixels)
    stream.thread_count = 1
    stream.codec_context.options = {"max_pixels": str(2 * most_pixels)}
    return stream


def check_size(width: int, height: int, most_pixels: int) -> None:
    if width * height > most_pixels:
        raise InputError("too_large", f"{width} x {height} is over the limit of {most_pixels:,} pixels; scale it down")
