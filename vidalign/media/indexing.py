"""Lists a video's frames from its packets, without decoding them."""

import math
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import BinaryIO, cast

import av
import numpy as np

from vidalign.media.boxes import mp4_boxes
from vidalign.media.choice import FrameChoice
from vidalign.media.excerpt import CannotSeek, Excerpt, FirstFrame, PacketIndex
from vidalign.media.reader import VideoReader
from vidalign.sources.opening import open_binary, sparing_reader
from vidalign.sources.source import VideoInput

PROBED_FRAMES = 3  # decoded at the start, to see that each packet gives one frame
REORDERING = 32  # packets: no codec stores a frame further from its place in the order of showing
# In others, a packet may hold no frame. Only decoding every packet then tells the frames' numbers.
ONE_FRAME_A_PACKET = ("h264", "hevc", "vp9", "av1", "libdav1d", "mpeg1video", "mpeg2video")
LISTED_BY_HEADER = ("h264", "hevc")  # in MP4, FFmpeg takes no stamp or boundary from their packets' bytes


def read_index(
    video: VideoInput,
    start: float = 0.0,
    end: float = math.inf,
    beat: Callable[[], None] = lambda: None,
    every_keyframe: bool = False,
    exact_numbers: bool = False,
) -> PacketIndex:
    """An index that covers at least these times. Raises CannotSeek if the packets' stamps do not give the frames'.

    A header may list fewer keyframes than the packets show. That matters only to those who ask for `every_keyframe`.
    With `exact_numbers`, the frames' numbers can be trusted even if only some frames will be decoded.
    """
    first_frame, decoded, packets_read = _probe(video, exact_numbers)
    assert first_frame.stamp is not None
    stamps, seeks, durations = array("q"), array("q"), array("q")
    is_keyframe, is_shown = array("b"), array("b")
    with _listing(video, beat, not every_keyframe) as (reader, listed_keyframes):
        end_stamp = first_frame.stamp + end / float(reader.time_base)
        packets = reader.packets()
        first_packets = list(islice(packets, packets_read + REORDERING))
        listed = sorted(packet.pts for packet in first_packets if packet.pts is not None and not packet.is_discard)
        if [stamp for stamp in listed if stamp >= first_frame.stamp][: len(decoded)] != decoded:
            raise CannotSeek("it decodes to other frames than it lists")
        skipped = None
        if listed[0] == first_frame.stamp:  # A broadcast may begin between keyframes, with frames that never show.
            skipped = _skip_to(reader, first_frame.stamp + start / float(reader.time_base))
        latest_dts, past_end = -math.inf, 0
        for packet in chain(first_packets, packets) if skipped is None else reader.packets():
            if packet.pts is None:
                raise CannotSeek("some of its frames have no timestamp")
            if packet.dts is not None:
                if packet.dts <= latest_dts:
                    raise CannotSeek("its timestamps restart or repeat")
                latest_dts = packet.dts
            stamps.append(packet.pts)
            seeks.append(packet.pts if packet.dts is None else packet.dts)
            durations.append(packet.duration or 0)
            is_keyframe.append(packet.is_keyframe or packet.pos in listed_keyframes)
            is_shown.append(not packet.is_discard and packet.pts >= first_frame.stamp)
            past_end += packet.pts >= end_stamp
            if past_end > REORDERING:
                break
    all_stamps, keyframes = np.array(stamps), np.array(is_keyframe, bool)
    if len(np.unique(all_stamps)) < len(all_stamps) or (np.diff(all_stamps[keyframes]) < 0).any():
        raise CannotSeek("its timestamps restart or repeat")
    shown = np.flatnonzero(is_shown)
    packet_of = shown[np.argsort(all_stamps[shown])]
    if not len(packet_of):
        raise CannotSeek("it is cut short")
    times = reader.seconds(all_stamps[packet_of] - first_frame.stamp)
    last_duration = reader.seconds(durations[packet_of[-1]]) or reader.last_duration
    return PacketIndex(
        first_frame=first_frame,
        from_start=not skipped,
        to_end=past_end <= REORDERING,
        stamps=all_stamps,
        seeks=np.array(seeks),
        is_keyframe=keyframes,
        packet_of=packet_of,
        numbers=(skipped or 0) + np.arange(len(times)),
        times=times,
        ends=np.append(times[1:], times[-1] + last_duration),
    )


def index_for(video: VideoInput, choice: FrameChoice, beat: Callable[[], None] = lambda: None) -> PacketIndex:
    return read_index(video, choice.start, choice.end, beat, choice.keyframes, exact_numbers=not choice.is_everything)


def chosen_excerpt(index: PacketIndex, choice: FrameChoice) -> Excerpt:
    frames = np.flatnonzero(choice.takes(index.times, index.ends, index.is_keyframe[index.packet_of]))
    if not len(frames):
        return index.excerpt(frames, 0.0)
    return index.excerpt(frames, choice.last_duration(index.times[frames[-1]], index.ends[frames[-1]], index.ends[-1]))


@contextmanager
def _listing(video: VideoInput, beat: Callable[[], None], by_header: bool) -> Iterator[tuple[VideoReader, set[int]]]:
    """A reader of packets, and where the keyframes lie that it cannot recognise.

    An MP4's header says all that an index needs, so a remote one's packets are given as zeros instead of fetched.
    """
    if not by_header or (file := sparing_reader(video)) is None:
        with VideoReader(video, beat) as reader:
            yield reader, set()
        return
    with VideoReader(cast(BinaryIO, file), beat) as reader:
        keyframes = set()
        if reader.container.format.name.startswith("mov") and reader.stream.codec_context.name in LISTED_BY_HEADER:
            keyframes = {entry.pos for entry in reader.stream.index_entries if entry.is_keyframe}
        if 0 < len(keyframes) < len(reader.stream.index_entries):  # Else the header does not say which they are.
            with open_binary(video) as whole:
                boxes = mp4_boxes(whole)
                file.blank = next((range(start + 8, end) for kind, start, end in boxes if kind == b"mdat"), range(0))
        yield reader, keyframes if file.blank else set()


def _probe(video: VideoInput, exact_numbers: bool) -> tuple[FirstFrame, list[int | None], int]:
    """The first frame, the stamps of the first few, and how many packets were read to decode them."""
    with VideoReader(video) as reader:
        decoder = reader.stream.codec_context
        if exact_numbers and decoder.codec.name not in ONE_FRAME_A_PACKET and not decoder.codec.intra_only:
            raise CannotSeek(f"the frames of {decoder.codec.name} video can be counted only by decoding them")
        decoder.options["skip_loop_filter"] = "all"
        decoded = [frame.picture.pts for frame in islice(reader.pictures(), PROBED_FRAMES)]
        if reader.stamps_by_decode_order and decoder.has_b_frames:
            raise CannotSeek("AVI does not store the times of B-frames")
        first_frame, packets_read = reader.first_frame, reader.packets_read
    assert first_frame is not None
    if first_frame.stamp is None:
        raise CannotSeek("its frames have no timestamps")
    return first_frame, decoded, packets_read


def _skip_to(reader: VideoReader, stamp: float) -> int | None:
    """Seek to well before this stamp, and give the number of frames passed; None if the reader has not moved.

    Only MP4's header lists every frame.
    """
    if not reader.container.format.name.startswith("mov"):
        return None
    entries = reader.stream.index_entries
    keyframe_stamps = []
    for entry in entries:
        if entry.timestamp > stamp:
            break
        if entry.is_keyframe:
            keyframe_stamps.append(entry.timestamp)
    if len(keyframe_stamps) < 5:
        return None
    try:
        reader.container.seek(keyframe_stamps[-4], stream=reader.stream)
        landed = next(reader.packets(), None)
        reader.container.seek(keyframe_stamps[-4], stream=reader.stream)
    except av.FFmpegError as error:
        raise CannotSeek("FFmpeg cannot seek in it") from error
    passed = 0
    for entry in entries:
        if landed is not None and (entry.pos, entry.timestamp) == (landed.pos, landed.dts):
            return passed
        passed += bool(entry.size) and not entry.is_discard
    raise CannotSeek("a seek lands on a frame that its header does not list")
