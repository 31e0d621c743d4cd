"""Speed beside bare decoding, MediaPipe and dlib: the tables of docs/performance.md.

Everything is held to one core, unless it counts cores. Times are CPU time in a warm process, unless they say wall time.
The tools take turns, and the least of a few rounds counts, since other work on the machine only ever adds time.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path
from types import FrameType

import av
import cv2
import numpy as np

import vidalign
from bench import peers
from bench.common import CACHE, DATA, PROJECT, clip, main, table
from bench.dubbing import dub, pictures_of, sound_of
from bench.synthetic import Puppet, backdrop, film, looped, test_stills
from vidalign.engine.units import ONE_THREAD, Context, Unit
from vidalign.export.crops.job import Crop
from vidalign.export.crops.presets import LIP_READING_FACE
from vidalign.export.job import ExportTask, ExportWork
from vidalign.export.outputs import Provenance
from vidalign.jobs.provenance import manifest_for
from vidalign.jobs.whole_video import start_video
from vidalign.jobs.work import TrackingSetup
from vidalign.media.container import frame_pixels
from vidalign.media.reader import HD_PIXELS, UNFILTERED, UNFILTERED_IN_HD, VideoReader
from vidalign.models.model import load_model
from vidalign.models.photo import align_photo
from vidalign.refine.ensemble import Patch
from vidalign.store.schema import write_table

FACES = {"expressions_hand_occlusion": 1, "three_people_office": 3, "phone_selfie_glasses": 1, "portrait_1080p_hevc": 1}
ROUNDS = 3
COMMAND = sys.executable, "-m", "vidalign"


@contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def cpu(work: Callable[..., object], *arguments: object) -> float:
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def wall(*command: object) -> float:
    """`OUT` stands for a new folder."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        subprocess.run([folder if word == "OUT" else str(word) for word in command], check=True, capture_output=True)
        return time.perf_counter() - started


def command_cpu(*arguments: object, **variables: str) -> float:
    """CPU seconds of `vidalign` and its workers, start-up included. `OUT` stands for a new folder."""
    with tempfile.TemporaryDirectory() as folder:
        before, words = os.times(), [folder if word == "OUT" else str(word) for word in arguments]
        subprocess.run([*COMMAND, *words], check=True, capture_output=True, env=os.environ | variables)
        return sum(os.times()[2:4]) - sum(before[2:4])


def least(*measures: Callable[[], float], rounds: int = ROUNDS) -> np.ndarray:
    return np.min([[measure() for measure in measures] for _ in range(rounds)], axis=0)


def decode(path: Path, as_we_do: bool = False) -> int:
    """Bare decoding; or with the loop filter skipped as tracking skips it, which is the true floor."""
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_count = 1
        if as_we_do:
            skipped = UNFILTERED_IN_HD if frame_pixels(stream) >= HD_PIXELS else UNFILTERED
            stream.codec_context.options = {"skip_loop_filter": skipped}
        return sum(1 for _ in container.decode(stream))


def track(path: Path, **choice: float) -> None:
    """What a worker does with a video, and the writing of its rows."""
    settings = vidalign.Settings(segment_seconds=3600, **choice)
    with tempfile.TemporaryDirectory() as folder:
        setup = TrackingSetup(settings, manifest_for(settings), Path(folder))
        for name, rows in start_video(setup, path.name, path, Context()).staged.tables.items():
            write_table(Path(folder, name), rows)


@one_core()
def clips() -> None:
    """Milliseconds a frame, and ratios."""
    rows, ratios = [], []
    for name, faces in FACES.items():
        path, frames = clip(name), decode(clip(name))
        track(path)
        own = [partial(cpu, decode, path), partial(cpu, decode, path, True), partial(cpu, track, path)]
        others = [partial(peers.call, "time_mediapipe", path, most) for most in (10, faces)]
        others.append(partial(peers.call, "time_dlib", path, 30))
        times = least(*(measure for other in others for measure in (*own, other)), rounds=2).reshape(3, 4)
        bare, floor, ours = times[:, :3].min(axis=0) / frames
        ten, told, dlib = times[:, 3]
        ratios.append([ours / bare, ours / floor, ten / ours, told / ours, dlib / ours])
        rows.append([f"`{name}`", *(1000 * np.array([bare, floor, ours, ten, told, dlib])), *ratios[-1]])
    header = ["Clip", "Bare decoding", "Our decoding", "vidalign", "MediaPipe", "told the count", "dlib"]
    header += ["Cost over bare decoding", "over our decoding", "Speed over MediaPipe", "told the count", "over dlib"]
    table(header, [*rows, ["Geometric mean", *[""] * 6, *np.exp(np.log(ratios).mean(axis=0))]])


@one_core()
def command() -> None:
    """From outside: `vidalign track` on ten copies of each clip, start-up included, against the warm peers."""
    rows = []
    for name, faces in FACES.items():
        path, folder = clip(name), CACHE / f"ten_{name}"
        folder.mkdir(exist_ok=True)
        for copy in range(10):
            shutil.copyfile(path, folder / f"{copy}{path.suffix}")
        own = [partial(cpu, decode, path), partial(cpu, decode, path, True)]
        own.append(lambda folder=folder: command_cpu("track", folder, "-o", "OUT") / 10)
        others = [partial(peers.call, "time_mediapipe", path, most) for most in (10, faces)]
        times = least(*own, *others, rounds=2)
        (bare, floor, ours), (ten, told) = times[:3] / decode(path), times[3:]
        rows.append([1000 * ours, ours / bare, ours / floor, ten / ours, told / ours])
    header = [
        "Clip",
        "vidalign",
        "Cost over bare decoding",
        "over our decoding",
        "Speed over MediaPipe",
        "told the count",
    ]
    means = ["Geometric mean", "", *np.exp(np.log(rows).mean(axis=0))[1:]]
    table(header, [*([f"`{name}`", *row] for name, row in zip(FACES, rows, strict=True)), means])


def compiling() -> None:
    """CPU seconds to track a clip that uses every kernel, with an empty cache and with a full one."""
    job = "track", clip("three_people_office"), "-o", "OUT"
    times = []
    for _ in range(2):
        with tempfile.TemporaryDirectory() as cache:
            times.append([command_cpu(*job, NUMBA_CACHE_DIR=cache) for _ in range(2)])
    first, second = np.min(times, axis=0)
    table(["First run", "Second", "Compiling"], [[first, second, first - second]])


def h264_1080p() -> Path:
    """A minute of a real clip, at x264's usual settings but with a keyframe every 2 s."""
    path = CACHE / "h264_1080p.mp4"
    if not path.exists():
        with av.open(str(clip("portrait_1080p_hevc"))) as source, av.open(str(path), "w") as target:
            stream = target.add_stream("libx264", 30, {"g": "60", "sc_threshold": "0", "preset": "faster"})
            decoder = source.streams.video[0].codec_context
            stream.codec_context.width, stream.codec_context.height = decoder.width, decoder.height
            for number, frame in zip(range(240), source.decode(video=0), strict=False):
                frame.pts, frame.time_base, frame.pict_type = number, Fraction(1, 30), av.video.frame.PictureType.NONE
                target.mux(stream.encode(frame))
            target.mux(stream.encode(None))
    return looped(path, 8)


@one_core()
def sampling() -> None:
    """Tracking some of the frames of 64 s of 1080p H.264 with one face, over bare decoding of all of them."""
    path = h264_1080p()
    choices = {
        "Every frame": {},
        "`--fps 2`": {"fps": 2},
        "`--keyframes`": {"keyframes": True},
        "`--start 55 --end 61.4`, a tenth of it": {"start": 55, "end": 61.4},
    }
    track(path, keyframes=True)
    runs = [partial(cpu, partial(track, path, **choice)) for choice in choices.values()]
    bare, *times = least(partial(cpu, decode, path), *runs, rounds=2)
    table(["", "Cost over bare decoding"], zip(choices, np.array(times) / bare, strict=True))


@one_core()
def listening() -> None:
    """What `speaking` adds to tracking 28 s of one talking face, as 720p H.264 with 44.1 kHz stereo AAC."""
    source = DATA / "video/speech/voxceleb/id10001/recording_2/1.mp4"
    pictures, samples = pictures_of(source, (640, 360)), sound_of(source, 0, 28)
    heard = dub(CACHE / "heard.mp4", (cv2.resize(picture, (1280, 720)) for picture in pictures), samples)
    mute = looped(heard, 1)  # which drops the sound
    track(heard)
    without, with_sound = least(partial(cpu, track, mute), partial(cpu, track, heard), rounds=7)
    table(["Without sound, s", "With", "Ratio"], [[without, with_sound, f"{with_sound / without:.3f}"]])


@one_core()
def face() -> None:
    """One face, on the same 300 frames of `talking_face_franck`."""
    path, model = clip("talking_face_franck"), load_model(refine=True)
    with VideoReader(path) as reader:
        frames = [frame for frame, _ in zip(reader.frames(), range(300), strict=False)]
    aligner, shapes = model.aligner(), [align_photo(model, frames[0])[0].shape] * 301

    def follow() -> None:
        for number, frame in enumerate(frames):
            shapes[number + 1] = aligner.follow(frame, shapes[number]).shape

    def refine() -> None:
        model.ensemble.refine([Patch.of(aligner, *pair) for pair in zip(frames, shapes[1:], strict=True)])

    times = least(
        lambda: cpu(follow) / 300,
        lambda: cpu(refine) / 300,
        partial(peers.call, "time_dlib_predictor", path, 300),
        rounds=5,
    )
    labels = "Tile to confidence", "Refinement", "dlib's predictor"
    table(
        ["", "ms", "Share of dlib's"],
        [[label, f"{1000 * t:.3f}", f"{t / times[-1]:.3f}"] for label, t in zip(labels, times, strict=True)],
    )


@one_core()
def growth() -> None:
    """Cost against the number of faces, in two seconds of 1080p, and against length."""
    puppets, crowds = [Puppet(still) for still in test_stills(30)], {}
    for count in 1, 3, 10, 30:
        crowd = backdrop(0, (1920, 1080))
        for number, puppet in enumerate(puppets[:count]):
            puppet.draw(crowd, complex(200 + 300 * (number % 6), 130 + 200 * (number // 6)), 100)
        crowds[count] = film(CACHE / f"crowd{count}.mp4", (np.roll(crowd, step, axis=1) for step in range(60)), 30)
    times = least(*(partial(cpu, track, path) for path in crowds.values()), rounds=5)
    tracks = [len(vidalign.track_file(path).tracks) for path in crowds.values()]
    table(["Faces", "Tracks", "ms a frame"], zip(crowds, tracks, 1000 * times / 60, strict=True))
    paths = [looped(clip("expressions_hand_occlusion"), repeats) for repeats in (1, 10)]
    frames, times = [decode(path) for path in paths], least(*(partial(cpu, track, path) for path in paths), rounds=5)
    table(["Frames", "ms a frame"], zip(frames, 1000 * times / frames, strict=True))


def workers() -> None:
    """Wall seconds, start-up included: one worker held to one core, against two on two."""
    folder = CACHE / "folder"
    folder.mkdir(exist_ok=True)
    for copy in range(12):
        for name in FACES:
            shutil.copyfile(clip(name), folder / f"{copy}{clip(name).name}")
    rows = []
    for label, path in {
        "48 clips": folder,
        "One video of 32 minutes": looped(clip("expressions_hand_occlusion"), 97),
    }.items():
        job = partial(wall, *COMMAND, "track", path, "-o", "OUT", "--workers")
        one, two = least(one_core()(partial(job, 1)), partial(job, 2), rounds=2)
        rows.append([label, one, two, one / two])
    table(["", "One", "Two", "Ratio"], rows)


def start() -> None:
    """Wall seconds, with a warm cache."""
    commands = {
        "`import av, cv2, numba, pyarrow`": (sys.executable, "-c", "import av, cv2, numba, pyarrow"),
        "`vidalign --help`": (*COMMAND, "--help"),
        "`vidalign track`, a two-second clip": (*COMMAND, "track", DATA / "video/variants/upright.mp4", "-o", "OUT"),
    }
    times = least(*(partial(wall, *command) for command in commands.values()), rounds=7)
    table(["", "Seconds", "Ratio"], zip(commands, times, times / times[0], strict=True))


def unused_imports() -> None:
    """CPU seconds to track a two-second clip where pandas and SciPy are installed, and what engine/startup.py saves."""

    def track_without(*hooks: str) -> float:
        with tempfile.TemporaryDirectory() as folder:
            lines = ["from vidalign.engine import startup", *(f"startup.{hook} = lambda: None" for hook in hooks)]
            Path(folder, "sitecustomize.py").write_text("\n".join(lines))
            job = "track", DATA / "video/variants/upright.mp4", "-o", "OUT"
            return command_cpu(*job, PYTHONPATH=os.pathsep.join([folder, str(PROJECT)]))

    cases = {"As shipped": (), "Letting pyarrow import pandas": ("skip_pandas",)}
    cases["Letting numba import SciPy"] = ("skip_scipy_probe",)
    times = least(*(partial(track_without, *hooks) for hooks in cases.values()), rounds=5)
    table(["", "Seconds", "Ratio"], zip(cases, times, times / times[0], strict=True))


@one_core()
def crop() -> None:
    """`crop --preset auto-avsr`, over bare decoding."""
    rows = []
    for name in "phone_selfie_glasses", "portrait_1080p_hevc":
        with tempfile.TemporaryDirectory() as folder:
            vidalign.track_videos(clip(name), Path(folder, "out"))
            result = vidalign.Result(Path(folder, "out"))
            export = Crop("auto-avsr", "all", vidalign.Filters(), False, tuple(LIP_READING_FACE), 96, 0.0, 25.0)
            ((video, committed),) = result.catalog.videos.items()
            task = ExportTask(result.path, result.manifest, Path(folder))
            unit, context = (
                Unit(video, clip(name), 0, ExportWork(export, committed.stem, name, Provenance("", ()))),
                Context(),
            )
            bare, ours = least(partial(cpu, decode, clip(name)), partial(cpu, task, unit, context))
        rows.append([f"`{name}`", ours / bare])
    table(["Clip", "Cost over decoding"], rows)


PARTS = {  # by the file that is furthest in on the stack
    "Decoding": ("media/reader.py", "media/container.py"),
    "Aligning": ("align/aligner.py",),
    "Detecting": ("track/detection.py",),
    "Look-back copies": ("track/history.py",),
    "Cuts, dissolves and changes of person": ("track/shots.py", "track/dissolves.py", "track/replacement.py"),
    "Sound and speaking": ("jobs/listening.py",),
    "Smoothing, measures and rows": ("track/finishing.py", "store/rows.py", "store/spool.py", "store/schema.py"),
    "The tracker's rules, and the rest": ("jobs/tracker_run.py", "bench/speed.py"),
}


@one_core()
def profile() -> None:
    """Where the time goes, by sampling the stack over five seconds of tracking."""
    seconds, last = Counter(), time.process_time()

    def sample(_: int, frame: FrameType) -> None:
        nonlocal last
        files = (caller.f_code.co_filename for caller, _ in traceback.walk_stack(frame))
        part = next(part for file in files for part, its_files in PARTS.items() if file.endswith(its_files))
        seconds[part] += time.process_time() - last
        last = time.process_time()

    signal.signal(signal.SIGPROF, sample)
    columns = []
    for name in FACES:
        track(clip(name))
        seconds, last = Counter(), time.process_time()
        signal.setitimer(signal.ITIMER_PROF, 0.002, 0.002)
        while seconds.total() < 5:
            track(clip(name))
        signal.setitimer(signal.ITIMER_PROF, 0)
        columns.append([f"{100 * seconds[part] / seconds.total():.0f} %" for part in PARTS])
    table(["", *(f"`{name}`" for name in FACES)], zip(PARTS, *columns, strict=True))


if __name__ == "__main__":
    if not ONE_THREAD.items() <= os.environ.items():  # Libraries read these as they load.
        os.execve(sys.executable, [sys.executable, "-m", "bench.speed", *sys.argv[1:]], os.environ | ONE_THREAD)
    cv2.setNumThreads(1)
    main(clips, command, compiling, sampling, listening, face, growth, workers, start, unused_imports, crop, profile)
