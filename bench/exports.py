"""`people`, `report`, `crop` and `render` beside their floors: figures for docs/figures.md.

A floor is the CPU time that FFmpeg, and the embedder, need for the same work. The commands run on one worker. Their
start-up, which is what they take for one second of video, is timed beside them and taken off.
"""

import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import av
import numpy as np

import vidalign
from bench import footage
from bench.common import main, table
from bench.held_out import Clips
from bench.people import EMBEDDER
from bench.timing import CPU, cost_of, least
from bench.versions import Version
from vidalign.detect.runtime import one_thread_session
from vidalign.export import render as overlays
from vidalign.export.crops import cutting
from vidalign.geometry.arrays import Array
from vidalign.jobs.people.views import views_wanted
from vidalign.media.encoder import AAC_OPTIONS

OURS = Version()
ROUNDS = 2
Floor = Callable[[Path, Path, Path], Array]  # from the folders of the videos, the result and the export, to a cost


def _inputs() -> dict[str, list[Path]]:
    return {
        "start": [footage.one_second()],
        "Many small talking heads": footage.small_heads(Clips.IN_VIEW),
        "16 s of 1080p": [footage.with_sound(footage.phone_1080p(), 2)],
    }


def _decode_with_sound(videos: Path) -> None:
    for path in videos.iterdir():
        with av.open(str(path)) as container:
            container.streams.video[0].codec_context.thread_count = 1
            for _ in container.decode(video=0, audio=0):
                pass


def _encoding_cost(path: Path, quality: int) -> Array:
    """Of this file's pictures and sound, at the settings that exports use."""
    cost = np.zeros(2)
    with av.open(str(path)) as source, av.open(tempfile.TemporaryFile(), "w", "mp4") as target:
        pictures, sound = source.streams.video[0], source.streams.audio[0]
        video = target.add_stream("libx264", footage.FPS, {"crf": str(quality), "preset": "veryfast", "bf": "0"})
        audio = target.add_stream("aac", sound.rate, dict(AAC_OPTIONS), layout=sound.layout.name)
        encoder = video.codec_context
        encoder.width, encoder.height = pictures.codec_context.width, pictures.codec_context.height
        encoder.thread_count = pictures.codec_context.thread_count = 1

        def write(stream: av.stream.Stream, frame: av.frame.Frame | None) -> None:
            target.mux(stream.encode(frame))

        for frame in source.decode(pictures, sound):
            cost += cost_of(write, video if isinstance(frame, av.VideoFrame) else audio, frame)
        return cost + cost_of(write, video, None) + cost_of(write, audio, None)


def _transcoding(quality: int, videos: Path, _: Path, export: Path) -> Array:
    return cost_of(_decode_with_sound, videos) + sum(_encoding_cost(path, quality) for path in export.rglob("*.mp4"))


def _decode_at(path: Path, times: list[float]) -> None:
    """Each from its keyframe, unless the one before is on the way."""
    with av.open(str(path)) as container:
        stream, reached = container.streams.video[0], -np.inf
        stream.codec_context.thread_count = 1
        keyframes = [packet.pts for packet in container.demux(stream) if packet.is_keyframe]
        for stamp in (keyframes[0] + time / stream.time_base for time in sorted(times)):
            if (keyframe := max(one for one in keyframes if one <= stamp)) > reached:
                container.seek(keyframe, stream=stream)
                frames = container.decode(stream)
            if reached < stamp:
                reached = next((frame.pts for frame in frames if frame.pts >= stamp), np.inf)


def _views(count: Callable[[dict], int], each: Callable[[], object], videos: Path, out: Path, _: Path) -> Array:
    """So many pictures, spread over each track."""
    times = {path.name: [] for path in videos.iterdir()}
    for track in vidalign.Result(out).table("tracks").to_pylist():
        spread = np.linspace(track["start_time"], track["end_time"], count(track) + 2)[1:-1]
        times[Path(track["video"]).name] += spread.tolist()

    def work() -> None:
        for name, its_times in times.items():
            _decode_at(videos / name, its_times)
            for _ in its_times:
                each()

    return cost_of(work)


def _beside_floor(words: Callable[[Path], list[object]], floor: Floor) -> None:
    """`words` is the command, given where it is to write."""
    with tempfile.TemporaryDirectory() as root:
        measures, inputs = {}, _inputs()
        for label, files in inputs.items():
            videos, out, export = (Path(root, f"{label} {name}") for name in ("videos", "out", "export"))
            OURS.command("track", footage.copied(files, 1, videos), "-o", out)

            def run(out: Path = out, export: Path = export) -> Array:
                shutil.rmtree(export, ignore_errors=True)
                return OURS.command(*words(export), shutil.copytree(out, export / "result"), "--workers", 1)

            measures |= {label: run, f"{label} floor": partial(floor, videos, out, export)}
        cpu = {label: cost[CPU] for label, cost in least(measures, ROUNDS).items()}
    start = cpu["start"] - cpu["start floor"]
    spent = {label: (cpu[label] - start, cpu[f"{label} floor"]) for label in inputs if label != "start"}
    rows = [
        [label, start, ours, least_possible, ours / least_possible] for label, (ours, least_possible) in spent.items()
    ]
    table(["CPU seconds", "Start-up", "The rest", "Floor", "Ratio"], rows)


def people() -> None:
    """Over decoding and embedding as many views as it uses, spread over each track."""
    session = one_thread_session(EMBEDDER.read_bytes())
    embed = partial(session.run, None, {session.get_inputs()[0].name: np.zeros((1, 3, 112, 112), np.float32)})
    _beside_floor(lambda _: ["people", "--embedder", EMBEDDER], partial(_views, views_wanted, embed))


def report() -> None:
    """Over decoding five pictures of each track."""
    _beside_floor(lambda export: ["report", "-o", export / "report.html"], partial(_views, lambda _: 5, lambda: None))


def crop() -> None:
    """With `--preset auto-avsr`, over decoding the videos and encoding the clips."""
    words = ["crop", "--preset", "auto-avsr", "-o"]
    _beside_floor(lambda export: [*words, export / "clips"], partial(_transcoding, cutting.QUALITY))


def render() -> None:
    """Over decoding the videos and encoding the overlays."""
    _beside_floor(lambda export: ["render", "-o", export / "overlays"], partial(_transcoding, overlays.QUALITY))


if __name__ == "__main__":
    main(people, report, crop, render)
