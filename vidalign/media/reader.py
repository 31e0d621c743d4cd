"""Decodes a video, as far as it can be decoded, into frames with their numbers, true times and orientation."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple, Self, TypeVar

import av
import numpy as np
from av import Packet, VideoFrame

from vidalign.errors import InputError, reading_input
from vidalign.geometry.arrays import Array
from vidalign.geometry.frame import Frame, Geometry
from vidalign.media.choice import FrameChoice
from vidalign.media.clock import Clock
from vidalign.media.colour import Picture
from vidalign.media.container import check_size, frame_pixels, open_container, picture_stream
from vidalign.media.cropping import cropping_of
from vidalign.media.excerpt import CannotSeek, Excerpt, FirstFrame
from vidalign.media.pixels import luma_of, orientation_of
from vidalign.media.sound_stream import voice_stream
from vidalign.media.truncation import is_cut_short
from vidalign.settings import MOST_PIXELS
from vidalign.sources.source import VideoInput

USUAL_RATE = 25  # for a stream that states none
# The frames whose loop filter is skipped. In HD the faint blocks that build up are small beside a face, and the points
# are as good; in smaller video they are not, so there it is only frames that no other is predicted from.
HD_PIXELS, UNFILTERED_IN_HD, UNFILTERED = 900_000, "all", "noref"
SKIPS_UNREFERENCED = ("h264", "hevc", "mpeg1video", "mpeg2video")  # decoders that can be told so for each packet
LONGEST_BOUNDARY = 80  # bytes that may end a multipart MJPEG file, which FFmpeg takes for a broken part
Stamps = TypeVar("Stamps", int, Array)


class DecodedFrame(NamedTuple):
    picture: VideoFrame
    number: int
    time: float

    @property
    def corrupt(self) -> bool:
        return self.picture.is_corrupt


class VideoReader:
    """Reads a video once, in one of three ways: all of it, a choice of its frames, or an excerpt by seeking."""

    def __init__(self, video: VideoInput, on_packet: Callable[[], None] = lambda: None) -> None:
        """`on_packet` shows progress where minutes may pass between two wanted frames."""
        self._video, self._on_packet = video, on_packet
        self.container = open_container(video)
        try:
            self.stream = picture_stream(self.container, MOST_PIXELS)
            self._cropping = cropping_of(video, self.stream)
        except InputError:
            self.container.close()
            raise
        rate = self.stream.guessed_rate or self.stream.average_rate or USUAL_RATE
        self.time_base = Fraction(self.stream.time_base or 1 / Fraction(rate))
        self._pixel_aspect = float(self.stream.sample_aspect_ratio or 1)
        if not 0.1 <= self._pixel_aspect <= 10:  # Players ignore a nonsensical one too.
            self._pixel_aspect = 1.0
        self._clock = Clock(self.time_base, 1 / float(rate))
        # AVI stores no presentation times, and those that FFmpeg invents are scrambled.
        self.stamps_by_decode_order = self.container.format.name == "avi"
        self._first_keyframe_stamp: int | None = None
        self.first_frame: FirstFrame | None = None
        self.last_duration = self._clock.step  # how long the latest frame counts
        self.packets_read = 0
        self._bad_packets = self._corrupt_frames = 0
        self._ends_in_broken_packet = False
        self._geometries: dict[tuple[int, int, bool], Geometry] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.container.close()

    @property
    def stated_seconds(self) -> float | None:
        return self.container.duration / av.time_base if self.container.duration else None

    def seconds(self, stamps: Stamps) -> Any:
        return stamps * self.time_base.numerator / self.time_base.denominator

    def frames(self, which: FrameChoice | Excerpt | None = None) -> Iterator[Frame]:
        """Frames for tracking."""
        large = frame_pixels(self.stream) >= HD_PIXELS
        self.stream.codec_context.options["skip_loop_filter"] = UNFILTERED_IN_HD if large else UNFILTERED
        for picture, number, time in self.pictures(which):
            luma, full_range = luma_of(picture)
            luma = luma[self._window(picture)]
            # Fields are different moments, and woven together a moving face has two outlines.
            one_field = picture.interlaced_frame and len(luma) >= 4
            geometry = self.geometry_of(picture, one_field)
            luma = luma[::2] if one_field else luma
            yield Frame(luma, geometry, full_range, time, picture.pts, picture.is_corrupt, number)

    def pictures(self, which: FrameChoice | Excerpt | None = None) -> Iterator[DecodedFrame]:
        if isinstance(which, Excerpt):
            return self._excerpt(which)
        return self._all() if which is None or which.is_everything else self._chosen(which)

    def _all(self) -> Iterator[DecodedFrame]:
        for number, picture in enumerate(self._decode_all()):
            stamp = picture.dts if self.stamps_by_decode_order else picture.pts
            time = self._clock.tick(stamp, picture.key_frame)
            if self.first_frame is None:
                if self.stamps_by_decode_order and picture.key_frame:
                    # A frame has the stamp of the packet that pushed it out of the decoder, later by the B-frames.
                    stamp = self._first_keyframe_stamp
                self.first_frame = FirstFrame(stamp, self.geometry_of(picture), round(picture.rotation))
            if picture.duration:
                self.last_duration = self.seconds(picture.duration)
            self._corrupt_frames += picture.is_corrupt
            yield DecodedFrame(picture, number, time)
        if self.first_frame is None:
            raise InputError("no_frames", "no frame of its video stream can be decoded")

    def _chosen(self, choice: FrameChoice) -> Iterator[DecodedFrame]:
        """Decodes every frame up to the end of the range, which is right for any file."""
        frames = self._all()
        frame, last_chosen = next(frames, None), None
        while frame is not None and frame.time < choice.end:
            following = next(frames, None)
            end = frame.time + self.last_duration if following is None else following.time
            if choice.takes(np.array(frame.time), np.array(end), np.array(bool(frame.picture.key_frame))):
                last_chosen = frame.time, end
                yield frame
            frame = following
        if last_chosen is not None:
            self.last_duration = choice.last_duration(*last_chosen, video_end=end)

    def _excerpt(self, excerpt: Excerpt) -> Iterator[DecodedFrame]:
        """Raises CannotSeek as soon as the frames are not the promised ones."""
        self.first_frame, self.last_duration = excerpt.first_frame, excerpt.last_duration
        wanted, found = set(excerpt.stamps.tolist()), 0
        for picture in self._decode_excerpt(excerpt, wanted):
            if picture.pts not in wanted:
                continue
            if found == len(wanted) or picture.pts != excerpt.stamps[found]:
                raise CannotSeek("it decodes to other frames than it lists")
            self._corrupt_frames += picture.is_corrupt
            yield DecodedFrame(picture, int(excerpt.numbers[found]), float(excerpt.times[found]))
            found += 1
        if found < len(wanted) and not (found and excerpt.reaches_end and self._is_cut_short()):
            raise CannotSeek("seeking gave other frames than it lists")

    def _decode_all(self) -> Iterator[VideoFrame]:
        started = False  # A recording of a broadcast begins between keyframes, and that is no damage.
        for packet in self.packets():
            if packet.is_keyframe and not started:
                started, self._first_keyframe_stamp = True, packet.dts
            yield from self._decode(packet, counted=started)
        yield from self._decode(None, counted=started)

    def _decode_excerpt(self, excerpt: Excerpt, wanted: set[int]) -> Iterator[VideoFrame]:
        if not wanted:
            return
        decoder, position = self.stream.codec_context, 0
        can_skip = decoder.name in SKIPS_UNREFERENCED
        if excerpt.seek is not None:
            try:
                self.container.seek(excerpt.seek, stream=self.stream)
            except av.FFmpegError as error:
                raise CannotSeek("FFmpeg cannot seek in it") from error
        for packet in self.packets():
            if packet.pts != excerpt.packets[position]:
                if packet.is_keyframe and packet.pts is not None and packet.pts > excerpt.packets[position]:
                    break  # The seek landed late.
                continue
            if excerpt.follows_skip[position]:
                yield from self._decode(None, counted=False)
                decoder.flush_buffers()
            if can_skip:
                decoder.skip_frame = "DEFAULT" if packet.pts in wanted else "NONREF"
            # After a skip, an unwanted frame may lack the frames that it is predicted from.
            yield from self._decode(packet, counted=packet.pts in wanted)
            position += 1
            if position == len(excerpt.packets):
                break
        yield from self._decode(None, counted=False)

    def _decode(self, packet: Packet | None, counted: bool) -> list[VideoFrame]:
        try:
            return self.stream.codec_context.decode(packet)
        except av.FFmpegError:
            self._bad_packets += counted
            return []

    def packets(self) -> Iterator[Packet]:
        """The video's packets, up to the end of the file or of what can be read of it."""
        unread_from = 0
        with reading_input():
            try:
                for packet in self.container.demux(self.stream):
                    if packet.size:
                        self._on_packet()
                        self.packets_read += 1
                        self._ends_in_broken_packet = packet.is_corrupt
                        unread_from = (packet.pos or 0) + packet.size
                        if self.stamps_by_decode_order and not self.stream.codec_context.has_b_frames:
                            packet.pts = packet.dts
                        yield packet
            except av.FFmpegError as error:
                if isinstance(error, OSError) and not is_cut_short(self._video, self.container.format.name):
                    raise
                unread = (self.container.size or 0) - unread_from
                if self.container.format.name != "mpjpeg" or unread > LONGEST_BOUNDARY:
                    self._bad_packets += 1

    def in_colour(self, picture: VideoFrame, tracked_size: tuple[int, int]) -> Picture:
        """Whole, if it was tracked at its whole size: the points in a result of 0.2 or earlier ignore the cropping."""
        geometry = self.geometry_of(picture)
        if self._cropping and geometry.output_size != tracked_size:
            first = Geometry.of((self._cropping.height, self._cropping.width), geometry.orientation, self._pixel_aspect)
            whole = Geometry.of((picture.height, picture.width), geometry.orientation, self._pixel_aspect, first)
            return Picture.of(picture, whole)
        return Picture.of(picture, geometry, self._window(picture))

    def _window(self, picture: VideoFrame) -> tuple[slice, slice]:
        """The rows and columns that a player shows."""
        if self._cropping and self._cropping[:2] == (picture.width, picture.height):
            return self._cropping.window
        return slice(0, picture.height), slice(0, picture.width)

    def geometry_of(self, picture: VideoFrame, one_field: bool = False) -> Geometry:
        rows, columns = self._window(picture)
        key = rows.stop - rows.start, columns.stop - columns.start, one_field
        if key not in self._geometries:
            check_size(picture.width, picture.height, MOST_PIXELS)
            first = self.first_frame.geometry if self.first_frame else None
            orientation = first.orientation if first else orientation_of(picture)
            geometry = Geometry.of(key[:2], orientation, self._pixel_aspect, first)
            if first and not math.isclose(geometry.width, first.width, rel_tol=0.01):
                # The stream's pixel aspect belongs to its first size; the decoder knows the present one.
                aspect = float(self.stream.codec_context.sample_aspect_ratio or self._pixel_aspect)
                geometry = Geometry.of(key[:2], orientation, min(10, max(0.1, aspect)), first)
            if one_field:
                geometry = replace(geometry, to_stored=geometry.to_stored * np.array([[1], [0.5]]))
            self._geometries[key] = geometry
        return self._geometries[key]

    def damage(self) -> InputError | None:
        """What was wrong, once the frames have been read."""
        if self._is_cut_short():
            return InputError("truncated", "the file is cut short")
        if self._bad_packets or self._corrupt_frames:
            counts = f"undecodable packets: {self._bad_packets}, frames with errors: {self._corrupt_frames}"
            return InputError("decode_errors", f"part of the video is damaged ({counts})")
        return None

    def _is_cut_short(self) -> bool:
        return self._ends_in_broken_packet or is_cut_short(self._video, self.container.format.name)

    def facts(self) -> dict[str, Any]:
        """The columns of `videos` that come from the file, once the frames have been read."""
        assert self.first_frame is not None
        stamp, geometry, rotation = self.first_frame
        start = None if stamp is None else float(stamp * self.time_base)
        audio = voice_stream(self.container, self._video, self._on_packet)
        audio_offset = None
        if audio is not None and audio.start_time is not None and audio.time_base and start is not None:
            audio_offset = float(audio.start_time * audio.time_base) - start
        return {
            "width": geometry.output_size[0],
            "height": geometry.output_size[1],
            "rotation": rotation,
            "pixel_aspect": geometry.stretch[0] / geometry.stretch[1],
            "time_base": f"{self.time_base.numerator}/{self.time_base.denominator}",
            "start_time": start,
            "has_audio": audio is not None,
            "audio_offset": audio_offset,
        }
