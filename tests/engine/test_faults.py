import os
import random
import resource
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow.parquet as pq
import pytest

import vidalign
from tests.engine.tasks import misbehave
from tests.footage import COMMAND, PROJECT, rows, run
from vidalign.engine import units
from vidalign.engine.driver import run_units
from vidalign.engine.progress import Progress, Tally
from vidalign.engine.units import Placement, Unit
from vidalign.store.schema import TABLES


def start(*arguments):
    return psutil.Popen([*COMMAND, "track", *map(str, arguments)], stderr=subprocess.DEVNULL, start_new_session=True)


def copies(count):
    os.mkdir("many")
    for number in range(count):
        shutil.copy("videos/one.mp4", f"many/{number}.mp4")


def outcomes(folder, *names):
    ended, work = {}, [Unit(name, folder / name, None) for name in names]
    run_units(
        misbehave,
        work,
        lambda unit, outcome: ended.update({unit.name: outcome}),
        Placement(2),
        Progress(Tally(), 1, False),
    )
    return {name: getattr(outcome, "code", outcome) for name, outcome in ended.items()}


def test_a_crash_or_a_bug_costs_only_its_own_unit(tmp_path):
    found = outcomes(tmp_path, "crash", "fine", "crash once", "bug")
    assert found == {"crash": "crashed", "fine": 1, "crash once": 1, "bug": "internal"}
    assert (tmp_path / "crash").read_text() == "..."


def test_only_an_error_of_the_output_ends_the_job(tmp_path):
    assert outcomes(tmp_path, "moved", "codec", "fine") == {"moved": "unreadable", "codec": "unreadable", "fine": 1}
    with pytest.raises(OSError, match="No space"):
        outcomes(tmp_path, "full")


def test_a_worker_that_hangs_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(units, "HANG_SECONDS", 3)
    assert outcomes(tmp_path, "hang", "fine") == {"hang": "hung", "fine": 1}


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 1), (signal.SIGTERM, 1), (signal.SIGKILL, -9)])
def test_a_stopped_job_leaves_no_process_behind(work, number, status):
    copies(600)
    job = start("many", "-o", "new", "--workers", 2)
    while len(job.children()) < 3 or sum(child.cpu_times().user for child in job.children()) < 2:
        time.sleep(0.05)
    children = job.children(recursive=True)
    (os.killpg if number == signal.SIGINT else os.kill)(job.pid, number)
    assert job.wait(20) == status
    for _ in range(400):
        children = [child for child in children if _alive(child)]
        time.sleep(0.05 * bool(children))
    assert children == []


def _alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.slow
def test_a_run_killed_fifty_times_gives_the_rows_of_an_unbroken_one(work):
    copies(60)
    began = time.monotonic()
    assert start("many", "-o", "whole", "--shard", "0/10", "--workers", 1).wait() == 0
    lifetime, chance = time.monotonic() - began, random.Random(0)
    assert start("many", "-o", "whole", "--workers", 2).wait() == 0
    for attempt in range(50):
        # Small shards, some of them done again, put many of the kills near a commit.
        job = start(
            "many", "-o", "killed", "--workers", 1, "--shard", f"{attempt % 10}/10", *["--redo"] * (attempt % 2)
        )
        with suppress(psutil.TimeoutExpired):
            job.wait(chance.uniform(0.2, 1.2) * min(lifetime, 2))
        with suppress(ProcessLookupError):
            os.killpg(job.pid, signal.SIGKILL)
        job.wait()
        for file in Path("killed").glob("[a-z]*/*"):
            pq.read_metadata(file)
    assert start("many", "-o", "killed").wait() == 0
    assert all(rows("killed", table).equals(rows("whole", table)) for table in TABLES[:3])
    assert not list(Path("killed/.work").glob("job-*"))


@pytest.mark.slow
def test_shards_and_overlapping_jobs_started_together_give_each_video_once(work):
    copies(16)
    jobs = [start("many", "-o", "new", "--shard", f"{shard}/8", "--workers", 1) for shard in range(8)]
    jobs += [start("many", "-o", "both", "--workers", 1) for _ in range(2)]
    assert [job.wait() for job in jobs] == [0] * 10
    assert rows("new").equals(rows("both")) and len(rows("new")) == 16 * 30
    assert len(rows("new", "videos")) == len(rows("both", "videos")) == 16


def test_a_full_disk_is_a_clear_error_and_leaves_whole_files(work):
    copies(8)
    full = run("track", "many", "-o", "new", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (7000, 7000)))
    assert full.returncode == 1 and "cannot write" in full.stderr and "Traceback" not in full.stderr
    assert [len(rows("new", table)) for table in TABLES] == [0] * 4
    assert vidalign.track_videos("many", "new").frames == 8 * 30


def test_an_output_that_cannot_be_made_is_a_clear_error(work):
    result = run("track", "videos", "-o", "videos/one.mp4/out")
    assert result.returncode == 1 and result.stderr.startswith("vidalign: cannot write")


@pytest.mark.slow
def test_it_runs_with_nowhere_to_cache_kernels(work):
    # A file in the place of each cache folder stops even root from writing there.
    shutil.copytree(PROJECT / "vidalign", "vidalign", ignore=shutil.ignore_patterns("__pycache__"))
    for package in Path("vidalign").rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    Path("home").touch()
    environment = {"PATH": os.environ["PATH"], "HOME": str(work / "home"), "PYTHONPATH": str(work)}
    result = run("track", "videos/one.mp4", "-o", "new", env=environment)
    assert result.returncode == 0 and "Compiling" in result.stderr and len(rows("new")) == 30
