"""`vidalign crop`: an aligned clip, or pictures, for each stretch of a track that passes the filters."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from vidalign.arguments import checked
from vidalign.engine.units import Placement
from vidalign.errors import InputError, UsageError
from vidalign.export.by_track import RowsByTrack
from vidalign.export.crops import manifest
from vidalign.export.crops.choosing import Choice, choose_listed, choose_stretches
from vidalign.export.crops.clips import Clip, ClipPlanner, Framing
from vidalign.export.crops.cutting import Cutter
from vidalign.export.crops.filters import Filters
from vidalign.export.crops.person_choice import person_choice
from vidalign.export.crops.presets import LIP_READING_FACE, PRESETS
from vidalign.export.crops.segment_list import ListedSegment, read_segment_list
from vidalign.export.crops.stretches import Stretch, whole_track
from vidalign.export.inputs import Videos
from vidalign.export.job import Written, run_export
from vidalign.export.outputs import Outputs
from vidalign.geometry.arrays import Shape, to_points
from vidalign.jobs.result_videos import opened
from vidalign.jobs.summary import ClipTally, Summary
from vidalign.measures.speaking.lips import LONGEST_STEP
from vidalign.sources.source import Location, local_path
from vidalign.store.keys import digest
from vidalign.store.measured import lacking
from vidalign.store.people import Person
from vidalign.store.result import Result
from vidalign.store.result_video import ResultVideo, TrackChoice, require_ibug, track_choice

LEAST_SPEAKING_RATE = 1 / LONGEST_STEP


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
    sync: bool = False
    # For one video:
    segments: tuple[ListedSegment, ...] | None = None  # its part of the user's list
    people: dict[int, Person] = field(default_factory=dict)  # by track
    only_people: bool = False  # With `--person`, they are that one's, and no other track is cut or named.
    lacks_people: bool = False  # so `--person` cannot tell

    @property
    def kind(self) -> str:
        return f"crop-{self.preset}"

    @property
    def framing(self) -> Framing:
        return Framing(PRESETS[self.preset], np.array(self.face), self.side, self.margin, self.fps)

    def write(self, video: ResultVideo, name: str, outputs: Outputs) -> Written:
        part = f"{digest(video.name)}.parquet"
        with outputs.scratch() as scratch:
            faces, choice = self.choose(video, scratch)
            kept = [stretch for stretch in choice.stretches if not stretch.reasons]
            clips = [self.clip(video, stretch, self._path(video, name, stretch)) for stretch in kept]
            planner = ClipPlanner(video, faces, self.framing)
            cutter = Cutter(video, planner, self.framing, self.images, outputs)
            file = outputs.file(f"manifest/frames/{part}")
            manifest.write_frames(file, video, clips, planner, self.people)
            cutter.cut(clips)
            file = outputs.file(f"manifest/tracks/{part}")
            manifest.write_tracks(file, video, choice, clips, cutter.audible, planner, self.people)
        tally = _tally(choice)
        if self._has_sound:
            tally.without_sound = len(clips) - len(cutter.audible)
        return Written(len(video.frames), len({clip.stretch.track["track"] for clip in clips}), clips=tally)

    def choose(self, video: ResultVideo, scratch: BinaryIO) -> tuple[RowsByTrack, Choice]:
        if self.lacks_people:
            raise InputError(
                "changed", "it is new or tracked anew, so --person cannot tell; run `vidalign people` again"
            )
        of_person = set(self.people if self.only_people else video.chosen("all"))
        if self.segments is None:
            faces = RowsByTrack(video, video.chosen("all" if self.track == "main" else self.track), scratch)
            return faces, choose_stretches(video, faces, self.track, self.filters, of_person)
        faces = RowsByTrack(video, video.chosen("all") if self.segments else [], scratch)
        return faces, choose_listed(video, faces, self.track, self.filters, of_person, self.segments)

    def clip(self, video: ResultVideo, stretch: Stretch, path: str) -> Clip:
        """`path` has no ending."""
        audio_path = f"{path}.wav" if self._has_sound and video.info["has_audio"] else None
        sound_lag = (stretch.track["sync_offset"] or 0.0) if self.sync else 0.0
        return Clip(stretch, path if self.images else f"{path}.mp4", audio_path, sound_lag)

    @property
    def _has_sound(self) -> bool:
        return PRESETS[self.preset].sound and not self.images

    def _path(self, video: ResultVideo, name: str, stretch: Stretch) -> str:
        path = f"{name}/track_{stretch.track['track']:03}"
        is_whole = self.segments is None and stretch.spanned == whole_track(video, stretch.track).spanned
        return path if is_whole else f"{path}_{stretch.number:02}"


def _tally(choice: Choice) -> ClipTally:
    tally = ClipTally()
    for stretch in choice.stretches:
        tally += ClipTally(lost_seconds=stretch.lost) if stretch.reasons else ClipTally(1, stretch.seconds)
    for segment in choice.faceless:
        tally += ClipTally(lost_seconds={manifest.NO_FACE: segment.end - segment.start})
    return tally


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
    segments: Location | None = None,
    sync: bool = False,
    person: str | int | None = None,
    root: Location | None = None,
    placement: Placement | None = None,
) -> Summary:
    """`size`, `margin` and `fps` depart from the preset. `mean_face` is a lip-reading project's own (68, 2) `.npy`.

    `segments` is a table of the times to cut. `sync` shifts each clip's sound by its track's `sync_offset`.
    `person` is an id or a name in the table `people`.
    """
    result = opened(out)
    crop = framed(preset, size, margin, fps, mean_face, bool(images))
    crop = replace(crop, track=track_choice(track, result), filters=filters or Filters(), sync=bool(sync))
    listed = None if segments is None else read_segment_list(Path(local_path(segments)), result)
    crop_for = crops_of(result, crop, person, result.catalog.videos if listed is None else listed)
    return run_export(
        lambda video: replace(crop_for(video), segments=None if listed is None else listed.get(video, ())),
        Videos(result, root),
        destination,
        placement,
    )


def framed(
    preset: str, size: int | None, margin: float, fps: float | None, mean_face: Location | None, images: bool = False
) -> Crop:
    """A crop of every track, whole."""
    if preset not in PRESETS:
        raise UsageError(f"there is no preset {preset!r}; there are {', '.join(PRESETS)}")
    side = PRESETS[preset].side if size is None else int(size)
    rate = PRESETS[preset].fps if fps is None else float(fps)
    if not 16 <= side <= 2048 or (side % 2 and not images):
        raise UsageError(f"--size must be from 16 to 2048, and even for a clip, not {side}")
    if not -0.5 <= margin <= 4 or (rate is not None and not 0.01 <= rate <= 240):
        raise UsageError("--margin must be from -0.5 to 4, and --fps from 0.01 to 240")
    face = LIP_READING_FACE if mean_face is None else _read_mean_face(mean_face)
    return Crop(preset, "all", Filters(), images, tuple(face.tolist()), side, float(margin), rate)


def crops_of(result: Result, crop: Crop, person: str | int | None, videos: Collection[str]) -> Callable[[str], Crop]:
    """Gives the crop for each video, with its people. Raises unless the result allows it for these videos."""
    needs_ibug = PRESETS[crop.preset].ibug
    if needs_ibug or crop.filters.max_yaw is not None:
        require_ibug(result, f"the {crop.preset} preset" if needs_ibug else "--max-yaw")
    if crop.fps is not None:
        _require_frames_for(crop.fps, result)
    _require_measures(result, videos, crop.filters, crop.sync)
    ids = None if person is None else person_choice(person, result)
    with_people = Counter(() if ids is None else result.table("people", ["video"])["video"].to_pylist())
    was_grouped = bool(result.people_table and result.people_table.grouping.embedder)  # Else only corrections name.

    def crop_for(video: str) -> Crop:
        people = {track: one for track, one in result.people(video).items() if ids is None or one.id in ids}
        return replace(
            crop,
            people=people,
            only_people=ids is not None,
            lacks_people=ids is not None and was_grouped and with_people[video] < result.catalog.videos[video].tracks,
        )

    return crop_for


def _require_measures(result: Result, videos: Collection[str], filters: Filters, sync: bool) -> None:
    """A filter on what was never measured would keep nothing, and so delete the clips of an earlier run."""
    for option, is_given, measure in (
        ("--mouth-visible", filters.mouth_visible, "visibility"),
        ("--speaking", filters.speaking, "speaking"),
        ("one_speaker", filters.one_speaker, "speaking"),
        ("--sync", sync, "speaking"),
    ):
        if not is_given:
            continue
        require_ibug(result, option)
        if without := lacking(result.catalog, measure, videos):
            others = f" and {len(without) - 1:,} more" if len(without) > 1 else ""
            raise UsageError(
                f"{option} needs {measure}, which was never measured in {without[0]}{others}: an older vidalign or "
                "model tracked them. Run `vidalign track --redo` on them, with a model that measures it"
            )
        if measure == "speaking" and (too_few := _fewer_frames_than(LEAST_SPEAKING_RATE, result)):
            raise UsageError(
                f"{option} needs speaking, which is not measured with {too_few}. "
                "Track every frame into another result; --redo would keep this one's settings"
            )


def _fewer_frames_than(rate: float, result: Result) -> str | None:
    """The option of `track` that gave the result fewer frames a second, if any did."""
    settings = result.manifest.tracked_with
    if settings.keyframes:
        return "--keyframes"
    return f"--fps {settings.fps:g}" if settings.fps is not None and settings.fps < rate else None


def _require_frames_for(rate: float, result: Result) -> None:
    """A clip made of a few frames, each shown over and over, would pass for a real one."""
    if option := _fewer_frames_than(rate, result):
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
