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
from tests.sources.servers import contents
from vidalign.engine import driver, relay
from vidalign.engine.relay import DriverStore, Piece, RelayedDisk, ServedDisk
from vidalign.engine.units import Access, Context, Unit
from vidalign.sources.remote import blocks
from vidalign.sources.remote.path import RemotePath
from vidalign.store import spool


class Direct:
    def __init__(self, access):
        self.disk, self.sizes = ServedDisk(access), []
        self.ask = SimpleNamespace(remote=self._answered)

    def _answered(self, question):
        reply = Future()
        reply.set_result((self.disk.answer(question),))
        self.sizes.append(len(pickle.dumps((question, reply.result()))))
        return SimpleNamespace(future=lambda: reply)


def test_files_come_back_in_bounded_pieces_and_appear_only_when_whole(tmp_path):
    direct = Direct(Access(writes=[tmp_path / "driver"]))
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
    def run_units(task, units, on_end, *_):
        direct = Direct(task.access)
        for unit in units:
            direct.disk.allow(unit)
            disk = RelayedDisk(direct, work / "node")
            outcome = task(unit._replace(path=RemotePath(DriverStore(direct), str(unit.path))), Context(disk=disk))
            disk.deliver()
            disk.close()
            assert outcome.staged.files
            on_end(unit, outcome)

    monkeypatch.setattr(driver, "run_units", run_units)
    monkeypatch.setattr(spool, "ROW_GROUP_BYTES", 1)
    vidalign.track_videos("videos", "new", root="videos")
    assert rows("new").equals(rows("out")) and not vidalign.Result("new").damage(verify=True)


def test_a_remote_file_reads_as_the_file_does_in_bounded_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "CACHED", 200)
    random = np.random.default_rng(0)
    (tmp_path / "file").write_bytes(data := random.bytes(20_000_001))
    with RemotePath(DriverStore(Direct(Access([tmp_path]))), str(tmp_path / "file")).open("rb") as file:
        for start, size in zip(random.integers(0, 21e6, 200), 2 ** random.integers(0, 23, 200), strict=True):
            file.seek(int(start))
            assert file.read(int(size)) == data[start : start + size]
        file.seek(0)
        assert file.read() == data
    assert len(blocks._cache) <= 200


def test_a_file_that_changes_is_never_read_in_two_versions(tmp_path):
    Path(tmp_path, "file").write_bytes(bytes(1 << 20))
    path = RemotePath(DriverStore(Direct(Access([tmp_path]))), str(tmp_path / "file"))
    assert path.read(0, 10) == bytes(10)
    Path(tmp_path, "file").write_bytes(b"x" * (2 << 20))
    with pytest.raises(vidalign.InputError, match="changed while it was being read"):
        path.read(900_000, 900_010)
    assert path.afresh().read(0, 2) == b"xx"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A job with a linked video, a sequence, a table and a scratch folder, among files that are not its own."""
    monkeypatch.chdir(tmp_path)
    for name in "private/key", "private/film", "take/1.png", "take/notes", "out/frames/part", "out/people/names":
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name)
    Path("a.mp4").symlink_to("private/film")
    Path("scratch").mkdir()
    for link in "scratch/link", "take/link", "out/frames/link":
        Path(link).symlink_to(tmp_path / "private")
    direct = Direct(Access([tmp_path / "out/frames"], [tmp_path / "scratch"]))
    for name in "a.mp4", "take":
        direct.disk.allow(Unit(name, tmp_path / name, None))
    return DriverStore(direct)


def test_a_worker_reads_the_jobs_inputs_and_folders(served, tmp_path):
    folder = RemotePath(served, str(tmp_path))
    assert (folder / "a.mp4").read_bytes() == b"private/film"
    assert (folder / "out").is_dir() and (folder / "out/frames/part").read_bytes() == b"out/frames/part"
    assert [picture.read_bytes() for picture in (folder / "take").iterdir()] == [b"take/1.png"]


@pytest.mark.parametrize(
    "name",
    [
        *("private", "private/key", "take/notes", "out/people/names", "scratch2", "out/frames/.."),
        *(f"{folder}/link/key" for folder in ("scratch", "take", "out/frames")),
        *(f"{folder}/../private/key" for folder in ("scratch", "take", "out/frames/..", "scratch/link")),
    ],
)
def test_a_worker_gets_at_no_other_path(served, tmp_path, name):
    path, inbox, before = f"{tmp_path}/{name}", tmp_path / "scratch/inbox", contents(tmp_path)
    for question in [
        ("status", path),
        ("files", path),
        ("read", path, "", 0, 1),
        ("write", Path(path), [Piece("new", 0, b"x")]),
        ("write", inbox, [Piece(path, 0, b"x")]),
        ("write", inbox, [Piece(f"../../{name}", 0, b"x")]),
        ("allow", Unit(name, Path(path), None)),
    ]:
        with pytest.raises(vidalign.VidalignError, match="not among the job's inputs and folders"):
            served.ask(*question).result()
    served.ask("unpack", Path(path)).result()
    served.relay.disk.close()
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["take", "out/frames", "scratch"])
def test_a_worker_cannot_make_an_inbox_of_a_folder_that_must_stay(served, tmp_path, name):
    with pytest.raises(vidalign.VidalignError, match="not among"):
        served.ask("write", tmp_path / name, []).result()


def test_a_ray_client_address_is_refused_with_the_way_out():
    with pytest.raises(vidalign.UsageError, match="on one of the cluster's nodes"):
        vidalign.Placement(ray="ray://127.0.0.1:10001")
