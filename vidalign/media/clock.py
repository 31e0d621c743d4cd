"""Turns a file's timestamps, which may be missing, repeated or restarted, into times that always rise."""

from fractions import Fraction

RESTART = 0.5  # seconds: a longer step back starts a new run of timestamps; a shorter one is a stray
STRAY_STEP = 1 / 16  # of a frame's length, by which time moves on past a stray


class Clock:
    def __init__(self, time_base: Fraction, step: float) -> None:
        """`step` is a frame's usual length."""
        self.step = step
        self._origin: int | None = None
        self._numerator, self._denominator = time_base.numerator, time_base.denominator
        self._offset = 0.0
        self._last: float | None = None

    def tick(self, stamp: int | None, key: bool = False) -> float:
        expected = 0.0 if self._last is None else self._last + self.step
        if stamp is None:
            self._last = expected
            return expected
        if self._origin is None:
            self._origin, self._offset = stamp, expected
        time = self._offset + (stamp - self._origin) * self._numerator / self._denominator
        if self._last is not None and time <= self._last:
            if self._last - time > RESTART or (key and time < self._last - self.step):
                self._offset += expected - time
                time = expected
            else:
                time = self._last + self.step * STRAY_STEP
        self._last = time
        return time
