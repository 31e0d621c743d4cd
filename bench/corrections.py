"""How far corrections carry, and what they cost: figures for docs/figures.md."""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

import vidalign
from bench import peers
from bench.common import CACHE, DATA, clip, main, percent, table
from bench.known_motion import moving_still
from bench.real_clips import AGREES
from bench.synthetic import test_stills
from vidalign.geometry.arrays import Array, Shape, Shapes, to_points, to_xy
from vidalign.geometry.markup import IBUG
from vidalign.jobs.correct.corrector import Corrector
from vidalign.models.model import load_model
from vidalign.store import people
from vidalign.store.across_videos import AcrossVideos
from vidalign.store.corrections import Corrections, Request
from vidalign.store.places import places_for
from vidalign.store.publisher import Publisher
from vidalign.store.schema import ROW_TABLES, with_column
from vidalign.store.staged import StagedVideo
from vidalign.store.workspace import Workspace
from vidalign.track.smoothing import Smoother

EVERY, STILLS, SECONDS, VIDEOS = 25, 12, 12.0, 10_000
REAL = (
    "talking_face_franck", "expressions_hand_occlusion", "carphone_qcif", "grid_talking_dark_skin",
    "signing_small_face", "portrait_1080p_hevc", "three_people_office", "stage_cuts_lowlight",
)  # fmt: skip


@contextmanager
def tracked(*videos: Path) -> Iterator[vidalign.Result]:
    with tempfile.TemporaryDirectory() as out:
        vidalign.track_videos(videos, out, vidalign.Settings(end=SECONDS), vidalign.Placement(1))
        yield vidalign.Result(out)


def _name(result: vidalign.Result, path: Path) -> str:
    return next(video for video in result.videos if Path(video).name == path.name)


def _agreeing(truths: Shapes, shape: Shape) -> Shape:
    """NaN if none does. MediaPipe gives some faces twice, and loses others for a frame."""
    errors = IBUG.error(shape, truths) if len(truths) else np.array([np.inf])
    return truths[errors.argmin()] if errors.min() < AGREES else shape * np.nan


def _errors(out: str, video: str, truths: list[Shapes], steadied: bool = False) -> list[Array]:
    """Of the rows between corrected ones: before, with all corrections at once, and with one after another."""
    faces = vidalign.Result(out).load(video).landmarks
    shapes = to_points(faces.points)
    truth = np.array([_agreeing(truths[frame], shape) for frame, shape in zip(faces.frame, shapes, strict=True)])
    is_known = np.isfinite(truth).all(axis=1)
    for own in (is_known & (faces.track == track) for track in np.unique(faces.track[is_known]) if steadied):
        every = np.ones(own.sum(), bool)
        truth[own] = Smoother(load_model().cascade.mean, IBUG)(faces.time[own], truth[own], np.float32(every), every)
    is_given, is_between = is_known & (faces.frame % EVERY == 0), np.zeros(len(faces), bool)
    for track in np.unique(faces.track):
        given = faces.frame[is_given & (faces.track == track)]
        starts = given[:-1][np.diff(given) == EVERY]
        is_between |= (faces.track == track) & np.isin(faces.frame // EVERY * EVERY, starts) & is_known & ~is_given
    requests = [
        Request("points", video, int(faces.track[row]), frame=int(faces.frame[row]), points=to_xy(truth[row]))
        for row in np.flatnonzero(is_given)
    ]
    corrector, errors = Corrector(out), []
    for batches in [], [requests], [[request] for request in requests]:
        made = [one.id for batch in batches for one in corrector.apply(batch)]
        after = vidalign.Result(out).load(video).landmarks
        after = after[np.isin(after.frame * 1000 + after.track, faces.frame * 1000 + faces.track)]
        errors.append(IBUG.error(to_points(after.points[is_between]), truth[is_between]))
        corrector.undo(made)
    return errors


def _row(label: str, errors: list[list[Array]]) -> list[object]:
    before, at_once, singly = (np.concatenate(column) for column in zip(*errors, strict=True))
    falls = [percent(1 - after.mean() / before.mean()) for after in (at_once, singly)]
    return [label, len(before), before.mean(), at_once.mean(), falls[0], singly.mean(), falls[1]]


def carrying() -> None:
    """The error between corrections on one frame in 25, in % of the eye distance.

    In real clips the truth is MediaPipe's points, smoothed over time, since no correction can foretell their jitter.
    """
    films = [moving_still(still, number) for number, still in enumerate(test_stills(STILLS))]
    with tracked(*(path for path, _ in films)) as result:
        errors = [_errors(str(result.path), _name(result, path), list(truth[:, None])) for path, truth in films]
    rows, steady, raw = [_row("Known motion", errors)], [], []
    with tracked(*map(clip, REAL)) as result:
        for path in map(clip, REAL):
            for steadied, real in (True, steady), (False, raw):
                real.append(_errors(str(result.path), _name(result, path), peers.mediapipe(path), steadied))
            rows.append(_row(f"`{path.stem}`", steady[-1:]))
    rows += [_row("All real clips", steady), _row("The same, with MediaPipe's jitter left in", raw)]
    table(["", "Rows", "Before", "In one file", "Fall", "One by one", "Fall"], rows)


def following() -> None:
    """The longest track is dropped, and its middle row drawn again. A row is back if within 10 % of the old one."""
    rows = []
    with tracked(*map(clip, REAL)) as result:
        for path in map(clip, REAL):
            video, corrector = _name(result, path), Corrector(str(result.path))
            before = vidalign.Result(str(result.path)).load(video)
            track = max(before.tracks, key=lambda track: track["frames"])["track"]
            old = before.track(track)
            drawn = Request("points", video, frame=int(old.frame[len(old) // 2]), points=old.points[len(old) // 2])
            corrector.apply([Request("drop", video, track)])
            (made,) = corrector.apply([drawn])
            new = vidalign.Result(str(result.path)).load(video).track(made.tracks[0])
            _, of_old, of_new = np.intersect1d(old.frame, new.frame, return_indices=True)
            errors = IBUG.error(to_points(new.points[of_new]), to_points(old.points[of_old]))
            rows.append([f"`{path.stem}`", len(old), percent((errors < 10).sum() / len(old)), np.median(errors)])
    table(["", "Rows", "Back", "Median distance"], rows)


def _cpu_seconds(work: Callable[[], object]) -> float:
    def now() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started = now()
    work()
    return now() - started


def _many_videos(out: Path) -> None:
    """Copies of the rows of a two-second clip, in parts as `track` makes them, and five to a person."""
    with tracked(DATA / "video/variants/upright.mp4") as one, closing(Workspace(out)) as workspace:
        publisher, info = Publisher(out, workspace, one.manifest, print), one.load().info
        tables = {name: one.table(name) for name in ROW_TABLES}
        for name in (f"{number}.mp4" for number in range(VIDEOS)):
            own = {table: with_column(rows, "video", [name] * len(rows)) for table, rows in tables.items()}
            publisher.add(StagedVideo(info | {"video": name}, own, {}), None)
        publisher.flush()
        digests = publisher.catalog.digests()
        tracks = [
            {"video": name, "track": 0, "person": n // 5, "rows_digest": digests[name]}
            for n, name in enumerate(digests)
        ]
        rows = people.in_order([pa.Table.from_pylist(tracks, people.SCHEMA)])
        grouped = people.PeopleTable(rows, people.Grouping("made up", None, 0.4, VIDEOS))
        with workspace.locked():
            across = AcrossVideos(Corrections(), grouped, places_for(rows, publisher.catalog))
            workspace.commit(across.steps(out, workspace, digests))


def cost() -> None:
    """CPU seconds, the median of five."""
    rows = []
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        out, file = Path(folder, "out"), Path(folder, "list.csv")
        _many_videos(out)
        command = [sys.executable, "-m", "vidalign", "correct", out, file]
        ways = {
            "`correct_result`": lambda: vidalign.correct_result(out, file),
            "the command": lambda: subprocess.run(command, check=True, capture_output=True),
        }
        numbers = iter(range(0, VIDEOS, 311))
        for action, name in ("drop", ""), ("name", "Ann"):
            for label, way in ways.items():
                seconds = []
                for _ in range(5):
                    file.write_text(f"action,video,track,name\n{action},{next(numbers)}.mp4,0,{name}")
                    seconds.append(_cpu_seconds(way))
                rows.append([f"`{action}` among {VIDEOS:,} videos, by {label}", np.median(seconds)])
    for path in clip("talking_face_franck"), clip("portrait_1080p_hevc"):
        with tracked(path) as result:
            video, seconds = result.load(), []
            Corrector(str(result.path)).warm_up()
            for row in np.linspace(0.2, 0.8, 5) * len(video.landmarks):
                face, corrector = video.landmarks[int(row)], Corrector(str(result.path))
                moved = [
                    Request(
                        "points", video.info["video"], int(face.track), frame=int(face.frame), points=face.points + step
                    )
                    for step in (1, 2)
                ]
                seconds.append([_cpu_seconds(partial(corrector.apply, [request])) for request in moved])
            first, again = np.median(seconds, axis=0)
            rows += [
                [f"Moved points in {video.info['width']} x {video.info['height']}, with the model loaded", first],
                ["The same frame again", again],
            ]
    table(["", "CPU seconds"], rows)


if __name__ == "__main__":
    main(carrying, following, cost)
