"""`vidalign export`: tracks in the forms that other tools read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from vidalign.arguments import checked
from vidalign.engine.units import Placement
from vidalign.errors import UsageError
from vidalign.export import array_files, coco, text_files
from vidalign.export.inputs import Videos
from vidalign.export.job import Written, run_export
from vidalign.export.outputs import Outputs
from vidalign.jobs.result_videos import opened
from vidalign.jobs.summary import Summary
from vidalign.media.choice import FrameChoice
from vidalign.sources.source import Location
from vidalign.store.photo_table import is_photo_table
from vidalign.store.result import Result
from vidalign.store.result_video import ResultVideo, TrackChoice, require_ibug, track_choice


class Format(NamedTuple):
    write: Callable[[ResultVideo, list[int], str, Outputs], None]  # a video, its tracks, and what its files are called
    one_face: bool = False
    ibug: bool = False
    every_frame: bool = False  # its readers take an entry's place for the frame's number


FORMATS = {
    "avsr-pickle": Format(array_files.write_avsr_pickle, one_face=True, ibug=True, every_frame=True),
    "openface": Format(text_files.write_openface, ibug=True),
    "csv": Format(text_files.write_csv),
    "npz": Format(array_files.write_npz),
    "pts": Format(text_files.write_pts, one_face=True),
}


@dataclass(frozen=True)
class FormatExport:
    kind: str
    track: TrackChoice
    pose: bool

    def write(self, video: ResultVideo, name: str, outputs: Outputs) -> Written:
        tracks = video.chosen(self.track)
        if self.pose:
            text_files.write_openface(video, tracks, name, outputs, pose=True)
        else:
            FORMATS[self.kind].write(video, tracks, name, outputs)
        if self.kind == "avsr-pickle" and video.info["rotation"]:
            note = (
                f"the file is stored with a rotation of {video.info['rotation']} degrees, and its points are for the "
                "upright picture. A reader that ignores rotation, such as torchvision's, will crop the wrong place; "
                "use `vidalign crop`, or encode the video upright first"
            )
            return Written(len(video.frames), len(tracks), note)
        return Written(len(video.frames), len(tracks))


@checked
def export_tracks(
    out: Location | Result,
    destination: Location,
    format: str,
    *,
    track: str | int | None = None,
    pose: bool = False,
    fps: float | None = None,
    hardest: int | None = None,
    root: Location | None = None,
    placement: Placement | None = None,
) -> Summary:
    """`track` is "main", "all" or an id; by default "main" for the formats that hold one face, else "all".

    `fps` and `hardest` choose the frames of "coco", for which `out` may also be a table from `align_photos`.
    """
    if format not in (*FORMATS, "coco"):
        raise UsageError(f"there is no format {format!r}; there are {', '.join(FORMATS)}, coco")
    if pose and format != "openface":
        raise UsageError("--pose is for the openface format; csv always has the angles")
    if format == "coco":
        if track not in (None, "all"):
            raise UsageError("coco holds every face of a picture; leave out --track")
        return coco.export_coco(out, destination, fps, hardest, root, placement or Placement())
    if fps is not None or hardest is not None:
        raise UsageError("--fps and --hardest are for the coco format; the others hold every tracked frame")
    if not isinstance(out, Result) and is_photo_table(out):
        raise UsageError(f"{out}: {format} needs the folder that `vidalign track` wrote; for photos there is coco")
    result, form = opened(out), FORMATS[format]
    choice = track_choice(("main" if form.one_face else "all") if track is None else track, result)
    if form.one_face and choice == "all":
        raise UsageError(f"{format} holds one face a frame; give --track main or a track's number")
    if form.ibug:
        require_ibug(result, f"the {format} format")
    if form.every_frame and not FrameChoice.of(result.manifest.tracked_with).is_everything:
        raise UsageError(
            f"{format} needs an entry for every frame of a video, and {result.path} holds only those chosen by "
            "--start, --end, --fps or --keyframes. Track every frame, or export npz, which has the frames' numbers"
        )
    return run_export(
        lambda video: FormatExport(format, choice, bool(pose)), Videos(result, root), destination, placement
    )
