"""The in-process API works on one thread, and leaves the caller's thread settings as they were."""

import io
import os
import subprocess
import sys

import cv2
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import vidalign
from tests.footage import PROJECT, scene, swaying, write_video
from vidalign.engine.units import ONE_THREAD

PROGRAM = """
import sys, time
import vidalign
from tests.footage import scene

path, picture = sys.argv[1], scene(160 + 120j, 700 + 500j, size=(1280, 960))

def push():
    tracker = vidalign.Tracker()
    for number in range(10):
        tracker.push(picture, number / 25)
    tracker.finish()

calls = {
    "track_file": lambda: vidalign.track_file(path),
    "iter_frames": lambda: list(vidalign.iter_frames(path)),
    "Tracker": push,
    "align_image": lambda: vidalign.align_image(picture),
}
for name, call in calls.items():
    call()
    time.sleep(0.3)  # Threads that have just been started spin too.
    whole, own = time.process_time(), time.thread_time()
    call()
    whole, own = time.process_time() - whole, time.thread_time() - own
    assert whole < 1.03 * own, (name, whole, own)
"""


def limits():
    """Of OpenCV, and of the BLAS with most threads: OpenCV brings one that has none."""
    return cv2.getNumThreads(), max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


@pytest.fixture
def three_threads():
    before = cv2.getNumThreads()
    cv2.setNumThreads(3)
    with threadpool_limits(3, "blas"):
        yield
    cv2.setNumThreads(before)


def test_no_other_thread_works_during_a_call(tmp_path):
    command = sys.executable, "-c", PROGRAM, write_video(tmp_path / "a.mp4", swaying(40))
    with_threads = {name: value for name, value in os.environ.items() if name not in ONE_THREAD}
    done = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, env=with_threads)
    assert done.returncode == 0, done.stderr


def test_the_callers_limits_are_back_after_each_call_and_between_frames(tmp_path, three_threads):
    path = write_video(tmp_path / "a.mp4", swaying(5))
    assert [limits() for _ in vidalign.iter_frames(path)] == [(3, 3)] * 5
    vidalign.Tracker().push(scene(), 0)
    with pytest.raises(vidalign.InputError):
        vidalign.track_file(tmp_path / "missing.mp4")
    assert limits() == (3, 3)


def test_a_call_that_ends_during_another_leaves_it_on_one_thread(tmp_path, three_threads):
    seen = set()

    class Calling(io.BytesIO):
        def read(self, size=-1):
            vidalign.align_image(scene())
            seen.add(cv2.getNumThreads())
            return super().read(size)

    vidalign.track_file(Calling(write_video(tmp_path / "a.mp4", swaying(5)).read_bytes()))
    assert seen == {1} and limits() == (3, 3)
