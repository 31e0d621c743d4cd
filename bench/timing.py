"""Clocks, and the floors that times are set against. A cost is an array of CPU and wall seconds."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path

import av
import numpy as np

from vidalign.geometry.arrays import Array
from vidalign.media.container import frame_pixels
from vidalign.media.reader import HD_PIXELS, UNFILTERED, UNFILTERED_IN_HD

CPU, WALL = 0, 1


def cost_of(work: Callable[..., object], *arguments: object) -> Array:
    cpu, wall = time.process_time(), time.perf_counter()
    work(*arguments)
    return np.array([time.process_time() - cpu, time.perf_counter() - wall])


def least(measures: dict[str, Callable[[], Array]], rounds: int) -> dict[str, Array]:
    """The measures take turns, and the least of each counts, since other work on the machine only ever adds time."""
    costs = np.min([[measure() for measure in measures.values()] for _ in range(rounds)], axis=0)
    return dict(zip(measures, costs, strict=True))


def decode(paths: Iterable[Path], as_we_do: bool = False) -> int:
    """Bare decoding of the pictures; or with the loop filter skipped as tracking skips it. Gives the frames' count."""
    frames = 0
    for path in paths:
        with av.open(str(path)) as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_count = 1
            if as_we_do:
                skipped = UNFILTERED_IN_HD if frame_pixels(stream) >= HD_PIXELS else UNFILTERED
                stream.codec_context.options = {"skip_loop_filter": skipped}
            frames += sum(1 for _ in container.decode(stream))
    return frames


def count_frames(paths: Iterable[Path]) -> int:
    frames = 0
    for path in paths:
        with av.open(str(path)) as container:
            frames += sum(1 for packet in container.demux(video=0) if packet.size and not packet.is_discard)
    return frames


def geometric_mean(rows: list[list[float]]) -> Array:
    return np.exp(np.log(rows).mean(axis=0))
