"""Reading from a bucket: figures for docs/figures.md. Needs SeaweedFS's `weed` on PATH, `unshare` and `ffmpeg`."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from bench.common import CACHE, CLIPS, DATA, main, table
from tests.isolation import ISOLATED, enter_loopback
from tests.sources.servers import s3_server, upload
from vidalign.files import replacing

DELAY = 0.030  # seconds that are added to each request
ROUNDS = 3
_running = ExitStack()


@cache
def _server() -> tuple:
    return _running.enter_context(s3_server(_running.enter_context(tempfile.TemporaryDirectory())))


def _track(source: object, *options: str) -> float:
    """Wall seconds of the whole command, on one worker. The server and the proxy take another core."""
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        command = sys.executable, "-m", "vidalign", "track", str(source), "-o", out, "--workers", "1", *options
        subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
        return time.perf_counter() - started


def latency() -> None:
    """Wall time from a bucket with 30 ms added to each request, over that from the disk. The runs alternate."""
    proxy, client = _server()
    proxy.fault = lambda request, forward: time.sleep(DELAY) or forward()
    rows = []
    for folder in DATA / "video/speech/lrs3", CLIPS:
        upload(client, folder, folder.name)
        _track(min(folder.iterdir(), key=os.path.getsize))  # Compiles the kernels, if they are not cached.
        sources = folder, f"s3://bucket/{folder.name}"
        proxy.requests.clear()
        rounds = [{source: _track(source) for source in sources[:: 1 - 2 * (n % 2)]} for n in range(ROUNDS)]
        local, remote = (statistics.median(seconds[source] for seconds in rounds) for source in sources)
        ratios = ", ".join(f"{seconds[sources[1]] / seconds[folder]:.2f}" for seconds in rounds)
        counts = len(os.listdir(folder)), len(proxy.requests) // ROUNDS
        rows.append([f"`{folder.name}`", *counts, local, remote, remote / local, ratios, os.getloadavg()[1]])
    table(["Folder", "Clips", "Requests", "Disk, s", "Bucket, s", "Ratio", "Each round", "Load"], rows)


def share() -> None:
    """Bytes fetched, over the object's size, for a talking face of five minutes."""
    proxy, client = _server()
    choices = {
        "Whole, as one unit": ("--segment-seconds", "1000"),
        "Whole, in three segments": ("--segment-seconds", "100"),
        "`--end 30`": ("--end", "30"),
        "`--start 240 --end 270`": ("--start", "240", "--end", "270"),
    }
    rows = [[label] for label in choices]
    header = ["Tracked"]
    for ending in ".mp4", ".mkv":
        video = _five_minutes(ending)
        client.put_object(Bucket="bucket", Key=video.name, Body=video.read_bytes())
        header.append(f"`{ending}`, {video.stat().st_size / 1e6:.0f} MB")
        for row, options in zip(rows, choices.values(), strict=True):
            proxy.reset()
            _track(f"s3://bucket/{video.name}", *options)
            row.append(sum(proxy.fetched) / video.stat().st_size)
    table(header, rows)


def _five_minutes(ending: str) -> Path:
    """One clip over and over, with its sound, at about 3 Mbit/s."""
    path = CACHE / f"five_minutes{ending}"
    if not path.exists():
        looped = "-stream_loop", "-1", "-i", DATA / "video/speech/grid/bbaf2n.mpg"
        encoding = "-t", "300", "-c:v", "libx264", "-preset", "ultrafast", "-b:v", "3M", "-g", "50", "-c:a", "aac"
        with replacing(path) as partial:
            subprocess.run(["ffmpeg", "-v", "error", *looped, *encoding, partial], check=True)
    return path


if __name__ == "__main__":
    if os.getpid() != 1:  # AWS libraries probe outside addresses, so they get only loopback.
        sys.exit(subprocess.run([*ISOLATED, sys.executable, "-m", "bench.cloud", *sys.argv[1:]]).returncode)
    enter_loopback()
    with _running:
        main(latency, share)
