"""`vidalign people`: embeds the tracks of the videos that are new, then groups all tracks into people."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

import pyarrow as pa

from vidalign.arguments import checked
from vidalign.engine.progress import Problem, Progress, Summary, say
from vidalign.engine.run import run_units
from vidalign.engine.units import Placement, Unit, cores
from vidalign.errors import InputError, UsageError, writing_to
from vidalign.export.input import require_ibug
from vidalign.export.job import source_root, tracking_problem
from vidalign.jobs.provenance import terms_of
from vidalign.models.terms import Terms
from vidalign.people.embedder import Embedder, chosen_embedder
from vidalign.people.embeddings import Embeddings
from vidalign.people.known import EmbedPhoto, KnownPhotos, read_known
from vidalign.people.naming import Match
from vidalign.people.table import Grouped, group_tracks
from vidalign.people.task import EmbedVideo
from vidalign.settings import BuiltIn, Settings
from vidalign.sources.names import file_of
from vidalign.sources.source import Location, Source, changeable, local_path, source_at
from vidalign.store import places
from vidalign.store.keys import in_shard
from vidalign.store.layout import PEOPLE_FILE
from vidalign.store.people import DamagedPeople
from vidalign.store.publisher import Publisher, people_steps
from vidalign.store.result import Result
from vidalign.store.workspace import Workspace


@dataclass
class PeopleSummary(Summary):
    """`tracks` counts those that this run looked at. The other counts are of the whole table."""

    people: int = 0
    unclear: int = 0  # tracks without a person
    threshold: float | None = None  # None if the table was not written
    waiting: int = 0  # videos that other shards have yet to embed
    matches: list[Match] = field(default_factory=list)  # with `known`: who got each name, or else came closest


@checked
def find_people(
    out: Location | Result,
    *,
    embedder: Location | None = None,
    threshold: float | None = None,
    known: Location | None = None,
    root: Location | None = None,
    placement: Placement | None = None,
) -> PeopleSummary:
    """Write the result's `people` table. `known` is a folder of photos, `NAME.jpg` or in `NAME/`, to name them by.

    Two groups of tracks are one person if their mean cosine reaches `threshold`. Left out, it is the last one given,
    or else the embedder's usual one, raised among over 100 people. The embedder too is the last one given.
    """
    placement = placement or Placement()
    named = out.path if isinstance(out, Result) else source_at(out)
    if (folder := changeable(named)) is None:
        raise UsageError(f"{named}: a published result cannot change; find people in a local one, then publish that")
    result = Result(folder)
    require_ibug(result, "`vidalign people`")
    result.require_commits()
    if threshold is not None and not 0 < threshold < 1:
        raise UsageError(f"--threshold is a cosine, over 0 and under 1, not {threshold:g}")
    if not find_spec("faiss") or (embedder is None and not find_spec("huggingface_hub")):
        raise UsageError("`vidalign people` needs the `people` extra: pip install '.[people]' in vidalign's folder")
    videos_root = source_root(result, root)
    earlier = None
    with suppress(DamagedPeople):
        earlier = result.people_table and result.people_table.grouping
    network = chosen_embedder(None if embedder is None else Path(local_path(embedder)), earlier, say)
    known_faces = None
    if known is not None:
        # The photos must not bring the research model's terms into a result that is free of them.
        model = BuiltIn.RESEARCH if Terms.RESEARCH in terms_of(result.manifest) else BuiltIn.OPEN
        known_faces = read_known(Path(local_path(known)), EmbedPhoto(Settings(model=model), network), placement)
    tell = say if placement.progress else lambda _: None
    with writing_to(folder), closing(Workspace(folder, tell)) as workspace:
        job = PeopleJob(folder, _upgraded(folder, result, workspace, tell), network, placement)
        with closing(job.progress):
            job.embed(videos_root)
            with workspace.locked():
                job.group(workspace, threshold and float(threshold), known_faces)
    return job.summary


def _upgraded(folder: Path, result: Result, workspace: Workspace, tell: Callable[[str], None]) -> Result:
    """Rows of format 1 have no digests, by which people could tell that they are stale."""
    if result.manifest.is_current:
        return result
    publisher = Publisher(folder, workspace, result.manifest, tell)
    publisher.prepare(result.catalog.find_root(None), result.manifest.settings["model"])
    return Result(folder)


class PeopleJob:
    def __init__(self, folder: Path, result: Result, embedder: Embedder, placement: Placement) -> None:
        self._folder, self._result, self._embedder, self._placement = folder, result, embedder, placement
        self._embeddings = Embeddings(folder, embedder.sha256)
        videos = [video for video in result.videos if self._is_in_shard(video)]
        done = self._embeddings.videos(result.catalog.digests())
        committed = result.catalog.videos
        self._weights = {
            video: committed[video].state.bytes or 0
            for video in videos
            if committed[video].tracks and video not in done
        }
        self.summary = PeopleSummary(inputs=len(videos))
        self.progress = Progress(self.summary, sum(self._weights.values()), placement.progress)
        self.summary.skipped = len(done.intersection(videos))
        for video in videos:
            if video not in self._weights:
                self.progress.finished(tracking_problem(result, video))

    def embed(self, root: Source) -> None:
        committed = self._result.catalog.videos
        task = EmbedVideo(self._folder, self._result.manifest, self._embedder)
        units = (
            Unit(video, file_of(root, video), weight, committed[video].stem) for video, weight in self._weights.items()
        )
        try:
            run_units(task, units, self._on_end, self._placement, self.progress, self._embeddings.flush_if_due)
        finally:
            self._embeddings.flush()

    def group(self, workspace: Workspace, threshold: float | None, known: KnownPhotos | None) -> None:
        """Under the result's lock. Of several shards only the last does it, so their order changes nothing."""
        result = Result(self._folder)  # Videos may have been tracked anew meanwhile.
        if self._placement.shard is not None:
            with_tracks = {video for video, committed in result.catalog.videos.items() if committed.tracks}
            left = with_tracks - self._embeddings.videos(result.catalog.digests())
            self.summary.waiting = sum(not self._is_in_shard(video) for video in left)
            if self.summary.waiting:
                return
        try:
            earlier = result.people_table
        except DamagedPeople as damage:
            earlier = None
            self.progress.note(PEOPLE_FILE, f"{damage.cause}, so people get new ids, and names only from --known")
        seen_at = places.SCHEMA.empty_table() if earlier is None else places.places_for(earlier.rows, result.catalog)
        embedded = self._embeddings.gathered(result.catalog.digests())
        threads = min(self._placement.workers or cores(), cores())
        grouped = group_tracks(embedded, earlier, seen_at, self._embedder, threshold, known and known.faces, threads)
        seen_at = places.renewed(seen_at, grouped.table.rows, result.catalog, grouped.successors)
        workspace.commit(people_steps(self._folder, workspace, grouped.table, seen_at))
        self._sum_up(grouped, known)

    def _on_end(self, unit: Unit[str], outcome: pa.Table | InputError) -> None:
        if isinstance(outcome, InputError):
            self.progress.finished(Problem(unit.name, "failed", str(outcome)))
        else:
            self._embeddings.add(outcome)
            self.summary.tracks += len(outcome)
            self.progress.finished(tracking_problem(self._result, unit.name))

    def _sum_up(self, grouped: Grouped, known: KnownPhotos | None) -> None:
        persons = grouped.table.rows["person"]
        self.summary.people, self.summary.unclear = len(persons.drop_null().unique()), persons.null_count
        self.summary.threshold, self.summary.matches = grouped.table.grouping.threshold, grouped.matches
        if known is not None:
            for file in known.passed_over:
                self.progress.note(file, "passed over, since it is not named as a photo is; save it as JPEG or PNG")
            for name in sorted({face.name for face in known.faces} - set(grouped.table.names.values())):
                self.progress.note(name, "nobody in the result looks enough like this person's photos")

    def _is_in_shard(self, video: str) -> bool:
        return self._placement.shard is None or in_shard(video, *self._placement.shard)
