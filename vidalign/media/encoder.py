"""Writes H.264 and AAC in MP4, as browsers play it."""

import os
import wave
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

import av

from vidalign.geometry.arrays import Array
from vidalign.media.sound import Sound
from vidalign.media.sound_stream import AUDIBLE

TICKS = 90_000  # a second
BT601 = 6  # the matrix that the conversion from BGR uses; untagged HD would be shown with another
# In PyAV 19, both other coders can loop for ever where sound begins after digital silence.
AAC_OPTIONS = {"aac_coder": "fast"}


class ClipWriter(ExitStack):
    def __init__(
        self,
        path: Path,
        size: tuple[int, int],
        rate: float,
        quality: int,
        sound: Sound | None,
        wav: Path | None = None,
        only_reader: bool = False,
    ) -> None:
        """`size` is even. `quality` is x264's CRF. The clip's sound is also written to `wav`.

        `only_reader` says that no other clip reads this sound, so what has been written can be forgotten.
        """
        super().__init__()
        self._container = self.enter_context(
            av.open(os.path.abspath(path), "w", "mp4", options={"movflags": "faststart"})
        )
        # Without B-frames, packets come in the order of their frames, whose durations they then take.
        options = {"crf": str(quality), "preset": "veryfast", "bf": "0"}
        options["x264-params"] = "cpu-independent=1"  # Every worker must make the same file of the same pictures.
        self._video = self._container.add_stream("libx264", Fraction(rate).limit_denominator(1001), options)
        encoder = self._video.codec_context
        encoder.width, encoder.height = size
        encoder.pix_fmt, encoder.colorspace, encoder.thread_count = "yuv420p", BT601, 1
        self._video.time_base = encoder.time_base = Fraction(1, TICKS)
        # One frame serves every picture, since making one costs more than converting it.
        self._picture = av.VideoFrame(*size, "bgr24")
        self._pixels = self._picture.to_ndarray()
        self._durations: dict[int | None, int] = {}
        self._sound, self._only_reader, self._wav = sound, only_reader, None
        self._pts = -1  # of the latest picture
        self._seconds = 0.0  # written so far
        self._samples = 0
        self.is_audible = False  # anywhere so far
        self._lead: float | None = None  # of the source's clock over the clip's
        if sound is not None:
            layout = "mono" if sound.channels == 1 else "stereo"
            self._audio = self._container.add_stream("aac", sound.rate, dict(AAC_OPTIONS), layout=layout)
            if wav is not None:
                self._wav = self.enter_context(wave.open(str(wav), "wb"))  # noqa: SIM115
                self._wav.setparams((sound.channels, 2, sound.rate, 0, "NONE", ""))
        self.push(self._flush)

    def write(self, image: Array, source_time: float, duration: float) -> None:
        """The next BGR picture, with the sound that plays from this time of the source."""
        self._pixels[:] = image
        frame = self._picture.reformat(format="yuv420p", threads=1)
        frame.time_base = Fraction(1, TICKS)
        frame.pts = self._pts = max(self._pts + 1, round(self._seconds * TICKS))
        self._durations[frame.pts] = max(1, round(duration * TICKS))
        self._mux(frame)
        lead = source_time - self._seconds
        if self._lead is None or abs(lead - self._lead) > 1 / TICKS:  # Rounding alone must not shift the samples.
            self._lead = lead
        self._seconds += duration
        while self._sound is not None and (missing := round(self._seconds * self._sound.rate) - self._samples) > 0:
            first = round(self._lead * self._sound.rate) + self._samples
            self._write_sound(self._sound, first, min(missing, self._sound.rate))

    def _write_sound(self, sound: Sound, first: int, count: int) -> None:
        if self._only_reader:
            sound.forget(first / sound.rate)
        samples = sound.between(first, first + count)
        self.is_audible = self.is_audible or bool(samples.std(axis=0).max() > AUDIBLE * 2**15)
        frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "s16", self._audio.codec_context.layout.name)
        frame.sample_rate, frame.pts, frame.time_base = sound.rate, self._samples, Fraction(1, sound.rate)
        self._container.mux(self._audio.encode(frame))
        if self._wav is not None:
            self._wav.writeframesraw(samples.tobytes())
        self._samples += count

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self._video.encode(frame):
            packet.duration = self._durations.pop(packet.pts)
            self._container.mux(packet)

    def _flush(self, error: type[BaseException] | None, *_: object) -> None:
        if error is None:
            self._mux(None)
            if self._sound is not None:
                self._container.mux(self._audio.encode(None))
