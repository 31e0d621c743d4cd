"""The working tree and the last release, each run in a process of its own."""

import io
import os
import pickle
import resource
import subprocess
import sys
import tarfile
import tempfile
import time
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bench.common import CACHE, PROJECT
from vidalign.geometry.arrays import Array

RELEASE = "53b615e"  # 0.2


class Version:
    def __init__(self, commit: str | None = None, **variables: str) -> None:
        """Without a commit, the working tree. Its processes have no thread variables but those given here."""
        self._commit, self._variables = commit, variables

    def call(self, function: str, *arguments: Any) -> Any:
        """A function of side.py, in a process that stays warm."""
        pickle.dump((function, arguments), self._process.stdin)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def command(self, *arguments: object) -> Array:
        """CPU and wall seconds of `vidalign` and its workers, start-up included. `OUT` stands for a new folder."""
        environment = self._environment
        with tempfile.TemporaryDirectory() as folder:
            words = [f"{folder}/out" if word == "OUT" else str(word) for word in arguments]
            before = _children_clock()
            run = subprocess.run(
                [sys.executable, "-m", "vidalign", *words], capture_output=True, text=True, env=environment, cwd=folder
            )
            if run.returncode:
                raise RuntimeError(run.stderr)
            return _children_clock() - before

    @cached_property
    def _process(self) -> subprocess.Popen:
        command = [sys.executable, "-P", PROJECT / "bench/side.py"]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=self._environment)

    @cached_property
    def _environment(self) -> dict[str, str]:
        plain = {name: value for name, value in os.environ.items() if not name.endswith(("_THREADS", "BYTECODE"))}
        return plain | {"PYTHONPATH": str(_checkout(self._commit) if self._commit else PROJECT)} | self._variables


def _checkout(commit: str) -> Path:
    folder = CACHE / commit
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", commit, "vidalign"], cwd=PROJECT)
        unpacked = Path(tempfile.mkdtemp(dir=CACHE))
        tarfile.open(fileobj=io.BytesIO(archive)).extractall(unpacked, filter="data")  # noqa: SIM115
        unpacked.rename(folder)
    return folder


def _children_clock() -> Array:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return np.array([used.ru_utime + used.ru_stime, time.perf_counter()])
