"""A video's pictures and sound, in whatever order the page asks for them.

They are decoded here, as for tracking. A browser plays fewer formats, and cannot say exactly which frame it shows.
"""

import threading
from collections.abc import Iterator

import numpy as np

from vidalign.geometry.arrays import Array
from vidalign.media.colour import Picture
from vidalign.media.sound import Sound
from vidalign.review.recent import Recent
from vidalign.store.result_video import ResultVideo

HELD_PIXELS = 140_000_000  # in decoded pictures: 67 of 1080p, or 420 MB
MOST_HELD = 200  # pictures
REACH = 30  # frames ahead, to which decoding on is about as quick as seeking
FIRST_RUN = 500  # frames whose packets are listed for a seek
SOUND_RATE, CHANNELS = 48_000, 2


class Pictures:
    """One decoder runs forwards. Going backwards, another decodes a stretch at a time, and holds up no step ahead."""

    def __init__(self, video: ResultVideo) -> None:
        self._video = video
        pixels = video.info["width"] * video.info["height"]
        self._held = Recent[Picture](max(4, min(MOST_HELD, HELD_PIXELS // pixels)))  # by row of `frames`
        self._forwards, self._backwards = threading.Lock(), threading.Lock()
        self._running: tuple[int, Iterator[tuple[int, Picture]]] | None = None  # the next row, and its decoder

    def upright(self, row: int, shrink: int, backwards: bool) -> Array:
        """In square pixels, and so many times smaller."""
        picture = self._held.get(row)
        if picture is None:
            with self._backwards if backwards else self._forwards:
                picture = self._held.get(row) or (self._back_to(row) if backwards else self._on_to(row))
        geometry = picture.geometry
        width, height = np.multiply(geometry.output_size, self._video.stretch) / shrink
        return picture.upright((max(1, round(width)), max(1, round(height))))

    def _back_to(self, row: int) -> Picture:
        return self._decode(self._video.pictures(np.arange(max(0, row - self._held.capacity // 2), row + 1)), row)

    def _on_to(self, row: int) -> Picture:
        running, self._running = self._running, None  # After an error it gives no more.
        decoder = running[1] if running and running[0] <= row <= running[0] + REACH else _from(self._video, row)
        picture = self._decode(decoder, row)
        self._running = row + 1, decoder
        return picture

    def _decode(self, decoder: Iterator[tuple[int, Picture]], until: int) -> Picture:
        while True:
            row, picture = next(decoder)
            self._held.put(row, picture)
            if row == until:
                return picture


def _from(video: ResultVideo, row: int) -> Iterator[tuple[int, Picture]]:
    """In ever longer runs, so that a seek does not read the file to its end."""
    length = FIRST_RUN
    while row < len(video.frames):
        yield from video.pictures(np.arange(row, min(row + length, len(video.frames))))
        row, length = row + length, 4 * length


class SoundTrack:
    def __init__(self, video: ResultVideo) -> None:
        self._video, self._lock = video, threading.Lock()
        self._sound: Sound | None = None
        self._next = 0

    def second(self, second: int) -> bytes:
        """Counted from the first frame, as 16-bit samples of left and right in turn."""
        with self._lock:
            if self._sound is None or second != self._next:
                earlier, self._sound = self._sound, self._video.sound(SOUND_RATE, CHANNELS, needed_from=second)
                if earlier is not None:
                    earlier.close()
            self._next = second + 1
            self._sound.forget(second)
            return self._sound.between(second * SOUND_RATE, (second + 1) * SOUND_RATE).astype("<i2").tobytes()
