"""What the benchmarks share: where the data is, and how results are printed."""

import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

PROJECT = Path(__file__).parent.parent
DATA = Path(os.environ.get("VIDALIGN_DATA", PROJECT.parent / "shared/data")).absolute()
CLIPS = DATA / "video/clips"
CACHE = Path(os.environ.get("VIDALIGN_BENCH_CACHE", PROJECT / "bench/.cache")).absolute()


def clip(name: str) -> Path:
    return next(CLIPS.glob(f"{name}.*"))


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Print Markdown, ready for docs/."""
    header = list(header)
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        cells = (f"{cell:.2f}" if isinstance(cell, float | np.floating) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


def percent(share: float) -> str:
    return f"{100 * share:.1f} %"


def main(*parts: Callable[[], None]) -> None:
    """Run the parts that the command line names, or all."""
    named = {part.__name__: part for part in parts}
    if not DATA.is_dir() or not set(sys.argv[1:]) <= set(named):
        sys.exit(f"needs the data in {DATA} (or set VIDALIGN_DATA); its parts are {', '.join(named)}")
    CACHE.mkdir(exist_ok=True)
    for name in sys.argv[1:] or named:
        print(f"\n## {name}: {named[name].__doc__}")
        named[name]()
