"""Tasks that misbehave, in a module that workers can import."""

import errno
import os
import time


def misbehave(unit, context):
    with unit.path.open("a") as log:
        log.write(".")
    if unit.name == "crash" or (unit.name == "crash once" and unit.path.read_text() == "."):
        os._exit(9)
    if unit.name == "hang":
        time.sleep(600)
    if unit.name == "moved":
        (unit.path / "gone").stat()
    if unit.name == "codec":
        raise OSError(errno.ENOTSUP, "Operation not supported")
    if unit.name == "full":
        raise OSError(errno.ENOSPC, "No space left on device")
    return 1 / (unit.name != "bug")
