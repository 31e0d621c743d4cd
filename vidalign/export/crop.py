"""`vidalign crop`: an aligned clip, or pictures, for each track, with manifests."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from vidalign.arguments import checked
from vidalign.arrays import Array, Shape, to_points
from vidalign.engine.progress import Summary
from vidalign.engine.units import Placement
from vidalign.errors import UsageError
from vidalign.export.by_track import RowsByTrack
from vidalign.export.clips import ClipPlanner, Framing
from vidalign.export.cutting import ClipFiles, Cutter
from vidalign.export.filters import Filters
from vidalign.export.input import ExportInput, TrackChoice, require_ibug, track_choice
from vidalign.export.job import Written, open_for_export, run_export
from vidalign.export.outputs import Outputs
from vidalign.export.presets import LIP_READING_FACE, PRESETS
from vidalign.files import Location
from vidalign.store.keys import digest
from vidalign.store.result import Result
from vidalign.store.schema import TableWriter, write_table

TRACKS = pa.schema(
    {
        "video": pa.string(),
        "track": pa.int32(),
        "kept": pa.bool_(),
        "reason": pa.string(),
        "path": pa.string(),
        "audio_path": pa.string(),
        "start_time": pa.float64(),
        "duration": pa.float64(),
        "frames": pa.int64(),
    }
)
FRAMES = pa.schema(
    {
        "video": pa.string(),
        "track": pa.int32(),
        "crop_frame": pa.int64(),
        "source_frame": pa.int64(),
        "time": pa.float64(),
        "seen": pa.bool_(),
        "matrix": pa.list_(pa.float64(), 6),
    }
)


@dataclass(frozen=True)
class Crop:
    preset: str
    track: TrackChoice
    filters: Filters
    images: bool
    face: tuple[complex, ...]
    side: int
    margin: float
    fps: float | None

    @property
    def kind(self) -> str:
        return f"crop-{self.preset}"

    def write(self, video: ExportInput, name: str, outputs: Outputs) -> Written:
        framing = Framing(PRESETS[self.preset], np.array(self.face), self.side, self.margin, self.fps)
        chosen = set(video.chosen(self.track))
        reasons = {
            track["track"]: self.filters.rejection(track, video)
            if track["track"] in chosen
            else "not chosen by --track"
            for track in video.tracks
        }
        clips = [self._files(video, name, track) for track in video.tracks if reasons[track["track"]] is None]
        with outputs.scratch() as scratch:
            faces = RowsByTrack(video, [clip.track["track"] for clip in clips], scratch)
            planner = ClipPlanner(video, faces, framing)
            manifest = f"{digest(video.name)}.parquet"
            _write_tracks(outputs.file(f"manifest/tracks/{manifest}"), video, reasons, clips, planner)
            shown_rows = _write_frames(outputs.file(f"manifest/frames/{manifest}"), video, clips, planner)
            if clips:
                Cutter(video, planner, framing, self.images, outputs).cut(clips, shown_rows)
        return Written(len(clips))

    def _files(self, video: ExportInput, name: str, track: dict[str, Any]) -> ClipFiles:
        path = f"{name}/track_{track['track']:03}"
        if self.images:
            return ClipFiles(track, path, None)
        has_sound = PRESETS[self.preset].sound and video.info["has_audio"]
        return ClipFiles(track, f"{path}.mp4", f"{path}.wav" if has_sound else None)


def _write_tracks(
    file: Path, video: ExportInput, reasons: dict[int, str | None], clips: list[ClipFiles], planner: ClipPlanner
) -> None:
    rows: dict[int, dict[str, Any]] = {
        track: {"video": video.name, "track": track, "kept": reason is None, "reason": reason}
        for track, reason in reasons.items()
    }
    for track, path, audio_path in clips:
        rows[track["track"]] |= {
            "path": path,
            "audio_path": audio_path,
            "start_time": track["start_time"],
            "duration": planner.duration(track),
            "frames": planner.count(track),
        }
    write_table(file, pa.Table.from_pylist(list(rows.values()), TRACKS))


def _write_frames(file: Path, video: ExportInput, clips: list[ClipFiles], planner: ClipPlanner) -> Array:
    """Gives the rows of `frames` that the clips show."""
    is_shown = np.zeros(len(video.frames), bool)
    with TableWriter(file, FRAMES) as writer:
        for clip in clips:
            for block in planner.blocks(clip.track):
                video.context.alive()
                is_shown[block.rows] = True
                columns = {
                    "video": [video.name] * len(block.rows),
                    "track": [clip.track["track"]] * len(block.rows),
                    "crop_frame": block.numbers,
                    "source_frame": video.frames.frame[block.rows],
                    "time": block.times,
                    "seen": block.seen,
                    "matrix": pa.FixedSizeListArray.from_arrays(block.matrices.ravel(), 6),
                }
                writer.write(pa.table(columns, schema=FRAMES))
    return np.flatnonzero(is_shown)


@checked
def crop_tracks(
    out: Location | Result,
    destination: Location,
    preset: str,
    *,
    track: str | int = "all",
    filters: Filters | None = None,
    images: bool = False,
    size: int | None = None,
    margin: float = 0.0,
    fps: float | None = None,
    mean_face: Location | None = None,
    root: Location | None = None,
    placement: Placement | None = None,
) -> Summary:
    """`size`, `margin` and `fps` depart from the preset. `mean_face` is a lip-reading project's own (68, 2) `.npy`."""
    if preset not in PRESETS:
        raise UsageError(f"there is no preset {preset!r}; there are {', '.join(PRESETS)}")
    result, filters, usual = open_for_export(out), filters or Filters(), PRESETS[preset]
    if usual.ibug or filters.max_yaw is not None:
        require_ibug(result, f"the {preset} preset" if usual.ibug else "--max-yaw")
    side = usual.side if size is None else int(size)
    rate = usual.fps if fps is None else float(fps)
    if not 16 <= side <= 2048 or (side % 2 and not images):
        raise UsageError(f"--size must be from 16 to 2048, and even for a clip, not {side}")
    if not -0.5 <= margin <= 4 or (rate is not None and not 0.01 <= rate <= 240):
        raise UsageError("--margin must be from -0.5 to 4, and --fps from 0.01 to 240")
    if rate is not None:
        _require_frames_for(rate, result)
    face = LIP_READING_FACE if mean_face is None else _read_mean_face(mean_face)
    crop = Crop(
        preset, track_choice(track, result), filters, bool(images), tuple(face.tolist()), side, float(margin), rate
    )
    return run_export(crop, result, destination, placement, root)


def _require_frames_for(rate: float, result: Result) -> None:
    """A clip made of a few frames, each shown over and over, would pass for a real one."""
    settings = result.manifest.tracked_with
    if settings.keyframes or (settings.fps is not None and settings.fps < rate):
        option = "--keyframes" if settings.keyframes else f"--fps {settings.fps:g}"
        raise UsageError(
            f"{result.path} was tracked with {option}, which is too few frames for clips of {rate:g} a second. "
            "Track every frame, or crop with --preset arcface, which takes the frames that there are"
        )


def _read_mean_face(file: Location) -> Shape:
    try:
        points = np.asarray(np.load(Path(file), allow_pickle=False), float)
    except (OSError, ValueError, EOFError) as error:
        raise UsageError(f"{file}: not a readable .npy file of numbers ({error})") from error
    if points.shape != (68, 2) or not np.isfinite(points).all() or not np.ptp(points, axis=0).all():
        raise UsageError(f"{file}: a mean face is 68 x 2 finite numbers, not all alike; this is {points.shape}")
    return to_points(points)
