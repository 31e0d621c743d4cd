"""Decodes a video, as far as it can be decoded, into frames with their orientation and true times."""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple, Self

import av
import numpy as np
from av import Packet, VideoFrame

from vidalign.errors import InputError
from vidalign.frame import Frame, Geometry
from vidalign.media.clock import Clock
from vidalign.media.container import check_size, open_container, picture_stream
from vidalign.media.pixels import luma_of, orientation_of
from vidalign.media.truncation import is_cut_short
from vidalign.settings import MOST_PHOTO_PIXELS, MOST_PIXELS

USUAL_RATE = 25  # for a stream that states none
# The frames whose loop filter is skipped. In HD the faint blocks that build up are small beside a face, and the points
# are as good; in smaller video they are not, so there it is only frames that no other is predicted from.
HD_PIXELS, UNFILTERED_IN_HD, UNFILTERED = 900_000, "all", "noref"
DECODE_ORDER_STAMPS = ("avi",)  # it stores no presentation times, and those that FFmpeg invents are scrambled


class Entry(NamedTuple):
    """Where to start reading in mid-file, and what the skipped start would have told."""

    seek: int  # the decoding time stamp of a keyframe
    first: int  # frames with an earlier stamp are dropped
    origin: int
    geometry: Geometry


class VideoReader:
    def __init__(self, path: Path, photo: bool = False) -> None:
        self.path, self._most_pixels = path, MOST_PHOTO_PIXELS if photo else MOST_PIXELS
        self.container = open_container(path, photo)
        try:
            self.stream = picture_stream(self.container, self._most_pixels)
        except InputError:
            self.container.close()
            raise
        rate = self.stream.guessed_rate or self.stream.average_rate or USUAL_RATE
        self.time_base = Fraction(self.stream.time_base or 1 / Fraction(rate))
        self.pixel_aspect = float(self.stream.sample_aspect_ratio or 1)
        if not 0.1 <= self.pixel_aspect <= 10:  # Players ignore a nonsensical one too.
            self.pixel_aspect = 1.0
        self.clock = Clock(self.time_base, 1 / float(rate))
        self.geometry: Geometry | None = None  # the first frame's
        self.rotation = 0  # degrees counter-clockwise
        self.last_duration = self.clock.step  # of the latest frame, as the file states it
        self.bad_packets = self.corrupt_frames = 0
        self._ends_in_broken_packet = False
        self._geometries: dict[tuple[int, int, bool], Geometry] = {}
        self._by_decode_order = self.container.format.name in DECODE_ORDER_STAMPS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.container.close()

    @property
    def stated_seconds(self) -> float | None:
        return self.container.duration / av.time_base if self.container.duration else None

    def frames(self, entry: Entry | None = None) -> Iterator[Frame]:
        large = self.stream.width * self.stream.height >= HD_PIXELS
        self.stream.codec_context.options["skip_loop_filter"] = UNFILTERED_IN_HD if large else UNFILTERED
        for number, (picture, time) in enumerate(self.pictures(entry)):
            luma, full_range = luma_of(picture)
            # Fields are different moments, and woven together a moving face has two outlines.
            field = picture.interlaced_frame and len(luma) >= 4
            geometry = self.geometry_of(picture, field)
            yield Frame(
                luma[::2] if field else luma, geometry, full_range, time, picture.pts, picture.is_corrupt, number
            )

    def pictures(self, entry: Entry | None = None) -> Iterator[tuple[VideoFrame, float]]:
        """Decoded pictures and their times."""
        if entry is not None:
            self.container.seek(entry.seek, stream=self.stream)
            self.clock.origin, self.geometry = entry.origin, entry.geometry
        first, count = entry.first if entry else None, 0
        for picture in self._decoded():
            stamp = picture.dts if self._by_decode_order else picture.pts
            if first is not None and (stamp is None or stamp < first):
                self.bad_packets = 0
                continue
            first = None
            if self.geometry is None:
                self.geometry, self.rotation = self.geometry_of(picture), round(picture.rotation)
            if picture.duration:
                self.last_duration = picture.duration * self.time_base.numerator / self.time_base.denominator
            self.corrupt_frames += picture.is_corrupt
            count += 1
            yield picture, self.clock.tick(stamp, picture.key_frame)
        if not count:
            raise InputError("no_frames", "no frame of its video stream can be decoded")

    def geometry_of(self, picture: VideoFrame, field: bool = False) -> Geometry:
        key = picture.height, picture.width, field
        if key not in self._geometries:
            check_size(picture.width, picture.height, self._most_pixels)
            orientation = self.geometry.orientation if self.geometry else orientation_of(picture)
            geometry = Geometry.of(key[:2], orientation, self.pixel_aspect, self.geometry)
            if self.geometry and not math.isclose(geometry.width, self.geometry.width, rel_tol=0.01):
                # The stream's pixel aspect belongs to its first size; the decoder knows the present one.
                aspect = float(self.stream.codec_context.sample_aspect_ratio or self.pixel_aspect)
                geometry = Geometry.of(key[:2], orientation, min(10, max(0.1, aspect)), self.geometry)
            if field:
                geometry = replace(geometry, to_stored=geometry.to_stored * np.array([[1], [0.5]]))
            self._geometries[key] = geometry
        return self._geometries[key]

    def packets(self) -> Iterator[Packet]:
        """The video's packets, up to the end of the file or of what can be read of it."""
        try:
            for packet in self.container.demux(self.stream):
                if packet.size:
                    self._ends_in_broken_packet = packet.is_corrupt
                    yield packet
        except av.FFmpegError as error:
            if isinstance(error, OSError) and not is_cut_short(self.path, self.container.format.name):
                raise InputError("unreadable", error.strerror or str(error)) from error
            self.bad_packets += 1

    def _decoded(self) -> Iterator[VideoFrame]:
        started = False  # A recording of a broadcast begins between keyframes, and that is no damage.
        for packet in self.packets():
            started = started or packet.is_keyframe
            yield from self._decode(packet, started)
        yield from self._decode(None, started)

    def _decode(self, packet: Packet | None, counted: bool) -> list[VideoFrame]:
        try:
            return self.stream.codec_context.decode(packet)
        except av.FFmpegError:
            self.bad_packets += counted
            return []

    def damage(self) -> InputError | None:
        """What was wrong, once the file has been read to its end."""
        if self._ends_in_broken_packet or is_cut_short(self.path, self.container.format.name):
            return InputError("truncated", "the file is cut short")
        if self.bad_packets or self.corrupt_frames:
            counts = f"undecodable packets: {self.bad_packets}, frames with errors: {self.corrupt_frames}"
            return InputError("decode_errors", f"part of the video is damaged ({counts})")
        return None

    def facts(self) -> dict[str, Any]:
        """The columns of `videos` that come from the file, once a frame has been read."""
        assert self.geometry is not None
        start = None if self.clock.origin is None else float(self.clock.origin * self.time_base)
        audio = self.container.streams.audio[0] if self.container.streams.audio else None
        audio_offset = None
        if audio is not None and audio.start_time is not None and audio.time_base and start is not None:
            audio_offset = float(audio.start_time * audio.time_base) - start
        return {
            "width": self.geometry.output_size[0],
            "height": self.geometry.output_size[1],
            "rotation": self.rotation,
            "pixel_aspect": self.geometry.stretch[0] / self.geometry.stretch[1],
            "time_base": f"{self.time_base.numerator}/{self.time_base.denominator}",
            "start_time": start,
            "has_audio": audio is not None,
            "audio_offset": audio_offset,
        }


def read_photo(path: Path) -> Frame:
    with VideoReader(path, photo=True) as reader:
        reader.stream.codec_context.options["err_detect"] = "explode"  # Half a JPEG would pass for a whole one.
        try:
            return next(reader.frames())
        except InputError as error:
            raise (
                error if error.code != "no_frames" else InputError(error.code, "not a picture, or a damaged one")
            ) from None
