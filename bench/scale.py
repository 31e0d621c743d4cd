"""Memory and overhead at scale: figures for docs/figures.md."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import psutil

import vidalign
from bench.common import CACHE, DATA, clip, main, table
from bench.synthetic import Puppet, backdrop, film, looped, test_stills
from vidalign.files import replacing

COMMAND = sys.executable, "-m", "vidalign"


def peak(*arguments: object) -> tuple[float, float]:
    """The largest resident size that any of the job's processes reached, in MB, and the wall seconds."""
    started, most = time.perf_counter(), 0
    job = psutil.Popen([*COMMAND, *map(str, arguments), "--workers", "1"], stderr=subprocess.DEVNULL)
    while job.poll() is None:
        with suppress(psutil.Error, OSError, IndexError):
            for process in job, *job.children():
                status = Path(f"/proc/{process.pid}/status").read_text()
                most = max(most, int(status.split("VmHWM:")[1].split()[0]) * 1024)
        time.sleep(0.05)
    assert job.returncode == 0
    return most / 1e6, time.perf_counter() - started


def _sixty_frames_a_second(width: int, height: int) -> Path:
    scene = backdrop(0, (width, height))
    Puppet(test_stills(1)[0]).draw(scene, complex(width, height) / 2, height / 4)
    return looped(
        film(CACHE / f"{height}p60.mp4", (np.roll(scene, abs(step - 30), axis=1) for step in range(60)), 60), 8
    )


def memory() -> None:
    """Peak resident memory of the worker."""
    videos = {
        "6 minutes, 288p": looped(DATA / "video/variants/upright.mp4", 180),
        "60 minutes, 288p": looped(DATA / "video/variants/upright.mp4", 1800),
    }
    videos |= {"1080p60": _sixty_frames_a_second(1920, 1080), "4K60": _sixty_frames_a_second(3840, 2160)}
    rows = []
    for label, path in videos.items():
        with tempfile.TemporaryDirectory() as out:
            megabytes, seconds = peak("track", path, "-o", out)
            rows.append([label, f"{megabytes:.0f}", seconds])
    table(["Video", "MB", "Wall seconds"], rows)


def _with_timestamps(name: str, times: np.ndarray, faces: int) -> Path:
    """Small still faces side by side, in frames at these times."""
    path, picture = CACHE / name, backdrop(0, (80 * faces, 96))
    for number, still in enumerate(test_stills(faces)):
        Puppet(still).draw(picture, complex(40 + 80 * number, 52), 48)
    if not path.exists():
        with replacing(path) as partial, av.open(str(partial), "w") as container:
            stream = container.add_stream("libx264", 25, {"preset": "ultrafast"})
            stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
            stream.codec_context.time_base = Fraction(1, 25)
            for seconds in times:
                frame = av.VideoFrame.from_ndarray(picture, "bgr24")
                frame.pts = round(25 * seconds)
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
    return path


def exports() -> None:
    """Peak resident memory of the worker in MB, then wall seconds."""
    steps = np.arange(45_000)
    videos = {
        "1,000 short tracks": _with_timestamps("short.mkv", steps[:2000] / 25 + 20 * (steps[:2000] // 10), faces=5),
        "A jump of ten hours": _with_timestamps("jump.mkv", steps[:50] / 25 + 36_000 * (steps[:50] // 25), faces=1),
        "Ten faces for 30 minutes": _with_timestamps("long.mkv", steps / 25, faces=10),
    }
    commands = {
        "`crop`": ("crop", "--preset", "auto-avsr"),
        "`render`": ("render",),
        "`report`": ("report",),
        "`csv`": ("export", "--format", "csv"),
        "`npz`": ("export", "--format", "npz"),
    }
    rows = []
    for label, path in videos.items():
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            out = Path(folder, "out")
            summary = vidalign.track_videos(path, out, placement=vidalign.Placement(workers=1))
            rows.append([label, summary.tracks, len(vidalign.Result(out).table("landmarks", ["frame"]))])
            for number, command in enumerate(commands.values()):
                main_only = ["--track", "main"] if command[0] == "crop" and rows[-1][2] > 100_000 else []
                megabytes, seconds = peak(*command, out, "-o", Path(folder, str(number)), *main_only)
                rows[-1].append(f"{megabytes:.0f}, {seconds:.0f}")
    table(["Video", "Tracks", "Rows", *commands], rows)


def many() -> None:
    """5,000 two-second clips without a face, on one worker. Overhead is wall time outside the tracking of each clip."""
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        videos, out = Path(folder, "videos"), Path(folder, "out")
        videos.mkdir()
        first = film(videos / "0.mp4", [backdrop(0, (96, 64))] * 20, 10)
        for number in range(1, 5000):
            shutil.copyfile(first, videos / f"{number}.mp4")
        run, again = peak("track", videos, "-o", out)[1], peak("track", videos, "-o", out)[1]
        inside = sum(vidalign.Result(out).table("videos")["cpu_seconds"].to_pylist())
    table(["All of a clip, ms", "Overhead, ms", "Second run, seconds"], [[run / 5, (run - inside) / 5, again]])


def size() -> None:
    """Bytes on disk for each row of `landmarks`."""
    with tempfile.TemporaryDirectory() as out:
        vidalign.track_videos(
            [clip("three_people_office"), clip("portrait_1080p_hevc"), clip("expressions_hand_occlusion")], out
        )
        rows = len(vidalign.Result(out).table("landmarks", ["frame"]))
        table(["Rows", "Bytes a row"], [[rows, sum(map(os.path.getsize, Path(out, "landmarks").iterdir())) / rows]])


if __name__ == "__main__":
    main(memory, exports, many, size)
