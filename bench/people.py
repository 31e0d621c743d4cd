"""Finding people: figures for docs/figures.md.

VIDALIGN_EMBEDDER names another embedder than the stand-in in the data folder, and VIDALIGN_LFW the folder that holds
LFW's people, `lfw-deepfunneled`.
"""

import multiprocessing
import os
import resource
import shutil
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pyarrow as pa

import vidalign
from bench.common import CACHE, DATA, clip, main, table
from bench.footage import phone_1080p, with_sound
from bench.synthetic import looped
from bench.versions import Version
from vidalign.geometry.arrays import Array
from vidalign.jobs.people.embedder import Embedder
from vidalign.jobs.people.embeddings import SCHEMA, Embedded, Embeddings
from vidalign.jobs.people.table import group_tracks
from vidalign.store import places
from vidalign.store.people import PeopleTable

EMBEDDER = Path(os.environ.get("VIDALIGN_EMBEDDER", DATA / "models/face_reidentification_retail_0095.onnx"))
LFW = Path(os.environ.get("VIDALIGN_LFW", DATA / "lfw"))
MOST_PHOTOS = 20  # of one person, so that a few famous ones do not decide the figures


def b_cubed(truth: list[object], found: list[object]) -> tuple[float, float]:
    """Precision and recall, averaged over tracks. A track without a person is a group of its own."""
    found = [("alone", number) if person is None else person for number, person in enumerate(found)]
    both, in_truth, in_found = Counter(zip(truth, found, strict=True)), Counter(truth), Counter(found)
    precision = sum(count**2 / in_found[person] for (_, person), count in both.items()) / len(truth)
    recall = sum(count**2 / in_truth[name] for (name, _), count in both.items()) / len(truth)
    return precision, recall


def _lfw_clips(name: str, initials: str, every: int) -> Path:
    """Each photo as 0.32 s of H.264, in a folder for its person."""
    folder = CACHE / name
    for person in sorted(LFW.glob(f"[{initials}]*"))[::every]:
        (folder / person.name).mkdir(parents=True, exist_ok=True)
        for photo in sorted(person.glob("*.jpg"))[:MOST_PHOTOS]:
            if not (path := folder / person.name / f"{photo.stem}.mp4").exists():
                with av.open(str(path), "w") as container:
                    stream = container.add_stream("libx264", 25, {"preset": "veryfast", "crf": "20", "threads": "1"})
                    stream.codec_context.width = stream.codec_context.height = 250
                    frame = av.VideoFrame.from_ndarray(cv2.imread(str(photo)), "bgr24").reformat(format="yuv420p")
                    for frame.pts in range(8):
                        frame.time_base = Fraction(1, 25)
                        container.mux(stream.encode(frame))
                    container.mux(stream.encode(None))
    return folder


def _subject(video: vidalign.VideoTracks) -> int | None:
    """The track of the named person, whom both sets put in the middle of the picture."""
    middle = np.array([video.info["width"], video.info["height"]]) / 2
    boxes = video.landmarks.box
    holds_middle = (np.abs(boxes[:, :2] + boxes[:, 2:] / 2 - middle) < boxes[:, 2:] / 2).all(axis=1)
    return int(np.bincount(video.landmarks.track[holds_middle]).argmax()) if holds_middle.any() else None


def _scores(videos: Path, thresholds: list[float | None], subject=_subject) -> list[list[object]]:
    """Bystanders are grouped too, but not scored. A subject who has no track counts as a group of their own."""
    out = CACHE / f"{videos.name}_result"
    vidalign.track_videos(videos, out, root=videos)
    subjects = {video.info["video"]: subject(video) for video in vidalign.Result(out)}
    truth: list[object] = [video.partition("/")[0] for video in subjects]
    rows = []
    for threshold in thresholds:
        shutil.rmtree(out / "people", ignore_errors=True)
        summary = vidalign.find_people(out, embedder=EMBEDDER, threshold=threshold)
        result = vidalign.Result(out)
        found: list[object] = [result.people(video).get(track) for video, track in subjects.items()]
        scores = (f"{score:.4f}" for score in b_cubed(truth, found))
        rows.append([f"{summary.threshold:g}", len(set(truth)), len(truth), found.count(None), *scores])
    return rows


HEADER = ["Threshold", "People", "Clips", "Without a person", "Precision", "Recall"]


def threshold() -> None:
    """For choosing one: every second LFW name from A to C."""
    table(HEADER, _scores(_lfw_clips("lfw_validation", "A-C", 2), [0.3, 0.35, 0.4, 0.45, 0.5, 0.55, None]))


def accuracy() -> None:
    """B-cubed scores at the embedder's usual threshold: every third LFW name from H to Z, and VoxCeleb."""
    (lfw,) = _scores(_lfw_clips("lfw_test", "H-Z", 3), [None])
    (voxceleb,) = _scores(DATA / "video/speech/voxceleb", [None], lambda video: video.main_tracks()[0])
    table(["", *HEADER], [["LFW", *lfw], ["VoxCeleb", *voxceleb]])


def names() -> None:
    """`--known` on the people of `threshold`: with a photo of each of the names between them, who are strangers; and
    with a photo that is in no clip, of each person who has several.
    """
    people = sorted(LFW.glob("[A-C]*"))
    videos, out = CACHE / "lfw_named", CACHE / "lfw_named_result"
    shutil.copytree(_lfw_clips("lfw_validation", "A-C", 2), videos, dirs_exist_ok=True)
    present = [person for person in people[::2] if len(list(person.iterdir())) > 1]
    for person in present:
        (videos / person.name / f"{person.name}_0001.mp4").unlink()
    vidalign.track_videos(videos, out, root=videos)
    rows = []
    for label, photographed in {"Strangers": people[1::2], "People in the clips": present}.items():
        with tempfile.TemporaryDirectory() as known:
            for person in photographed:
                photo = cv2.imread(str(person / f"{person.name}_0001.jpg"))
                if len(vidalign.align_image(photo[..., ::-1])) == 1:
                    cv2.imwrite(f"{known}/{person.name}.png", photo)
            summary, photos = vidalign.find_people(out, embedder=EMBEDDER, known=known), len(os.listdir(known))
        table_rows = vidalign.Result(out).table("people").to_pylist()
        in_own_clips = {row["name"] for row in table_rows if row["name"] == row["video"].partition("/")[0]}
        given = {match.name for match in summary.matches if match.is_named}
        needed = summary.matches[0].needed
        rows.append([label, photos, summary.people, needed, len(in_own_clips), len(given - in_own_clips)])
    table(["Photos of", "Photos", "People", "Score needed", "Named rightly", "Named wrongly"], rows)


def generated(tracks: int, length: int) -> tuple[pa.Table, Array]:
    """People of one track to thousands, at random on the sphere. One person's tracks have a mean cosine of 0.65."""
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.repeat(np.arange(tracks), rng.zipf(2.0, tracks).clip(max=5000))[:tracks])
    vectors = rng.standard_normal((truth.max() + 1, length), np.float32)[truth]
    vectors += 0.73 * rng.standard_normal(vectors.shape, np.float32)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    columns = {
        "video": [f"{number // 4:06}.mp4" for number in range(tracks)],
        "rows_digest": ["digest"] * tracks,
        "embedder": ["generated"] * tracks,
        "track": np.arange(tracks) % 4,
        "frames": np.full(tracks, 100),
        "seen_with": [[]] * tracks,
        "embedding": pa.FixedSizeListArray.from_arrays(vectors.ravel(), length),
    }
    return pa.table(columns, SCHEMA), truth


def grouped(tracks: pa.Table, threshold: float | None) -> PeopleTable:
    embedded, embedder = Embedded(tracks, tracks[:0]), Embedder(Path(), "generated")
    return group_tracks(embedded, None, places.SCHEMA.empty_table(), embedder, threshold, None, threads=1).table


def _group(out: Path, videos: int) -> tuple[list[object], float, float]:
    """In a process of its own, from the embeddings' files to the table."""
    started = time.process_time()
    digests = {f"{number:06}.mp4": "digest" for number in range(videos)}
    people = grouped(Embeddings(out, "generated").gathered(digests).current, None)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return people.rows["person"].to_pylist(), time.process_time() - started, megabytes


def scale() -> None:
    """Grouping 200,000 generated tracks on one core."""
    rows = []
    for length in 128, 256:
        spawn = multiprocessing.get_context("forkserver")  # A spawned process would inherit this one's peak memory.
        with tempfile.TemporaryDirectory() as out, ProcessPoolExecutor(1, spawn) as process:
            process.submit(int).result()
            embeddings, (tracks, truth) = Embeddings(Path(out), "generated"), generated(200_000, length)
            for start in range(0, len(truth), 20_000):
                embeddings.add(tracks.slice(start, 20_000))
                embeddings.flush()
            found, seconds, megabytes = process.submit(_group, Path(out), len(truth) // 4).result()
        scores = (f"{score:.4f}" for score in b_cubed(truth.tolist(), found))
        rows.append([length, f"{truth.max() + 1:,}", f"{seconds:.0f}", f"{megabytes:.0f}", *scores])
    table(["Numbers in an embedding", "People", "CPU seconds", "Peak MB", "Precision", "Recall"], rows)


def cost() -> None:
    """CPU seconds of the whole commands, start-up included, on one video of a minute or more."""
    videos = {
        "One face, 360p": looped(clip("expressions_hand_occlusion"), 4),
        "One face, 1080p": with_sound(phone_1080p(), 8),
        "Three faces, 480p": looped(clip("three_people_office"), 3),
        "A cut every two seconds": looped(clip("stage_cuts_lowlight"), 7),
    }
    rows = []
    for label, path in videos.items():
        times = []
        for _ in range(2):
            with tempfile.TemporaryDirectory() as out:
                times.append(
                    [
                        Version().command(*job)[0]
                        for job in (("track", path, "-o", out), ("people", out, "--embedder", EMBEDDER))
                    ]
                )
                video = vidalign.Result(out).load().info
        tracking, finding = np.min(times, axis=0)
        rows.append([label, f"{video['duration']:.0f}", video["tracks"], tracking, finding, finding / tracking])
    table(["Video", "Seconds", "Tracks", "`track`", "`people`", "Ratio"], rows)


if __name__ == "__main__":
    main(threshold, accuracy, names, scale, cost)
