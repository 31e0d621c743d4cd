"""The driver's disk as a node gets it, with a stand-in for Ray that answers at once."""

import os
import pickle
from concurrent.futures import Future
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import vidalign
from tests.footage import rows
from vidalign.engine import relay
from vidalign.engine.relay import DriverStore, RelayedDisk, ServedDisk
from vidalign.engine.units import Context
from vidalign.jobs import tracking
from vidalign.remote import blocks
from vidalign.remote.path import RemotePath
from vidalign.store import spool


class Direct:
    def __init__(self):
        self.disk, self.sizes = ServedDisk(), []
        self.ask = SimpleNamespace(remote=self._answered)

    def _answered(self, question):
        reply = Future()
        reply.set_result((self.disk.answer(question),))
        self.sizes.append(len(pickle.dumps((question, reply.result()))))
        return SimpleNamespace(future=lambda: reply)


def test_files_come_back_in_bounded_pieces_and_appear_only_when_whole(tmp_path):
    direct = Direct()
    disk = RelayedDisk(direct, tmp_path / "node")
    files = {"large": os.urandom(5 << 20), "empty": b"", **{f"{number}.png": b"x" for number in range(100)}}
    for name, data in files.items():
        (disk.outbox(tmp_path / "driver") / name).write_bytes(data)
    assert not (tmp_path / "driver").exists()
    disk.deliver()
    disk.close()
    assert {file.name: file.read_bytes() for file in (tmp_path / "driver").iterdir()} == files
    assert max(direct.sizes) < 1.01 * relay.PIECE_BYTES and len(direct.sizes) < 8
    assert not list((tmp_path / "node").iterdir())


def test_rows_that_outgrow_memory_reach_the_result_from_a_node(work, monkeypatch):
    direct = Direct()

    def run_units(task, units, on_end, *_):
        for unit in units:
            disk = RelayedDisk(direct, work / "node")
            outcome = task(unit._replace(path=RemotePath(DriverStore(direct), str(unit.path))), Context(disk=disk))
            disk.deliver()
            disk.close()
            assert outcome.staged.files
            on_end(unit, outcome)

    monkeypatch.setattr(tracking, "run_units", run_units)
    monkeypatch.setattr(spool, "ROW_GROUP_BYTES", 1)
    vidalign.track_videos("videos", "new", root="videos")
    assert rows("new").equals(rows("out")) and not vidalign.Result("new").damage(verify=True)


def test_a_remote_file_reads_as_the_file_does_in_bounded_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "CACHED", 200)
    random = np.random.default_rng(0)
    (tmp_path / "file").write_bytes(data := random.bytes(20_000_001))
    with RemotePath(DriverStore(Direct()), str(tmp_path / "file")).open("rb") as file:
        for start, size in zip(random.integers(0, 21e6, 200), 2 ** random.integers(0, 23, 200), strict=True):
            file.seek(int(start))
            assert file.read(int(size)) == data[start : start + size]
        file.seek(0)
        assert file.read() == data
    assert len(blocks._cache) <= 200


def test_a_file_that_changes_is_never_read_in_two_versions(tmp_path):
    Path(tmp_path, "file").write_bytes(bytes(1 << 20))
    path = RemotePath(DriverStore(Direct()), str(tmp_path / "file"))
    assert path.read(0, 10) == bytes(10)
    Path(tmp_path, "file").write_bytes(b"x" * (2 << 20))
    with pytest.raises(vidalign.InputError, match="changed while it was being read"):
        path.read(900_000, 900_010)
    assert path.afresh().read(0, 2) == b"xx"
