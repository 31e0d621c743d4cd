"""Tables whose figures know which way is better, so that two versions' can be set side by side."""

from typing import NamedTuple

import numpy as np

WORSE = "▼"


class Figure(NamedTuple):
    text: str
    merit: float  # as exact as the text; more is better


def more(value: float, digits: int = 0) -> Figure:
    return Figure(f"{value:.{digits}f}", round(float(value), digits))


def less(value: float, digits: int = 0) -> Figure:
    return Figure(f"{value:.{digits}f}", -round(float(value), digits))


def near(right: float, value: float, digits: int = 0) -> Figure:
    return Figure(f"{value:.{digits}f}", -abs(round(float(value) - right, digits)))


def share(value: float, better=more) -> Figure:
    text, merit = better(100 * value, 1)
    return Figure(f"{text} %", merit)


def share_of(count: float, total: float, better=more) -> Figure | str:
    return share(count / total, better) if total else ""


def listed(right: list[int], found: list[int]) -> Figure:
    return Figure(str(found), -len(set(right) ^ set(found)))


class Table(NamedTuple):
    header: list[str]
    rows: dict[str, list[object]]  # by the first column; a cell that is no Figure is never worse


def is_worse(ours: object, release: object) -> bool:
    both = isinstance(ours, Figure) and isinstance(release, Figure)
    return both and not (ours.merit >= release.merit or np.isnan(release.merit))


def beside(ours: object, release: object) -> str:
    """Ours, with the release's in brackets where it differs."""
    texts = [cell.text if isinstance(cell, Figure) else str(cell) for cell in (ours, release)]
    shown = texts[0] if texts[0] == texts[1] else f"{texts[0]} ({texts[1]})"
    return f"{shown} {WORSE}" if is_worse(ours, release) else shown
