"""`vidalign export --format coco`: pictures with their faces pre-labelled, for a person to correct."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vidalign.engine.progress import Note, Problem, say
from vidalign.engine.units import Placement
from vidalign.errors import InputError, UsageError
from vidalign.export.coco_files import LabelledPicture, require_no_corrections, write_annotations
from vidalign.export.gaps import gaps_in
from vidalign.export.hardest import HardestFrames
from vidalign.export.inputs import Photo, Photos, Videos
from vidalign.export.job import Written, run_export
from vidalign.export.outputs import Outputs
from vidalign.export.skeleton import Skeleton
from vidalign.jobs.result_videos import opened
from vidalign.jobs.summary import Summary
from vidalign.jobs.track.provenance import terms_of
from vidalign.media.choice import FrameChoice
from vidalign.media.photo import jpeg
from vidalign.models.pre_labels import IMAGES, frame_name, with_notice
from vidalign.models.terms import Terms
from vidalign.sources.source import Location, local_path
from vidalign.store.arrays import Landmarks
from vidalign.store.keys import digest
from vidalign.store.photo_table import is_photo_table
from vidalign.store.result import Result
from vidalign.store.result_video import ResultVideo
from vidalign.store.stored_video import StoredVideo

DEFAULT_FPS = 1.0


@dataclass(frozen=True)
class CocoFrames:
    frames: list[int]  # of one video; with none, its earlier pictures go
    terms: Terms
    kind: str = "coco"

    def write(self, video: ResultVideo, name: str, outputs: Outputs) -> Written:
        if not self.frames:
            return Written(len(video.frames), 0)
        size = round(video.info["width"] * video.stretch[0]), round(video.info["height"] * video.stretch[1])
        with closing(video.pictures(video.frames.rows_of(np.array(self.frames)))) as pictures:
            for row, picture in pictures:
                file = outputs.file(f"{IMAGES}/{frame_name(_as_text(name), video.frames.frame[row])}")
                file.write_bytes(with_notice(jpeg(picture.upright(size)), self.terms))
        return Written(len(video.frames), 0)


@dataclass(frozen=True)
class CocoPhoto:
    is_chosen: bool
    terms: Terms
    kind: str = "coco"

    def write(self, photo: Photo, name: str, outputs: Outputs) -> Written:
        if self.is_chosen:
            outputs.file(f"{IMAGES}/{_as_text(name)}.jpg").write_bytes(with_notice(jpeg(photo.picture()), self.terms))
        return Written(1, 0)


def export_coco(
    out: Location | Result,
    destination: Location,
    fps: float | None,
    hardest: int | None,
    gaps: bool,
    root: Location | None,
    placement: Placement,
) -> Summary:
    """`Summary.frames` counts the pictures, and `Summary.tracks` their faces."""
    if fps is not None and not 0 < fps < math.inf:
        raise UsageError(f"--fps must be over 0, not {fps:g}")
    if hardest is not None and hardest < 1:
        raise UsageError(f"--hardest must be at least 1, not {hardest}")
    if placement.shard is not None:
        raise UsageError("coco has one annotation file for the whole result, so it cannot be done in shards")
    folder = Path(local_path(destination))
    if isinstance(out, Result) or not is_photo_table(out):
        return _export_frames(opened(out), folder, fps, hardest, gaps, root, placement)
    if fps is not None or gaps:
        raise UsageError(f"{'--gaps' if gaps else '--fps'} is for videos; to choose among photos, give --hardest")
    return _export_photos(Photos(out, root), folder, hardest, placement)


def _export_frames(
    result: Result,
    folder: Path,
    fps: float | None,
    hardest: int | None,
    gaps: bool,
    root: Location | None,
    placement: Placement,
) -> Summary:
    owners = result.manifest.result_id, digest(ascii(str(result.path.resolve())))
    require_no_corrections(folder, owners)
    chosen, damaged = _choose_frames(result, DEFAULT_FPS if fps is None and hardest is None else fps, hardest, gaps)
    if placement.progress:
        for video, status, reason in damaged:
            say(f"{video}: {status}: {reason}")
    terms, videos = terms_of(result.manifest), Videos(result, root)
    summary = run_export(lambda video: CocoFrames(chosen.get(video, []), terms), videos, folder, placement)
    summary.problems += [problem for problem in damaged if problem not in summary.problems]
    names, failed = videos.file_names, _failed(summary)
    pictures = (
        picture
        for video, frames in chosen.items()
        if video not in failed
        for picture in _labelled_frames(_stored(result, video), frames, names[video], gaps)
    )
    skeleton = Skeleton(result.manifest.points, result.manifest.ibug)
    counts = write_annotations(folder, owners, pictures, skeleton, terms)
    return _concluded(summary, counts, sum(map(len, chosen.values())), hardest, placement)


def _export_photos(photos: Photos, folder: Path, hardest: int | None, placement: Placement) -> Summary:
    table, chosen = photos.table, set(photos.names)
    require_no_corrections(folder, photos.owners)
    if hardest is not None:
        picker = HardestFrames(hardest)
        for photo, faces in table:
            picker.offer(photo, faces)
        chosen = set(picker.chosen())
    summary = run_export(lambda photo: CocoPhoto(photo in chosen, table.terms), photos, folder, placement)
    written = chosen - _failed(summary)
    pictures = (
        LabelledPicture(f"{_as_text(photos.file_names[photo])}.jpg", {"photo": photo}, faces)
        for photo, faces in table
        if photo in written
    )
    counts = write_annotations(folder, photos.owners, pictures, Skeleton(table.points, table.ibug), table.terms)
    return _concluded(summary, counts, len(chosen), hardest, placement)


def _choose_frames(
    result: Result, fps: float | None, hardest: int | None, with_gaps: bool
) -> tuple[dict[str, list[int]], list[Problem]]:
    """Each video's frame numbers; and the videos whose rows are damaged, which get none."""
    picker = None if hardest is None else HardestFrames(hardest)
    chosen: dict[str, list[int]] = {}
    damaged = {}
    for name in sorted(name for name, video in result.catalog.videos.items() if video.tracks):
        try:
            video = _stored(result, name)
            frames = video.frames
            times = frames.time - frames.time[0]  # From the start of a range, so that even a short one has a frame.
            is_sampled = FrameChoice(fps=fps).takes(
                times, times + frames.duration, is_keyframe=np.zeros(len(frames), bool)
            )
            numbers = frames.frame[is_sampled & (frames.faces > 0) & ~frames.corrupt]
            for faces in video.landmark_batches():  # Also without a picker, since only reading shows damage.
                if picker is not None:
                    picker.offer(name, faces[np.isin(faces.frame, numbers)])
            for gap in gaps_in(video) if with_gaps else ():
                if picker is not None:
                    picker.offer_gap(name, gap.guessed([gap.middle]), gap.frames.duration.sum())
                sampled = gap.frames.frame[is_sampled[frames.rows_of(gap.frames.frame)] & ~gap.frames.corrupt]
                numbers = np.union1d(numbers, sampled if len(sampled) else [gap.middle])
            if picker is None and len(numbers):
                chosen[name] = numbers.tolist()
        except InputError as error:
            damaged[name] = Problem(name, "failed", str(error))
    chosen = chosen if picker is None else picker.chosen()
    return {name: frames for name, frames in chosen.items() if name not in damaged}, list(damaged.values())


def _stored(result: Result, video: str) -> StoredVideo:
    return StoredVideo(result.catalog.part(result.catalog.videos[video].stem), video)


def _labelled_frames(video: StoredVideo, frames: list[int], name: str, with_gaps: bool) -> Iterator[LabelledPicture]:
    size = video.info["width"], video.info["height"]
    stored = Landmarks.joined([batch[np.isin(batch.frame, frames)] for batch in video.landmark_batches()])
    every = Landmarks.joined([stored, *(gap.guessed(frames) for gap in (gaps_in(video) if with_gaps else ()))])
    for frame in frames:
        faces, tracks = every[every.frame == frame], stored.track[stored.frame == frame].tolist()
        origin = {"video": video.name, "frame": frame, "time": round(float(faces.time[0]), 6)}
        yield LabelledPicture(frame_name(_as_text(name), frame), origin, faces, size, tracks)


def _as_text(name: str) -> str:
    """A file name that JSON can hold, and in which no reader takes a character for a folder's end."""
    return name.replace("\\", "%")


def _failed(summary: Summary) -> set[str]:
    return {problem.video for problem in summary.problems if problem.status == "failed"}


def _concluded(
    summary: Summary, counts: tuple[int, int], chosen: int, hardest: int | None, placement: Placement
) -> Summary:
    summary.frames, summary.tracks = counts
    summary.files += 2
    if hardest is not None and chosen < hardest:
        note = f"only {chosen:,} of {hardest:,} pictures were chosen; any others with a face are near-duplicates"
        summary.notes.append(Note("--hardest", note))
        if placement.progress:
            say(f"--hardest: {note}")
    return summary
