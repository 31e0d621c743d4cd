"""`vidalign dataset`. Workers cut each video's candidates into a cache, and the parent makes the set of them all."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from vidalign.arguments import checked
from vidalign.engine.driver import drive, failed, in_shard
from vidalign.engine.progress import Note, Tally, say
from vidalign.engine.units import Placement, Unit
from vidalign.errors import InputError, UsageError, writing_to
from vidalign.export.crops.filters import Filters
from vidalign.export.crops.job import Crop, crops_of, framed
from vidalign.export.crops.presets import PRESETS
from vidalign.export.datasets.card import PartTally, card
from vidalign.export.datasets.defaults import Limits, with_defaults
from vidalign.export.datasets.layout import Cache
from vidalign.export.datasets.parts import PARTS, Split, shares_of
from vidalign.export.datasets.publishing import SetFolder
from vidalign.export.datasets.samples import CutSamples, Row
from vidalign.export.datasets.selection import select
from vidalign.export.datasets.texts import ListedTexts, SubtitleTexts, Texts
from vidalign.export.inputs import Videos
from vidalign.export.job import Exported, ExportJob, ExportWork, export_folder
from vidalign.export.placing import staging
from vidalign.jobs.result_videos import opened
from vidalign.jobs.summary import Summary
from vidalign.jobs.track.provenance import terms_of
from vidalign.sources.source import Location, local_path
from vidalign.store.result import Result
from vidalign.store.result_video import require_ibug, track_choice


@dataclass
class DatasetSummary(Summary):
    """`clips` and `parts` describe the whole set, and not only this run's work."""

    parts: dict[str, PartTally] = field(default_factory=dict)  # empty if the set was not written
    without_subtitles: list[str] = field(default_factory=list)
    waiting: int = 0  # videos of other shards, without which the set cannot be written


@checked
def build_dataset(
    out: Location | Result,
    destination: Location,
    preset: str,
    *,
    subtitles: bool = False,
    language: str | None = None,
    segments: Location | None = None,
    split: str | Sequence[float] | None = None,
    shards: bool = False,
    filters: Filters | None = None,
    speaking: bool | None = None,
    mouth_visible: bool = True,
    sync: bool | None = None,
    min_sharpness: float | None = None,
    min_brightness: float | None = None,
    keep_duplicates: bool = False,
    track: str | int | None = None,
    person: str | int | None = None,
    size: int | None = None,
    margin: float = 0.0,
    fps: float | None = None,
    mean_face: Location | None = None,
    root: Location | None = None,
    placement: Placement | None = None,
) -> DatasetSummary:
    """Each limit that `filters` sets takes the place of the default one. `split` is three shares, or `"80/10/10"`.

    `speaking` and `sync` are on for a preset with sound. The other options are those of `crop_tracks`.
    """
    result, placement = opened(out), placement or Placement()
    require_ibug(result, "dataset")
    crop = with_defaults(
        framed(preset, size, margin, fps, mean_face), filters or Filters(), speaking, mouth_visible, sync
    )
    limits = Limits.of(min_sharpness, min_brightness, crop.filters.mouth_visible, keep_duplicates)
    videos = Videos(result, root)
    folder = SetFolder(export_folder(videos, destination), videos, preset)
    parts = Split(folder.split_file, None if split is None else shares_of(split))
    if result.people_table is None and not parts.only_part:
        raise UsageError(
            f"the set is split by person, so run `vidalign people {result.path}` first; "
            "or keep everything in one part with --split 100/0/0"
        )
    texts = _texts(videos, subtitles, language, segments)
    usual_track = "main" if crop.filters.speaking or texts else "all"
    crop = replace(crop, track=track_choice(usual_track if track is None else track, result))
    crop_for = crops_of(result, crop, person, texts.listed if isinstance(texts, ListedTexts) else videos.committed)

    def export_for(video: str) -> CutSamples:
        its_crop = crop_for(video)
        people = its_crop.people if its_crop.only_people else {}  # so that merging or naming people cuts nothing again
        return CutSamples(replace(its_crop, people=people, segments=None if texts is None else texts.segments(video)))

    with writing_to(folder.path):
        with staging(folder.cache) as inbox:
            job = CacheJob(export_for, videos, folder.cache, inbox)
            summary = drive(job, placement, DatasetSummary())
        summary.files = summary.deleted = 0  # Those of the cache are not the set's.
        started = time.monotonic()
        summary.waiting = sum(not job.is_over(name) for name in videos.names if not in_shard(name, placement))
        if isinstance(texts, SubtitleTexts):
            summary.without_subtitles = texts.videos_without
        if not summary.waiting:
            _make_set(result, sorted(job.cached), crop, limits, parts, texts, folder, bool(shards), summary, placement)
    summary.seconds += time.monotonic() - started
    return summary


class CacheJob(ExportJob):
    """An export that keeps note of the videos whose candidates are in the cache, as they are now."""

    def __init__(self, export_for: Callable[[str], CutSamples], videos: Videos, cache: Path, inbox: Path) -> None:
        super().__init__(export_for, videos, cache, inbox)
        self.cached: set[str] = set()

    def plan(self, name: str) -> Unit[ExportWork] | Tally:
        try:
            plan = super().plan(name)
        except InputError as error:  # in its subtitles
            return failed(name, str(error))
        if isinstance(plan, Tally) and plan.skipped:
            self.cached.add(name)
        return plan

    def finish(self, unit: Unit[ExportWork], exported: Exported) -> Tally:
        tally = super().finish(unit, exported)
        if isinstance(tally, Summary):
            self.cached.add(unit.name)
        return tally

    def is_over(self, name: str) -> bool:
        """Whether another shard has no work left on that video."""
        self.look_ahead(name)
        return isinstance(self.plan(name), Tally)


def _texts(videos: Videos, subtitles: bool, language: str | None, segments: Location | None) -> Texts | None:
    if subtitles and segments is not None:
        raise UsageError("give --subtitles or --segments, not both")
    if language is not None and not subtitles:
        raise UsageError("--language chooses among subtitles; add --subtitles")
    if segments is not None:
        return ListedTexts(Path(local_path(segments)), videos.result)
    return SubtitleTexts(videos, language) if subtitles else None


def _make_set(
    result: Result,
    videos: list[str],
    crop: Crop,
    limits: Limits,
    split: Split,
    texts: Texts | None,
    folder: SetFolder,
    shards: bool,
    summary: DatasetSummary,
    placement: Placement,
) -> None:
    selection = select(result, folder.cache, videos, limits, split, texts)
    problems, notes = selection.problems(result), [Note("split", text) for text in split.notes]
    summary.add(Tally(problems=problems, notes=notes))
    for line in (*notes, *problems) if placement.progress else ():
        say(": ".join(line))
    summary.clips = selection.tally(PRESETS[crop.preset].sound)
    if not selection.samples and folder.holds_a_set:  # A wrong option, or videos that have moved, must not empty it.
        return
    summary.parts = {part: _tally([row for row in selection.samples if row["part"] == part]) for part in PARTS}
    text = card(crop, limits, summary.parts, summary.clips, terms_of(result.manifest).sentence, shards)
    cache, listed = Cache.of(folder.cache, videos), texts.columns if texts else []
    split.save()
    summary.files, summary.deleted = folder.publish(selection, cache, listed, text, shards)


def _tally(samples: list[Row]) -> PartTally:
    people = {sample["person"] for sample in samples} - {None}
    return PartTally(len(samples), sum(sample["duration"] for sample in samples), len(people))
