"""Shows a job's progress, and keeps its tally."""

import operator
import sys
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from tqdm import tqdm

from vidalign.engine.units import Unit

BAR = "{percentage:3.0f}%|{bar}| {desc} [{elapsed} gone, {remaining} left]"
LOG_SECONDS = 30  # between lines of progress where stderr is no terminal


class Problem(NamedTuple):
    video: str
    status: str  # damaged or failed
    reason: str


class Note(NamedTuple):
    """Something to know about an input, which is no problem with it."""

    video: str
    text: str


@dataclass
class Tally:
    """What a job has done; or one input's part of that. A job may add fields of its own, which add up as these do."""

    inputs: int = 0
    skipped: int = 0  # already done
    frames: int = 0
    seconds: float = 0.0
    problems: list[Problem] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        for name, value in vars(other).items():
            setattr(self, name, operator.iadd(getattr(self, name), value))

    def count(self, status: str) -> int:
        return sum(problem.status == status for problem in self.problems)


def printable(text: str) -> str:
    """One line, with nothing in it that a terminal would obey."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(text: str) -> None:
    """A line on stderr, above any progress bar."""
    tqdm.write(printable(text), file=sys.stderr)


class Progress:
    def __init__(self, tally: Tally, weight: int, shown: bool) -> None:
        self._tally, self._shown = tally, shown
        self._started, self._compiling = time.monotonic(), False
        self._running: dict[int, tuple[int, float]] = {}  # by unit, its frames and weight so far
        self._done = self._weight = 0
        self._total, self._logged = max(1, weight), self._started
        hidden = not (shown and sys.stderr.isatty())
        self._bar = tqdm(
            total=self._total, bar_format=BAR, disable=hidden, leave=False, miniters=0, delay=0.5, smoothing=0
        )

    def advanced(self, unit: Unit, frames: int, share: float) -> None:
        self._running[id(unit)] = frames, unit.weight * min(1.0, share)
        self._show()

    def ended(self, unit: Unit, counts: bool) -> None:
        """`counts` is false for a unit that only handed its work on to others."""
        self._running.pop(id(unit), None)
        self._weight += unit.weight * counts
        self._show()

    def passed_over(self, weight: int) -> None:
        self._total = max(1, self._total - weight)
        self._bar.total = self._total

    def add(self, tally: Tally, inputs: int = 1) -> None:
        """So many more inputs are over."""
        self._done += inputs
        self._tally.add(tally)
        for video, text in tally.notes:
            self._say(f"{video}: {text}")
        for video, status, reason in tally.problems:
            self._say(f"{video}: {status}: {reason}")

    def compiling(self) -> None:
        if not self._compiling:
            self._compiling = True
            self._say("Compiling for this processor. It takes some seconds, on the first run only.")

    def close(self) -> None:
        self._bar.close()
        self._tally.seconds = time.monotonic() - self._started

    def _say(self, text: str) -> None:
        if self._shown:
            say(text)

    def _show(self) -> None:
        if not self._shown:
            return
        now = time.monotonic()
        speed = (self._tally.frames + sum(frames for frames, _ in self._running.values())) / (now - self._started)
        text = f"{self._done:,}/{self._tally.inputs:,} files, {speed:,.0f} frames/s"
        weight = min(self._total, self._weight + sum(weight for _, weight in self._running.values()))
        if not self._bar.disable:
            self._bar.set_description_str(text, refresh=False)
            self._bar.update(weight - self._bar.n)
        elif now - self._logged >= LOG_SECONDS:
            self._logged = now
            line = BAR.replace("|{bar}|", ":")
            self._say(tqdm.format_meter(weight, self._total, now - self._started, prefix=text, bar_format=line))
