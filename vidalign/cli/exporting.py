"""`render`, `report`, `crop` and `export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import vidalign
from vidalign.cli.shared import Folder, Ray, ResultFolder, Root, Shard, Workers, conclude, counted, placed, stoppable
from vidalign.errors import UsageError

Track = Annotated[str, Option(metavar="main|all|ID", help="Which faces.")]
ResultOrTable = Annotated[str, Argument(metavar="OUT", help="A result of `vidalign track`, or a table of `align`.")]


def _conclude(summary: "vidalign.Summary") -> None:
    conclude(summary, "video", f"{counted(summary.tracks, 'track')} to {counted(summary.files, 'file')}")


def _conclude_pictures(summary: "vidalign.Summary", noun: str) -> None:
    conclude(summary, noun, f"{counted(summary.tracks, 'face')} in {counted(summary.frames, 'picture')}")


def render(
    out: ResultOrTable,
    output: Folder,
    track: Track = "all",
    root: Root = None,
    workers: Workers = None,
    shard: Shard = None,
    ray: Ray = None,
) -> None:
    """Write each video with its tracks drawn on it, or each photo with its faces."""
    with stoppable():
        from vidalign.store.photo_table import is_photo_table

        placement = placed(workers, shard, ray)
        if not is_photo_table(out):
            _conclude(vidalign.render_videos(out, output, track=track, root=root, placement=placement))
        elif track != "all":
            raise UsageError("photos have no tracks; leave out --track")
        else:
            _conclude_pictures(vidalign.render_photos(out, output, root=root, placement=placement), "photo")


def report(
    out: ResultFolder,
    output: Annotated[str, Option("-o", "--output", metavar="FILE.html", help="The page to write.")],
    root: Root = None,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Write one HTML page about a run."""
    with stoppable("nothing was written"):
        _conclude(vidalign.write_report(out, output, root=root, placement=placed(workers, ray=ray)))


def crop(
    out: ResultFolder,
    output: Folder,
    preset: Annotated[str, Option(metavar="NAME", help="auto-avsr, av-hubert, syncnet or arcface.")],
    track: Track = "all",
    person: Annotated[
        str | None, Option(metavar="ID_OR_NAME", help="Only this person, as `vidalign people` found them.")
    ] = None,
    images: Annotated[bool, Option("--images", help="Write PNG pictures, not clips.")] = False,
    size: Annotated[int | None, Option(metavar="PX", help="The crop's side. [default: the preset's]")] = None,
    margin: Annotated[float, Option(metavar="SHARE", help="Widen the view; 0.3 shows 30 % more.")] = 0.0,
    fps: Annotated[float | None, Option(metavar="N", help="Frames a second. [default: the preset's]")] = None,
    mean_face: Annotated[Path | None, Option(metavar="FILE.npy", help="A lip-reading project's mean face.")] = None,
    segments: Annotated[
        Path | None, Option(metavar="FILE", help="Cut the times in this CSV or Parquet table: video, start, end.")
    ] = None,
    sync: Annotated[bool, Option("--sync", help="Shift each clip's sound to match its lips.")] = False,
    speaking: Annotated[bool, Option("--speaking", help="Keep the stretches in which the face speaks.")] = False,
    mouth_visible: Annotated[bool, Option("--mouth-visible", help="Keep those with the mouth in view.")] = False,
    min_face_size: Annotated[float | None, Option(min=0, metavar="PX", help="Keep those of a larger face.")] = None,
    min_confidence: Annotated[float | None, Option(min=0, max=1, metavar="P", help="Keep the surer ones.")] = None,
    max_yaw: Annotated[float | None, Option(min=0, metavar="DEGREES", help="Keep those turned no further.")] = None,
    max_faces_in_view: Annotated[int | None, Option(min=1, metavar="N", help="Keep those with no more faces.")] = None,
    max_missing: Annotated[
        float | None, Option(min=0, max=1, metavar="SHARE", help="Leave out stretches whose face is unseen for more.")
    ] = None,
    min_duration: Annotated[float | None, Option(min=0, metavar="S", help="Leave out shorter stretches.")] = None,
    max_duration: Annotated[float | None, Option(metavar="S", help="Cut longer stretches at a pause.")] = None,
    root: Root = None,
    workers: Workers = None,
    shard: Shard = None,
    ray: Ray = None,
) -> None:
    """Cut aligned clips for another model: of each track, or of the stretches that pass the filters."""
    filters = vidalign.Filters(
        min_duration, min_face_size, min_confidence, max_yaw, max_faces_in_view, max_missing, max_duration,
        mouth_visible, speaking,
    )  # fmt: skip
    with stoppable():
        summary = vidalign.crop_tracks(
            out, output, preset, track=track, person=person, filters=filters, images=images, size=size, margin=margin,
            fps=fps, mean_face=mean_face, segments=segments, sync=sync, root=root,
            placement=placed(workers, shard, ray),
        )  # fmt: skip
    made = f"{counted(summary.clips.count, 'clip')} from {counted(summary.tracks, 'track')}"
    conclude(summary, "video", made, _kept_and_lost(summary.clips))


def _kept_and_lost(clips: "vidalign.ClipTally") -> list[str]:
    lost = sorted(clips.lost_seconds.items(), key=lambda cost: -cost[1])
    costs = [f"{seconds:12,.1f} s  {cause}" for cause, seconds in lost if seconds >= 0.05]
    kept = f"Kept {clips.seconds:,.1f} s."
    if clips.without_sound:
        kept += f" {counted(clips.without_sound, 'clip')} without sound."
    if costs:
        return [f"{kept} Left out, as manifest/tracks lists:", *costs]
    return [kept] if clips.count else []


def export(
    out: ResultOrTable,
    output: Folder,
    format: Annotated[str, Option(metavar="NAME", help="avsr-pickle, openface, csv, events, npz, pts or coco.")],
    track: Annotated[
        str | None, Option(metavar="main|all|ID", help="Which faces. [default: main for avsr-pickle and pts, else all]")
    ] = None,
    pose: Annotated[bool, Option("--pose", help="Add OpenFace's pose_Rx, pose_Ry and pose_Rz.")] = False,
    all_columns: Annotated[
        bool, Option("--all-columns", help="Add OpenFace's pose, gaze, 3D points and action units.")
    ] = False,
    focal_length: Annotated[
        float | None, Option(metavar="PX", help="For --all-columns: the camera's. [default: a webcam's]")
    ] = None,
    fps: Annotated[
        float | None, Option(metavar="N", help="For coco: frames a second. [default: 1, or all with --hardest]")
    ] = None,
    hardest: Annotated[int | None, Option(metavar="N", help="For coco: the N pictures most worth correcting.")] = None,
    gaps: Annotated[bool, Option("--gaps", help="For coco: also frames in which a track has lost its face.")] = False,
    root: Root = None,
    workers: Workers = None,
    shard: Shard = None,
    ray: Ray = None,
) -> None:
    """Write tracks in another tool's format."""
    with stoppable():
        from vidalign.store.photo_table import is_photo_table

        summary = vidalign.export_tracks(
            out, output, format, track=track, pose=pose, all_columns=all_columns, focal_length=focal_length, fps=fps,
            hardest=hardest, gaps=gaps, root=root, placement=placed(workers, shard, ray),
        )  # fmt: skip
    if format == "coco":
        _conclude_pictures(summary, "photo" if is_photo_table(out) else "video")
    else:
        _conclude(summary)
