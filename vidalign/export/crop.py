"""`vidalign crop`: an aligned clip, or pictures, for each track, with manifests."""

from collections import defaultdict
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pyarrow as pa

from vidalign.arrays import Shape, to_points
from vidalign.engine.progress import Summary
from vidalign.engine.units import Placement
from vidalign.errors import UsageError
from vidalign.export.clips import Clip, Framing, plan_clip
from vidalign.export.filters import Filters
from vidalign.export.job import Location, open_for_export, run_export
from vidalign.export.outputs import Outputs
from vidalign.export.presets import PRESETS, lip_reading_face
from vidalign.export.source import Source, TrackChoice, require_ibug, track_choice
from vidalign.media.colour import Picture
from vidalign.media.encoder import ClipWriter
from vidalign.media.sound import Sound
from vidalign.models.folder import ALIGNER, DEFAULT_MODEL
from vidalign.store.keys import digest
from vidalign.store.result import Result
from vidalign.store.schema import TableWriter, write_table

QUALITY = 15  # models train on these
SOUND_RATE = 16_000
TRACKS = pa.schema(
    {"video": pa.string(), "track": pa.int32(), "kept": pa.bool_(), "reason": pa.string(), "path": pa.string(),
     "audio_path": pa.string(), "start_time": pa.float64(), "duration": pa.float64(), "frames": pa.int64()}
)  # fmt: skip
FRAMES = pa.schema(
    {"video": pa.string(), "track": pa.int32(), "crop_frame": pa.int64(), "source_frame": pa.int64(),
     "time": pa.float64(), "seen": pa.bool_(), "matrix": pa.list_(pa.float64(), 6)}
)  # fmt: skip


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

    def write(self, source: Source, name: str, outputs: Outputs) -> int:
        framing = Framing(PRESETS[self.preset], np.array(self.face), self.side, self.margin, self.fps)
        sounds = framing.preset.sound and source.tracks.info["has_audio"] and not self.images
        chosen, clips, rows = set(source.chosen(self.track)), [], []
        for track in source.tracks.tracks:
            reason = (
                self.filters.rejection(track, source.tracks.frames)
                if track["track"] in chosen
                else "not chosen by --track"
            )
            row: dict[str, Any] = {"video": source.video, "track": track["track"], "kept": not reason, "reason": reason}
            if not reason:
                clips.append(clip := plan_clip(source, track["track"], framing))
                path = _clip_name(name, clip)
                row |= {"path": path if self.images else f"{path}.mp4", "audio_path": f"{path}.wav" if sounds else None}
                row |= {"start_time": clip.times[0], "duration": clip.durations.sum(), "frames": len(clip.times)}
            rows.append(row)
        write_table(outputs.file(f"manifest/tracks/{digest(source.video)}.parquet"), pa.Table.from_pylist(rows, TRACKS))
        with TableWriter(outputs.file(f"manifest/frames/{digest(source.video)}.parquet"), FRAMES) as writer:
            for clip in clips:
                count, matrices = len(clip.times), pa.FixedSizeListArray.from_arrays(clip.matrices.ravel(), 6)
                columns = [[source.video] * count, [clip.track] * count, np.arange(count), clip.frames, clip.times]
                writer.write(pa.table([*columns, clip.seen, matrices], schema=FRAMES))
        if clips:
            self._cut(source, clips, sounds, name, outputs)
        return len(clips)

    def _cut(self, source: Source, clips: list[Clip], sounds: bool, name: str, outputs: Outputs) -> None:
        """Decode the source once, feeding each frame to every clip that shows it."""
        wanted = defaultdict(list)
        for clip in clips:
            for index, frame in enumerate(clip.frames.tolist()):
                wanted[frame].append((clip, index))
        with ExitStack() as stack:
            reader, writers, sound = stack.enter_context(source.open()), {}, None
            if sounds:
                sound = stack.enter_context(
                    closing(Sound(source.path, source.tracks.info["start_time"], SOUND_RATE, 1))
                )
            for number, frame in source.pictures(reader, max(wanted) + 1):
                if sound is not None:
                    sound.forget(source.tracks.frames.time[number] - 1 - 1 / (self.fps or 1))
                if number not in wanted:
                    continue
                picture = Picture.of(reader, frame)
                for clip, index in wanted[number]:
                    image, path = (
                        picture.warp(clip.matrices[index], self.side, PRESETS[self.preset].padding),
                        _clip_name(name, clip),
                    )
                    if self.images:
                        outputs.file(f"{path}/{index:06}.png").write_bytes(cv2.imencode(".png", image)[1].tobytes())
                        continue
                    if index == 0:
                        file, wav = outputs.file(f"{path}.mp4"), outputs.file(f"{path}.wav") if sound else None
                        writer = ClipWriter(
                            file, (self.side,) * 2, self.fps or source.rate, QUALITY, sound, clip.times[0], wav
                        )
                        writers[clip.track] = stack.enter_context(writer)
                    writers[clip.track].write(image, clip.times[index] - clip.times[0], clip.durations[index])
                    if index == len(clip.times) - 1:
                        writers.pop(clip.track).close()


def _clip_name(name: str, clip: Clip) -> str:
    return f"{name}/track_{clip.track:03}"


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
    side, rate = usual.side if size is None else size, usual.fps if fps is None else fps
    if not 16 <= side <= 2048 or (side % 2 and not images):
        raise UsageError(f"--size must be from 16 to 2048, and even for a clip, not {side}")
    if not -0.5 <= margin <= 4 or (rate is not None and not 0.01 <= rate <= 240):
        raise UsageError("--margin must be from -0.5 to 4, and --fps from 0.01 to 240")
    face = tuple(read_mean_face(mean_face).tolist())
    return run_export(
        Crop(preset, track_choice(track), filters, images, face, side, margin, rate),
        result,
        destination,
        placement,
        root,
    )


def read_mean_face(file: Location | None) -> Shape:
    if file is None:
        with np.load(DEFAULT_MODEL / ALIGNER) as model:
            return lip_reading_face(model["mean"])
    try:
        points = np.asarray(np.load(Path(file), allow_pickle=False), float)
    except (OSError, ValueError, EOFError) as error:
        raise UsageError(f"{file}: not a readable .npy file of numbers ({error})") from error
    if points.shape != (68, 2) or not np.isfinite(points).all() or not np.ptp(points, axis=0).all():
        raise UsageError(f"{file}: a mean face is 68 x 2 finite numbers, not all alike; this is {points.shape}")
    return to_points(points)
