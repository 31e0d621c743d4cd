from contextlib import contextmanager
from pathlib import Path
from unittest import mock


@contextmanager
def power_cut(after):
    """So many renames succeed, and every later one fails."""
    left, real = iter(range(after)), Path.replace

    def replace(source, target):
        if next(left, None) is None:
            raise OSError(5, "the power went")
        return real(source, target)

    with mock.patch.object(Path, "replace", replace):
        yield
