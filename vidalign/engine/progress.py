"""Shows a job's progress, and keeps its tally."""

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
class ClipTally:
    """What `crop` cut, and what it left out."""

    count: int = 0
    seconds: float = 0.0
    without_sound: int = 0
    lost_seconds: dict[str, float] = field(default_factory=dict)  # of faces, by cause

    def add(self, other: "ClipTally") -> None:
        self.count += other.count
        self.seconds += other.seconds
        self.without_sound += other.without_sound
        for cause, seconds in other.lost_seconds.items():
            self.lost_seconds[cause] = self.lost_seconds.get(cause, 0.0) + seconds


@dataclass
class Summary:
    inputs: int = 0
    skipped: int = 0  # already done
    frames: int = 0
    tracks: int = 0
    files: int = 0  # written by an export
    deleted: int = 0  # files of an earlier export that it no longer makes
    seconds: float = 0.0
    problems: list[Problem] = field(default_factory=list)
    crowded: list[str] = field(default_factory=list)  # videos in which `max_faces` dropped faces
    outdated: int = 0  # skipped videos that an earlier release of the model tracked
    notes: list[Note] = field(default_factory=list)
    clips: ClipTally = field(default_factory=ClipTally)

    def count(self, status: str) -> int:
        return sum(problem.status == status for problem in self.problems)


def printable(text: str) -> str:
    """One line, with nothing in it that a terminal would obey."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(text: str) -> None:
    """A line on stderr, above any progress bar."""
    tqdm.write(printable(text), file=sys.stderr)


class Progress:
    def __init__(self, summary: Summary, weight: int, shown: bool) -> None:
        self.summary, self._shown = summary, shown
        self._started, self._compiling = time.monotonic(), False
        self._running: dict[int, tuple[int, float]] = {}  # by unit, its frames and weight so far
        self._done, self._weight = summary.skipped, 0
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

    def finished(self, problem: Problem | None) -> None:
        """One more input is over."""
        self._done += 1
        if problem is not None:
            self.summary.problems.append(problem)
            self._say(f"{problem.video}: {problem.status}: {problem.reason}")

    def note(self, video: str, text: str) -> None:
        self.summary.notes.append(Note(video, text))
        self._say(f"{video}: {text}")

    def compiling(self) -> None:
        if not self._compiling:
            self._compiling = True
            self._say("Compiling for this processor. It takes some seconds, on the first run only.")

    def close(self) -> None:
        self._bar.close()
        self.summary.seconds = time.monotonic() - self._started

    def _say(self, text: str) -> None:
        if self._shown:
            say(text)

    def _show(self) -> None:
        if not self._shown:
            return
        now = time.monotonic()
        speed = (self.summary.frames + sum(frames for frames, _ in self._running.values())) / (now - self._started)
        text = f"{self._done:,}/{self.summary.inputs:,} files, {speed:,.0f} frames/s"
        weight = min(self._total, self._weight + sum(weight for _, weight in self._running.values()))
        if not self._bar.disable:
            self._bar.set_description_str(text, refresh=False)
            self._bar.update(weight - self._bar.n)
        elif now - self._logged >= LOG_SECONDS:
            self._logged = now
            line = BAR.replace("|{bar}|", ":")
            self._say(tqdm.format_meter(weight, self._total, now - self._started, prefix=text, bar_format=line))
