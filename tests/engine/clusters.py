"""Runs jobs on Ray clusters that it starts. Start it only where there is just loopback."""

import os
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

import vidalign
from tests.isolation import enter_loopback, hiding
from tests.sources.servers import s3_server, upload
from vidalign.engine.driver import run_units
from vidalign.engine.progress import Progress, Tally
from vidalign.engine.units import Unit

ADDRESS = "127.0.0.1:6390"
COMMAND = sys.executable, "-m", "vidalign"


def node(first_port, *role, hidden=()):
    """It sees nothing of the current folder, which holds all of the driver's files."""
    options = "--node-ip-address=127.0.0.1", "--num-cpus=1", "--object-store-memory=100000000", "--disable-usage-stats"
    ports = f"--min-worker-port={first_port}", f"--max-worker-port={first_port + 99}"
    before = set(psutil.pids())
    start = *hiding(Path.cwd(), *hidden), Path(sys.executable).with_name("ray"), "start"
    subprocess.run([*start, *role, *options, *ports], cwd="/", check=True)
    return [process for process in psutil.process_iter() if process.pid not in before]


def busy_workers(processes):
    raylet = next(process for process in processes if process.name() == "raylet")
    return [child for child in raylet.children(recursive=True) if child.name().startswith("ray::_run")]


def head():
    return node(21000, "--head", "--port=6390", "--include-dashboard=false")


def lose_a_node():
    head()
    second = node(22000, f"--address={ADDRESS}", hidden=[os.environ["RAY_TMPDIR"]])
    options = "--segment-seconds", "5", "--model", "model", "--ray", ADDRESS
    job = subprocess.Popen([*COMMAND, "track", "many", "-o", "on_ray", *options])
    while not (workers := busy_workers(second)):
        assert job.poll() is None, "the second node never got work"
        time.sleep(0.05)
    time.sleep(1)
    for process in *second, *workers:
        if process.is_running():
            process.kill()
    assert job.wait() == 0
    subprocess.run([*COMMAND, "export", "on_ray", "--format", "csv", "-o", "tables", "--ray", ADDRESS], check=True)


def from_a_bucket():
    import ray

    os.mkdir("store")
    with s3_server("store") as (_, client):
        processes = head()
        for folder in "videos", "photos":
            upload(client, folder, folder)
        ray.init(ADDRESS)
        there = {"placement": vidalign.Placement(ray=ADDRESS)}
        interrupt_an_endless_task(there["placement"], processes)
        summaries = [
            vidalign.track_videos("s3://bucket/videos", "on_ray", **there),
            vidalign.find_people("on_ray", embedder="tint.onnx", **there),
            vidalign.write_report("on_ray", "report.html", **there),
            vidalign.render_videos(vidalign.compact_result("on_ray", "s3://bucket/result"), "overlays", **there),
            vidalign.align_photos("s3://bucket/photos", "faces.parquet", **there),
        ]
        assert not any(summary.problems for summary in summaries) and ray.is_initialized()


def endless(unit, context):
    while True:
        time.sleep(0.05)
        context.alive()


def interrupt_an_endless_task(placement, processes):
    def interrupt():
        if busy_workers(processes):
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        run_units(endless, [Unit("", Path("/"), None)], print, placement, Progress(Tally(), 1, False), interrupt)
    await_idle(processes)


def await_idle(processes):
    deadline = time.monotonic() + 30
    while busy_workers(processes):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def come_and_go():
    """Leaving with a call in flight made one such job in four exit without a word."""
    head()
    for _ in range(8):
        unit = Unit("", Path("/"), None)
        run_units(lambda *_: None, [unit], print, vidalign.Placement(ray=ADDRESS), Progress(Tally(), 1, False))


def run_out_of_memory():
    """Ray is told that any use of memory is too much."""
    os.environ |= {"RAY_memory_usage_threshold": "0.001", "RAY_min_memory_free_bytes": "-1"}
    head()
    assert subprocess.run([*COMMAND, "track", "long.mp4", "-o", "on_ray", "--ray", ADDRESS]).returncode == 3


def terminate():
    processes = head()
    with open("stderr", "w") as log:
        job = subprocess.Popen([*COMMAND, "track", "many", "-o", "on_ray", "--ray", ADDRESS], stderr=log)
    while len(list(Path("on_ray/videos").glob("*"))) < 2 or not busy_workers(processes):
        assert job.poll() is None
        time.sleep(0.05)
    job.terminate()
    assert job.wait() == 1
    await_idle(processes)


def under_uv():
    """The job is the child of a shell, named `uv`, that runs a script named `run`. Ray goes by those names."""
    head()
    Path("run").write_text(f"{shlex.join(COMMAND)} track videos/one.mp4 -o on_ray --ray {ADDRESS}; exit $?")
    Path("pyproject.toml").touch()
    subprocess.run(["uv", "run", "python"], executable="/bin/sh", check=True, timeout=60)
    assert not list(Path(os.environ["RAY_TMPDIR"]).rglob("_ray_pkg_*"))


def ask_for_nodes():
    """The cluster has one core, and the job enough work for a hundred."""
    import ray
    from ray.autoscaler.v2.sdk import get_cluster_status

    head()
    ray.init(ADDRESS)
    deadline = time.monotonic() + 30

    def look_at_the_demand():
        demands = get_cluster_status(ADDRESS).resource_demands.ray_task_actor_demand
        wanted = sum(bundle.count for demand in demands for bundle in demand.bundles_by_count)
        assert time.monotonic() < deadline, f"an autoscaler would add {wanted} cores"
        if wanted >= 60:
            raise KeyboardInterrupt

    units, progress = [Unit("", Path("/"), None)] * 100, Progress(Tally(), 1, False)
    with suppress(KeyboardInterrupt):
        run_units(endless, units, print, vidalign.Placement(ray=ADDRESS), progress, look_at_the_demand)


def main(scenario, scratch):
    enter_loopback()
    os.environ |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": os.urandom(16).hex(), "RAY_TMPDIR": scratch}
    os.environ |= {"RAY_health_check_period_ms": "500", "RAY_health_check_failure_threshold": "4"}
    globals()[scenario]()


if __name__ == "__main__":
    main(*sys.argv[1:])
