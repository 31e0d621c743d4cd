"""Mixes a sound's channels down without losing its voice.

FFmpeg's mix suits nearly all sound. But it cancels channels in opposite phase, leaves out the one that is meant for
bass, and refuses layouts that it does not know. Each piece of sound is judged alone, so that what is heard at one time
does not depend on where reading began.
"""

from functools import cache
from typing import cast

import av
import numpy as np

from vidalign.geometry.arrays import Array

COARSE_RATE = 4000  # samples a second at which channels are compared, which leaves out hiss
CANCELLED = 0.1  # of the power that a mix would have if its channels were unrelated
BASS = 0.055  # the power of the steps between coarse samples, over that of the samples, in a tone of 150 Hz
DEAD = 1e-3  # of the loudest channel's power
MOST_GUESSED = 8  # channels. More are a recorder's microphones, which FFmpeg refuses or takes for loudspeakers.


def resampler_to(layout: str, rate: int) -> av.AudioResampler:
    """To int16. It starts no thread, which a forked child would wait for when it frees the resampler."""
    return av.AudioResampler("s16", layout, rate, threads=1)


def mixable(frame: av.AudioFrame) -> av.AudioFrame:
    """The same sound, as a frame whose voice outlasts FFmpeg's mix. It may be this frame, with other samples."""
    if frame.layout.nb_channels == 1:
        return frame
    weights = _usual_weights(frame.layout.name, frame.layout.nb_channels)
    samples = samples_of(frame)
    coarse = _coarse(samples, frame.sample_rate)
    steps = np.diff(coarse)  # They weigh a voice more than rumble.
    covariance = steps @ steps.T
    powers = covariance.diagonal()
    loudest = int(powers.argmax())
    if weights is None:
        is_live = powers >= DEAD * powers[loudest]
        weights = is_live / is_live.sum()
        frame = _mono_like(frame)
        _fill(frame, weights @ samples)
    is_cancelled = weights @ covariance @ weights < CANCELLED * (weights**2 @ powers)
    is_left_out = not weights[loudest] and powers[loudest] > BASS * (coarse[loudest] ** 2).sum()
    if is_cancelled or is_left_out:
        _fill(frame, _weights_in_phase(covariance[loudest]) @ samples)
    return frame


def samples_of(frame: av.AudioFrame) -> Array:
    """(channels, samples) float32, from -1 to 1."""
    channels = _channels(frame)
    zero, full = _scale(channels[0].dtype)
    samples = np.array(channels, np.float32)
    if full != 1:
        return (samples - zero) / full
    return samples if np.isfinite(samples).all() else np.zeros_like(samples)


def _coarse(samples: Array, rate: int) -> Array:
    step = max(1, round(rate / COARSE_RATE))
    groups = samples[:, : samples.shape[1] // step * step].reshape(len(samples), -1, step)
    return (groups @ np.full(step, 1 / step, np.float32)).astype(float)


def _weights_in_phase(shared: Array) -> Array:
    """From what each channel shares with the loudest. The first strong one keeps its sign, so that pieces join up."""
    sizes = np.abs(shared)
    return shared / sizes.sum() * np.sign(shared[np.argmax(sizes > 0.3 * sizes.max())])


@cache
def _usual_weights(layout: str, count: int) -> Array | None:
    """Each channel's part in FFmpeg's mix, found by sounding one after another; None if it has no mix for them."""
    if count > MOST_GUESSED:
        return None
    try:
        frame = av.AudioFrame.from_ndarray(np.eye(count, dtype=np.float32).reshape(1, -1), "flt", layout)
        frame.sample_rate = COARSE_RATE
        (mixed,) = resampler_to("mono", COARSE_RATE).resample(frame)
    except (av.FFmpegError, ValueError):
        return None
    return samples_of(mixed)[0]


def _mono_like(frame: av.AudioFrame) -> av.AudioFrame:
    mono = av.AudioFrame(frame.format.name, "mono", frame.samples)
    mono.sample_rate = frame.sample_rate
    return mono


def _fill(frame: av.AudioFrame, samples: Array) -> None:
    for channel in _channels(frame):
        zero, full = _scale(channel.dtype)
        channel[:] = samples.clip(-1, 0.9999) * full + zero


def _channels(frame: av.AudioFrame) -> list[Array]:
    """A view of each."""
    kinds = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
    kind, count = kinds[frame.format.packed.name], 1 if frame.format.is_planar else frame.layout.nb_channels
    planes = (np.frombuffer(cast(bytes, plane), kind, frame.samples * count) for plane in frame.planes)
    return [channel for plane in planes for channel in plane.reshape(-1, count).T]


def _scale(kind: np.dtype) -> tuple[float, float]:
    """The sample of silence, and how far the loudest lies from it."""
    full = 1.0 if kind.kind == "f" else 2.0 ** (8 * kind.itemsize - 1)
    return full if kind.kind == "u" else 0.0, full
