"""Reads a time as people type it."""

import re

TIME = re.compile(r"(\d+\.?\d*|\.\d+)([eE][+-]?\d\d?)?|\d+(:[0-5]?\d){1,2}(\.\d*)?")


def parse_seconds(text: str) -> float | None:
    """Seconds or [H:]M:S; None for anything else."""
    if not TIME.fullmatch(text.strip()):
        return None
    return sum(float(part) * 60**power for power, part in enumerate(reversed(text.split(":"))))
