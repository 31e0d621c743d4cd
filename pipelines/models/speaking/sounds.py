"""Made-up music and noise, and what rooms and codecs do to a voice. Samples are float32 with an RMS of about 1."""

import io

import av
import numpy as np

from vidalign.geometry.arrays import Array
from vidalign.measures.speaking.voice import SAMPLE_RATE
from vidalign.media.encoder import AAC_OPTIONS

CODECS = (("libopus", "ogg", 10_000), ("aac", "mp4", 20_000))  # each with a container, and a poor bit rate


def normalised(samples: Array) -> Array:
    return (samples / (np.sqrt(np.mean(samples**2)) + 1e-9)).astype(np.float32)


def noise(count: int, rng: np.random.Generator) -> Array:
    """From a hiss to a rumble."""
    spectrum = np.fft.rfft(rng.standard_normal(count)) / np.arange(20, count // 2 + 21) ** rng.uniform(0, 1)
    return normalised(np.fft.irfft(spectrum, count))


def music(count: int, rng: np.random.Generator) -> Array:
    """A few instruments and a drum on one beat, whose pace is often that of syllables."""
    beat = int(SAMPLE_RATE * rng.uniform(0.13, 0.45))
    mixed = np.zeros(count + 4 * beat)
    for is_drum in (True, False, False, False):
        length = beat * int(rng.integers(1, 5))
        seconds = np.arange(length) / SAMPLE_RATE
        envelope = np.exp(-seconds * rng.uniform(0, 40 if is_drum else 10)) * np.minimum(
            1, seconds / rng.uniform(0.002, 0.08)
        )
        overtones = rng.random(6) / np.arange(1, 7) ** rng.uniform(0.5, 2)
        notes = [noise(length, rng)] if is_drum else []
        for pitch in () if is_drum else rng.uniform(60, 600) * 2 ** (rng.integers(12, size=4) / 12):
            notes.append(overtones @ np.sin(2 * np.pi * pitch * np.arange(1, 7)[:, None] * seconds))
        loudness = rng.random()
        for start in range(0, count, length):
            if start == 0 or rng.random() < 0.8:
                mixed[start : start + length] += loudness * envelope * notes[rng.integers(len(notes))]
    return normalised(mixed[:count])


def in_a_room(samples: Array, rng: np.random.Generator) -> Array:
    seconds = np.arange(SAMPLE_RATE // 3) / SAMPLE_RATE
    echoes = normalised(rng.standard_normal(len(seconds)) * np.exp(-seconds / rng.uniform(0.02, 0.1)))
    echoes *= rng.uniform(0.2, 1) / np.sqrt(len(seconds))
    echoes[0] = 1
    size = 1 << (len(samples) + len(echoes)).bit_length()
    return normalised(np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(echoes, size))[: len(samples)])


def through_a_codec(samples: Array, rng: np.random.Generator) -> Array:
    codec, container_format, bit_rate = CODECS[rng.integers(len(CODECS))]
    file = io.BytesIO()
    with av.open(file, "w", container_format) as container:
        stream = container.add_stream(codec, SAMPLE_RATE, dict(AAC_OPTIONS) if codec == "aac" else {}, layout="mono")
        assert isinstance(stream, av.AudioStream)
        stream.codec_context.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(0.1 * samples[None], "flt", "mono")
        frame.sample_rate, frame.pts = SAMPLE_RATE, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    file.seek(0)
    with av.open(file, "r") as container:
        resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
        parts = [part.to_ndarray()[0] for frame in container.decode(audio=0) for part in resampler.resample(frame)]
    return normalised(np.pad(np.concatenate(parts), (0, len(samples)))[: len(samples)])
