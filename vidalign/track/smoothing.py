"""Smooths a run of shapes without lag.

Pose and expression are filtered apart, by local regression over both past and future. What the filter took away is
then given back wherever it stands out from the run's own noise, so a blink, a syllable or a jolt keeps its size.
"""

import math

import numpy as np

from vidalign.geometry.arrays import Array, Shape, Shapes, fitted, similarity
from vidalign.geometry.markup import Markup
from vidalign.kernels.compiled import lean_kernel
from vidalign.kernels.intrinsics import most
from vidalign.measures.declaration import Smoothing
from vidalign.measures.openness import OPENINGS

INNER = list(range(17, 68))  # the iBUG points that give the pose: the jaw's are twice as noisy
RIGID = [0, 1, 2, 14, 15, 16, *range(17, 37), 39, 42, 45, 48, 54]  # those that show how far the head is turned
MOUTH, LOWER_LIP = list(range(48, 68)), [55, 56, 57, 58, 59, 65, 66, 67]
RADIUS = 25.0  # tile pixels from the centre to a typical point, which makes a turn comparable with a shift
POSE_SECONDS = 0.11  # deviations of the filters' Gaussian windows
EXPRESSION_SECONDS = 0.08
DOUBTFUL_SECONDS = 0.16  # for the expression of a fit in doubt
NOISE_SECONDS = 0.2
WINDOW_DEVIATIONS = 2.4  # at which a window ends
WINDOW_EDGE = math.exp(-0.5 * WINDOW_DEVIATIONS**2)  # its height there
SUPPORT_SECONDS = 0.6  # no shape further off than this makes a difference
NEIGHBOURS = 8.0  # tile pixels within which points move together
# What a filter removes is given back from the start of a band, and wholly from its end.
BAND = (1.9, 3.6)  # times the noise
GAP_BAND = (0.25, 0.65)  # tile pixels, for the gaps between lids and between lips
# Tile pixels. Any more is taken for motion, as it is with a shaking camera or a low frame rate.
POSE_NOISE, EXPRESSION_NOISE = 0.4, 1.2
# A fit is in doubt from the start of either band, and wholly from its end.
TURNED_BAND = (5.0, 9.0)  # tile pixels between its rigid points and the mean shape's: about 35 to 55 degrees of yaw
UNSURE_BAND = (0.3, 0.8)  # one minus its confidence
DOUBTFUL_NOISE = 5.0  # the share by which it may then be noisier
MEDIAN_SECONDS = 0.22  # that the frames of a median may span


class Smoother:
    def __init__(self, mean: Shape, markup: Markup) -> None:
        self._mean = mean
        self._ibug = markup.is_ibug
        near = np.exp(-0.5 * (np.abs(mean[:, None] - mean) / NEIGHBOURS) ** 2)
        self._neighbours = (near / near.sum(axis=0)).astype(np.float32)
        every = list(range(len(mean)))
        self._inner = INNER if markup.is_ibug else every
        self._rigid = RIGID if markup.is_ibug else every

    def __call__(self, times: Array, shapes: Shapes, confidences: Array, is_fitted: Array) -> Shapes:
        """A shape that is not fitted is a blend of its neighbours: the pixels showed that nothing else happened."""
        is_fitted[[0, -1]] = True
        known = np.flatnonzero(is_fitted)
        if len(known) < 3:
            return shapes
        weights = confidences.astype(np.float64) + 0.1
        scale_rotation, shift = similarity(self._mean[self._inner], shapes[:, self._inner])
        expression = ((shapes[known] - shift[known]) / scale_rotation[known]).astype(np.complex64)
        # Time counts less while nothing happens, so that a filter reaches as many fits as ever.
        busy = np.cumsum(np.append(0, np.diff(times[known]) / np.diff(known)))
        doubt = self._doubt(busy, expression, confidences[known])
        expression = self._smooth_expression(busy, expression, weights[known], doubt)
        spread = _Spread(times, known)
        scale_rotation, shift = _smooth_pose(times, scale_rotation, shift, weights, doubt, spread)
        return (spread(expression) * scale_rotation + shift).astype(np.complex64)

    def _doubt(self, times: Array, expression: Shapes, confidences: Array) -> Array:
        """(frames, 1) from 0 to 1. Fits of profiles, and those of low confidence, are far noisier than others."""
        mean = self._mean[self._rigid]
        turned = _ramp(np.abs(fitted(expression[:, self._rigid], mean) - mean).mean(axis=1), TURNED_BAND)
        doubt = np.maximum(turned, _ramp(1 - confidences, UNSURE_BAND)).astype(np.float32)[:, None]
        return np.maximum(doubt, _filtered(times, doubt, np.ones(len(times)), POSE_SECONDS, degree=0))

    def _smooth_expression(self, times: Array, raw: Shapes, weights: Array, doubt: Array) -> Shapes:
        smooth = _filtered(times, raw, weights, EXPRESSION_SECONDS, degree=1)
        steady = raw
        if doubt.any():
            # Such a fit may flip to another shape for a frame or two, which would pass for real motion.
            steady = raw + doubt * (_median(times, raw) - raw)
            smooth += doubt * (_filtered(times, steady, weights, DOUBTFUL_SECONDS, degree=1) - smooth)
        max_noise = EXPRESSION_NOISE * (1 + DOUBTFUL_NOISE * doubt)
        noise = _noise(times, raw, 1.0, self._neighbours, max_noise)
        smooth += (steady - smooth) * _ramp(np.abs(steady - smooth) @ self._neighbours / noise, BAND)
        if self._ibug:
            _restore_gaps(smooth, raw, doubt)
        return smooth


def smooth_values(times: Array, values: Array, smoothing: Smoothing) -> Array:
    """A measure's (rows, n) values. A row that has none gets them from the rows on either side."""
    known = np.flatnonzero(~np.isnan(values).all(axis=1))
    if len(known) < 2:
        return values[np.repeat(known, len(values))] if len(known) else values
    raw = np.ascontiguousarray(values[known], np.float32)
    smooth = np.empty_like(raw)
    _average_the_alike(times[known], raw, smoothing.seconds, smoothing.change, np.empty_like(raw[0]), smooth)
    return _Spread(times.clip(times[known[0]], times[known[-1]]), known)(smooth)


class _Spread:
    """Interpolates the values of the fitted frames to all frames."""

    def __init__(self, times: Array, fitted: Array) -> None:
        self.fitted = fitted
        self._before = (np.searchsorted(fitted, np.arange(len(times)), "right") - 1).clip(0, len(fitted) - 2)
        start, end = times[fitted[self._before]], times[fitted[self._before + 1]]
        self._share = ((times - start) / (end - start)).astype(np.float32)[:, None]

    def __call__(self, values: Array) -> Array:
        return values[self._before] + self._share * (values[self._before + 1] - values[self._before])


def _smooth_pose(
    times: Array, scale_rotation: Array, shift: Array, weights: Array, doubt: Array, spread: _Spread
) -> tuple[Array, Array]:
    raw = np.hstack([scale_rotation * RADIUS, shift]).astype(np.complex64)
    smooth = _filtered(times, raw, weights, POSE_SECONDS, degree=2)
    together = np.full((2, 2), 0.5, np.float32)
    unit, fitted = np.abs(scale_rotation), spread.fitted
    noise = spread(
        _noise(times[fitted], raw[fitted], unit[fitted], together, POSE_NOISE * (1 + DOUBTFUL_NOISE * doubt))
    )
    smooth += (raw - smooth) * _ramp(np.abs(raw - smooth) / unit @ together / noise, BAND)
    return smooth[:, :1] / RADIUS, smooth[:, 1:]


def _filtered(times: Array, series: Array, weights: Array, seconds: float, degree: int) -> Array:
    values = np.ascontiguousarray(series).view(np.float32)
    smooth = np.zeros_like(values)
    _regress(times, values, weights, seconds, degree, np.empty(len(times)), smooth)
    return smooth.view(series.dtype)


def _median(times: Array, shapes: Shapes) -> Shapes:
    """Of the five shapes around each. Pairs that are too far apart in time are replaced by the middle one."""
    middle = np.arange(len(times))
    values, pairs = shapes.view(np.float32), []
    for distance in 1, 2:
        before, after = np.maximum(middle - distance, 0), np.minimum(middle + distance, middle[-1])
        near = times[after] - times[before] <= MEDIAN_SECONDS
        pair = values[np.where(near, before, middle)], values[np.where(near, after, middle)]
        pairs.append((np.minimum(*pair), np.maximum(*pair)))
    # The least and the greatest of the four others cannot be the median. This is several times faster than sorting.
    lows, highs = zip(*pairs, strict=True)
    inner = np.maximum(*lows), np.minimum(*highs)
    return values.clip(np.minimum(*inner), np.maximum(*inner)).view(np.complex64)


def _noise(times: Array, raw: Array, unit: Array | float, pooling: Array, max_noise: Array) -> Array:
    """For each value, how far it usually lies from the line between its neighbours in time."""
    share = ((times[1:-1] - times[:-2]) / (times[2:] - times[:-2]))[:, None].astype(np.float32)
    kinks = np.pad(np.abs(raw[1:-1] - raw[:-2] - share * (raw[2:] - raw[:-2])), ((1, 1), (0, 0)), "edge") / unit
    noise = _filtered(times, np.minimum(kinks @ pooling, max_noise), np.ones(len(times)), NOISE_SECONDS, degree=0)
    return noise + np.float32(0.02)


def _ramp(values: Array, band: tuple[float, float]) -> Array:
    return np.clip((values - band[0]) / (band[1] - band[0]), 0, 1)


def _restore_gaps(smooth: Shapes, raw: Shapes, doubt: Array) -> None:
    """A gap is a mean over several points, so far smaller changes in it are real than in any one of them."""
    for upper, lower, left, right in OPENINGS:
        removed = (raw - smooth).imag
        lost = (removed[:, lower] - removed[:, upper]).mean(axis=1, keepdims=True)
        share = _ramp(np.abs(lost), GAP_BAND)
        is_eye = right - left == 3
        opening = [*upper, *lower] if is_eye else MOUTH
        smooth[:, opening] += 1j * removed[:, opening] * share * (1 - doubt)
        # A fit in doubt gets back the gap alone, without each point's own noise.
        moving, direction = (upper, -1) if is_eye else (LOWER_LIP, 1)
        smooth[:, moving] += 1j * direction * lost * share * doubt


@lean_kernel
def _regress(
    times: Array, series: Array, weights: Array, seconds: float, degree: int, taps: Array, smooth: Array
) -> None:
    """Add to `smooth`, at each time, the value of a polynomial of degree 0, 1 or 2 fitted to the series around it."""
    first = stop = 0
    for at in range(len(times)):
        while times[first] < times[at] - WINDOW_DEVIATIONS * seconds:
            first += 1
        while stop < len(times) and times[stop] <= times[at] + WINDOW_DEVIATIONS * seconds:
            stop += 1
        m0 = m1 = m2 = m3 = m4 = 0.0
        for other in range(first, stop):
            u = (times[other] - times[at]) / seconds
            u2 = u * u
            taps[other] = w = weights[other] * (math.exp(-0.5 * u2) - WINDOW_EDGE)
            m0, m1, m2, m3, m4 = m0 + w, m1 + w * u, m2 + w * u2, m3 + w * u2 * u, m4 + w * u2 * u2
        # A huge penalty switches a term off; a tiny one keeps the equations solvable with few frames.
        m22, m4 = m2 + m0 * (1e-4 if degree >= 1 else 1e9), m4 + m0 * (1e-4 if degree >= 2 else 1e9)
        c0, c1, c2 = m22 * m4 - m3 * m3, m2 * m3 - m1 * m4, m1 * m3 - m2 * m22
        for other in range(first, stop):
            u = (times[other] - times[at]) / seconds
            tap = np.float32(taps[other] * (c0 + c1 * u + c2 * u * u) / (c0 * m0 + c1 * m1 + c2 * m2))
            for value in range(series.shape[1]):
                smooth[at, value] += tap * series[other, value]


@lean_kernel
def _average_the_alike(times: Array, series: Array, seconds: float, change: float, total: Array, smooth: Array) -> None:
    """A bilateral filter of each column. Both windows are parabolas squared, with these deviations."""
    reach, far = WINDOW_DEVIATIONS * seconds, np.float32(1 / (WINDOW_DEVIATIONS * change))
    first = 0
    for at in range(len(times)):
        while times[first] <= times[at] - reach:
            first += 1
        for value in range(len(total)):
            total[value] = smooth[at, value] = 0
        for other in range(first, len(times)):
            if times[other] >= times[at] + reach:
                break
            nearness = np.float32(1 - ((times[other] - times[at]) / reach) ** 2)
            for value in range(len(total)):
                apart = (series[other, value] - series[at, value]) * far
                weight = (nearness * most(np.float32(1) - apart * apart, np.float32(0))) ** 2
                total[value] += weight
                smooth[at, value] += weight * series[other, value]
        for value in range(len(total)):
            smooth[at, value] /= total[value]
