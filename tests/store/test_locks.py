import os
import socket
import threading
from contextlib import closing

import pytest
from filelock import FileLock

import vidalign
from vidalign.store import locks
from vidalign.store.workspace import Workspace


@pytest.fixture(autouse=True)
def quick_clock(monkeypatch):
    for name, seconds in {"BEAT": 0.05, "WATCH": 1.5, "TELL": 0.1, "DEAD_HOLDER": 1.0}.items():
        monkeypatch.setattr(locks, f"{name}_SECONDS", seconds)


def test_waiting_for_a_dead_nodes_lock_is_said_and_ends(work):
    said = []
    with FileLock("out/.work/result.lock"), pytest.raises(vidalign.VidalignError, match=r"shown no life.*delete that"):
        Workspace(work / "out", said.append)
    assert len(said) == 1 and said[0].startswith("Waiting for another job")


def test_a_live_holder_is_waited_for_however_long_it_takes(work):
    opened = []
    with closing(Workspace(work / "out")) as holder:
        waiter = threading.Thread(target=lambda: opened.append(Workspace(work / "out")))
        with holder.locked():
            waiter.start()
            waiter.join(2.5)
            assert waiter.is_alive()
        waiter.join()
        opened[0].close()


def test_a_job_whose_lock_does_not_reach_us_keeps_its_work(work):
    with closing(Workspace(work / "out")) as first:
        staged = first.scratch_file()
        staged.write_text("rows")
        os.remove(first.folder.with_suffix(".lock"))  # Then its lock is invisible, as one local to another node is.
        with pytest.raises(vidalign.VidalignError, match="locks do not reach it"):
            vidalign.track_videos("videos", "out")
        assert staged.read_text() == "rows"
    assert vidalign.track_videos("videos", "out").skipped == 3


def test_a_job_that_has_just_died_on_another_node_is_cleared(work):
    job = work / "out/.work/job-0123456789abcdef"
    job.mkdir()
    (job / locks.HEARTBEAT).write_text(f"not-{socket.gethostname()} 1 7")
    Workspace(work / "out").close()
    assert not list(work.glob("out/.work/job-*"))
