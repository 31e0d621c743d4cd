"""`render`, `report`, `crop` and `export`."""

from typing import Annotated

from typer import Argument, Option

import vidalign
from vidalign.cli import crop_options as options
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
    preset: options.Preset,
    track: Track = "all",
    person: options.Person = None,
    images: Annotated[bool, Option("--images", help="Write PNG pictures, not clips.")] = False,
    size: options.Size = None,
    margin: options.Margin = 0.0,
    fps: options.Rate = None,
    mean_face: options.MeanFace = None,
    segments: options.Segments = None,
    sync: Annotated[bool, Option("--sync", help="Shift each clip's sound to match its lips.")] = False,
    speaking: Annotated[bool, Option("--speaking", help="Keep the stretches in which the face speaks.")] = False,
    mouth_visible: Annotated[bool, Option("--mouth-visible", help="Keep those with the mouth in view.")] = False,
    min_face_size: options.MinFaceSize = None,
    min_confidence: options.MinConfidence = None,
    max_yaw: options.MaxYaw = None,
    max_faces_in_view: options.MaxFacesInView = None,
    max_missing: options.MaxMissing = None,
    min_duration: options.MinDuration = None,
    max_duration: options.MaxDuration = None,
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
    conclude(summary, "video", made, options.kept_and_lost(summary.clips, "manifest/tracks"))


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
