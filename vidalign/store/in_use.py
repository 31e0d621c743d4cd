"""Renames and deletes a result's files. Windows refuses that while any reader has one open, so a commit waits."""

import errno
import os
import time
from collections.abc import Callable
from pathlib import Path

PATIENCE = 60.0  # seconds


def when_free(change: Callable[[], object], path: Path, patience: float) -> None:
    """`path` is what `change` replaces, moves or deletes."""
    deadline = time.monotonic() + patience
    while True:
        try:
            change()
            return
        except PermissionError as error:
            if not os.access(path.parent, os.W_OK):
                raise
            if time.monotonic() >= deadline:
                advice = "Close it there, and run the same command again; nothing is lost"
                raise PermissionError(errno.EACCES, f"{path} is open in another program. {advice}") from error
        time.sleep(0.1)
