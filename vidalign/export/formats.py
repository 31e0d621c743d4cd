"""`vidalign export`: tracks in the forms that other tools read."""

from dataclasses import dataclass
from typing import NamedTuple

from vidalign.arguments import checked
from vidalign.engine.units import Placement
from vidalign.errors import UsageError
from vidalign.export import array_files, coco, text_files
from vidalign.export.events.table import write_events
from vidalign.export.inputs import Videos
from vidalign.export.job import Written, run_export
from vidalign.export.openface import write_openface
from vidalign.export.outputs import Outputs
from vidalign.geometry.camera import Camera, check_focal_length
from vidalign.jobs.result_videos import opened
from vidalign.jobs.summary import Summary
from vidalign.media.choice import FrameChoice
from vidalign.sources.source import Location
from vidalign.store.people import Person
from vidalign.store.photo_table import is_photo_table
from vidalign.store.result import Result
from vidalign.store.result_video import ResultVideo, TrackChoice, require_ibug, track_choice


class Format(NamedTuple):
    one_face: bool = False
    ibug: bool = False
    every_frame: bool = False  # its readers take an entry's place for the frame's number
    names_people: bool = False


FORMATS = {
    "avsr-pickle": Format(one_face=True, ibug=True, every_frame=True),
    "openface": Format(ibug=True),
    "csv": Format(names_people=True),
    "events": Format(ibug=True, names_people=True),
    "npz": Format(),
    "pts": Format(one_face=True),
}
ROTATED = (
    "the file is stored with a rotation of {} degrees, and its points are for the upright picture. A reader that "
    "ignores rotation, such as torchvision's, will crop the wrong place; use `vidalign crop`, or encode the video "
    "upright first"
)


@dataclass(frozen=True)
class FormatExport:
    kind: str
    track: TrackChoice
    pose: bool
    all_columns: bool
    focal_length: float | None
    people: dict[int, Person]  # by track, where the format names them

    def write(self, video: ResultVideo, name: str, outputs: Outputs) -> Written:
        tracks, note = video.chosen(self.track), None
        match self.kind:
            case "avsr-pickle":
                array_files.write_avsr_pickle(video, tracks, name, outputs)
                note = ROTATED.format(video.info["rotation"]) if video.info["rotation"] else None
            case "openface":
                camera = Camera.of(video.info, self.focal_length) if self.all_columns else None
                write_openface(video, tracks, name, outputs, self.pose, camera)
            case "csv":
                text_files.write_csv(video, tracks, name, outputs, self.people)
            case "events":
                note = write_events(video, tracks, name, outputs, self.people)
            case "npz":
                array_files.write_npz(video, tracks, name, outputs)
            case "pts":
                text_files.write_pts(video, tracks, name, outputs)
        return Written(len(video.frames), len(tracks), note)


@checked
def export_tracks(
    out: Location | Result,
    destination: Location,
    format: str,
    *,
    track: str | int | None = None,
    pose: bool = False,
    all_columns: bool = False,
    focal_length: float | None = None,
    fps: float | None = None,
    hardest: int | None = None,
    gaps: bool = False,
    root: Location | None = None,
    placement: Placement | None = None,
) -> Summary:
    """`track` is "main", "all" or an id; by default "main" for the formats that hold one face, else "all".

    `fps`, `hardest` and `gaps` choose the frames of "coco", for which `out` may also be a table from `align_photos`.
    """
    if format not in (*FORMATS, "coco"):
        raise UsageError(f"there is no format {format!r}; there are {', '.join(FORMATS)}, coco")
    if (pose or all_columns) and format != "openface":
        raise UsageError("--pose and --all-columns are for the openface format; csv always has every column")
    if focal_length is not None:
        if not all_columns:
            raise UsageError("--focal-length is for --all-columns, which has the points in millimetres")
        check_focal_length(focal_length)
    if format == "coco":
        if track not in (None, "all"):
            raise UsageError("coco holds every face of a picture; leave out --track")
        return coco.export_coco(out, destination, fps, hardest, bool(gaps), root, placement or Placement())
    if fps is not None or hardest is not None:
        raise UsageError("--fps and --hardest are for the coco format; the others hold every tracked frame")
    if gaps:
        raise UsageError("--gaps is for the coco format")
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

    def export_for(video: str) -> FormatExport:
        people = result.people(video) if form.names_people else {}
        return FormatExport(format, choice, bool(pose), bool(all_columns), focal_length, people)

    return run_export(export_for, Videos(result, root), destination, placement)
