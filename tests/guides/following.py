"""Follows a guide as a reader would, and gives what each step prints beside what the guide says it does."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import duckdb

from tests.footage import COMMAND, DATA, PROJECT
from tests.isolation import ISOLATED

GUIDES = PROJECT / "docs/guides"
EMBEDDER = DATA.absolute() / "models/face_reidentification_retail_0095.onnx"  # in place of the one that is downloaded
IN_LOOPBACK = (
    f"import subprocess, sys; sys.path.append({str(PROJECT)!r}); import tests.isolation as isolation; "
    "isolation.enter_loopback(); sys.exit(subprocess.call(sys.argv[1:]))"
)
STEP = re.compile(
    r"^\$ (?P<command>.*)\n(?P<printed>(?:(?!\$ |```).*\n)*)"
    r"|^```(?P<language>sql|python)\n(?P<code>[^`]*)```\n(?:\n```text\n(?P<result>[^`]*)```)?",
    re.M,
)


class Step(NamedTuple):
    language: str  # sh, sql or python
    code: str
    promised: str


def steps_of(guide):
    return [
        Step("sh", found["command"], found["printed"])
        if found["command"]
        else Step(found["language"], found["code"], found["result"] or "")
        for found in STEP.finditer((GUIDES / f"{guide}.md").read_text("utf-8"))
    ]


def take(step):
    """What it prints."""
    if step.language == "sql":
        return duckdb.sql(step.code).df().to_string(index=False, float_format="{:.2f}".format) + "\n"
    if step.language == "python":
        return _printed([sys.executable, "-c", step.code], quiet=True)
    program, *arguments = shlex.split(step.code)
    if program == "cat":  # The reader writes that file.
        Path(arguments[0]).write_text(step.promised)
        return step.promised
    assert program == "vidalign"
    command = [*COMMAND, *arguments, *(["--embedder", EMBEDDER] if arguments[0] == "people" else [])]
    if arguments[0] == "review":
        return _until_stopped([*command, "--no-browser"])
    if "--ray" in arguments:  # It would leave a token in the home folder.
        command = [*ISOLATED, "env", f"HOME={Path.cwd()}", sys.executable, "-c", IN_LOOPBACK, *command]
    return _printed(command)


def _printed(command, quiet=False):
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": os.path.abspath(".hub"), "PYTHONUNBUFFERED": "1"}
    errors = subprocess.PIPE if quiet else subprocess.STDOUT
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=errors, text=True, env=environment, timeout=600)
    assert done.returncode == 0, done.stdout + (done.stderr or "")
    return re.sub(r"Compiling for this processor.*\n", "", done.stdout)


def _until_stopped(command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        printed = server.stdout.readline() + server.stdout.readline()
        server.terminate()  # It stops as on Ctrl-C, which a test run in the background would ignore.
    assert server.returncode == 0, printed
    return printed


def is_as_promised(printed, promised):
    """Numbers and spacing differ between machines. Three dots stand for anything."""

    def plain(text):
        return " ".join(re.sub(r"-?\d[\d,]*(\.\d+)?", "0", text).split())

    parts = (re.escape(plain(part)) for part in promised.split("..."))
    return bool(re.fullmatch(".*".join(parts), plain(printed)))
