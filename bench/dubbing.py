"""Puts real faces under other sounds, so that the truth about who is heard is exact."""

import io
import wave
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import av
import cv2
import numpy as np
import pyarrow as pa

from vidalign.engine.units import Context
from vidalign.geometry.arrays import Array
from vidalign.jobs.track.pipeline import Pipeline
from vidalign.jobs.track.provenance import manifest_for
from vidalign.measures import speaking
from vidalign.measures.declaration import Listener
from vidalign.measures.speaking.voice import SAMPLE_RATE
from vidalign.media.encoder import AAC_OPTIONS
from vidalign.media.sound import Sound
from vidalign.models.model import load_model
from vidalign.settings import Settings
from vidalign.sources.source import VideoInput
from vidalign.store.rows import FrameRows


def sound_of(path: Path, start: float, seconds: float) -> Array:
    """Mono int16 samples; silence beyond the file's ends."""
    with av.open(str(path)) as container:
        first_frame = next(container.decode(video=0)).time
    with closing(Sound(path, first_frame, SAMPLE_RATE, 1, 0.0, lambda: None)) as sound:
        first = round(start * SAMPLE_RATE)
        return sound.between(first, first + round(seconds * SAMPLE_RATE))[:, 0]


def pictures_of(path: Path, size: tuple[int, int]) -> list[Array]:
    with av.open(str(path)) as container:
        return [cv2.resize(frame.to_ndarray(format="rgb24"), size) for frame in container.decode(video=0)]


def rows_with_lips(video: VideoInput) -> FrameRows:
    """A video's rows as they are before `speaking` is filled."""
    pipeline = Pipeline("clip", video, Settings(), manifest_for(Settings()), Context())
    with pipeline.open() as reader:
        parts = list(pipeline.tracked(reader, None))
    return FrameRows(*map(pa.concat_tables, zip(*parts, strict=True)))


def listener_to(samples: Array) -> Listener:
    """What judges `speaking` in a video that has this sound."""
    file = as_wav(samples)
    return speaking.listen(load_model(), lambda rate, start: Sound(file, 0.0, rate, 1, start, lambda: None))


def as_wav(samples: Array) -> io.BytesIO:
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        sound.writeframes(samples.astype(np.int16).tobytes())
    return file


def dub(path: Path, pictures: Iterable[Array], samples: Array, rate: int = 44_100, layout: str = "stereo") -> Path:
    """RGB pictures at 25 a second, and the samples, as H.264 and AAC."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", 25, {"crf": "20", "preset": "veryfast", "g": "50", "threads": "1"})
        audio = container.add_stream("aac", rate, dict(AAC_OPTIONS), layout=layout)
        for number, picture in enumerate(pictures):
            if not number:
                video.codec_context.height, video.codec_context.width = picture.shape[:2]
            container.mux(video.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")))
            first = number * SAMPLE_RATE // 25
            piece = samples[None, first : first + SAMPLE_RATE // 25].astype(np.int16)
            if piece.size:
                sound = av.AudioFrame.from_ndarray(piece, "s16", "mono")
                sound.sample_rate, sound.pts = SAMPLE_RATE, first
                container.mux(audio.encode(sound))
        container.mux(video.encode(None) + audio.encode(None))
    return path
