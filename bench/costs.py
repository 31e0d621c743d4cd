"""What sampling, the sound, a face, more workers and start-up cost: figures for docs/figures.md."""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

import vidalign
from bench import footage, peers
from bench.common import DATA, clip, made_once, main, table
from bench.held_out import Clips
from bench.synthetic import Puppet, backdrop, film, looped, test_stills
from bench.timing import CPU, WALL, cost_of, count_frames, decode, least
from bench.versions import Version
from vidalign.engine.units import ONE_THREAD
from vidalign.geometry.arrays import Array, to_points
from vidalign.geometry.frame import Frame
from vidalign.models.model import load_model
from vidalign.refine.ensemble import Patch

OURS = Version(**ONE_THREAD)
SHORT = DATA / "video/variants/upright.mp4"


def _tracking(path: Path, **settings: float) -> Callable[[], Array]:
    return partial(OURS.call, "time_files", [path], settings)


def sampling() -> None:
    """Tracking some of the frames of 64 s of 1080p H.264 with one face, over bare decoding of all of them."""
    path = footage.with_sound(footage.phone_1080p(), 8)
    choices = {
        "Every frame": _tracking(path),
        "`--fps 2`": _tracking(path, fps=2),
        "`--keyframes`": _tracking(path, keyframes=True),
        "`--start 55 --end 61.4`, a tenth of it": _tracking(path, start=55, end=61.4),
    }
    costs = least(choices | {"bare": partial(cost_of, decode, [path])}, rounds=2)
    table(["", "Cost over bare decoding"], [[label, costs[label][CPU] / costs["bare"][CPU]] for label in choices])


def listening() -> None:
    """What `speaking` adds to tracking 28 s of one talking face, as 360p H.264 with 44.1 kHz stereo AAC."""
    costs = least({"mute": _tracking(looped(footage.VOICE, 1)), "heard": _tracking(footage.VOICE)}, rounds=7)
    without, with_sound = costs["mute"][CPU], costs["heard"][CPU]
    table(["Without sound, s", "With", "Ratio"], [[without, with_sound, with_sound / without]])


def face() -> None:
    """One face, on the same 300 frames of `talking_face_franck`: wall time."""
    path, model = clip("talking_face_franck"), load_model(refine=True)
    frames = [Frame.of(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)) for rgb in islice(footage.pictures_of(path), 300)]
    aligner, shapes = model.aligner(), [to_points(vidalign.align_image(frames[0].luma)[0].points)] * 301

    def follow() -> None:
        for number, frame in enumerate(frames):
            shapes[number + 1] = aligner.follow(frame, shapes[number]).shape

    def refine() -> None:
        model.ensemble.refine([Patch.of(aligner, *pair) for pair in zip(frames, shapes[1:], strict=True)])

    measures = {
        "Tile to confidence": lambda: cost_of(follow)[WALL] / 300,
        "Refinement": lambda: cost_of(refine)[WALL] / 300,
        "dlib's predictor": partial(peers.call, "time_dlib_predictor", path, 300),
    }
    times = least(measures, rounds=5)
    dlib = times["dlib's predictor"]
    rows = [[label, f"{1000 * t:.3f}", f"{t / dlib:.3f}"] for label, t in times.items()]
    table(["", "Wall ms", "Share of dlib's"], rows)


def _film_crowd(faces: int, path: Path) -> None:
    crowd = backdrop(0, (1920, 1080))
    for number, still in enumerate(test_stills(30)[:faces]):
        Puppet(still).draw(crowd, complex(200 + 300 * (number % 6), 130 + 200 * (number // 6)), 100)
    film(path, (np.roll(crowd, step, axis=1) for step in range(60)), 30)


def growth() -> None:
    """Cost against the number of faces, in two seconds of 1080p, and against length."""
    crowds = {faces: made_once(f"footage/crowd{faces}.mp4", partial(_film_crowd, faces)) for faces in (1, 3, 10, 30)}
    costs = least({faces: _tracking(path) for faces, path in crowds.items()}, rounds=5)
    rows = [
        [faces, len(vidalign.track_file(path).tracks), 1000 * costs[faces][CPU] / 60] for faces, path in crowds.items()
    ]
    table(["Faces", "Tracks", "ms a frame"], rows)
    paths = [looped(clip("expressions_hand_occlusion"), repeats) for repeats in (1, 10)]
    costs = least({count_frames([path]): _tracking(path) for path in paths}, rounds=3)
    table(["Frames", "ms a frame"], [[frames, 1000 * cost[CPU] / frames] for frames, cost in costs.items()])


def _on_cores(workers: int, path: Path) -> Array:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:workers])
    try:
        return OURS.command("track", path, "-o", "OUT", "--workers", workers)
    finally:
        os.sched_setaffinity(0, cores)


def workers() -> None:
    """Wall seconds, start-up included: one worker held to one core, against two on two."""
    files, rows = [path for kind in footage.KINDS for path in kind(Clips.IN_VIEW)], []
    with tempfile.TemporaryDirectory() as folder:
        inputs = {
            f"{3 * len(files)} clips of the five kinds": footage.copied(files, 3, Path(folder, "clips")),
            "One video of 32 minutes": footage.with_sound(clip("expressions_hand_occlusion"), 97),
        }
        for label, path in inputs.items():
            one, two = least({count: partial(_on_cores, count, path) for count in (1, 2)}, rounds=2).values()
            rows.append([label, one[WALL], two[WALL], one[WALL] / two[WALL]])
    table(["", "One", "Two", "Ratio"], rows)


def start() -> None:
    """Seconds, with the compiled kernels cached; then with a clip that uses them all, and a new cache."""
    commands = {
        "`vidalign --help`": partial(OURS.command, "--help"),
        "`vidalign track`, a two-second clip": partial(OURS.command, "track", SHORT, "-o", "OUT"),
    }
    table(["", "CPU", "Wall"], [[label, *cost] for label, cost in least(commands, rounds=7).items()])
    with tempfile.TemporaryDirectory() as cache:
        job = "track", clip("three_people_office"), "-o", "OUT"
        first, second = (Version(NUMBA_CACHE_DIR=cache).command(*job)[CPU] for _ in range(2))
    table(["First run", "Second", "Compiling"], [[first, second, first - second]])


if __name__ == "__main__":
    main(sampling, listening, face, growth, workers, start)
