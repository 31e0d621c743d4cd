"""On Windows, Python 3.11 refuses to wait for more than 63 pipes at once."""

import multiprocessing
import threading
from multiprocessing.connection import wait

import vidalign
from tests.footage import rows
from vidalign.engine import local


def limited_to(most):
    def limited(pipes, seconds):
        if len(pipes) > most:
            raise ValueError(f"need at most {most} handles")
        return wait(pipes, seconds)

    return limited


def test_any_of_many_workers_is_heard(monkeypatch):
    monkeypatch.setattr(local, "wait", limited_to(63))
    ours, theirs = zip(*(multiprocessing.Pipe() for _ in range(130)), strict=True)
    assert local.readable(list(ours), 0.02) == []
    threading.Timer(0.02, theirs[-1].send, ["done"]).start()
    assert local.readable(list(ours), 60) == [ours[-1]]
    theirs[0].send("done")
    assert local.readable(list(ours), 60) == [ours[0], ours[-1]]


def test_a_job_runs_with_more_workers_than_can_be_waited_for(work, monkeypatch):
    monkeypatch.setattr(local, "wait", limited_to(1))
    monkeypatch.setattr(local, "MOST_WAITED", 1)
    vidalign.track_videos("videos", "new", placement=vidalign.Placement(2), root="videos")
    assert rows("new").equals(rows("out"))
