"""Videos made for tests, from NASA's public-domain portrait of Eileen Collins that scikit-image ships."""

import os
import subprocess
import sys
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest
from skimage import data

import vidalign
from vidalign.geometry.arrays import to_points
from vidalign.geometry.markup import IBUG
from vidalign.media.encoder import AAC_OPTIONS

PROJECT = Path(__file__).parent.parent
DATA = Path(os.environ.get("VIDALIGN_DATA", PROJECT.parent / "shared/data"))
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs the shared data")
SIZE = 320, 240
CENTRE = 223 + 122j  # of the face in the portrait
COMMAND = sys.executable, "-m", "vidalign"


def scene(*places, scale=1.0, size=SIZE, wall="coffee"):
    """An RGB picture with the head at each place."""
    picture = cv2.resize(photo(wall), size)
    for place in places:
        shift = place - scale * CENTRE
        moved = cv2.warpAffine(photo("astronaut"), np.array([[scale, 0, shift.real], [0, scale, shift.imag]]), size)
        oval = ((place.real, place.imag - 10 * scale), (130 * scale, 170 * scale), 0)
        cv2.copyTo(moved, cv2.ellipse(np.zeros(size[::-1], np.uint8), oval, 1, -1), picture)
    return picture


@cache
def photo(name):
    return getattr(data, name)()


@cache
def portrait_shape():
    """Model-labelled, about the face's centre."""
    return to_points(vidalign.align_image(photo("astronaut"))[0].points) - CENTRE


def error(points, place, scale=1.0):
    return IBUG.error(to_points(points), portrait_shape() * scale + np.asarray(place)[..., None])


def sway(number):
    return 160 + 30 * np.sin(number / 9) + 120j


def swaying(count):
    return (scene(sway(number)) for number in range(count))


def write_video(path, pictures, times=None, codec="libx264", rotation=0, aspect=None, click=None, **options):
    """`times` are in seconds, by default 25 a second. `click` adds audio, from time 0, with a click at that time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        settings = {"crf": "18", "preset": "veryfast", "g": "25", "threads": "1"} | options
        stream = container.add_stream(codec, 25, settings if codec == "libx264" else {})
        stream.codec_context.time_base = stream.time_base = base = Fraction(1, 25 if times is None else 1000)
        audio = container.add_stream("aac", 44100, dict(AAC_OPTIONS), layout="mono") if click else None
        for number, picture in enumerate(pictures):
            if not number:
                stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
                if rotation:
                    stream.set_display_rotation(rotation)
                if aspect:
                    stream.codec_context.sample_aspect_ratio = aspect
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame.pts, frame.time_base = number if times is None else round(1000 * times[number]), base
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
        if audio:
            samples = np.zeros((1, round(44100 * (times[-1] + 0.1))), np.float32)
            samples[0, round(click * 44100) :][:100] = 0.9
            sound = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
            sound.sample_rate, sound.pts = 44100, 0
            container.mux(audio.encode(sound) + audio.encode(None))
    return path


def read_video(path):
    with av.open(str(path)) as container:
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]


def run(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)


def rows(out, table="landmarks"):
    """A table as outside readers see it, uncommitted files included, in a fixed order."""
    found = pq.read_table(Path(out) / table)
    return found.sort_by([(name, "ascending") for name in ("video", "frame", "track") if name in found.column_names])


def largest(folder):
    return max(Path(folder).iterdir(), key=os.path.getsize)


def flip_bit(path, position, bit=0):
    data = bytearray(Path(path).read_bytes())
    data[position] ^= 1 << bit
    Path(path).write_bytes(data)
