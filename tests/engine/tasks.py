"""Tasks that misbehave, in a module that workers can import."""

import os
import time


def misbehave(unit, context):
    with unit.path.open("a") as log:
        log.write(".")
    if unit.video == "crash" or (unit.video == "crash once" and unit.path.read_text() == "."):
        os._exit(9)
    if unit.video == "hang":
        time.sleep(600)
    return 1 / (unit.video != "bug")
