"""What the benchmarks share: where the data is, and how results are printed."""

import argparse
import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from vidalign.files import replacing

PROJECT = Path(__file__).parent.parent
DATA = Path(os.environ.get("VIDALIGN_DATA", PROJECT.parent / "shared/data")).absolute()
CLIPS = DATA / "video/clips"
HARD = DATA / "video/hard"
SPEECH = DATA / "video/speech"
CACHE = Path(os.environ.get("VIDALIGN_BENCH_CACHE", PROJECT / "bench/.cache")).absolute()


def clip(name: str) -> Path:
    """A real clip, or a hard one."""
    return next(path for folder in (CLIPS, HARD) for path in folder.glob(f"{name}.*"))


def made_once(name: str, make: Callable[[Path], object]) -> Path:
    """A file of the cache. Delete it, or give it a new name, when `make` changes."""
    path = CACHE / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial:
            make(partial)
    return path


def computed_once(name: str, key: object, compute: Callable[[], Any]) -> Any:
    file = f"{name}/{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.pickle"
    return pickle.loads(made_once(file, lambda path: path.write_bytes(pickle.dumps(compute()))).read_bytes())


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Print Markdown, ready for docs/."""
    header = list(header)
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(_text, row))} |", flush=True)


def _text(cell: object) -> str:
    """What was not measured is left blank."""
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else f"{cell:.2f}"
    return str(cell)


def percent(share: float) -> str:
    return f"{100 * share:.1f} %"


def chosen_parts(parser: argparse.ArgumentParser, *parts: Callable[..., Any]) -> tuple[list, argparse.Namespace]:
    """The parts that the command line names, or all; and its options."""
    named = {part.__name__: part for part in parts}
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(named))
    options = parser.parse_intermixed_args()
    if not DATA.is_dir() or not set(options.parts) <= set(named):
        sys.exit(f"needs the data in {DATA} (or set VIDALIGN_DATA); its parts are {', '.join(named)}")
    CACHE.mkdir(exist_ok=True)
    return [named[name] for name in options.parts or named], options


def announce(part: Callable[..., Any]) -> None:
    print(f"\n## {part.__name__}: {part.__doc__}", flush=True)


def main(*parts: Callable[[], None]) -> None:
    for part in chosen_parts(argparse.ArgumentParser(), *parts)[0]:
        announce(part)
        part()
