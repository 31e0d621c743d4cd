"""A process may fork after any call, as PyTorch's DataLoader does, and its child may call again."""

import os
import subprocess
import sys

import numpy as np

from bench.dubbing import dub
from tests.footage import PROJECT, swaying
from vidalign.engine.units import ONE_THREAD

PROGRAM = """
import gc, os, signal, sys
import cv2
import av, vidalign
from tests.footage import scene

path, damaged = sys.argv[1:]

def push():
    tracker = vidalign.Tracker()
    assert len(tracker.push(scene(160 + 120j), 0) + tracker.finish()) == 1

def fail():
    try:
        list(vidalign.iter_frames(damaged))
    except vidalign.InputError:
        return
    raise AssertionError("the file is cut short")

calls = {
    "track_file": lambda: vidalign.track_file(path),
    "a range": lambda: vidalign.track_file(path, vidalign.Settings(start=0.3, refine=True)),
    "iter_frames": lambda: list(vidalign.iter_frames(path)),
    "abandoned": lambda: next(vidalign.iter_frames(path)),
    "failed": fail,
    "Tracker": push,
    "align_image": lambda: vidalign.align_image(scene(160 + 120j, size=(1600, 1200))),
}
gc.disable()
cv2.resize(scene(), (3000, 3000))  # The caller has started OpenCV's threads.
unfinished = vidalign.iter_frames(path)
for name, call in calls.items():
    call()
    assert not any(isinstance(thing, av.CodecContext) for thing in gc.get_objects()), f"{name} left a decoder"
    if name == "align_image":
        next(unfinished)
    if not (child := os.fork()):
        signal.alarm(30)
        del unfinished
        gc.collect()
        call()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0, name
"""


def test_a_child_that_is_forked_after_any_call_can_collect_and_call_again(tmp_path):
    path = dub(tmp_path / "a.mkv", swaying(20), np.random.default_rng(0).normal(0, 2000, 16_000))
    (tmp_path / "cut.mkv").write_bytes(path.read_bytes()[:-2000])
    command = sys.executable, "-c", PROGRAM, path, tmp_path / "cut.mkv"
    with_threads = {name: value for name, value in os.environ.items() if name not in ONE_THREAD}
    done = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, env=with_threads)
    assert done.returncode == 0, done.stderr
