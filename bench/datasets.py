"""`vidalign dataset` on real speech: what it keeps, which copies it finds, and what it costs."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
import pyarrow.parquet as pq

import vidalign
from bench.common import CACHE, DATA, SPEECH, clip, made_once, main, table
from bench.dubbing import dub, pictures_of, sound_of
from bench.timing import CPU, cost_of, decode
from vidalign.export.datasets.duplicates import find_duplicates
from vidalign.export.datasets.fingerprints import Fingerprint
from vidalign.geometry.arrays import Array

RECORDINGS = sorted(path for path in SPEECH.rglob("*") if path.is_file())
SILENCE = np.zeros(8000)
ONE = vidalign.Placement(1)
Change = Callable[[Array], Array]


def _resized(factor: float) -> Change:
    return lambda image: cv2.resize(image, [round(side * factor / 2) * 2 for side in image.shape[1::-1]])


def _compressed(image: Array) -> Array:
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 20])[1], cv2.IMREAD_COLOR)


def _framed(image: Array) -> Array:
    return cv2.copyMakeBorder(cv2.add(image, (12, 12, 12, 0)), 20, 20, 20, 20, cv2.BORDER_CONSTANT)


def _smeared(image: Array) -> Array:
    return cv2.blur(image, (image.shape[0] // 25, 1))


# What is done to each picture, and the frames that are cut from the start.
COPIES: dict[str, tuple[Change, int]] = {
    "encoded again": (lambda image: image, 0),
    "through JPEG of quality 20": (_compressed, 0),
    "shrunk to 0.6": (_resized(0.6), 0),
    "enlarged to 1.4": (_resized(1.4), 0),
    "trimmed, brightened and framed": (_framed, 7),
}
FAULTS: dict[str, tuple[Change, int]] = {
    "smeared by a 25th of the height": (_smeared, 0),
    "at a fifth of the light": (lambda image: image // 5, 0),
}


def copy_of(path: Path, copy: Path, change: Change, first_frame: int = 0) -> None:
    with av.open(str(path)) as container:
        size = container.streams.video[0].width, container.streams.video[0].height
    pictures = pictures_of(path, size)[first_frame:]
    dub(copy, map(change, pictures), sound_of(path, first_frame / 25, len(pictures) / 25))


def _with_copies(changes: dict[str, tuple[Change, int]], name: str) -> Path:
    """A result of every fifth recording, and of its copies in a folder for each change."""
    videos = CACHE / "datasets" / name
    for number, path in enumerate(RECORDINGS[4::5]):
        made_once(f"datasets/{name}/original/{number}{path.suffix}", lambda copy, path=path: shutil.copy(path, copy))
        for kind, how in changes.items():
            made_once(
                f"datasets/{name}/{kind}/{number}.mp4", lambda copy, path=path, how=how: copy_of(path, copy, *how)
            )
    return _tracked(videos, name)


def _tracked(videos: Path, name: str) -> Path:
    vidalign.track_videos(videos, CACHE / f"datasets/{name}.out", placement=ONE)
    return CACHE / f"datasets/{name}.out"


def _rows(out: Path, folder: str, preset: str, **options: object) -> tuple[list[dict], list[dict]]:
    """Those that are kept, and those that are left out."""
    vidalign.build_dataset(out, folder, preset, split=(1, 0, 0), placement=ONE, **options)
    kept, left_out = (pq.read_table(f"{folder}/{name}.parquet") for name in ("train/metadata", "left_out"))
    return kept.to_pylist(), left_out.to_pylist()


def _kind(row: dict) -> str:
    return Path(row["video"]).parent.name


def _same_footage(row: dict, other: dict) -> bool:
    """For a second or more."""
    starts = [each["start_time"] + COPIES.get(_kind(each), (None, 0))[1] / 25 for each in (row, other)]
    shared = min(starts[0] + row["duration"], starts[1] + other["duration"]) - max(starts)
    return Path(row["video"]).stem == Path(other["video"]).stem and row is not other and shared >= 0.999


def copies() -> None:
    """Of copies that pass the filters beside their original: those found, and those in which the original stays."""
    out = _with_copies(COPIES, "copies")
    for preset in "auto-avsr", "arcface":
        with tempfile.TemporaryDirectory() as folder:
            every, _ = _rows(out, folder, preset, keep_duplicates=True)
            kept, left_out = _rows(out, folder, preset)
        originals, stays = [row for row in every if _kind(row) == "original"], {row["file_name"] for row in kept}
        rows = []
        for kind in COPIES:
            pairs = [(row, one) for row in every for one in originals if _kind(row) == kind and _same_footage(row, one)]
            staying = [(copy["file_name"] in stays, original["file_name"] in stays) for copy, original in pairs]
            rows.append([kind, len(pairs), sum(not all(both) for both in staying), staying.count((True, False))])
        table([f"A copy, for {preset}", "Pairs", "Found", "Kept in place of the original"], rows)
        pairs_left = sum(_same_footage(row, other) for row in kept for other in kept) // 2
        wrong = sum(Path(row["video"]).stem != Path(row["duplicate_of"] or row["video"]).stem for row in left_out)
        print(f"\n{len(every)} samples became {len(kept)}; pairs left: {pairs_left}; taken for other footage: {wrong}")


def faults() -> None:
    """Seconds that are kept of spoilt copies."""
    with tempfile.TemporaryDirectory() as folder:
        kept, _ = _rows(_with_copies(FAULTS, "faults"), folder, "auto-avsr", keep_duplicates=True)
    seconds = [
        [kind, sum(row["duration"] for row in kept if _kind(row) == kind) + 0.0] for kind in ("original", *FAULTS)
    ]
    table(["Footage", "Seconds kept"], seconds)


def stills() -> None:
    """Photos as clips of 0.32 s, for arcface: posed ones of few people in one studio, and a smaller copy of some."""
    photos = sorted((DATA / "faces/ck").glob("*.[jp][pn]g"))[:120]
    for number, photo in enumerate(photos):
        picture = _resized(1.5)(cv2.imread(str(photo))[..., ::-1].copy())
        for kind, image in {"original": picture, "shrunk": _resized(0.7)(picture)}.items():
            if kind == "original" or not number % 4:
                made_once(
                    f"datasets/stills/{kind}/{photo.stem}.mp4", partial(dub, pictures=[image] * 8, samples=SILENCE)
                )
    with tempfile.TemporaryDirectory() as folder:
        out = _tracked(CACHE / "datasets/stills", "stills")
        kept, left_out = _rows(out, folder, "arcface", min_sharpness=0)
    pairs = [[Path(row[name]).stem for name in ("video", "duplicate_of")] for row in left_out if row["duplicate_of"]]
    found, missed = (
        sum(one == other for one, other in pairs),
        len(kept) - len({Path(row["video"]).stem for row in kept}),
    )
    of_one_person = sum(one[:4] == other[:4] for one, other in pairs)
    row = [len(photos), found, missed, of_one_person - found, len(pairs) - of_one_person]
    table(["Photos", "Copies found", "Missed", "Taken for another of that person", "For another person's"], [row])


def _command_seconds(*arguments: object) -> float:
    before = sum(os.times()[2:4])
    subprocess.run(
        [sys.executable, "-m", "vidalign", *map(str, arguments), "--workers=1"], capture_output=True, check=True
    )
    return sum(os.times()[2:4]) - before


def speed() -> None:
    """CPU seconds of whole commands, and of `load_crops`, beside decoding the same pictures."""
    rows = []
    for name, videos, options in (
        ("speech", SPEECH, []),
        ("one_clip", RECORDINGS[0], []),
        ("long_360p", clip("talking_face_franck"), ["--no-speaking"]),
        ("hd", clip("portrait_1080p_hevc"), ["--no-speaking"]),
    ):
        out, files = _tracked(videos, name), RECORDINGS if videos.is_dir() else [videos]
        result = vidalign.Result(out)
        with tempfile.TemporaryDirectory() as folder:
            command = "dataset", out, "--preset=auto-avsr", "--split=1/0/0", *options, "-o", f"{folder}/set"
            first, again, shards = (_command_seconds(*command, *more) for more in ([], [], ["--shards"]))
            crop = _command_seconds("crop", out, "--preset=auto-avsr", "--track=main", "-o", f"{folder}/crops")
        arrays = sum(cost_of(vidalign.load_crops, result, video, "auto-avsr")[CPU] for video in result.videos)
        rows.append([name, decode(files), cost_of(decode, files)[CPU], first, again, shards, crop, arrays])
    table(["Footage", "Frames", "Decoding", "dataset", "Again", "Then --shards", "crop", "load_crops"], rows)


def search() -> None:
    """CPU seconds to find the duplicates among generated fingerprints of 6 s, of which one in ten is a copy."""
    rows = []
    for count in 6_000, 60_000:
        random = np.random.default_rng(0)
        codes = random.integers(0, 2**64, (count, 138), np.uint64)
        looks = random.integers(0, 256, (count, 6, 192), np.uint8)
        noise = np.packbits(random.random((count // 10, 138, 64)) < 0.05, axis=-1).view(np.uint64)[..., 0]
        codes[1::10], looks[1::10] = codes[::10] ^ noise, looks[::10]
        arguments, found = (list(map(Fingerprint, codes, looks)), list(map(str, range(count)))), {}
        seconds = cost_of(lambda found, *given: found.update(find_duplicates(*given)), found, *arguments)[CPU]
        rows.append([count * 6 // 3600, count // 10, len(found), seconds])
    table(["Hours", "Copies", "Found", "CPU seconds"], rows)


if __name__ == "__main__":
    main(copies, faults, stills, speed, search)
