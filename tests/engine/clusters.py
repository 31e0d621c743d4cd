"""Runs jobs on Ray clusters that it starts. Start it only where there is just loopback."""

import fcntl
import os
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

import psutil

ADDRESS = "127.0.0.1:6390"
COMMAND = sys.executable, "-m", "vidalign"
SET_FLAGS, UP_AND_RUNNING = 0x8914, 0x41


def node(first_port, *role):
    options = "--node-ip-address=127.0.0.1", "--num-cpus=1", "--object-store-memory=100000000", "--disable-usage-stats"
    ports = f"--min-worker-port={first_port}", f"--max-worker-port={first_port + 99}"
    before = set(psutil.pids())
    subprocess.run([Path(sys.executable).with_name("ray"), "start", *role, *options, *ports], check=True)
    return [process for process in psutil.process_iter() if process.pid not in before]


def busy_workers(processes):
    raylet = next(process for process in processes if process.name() == "raylet")
    return [child for child in raylet.children(recursive=True) if child.name().startswith("ray::_run")]


def head():
    return node(21000, "--head", "--port=6390", "--include-dashboard=false")


def lose_a_node():
    head()
    second = node(22000, f"--address={ADDRESS}")
    job = subprocess.Popen([*COMMAND, "track", "many", "-o", "on_ray", "--segment-seconds", "5", "--ray", ADDRESS])
    while not (workers := busy_workers(second)):
        assert job.poll() is None, "the second node never got work"
        time.sleep(0.05)
    time.sleep(1)
    for process in *second, *workers:
        if process.is_running():
            process.kill()
    assert job.wait() == 0
    subprocess.run([*COMMAND, "export", "on_ray", "--format", "npz", "-o", "arrays", "--ray", ADDRESS], check=True)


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
    deadline = time.monotonic() + 20
    while busy_workers(processes):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def main(scenario, scratch):
    assert [name for _, name in socket.if_nameindex()] == ["lo"] and os.getpid() == 1
    fcntl.ioctl(socket.socket(), SET_FLAGS, struct.pack("16sH22x", b"lo", UP_AND_RUNNING))
    os.environ |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": os.urandom(16).hex(), "RAY_TMPDIR": scratch}
    os.environ |= {"RAY_health_check_period_ms": "500", "RAY_health_check_failure_threshold": "4"}
    globals()[scenario]()


if __name__ == "__main__":
    main(*sys.argv[1:])
