"""The kinds of footage that speed is measured on. Every file has sound, and what is generated is kept in the cache."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial
from itertools import chain, count, cycle, islice, takewhile
from pathlib import Path

import av
import cv2
import numpy as np

from bench.common import DATA, SPEECH, clip, made_once
from bench.held_out import Clips, lrs3
from vidalign.geometry.arrays import Array

FPS = 25
VOXCELEB = SPEECH / "voxceleb"
VOICE = VOXCELEB / "id10001/recording_2/1.mp4"  # 44.1 kHz stereo AAC, for footage that has no sound of its own
AAC_SAMPLES = 1024  # in a packet


def pictures_of(path: Path) -> Iterator[Array]:
    """Upright, in RGB."""
    with av.open(str(path)) as container:
        for frame in container.decode(video=0):
            yield np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))


def filling(picture: Array, width: int, height: int) -> Array:
    """The largest middle part of the picture that has this shape, at this size."""
    scale = min(picture.shape[1] / width, picture.shape[0] / height)
    top, left = round((picture.shape[0] - scale * height) / 2), round((picture.shape[1] - scale * width) / 2)
    part = picture[top : picture.shape[0] - top, left : picture.shape[1] - left]
    return cv2.resize(part, (width, height), interpolation=cv2.INTER_AREA if scale > 1 else cv2.INTER_CUBIC)


def encoded(name: str, pictures: Iterable[Array], sound: Path = VOICE) -> Path:
    """H.264 with a keyframe every 2 s."""

    def make(path: Path) -> None:
        with tempfile.TemporaryDirectory() as folder:
            with av.open(f"{folder}/mute.mp4", "w") as container:
                stream = container.add_stream("libx264", FPS, {"preset": "veryfast", "crf": "21", "g": str(2 * FPS)})
                stream.codec_context.thread_count = 1  # More would cut each frame into slices.
                for number, picture in enumerate(pictures):
                    if not number:
                        stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
                    container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")))
                container.mux(stream.encode(None))
            _mux(Path(folder, "mute.mp4"), sound, 1, path)

    return made_once(f"footage/{name}.mp4", make)


def with_sound(video: Path, times: int = 1) -> Path:
    """The video's own packets, so many times over, with its own sound if it has any."""
    with av.open(str(video)) as container:
        sound = video if container.streams.audio else VOICE
    if sound == video and times == 1:
        return video
    return made_once(f"footage/{video.stem}-{times}.mp4", partial(_mux, video, sound, times))


def _mux(video: Path, sound: Path, times: int, path: Path) -> None:
    with av.open(str(video)) as seen, av.open(str(sound)) as heard, av.open(str(path), "w") as output:
        pictures, voice = seen.streams.video[0], heard.streams.audio[0]
        streams = [output.add_stream_from_template(stream) for stream in (pictures, voice)]
        packets = []
        for turn in range(times):
            with av.open(str(video)) as again:
                for packet in (packet for packet in again.demux(video=0) if packet.size):
                    offset = turn * pictures.duration
                    packet.pts, packet.dts, packet.stream = packet.pts + offset, packet.dts + offset, streams[0]
                    packets.append(packet)
        samples = times * pictures.duration * pictures.time_base * voice.rate
        pieces = cycle([bytes(packet) for packet in heard.demux(voice) if packet.size])
        for first, piece in zip(takewhile(lambda first: first < samples, count(0, AAC_SAMPLES)), pieces, strict=False):
            packets.append(packet := av.Packet(piece))
            packet.pts, packet.dts, packet.stream, packet.time_base = first, first, streams[1], Fraction(1, voice.rate)
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))


def _real(clips: Clips, *names: str) -> list[Path]:
    return [with_sound(path) for path in clips.among(map(clip, names))]


def _enlarged(clips: Clips, height: int, frames: int) -> Path:
    (source,) = clips.among([VOXCELEB / "id10001/recording_1/1.mp4", VOXCELEB / "id10003/recording_3/1.mp4"])
    pictures = (filling(picture, height * 16 // 9, height) for picture in islice(pictures_of(source), frames))
    return encoded(f"interview_{height}p_{clips.value}", pictures, source)


def small_heads(clips: Clips) -> list[Path]:
    return clips.among(lrs3())


def larger_heads(clips: Clips) -> list[Path]:
    interviews = clips.among(sorted(VOXCELEB.glob("*/*/2.mp4" if clips is Clips.IN_VIEW else "*/*/[12].mp4")))
    return interviews + _real(clips, "phone_selfie_glasses", "lone_speaker_missed", "hands_at_chin")


def edited(clips: Clips) -> list[Path]:
    """Shots of 1.5 to 3 s in 360p, which go back and forth between groups and close-ups."""
    names = "three_people_office", "men_crossing", "students_group_profiles", "profile_handheld", "crowd_walking_1080p"
    names += "group_dim_foreground_occlusion", "profile_conversation", "two_men_podium_lowres", "two_talk_at_once"
    sources = clips.among([*map(clip, names), *sorted(VOXCELEB.glob("*/recording_[13]/3.mp4"))[::2]])

    def pictures() -> Iterator[Array]:
        takes, lengths = [pictures_of(source) for source in sources], cycle([60, 38, 75, 45, 52])
        for take in 2 * takes:
            yield from (filling(picture, 640, 360) for picture in islice(take, next(lengths)))

    return [encoded(f"edited_{clips.value}", pictures()), *_real(clips, "stage_cuts_lowlight")]


def groups(clips: Clips) -> list[Path]:
    names = "crowd_walking_1080p", "students_group_profiles", "men_crossing"
    return _real(clips, *names, "group_dim_foreground_occlusion", "profile_conversation", "two_men_podium_lowres")


def hd(clips: Clips) -> list[Path]:
    phone = with_sound(clip("portrait_1080p_hevc")) if clips is Clips.IN_VIEW else phone_1080p(clips)
    return [phone, _enlarged(clips, 1080, 150)]


def uhd(clips: Clips) -> list[Path]:
    return [with_sound(_enlarged(clips, 2160, 50), 2)]


def faceless(clips: Clips) -> list[Path]:
    (source,) = clips.among(map(clip, ["noface_bottles", "noface_dog_phone_vfr"]))
    return [with_sound(source, 1 if clips is Clips.IN_VIEW else 4)]


def phone_1080p(clips: Clips = Clips.IN_VIEW) -> Path:
    """8 s of one face, as H.264."""
    (source,) = clips.among(map(clip, ["portrait_1080p_hevc", "phone_selfie_rot90_vfr"]))
    pictures = chain.from_iterable(pictures_of(source) for _ in count())
    return encoded(f"phone_1080p_{clips.value}", islice(pictures, 8 * FPS))


def one_second() -> Path:
    return encoded("one_second", islice(pictures_of(DATA / "video/variants/upright.mp4"), FPS))


def photos(total: int = 200, side: int = 320) -> list[Path]:
    """JPEGs of one face."""

    def make(source: Path, path: Path) -> None:
        cv2.imwrite(str(path), filling(cv2.imread(str(source)), side, side))

    sources = sorted(path for path in (DATA / "faces/300w/common").rglob("*.*") if path.suffix != ".pts")[::2][:total]
    return [made_once(f"footage/photos/{number}.jpg", partial(make, path)) for number, path in enumerate(sources)]


def copied(files: list[Path], times: int, folder: Path) -> Path:
    folder.mkdir()
    for number, file in enumerate(files * times):
        shutil.copyfile(file, folder / f"{number}{file.suffix}")
    return folder


Kind = Callable[[Clips], list[Path]]
KINDS: dict[Kind, str] = {
    small_heads: "Many small talking heads",
    larger_heads: "Larger talking heads",
    edited: "Edited, with several faces",
    groups: "Groups under a moving camera",
    hd: "HD",
}
CHECKS: dict[Kind, str] = {uhd: "4K", faceless: "No face"}
