"""`vidalign people`: embeds the tracks of the videos that are new, then groups all tracks into people."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from vidalign.arguments import checked
from vidalign.engine.driver import Job, drive, in_shard
from vidalign.engine.progress import Note, Tally, say
from vidalign.engine.units import Placement, Unit, cores
from vidalign.errors import UsageError, writing_to
from vidalign.jobs.people.embedder import Embedder, chosen_embedder
from vidalign.jobs.people.embeddings import Embeddings
from vidalign.jobs.people.known import EmbedPhoto, KnownPhotos, read_known
from vidalign.jobs.people.naming import Match
from vidalign.jobs.people.table import group_tracks
from vidalign.jobs.people.task import EmbedVideo
from vidalign.jobs.result_videos import ResultVideos, VideoRows
from vidalign.jobs.summary import Summary
from vidalign.jobs.track.provenance import terms_of
from vidalign.models.terms import Terms
from vidalign.settings import BuiltIn, Settings
from vidalign.sources.source import Location, changeable, local_path, source_at
from vidalign.store import places
from vidalign.store.across_videos import AcrossVideos
from vidalign.store.corrections import TO_PEOPLE, read_corrections
from vidalign.store.identities import Identities
from vidalign.store.layout import PEOPLE_FILE
from vidalign.store.people import DamagedPeople, read_grouped, still_true
from vidalign.store.publisher import Publisher
from vidalign.store.result import Result
from vidalign.store.result_video import require_ibug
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
    videos = ResultVideos(result, root)
    earlier = None
    with suppress(DamagedPeople):
        earlier = (grouped := read_grouped(folder)) and grouped.grouping
    network = chosen_embedder(None if embedder is None else Path(local_path(embedder)), earlier, say)
    known_faces = None
    if known is not None:
        # The photos must not bring the research model's terms into a result that is free of them.
        model = BuiltIn.RESEARCH if Terms.RESEARCH in terms_of(result.manifest) else BuiltIn.OPEN
        known_faces = read_known(Path(local_path(known)), EmbedPhoto(Settings(model=model), network), placement)
    tell = say if placement.progress else lambda _: None
    with writing_to(folder), closing(Workspace(folder, tell)) as workspace:
        if not result.manifest.is_current:  # Format 1 has no digests, by which people could tell that rows are stale.
            publisher = Publisher(folder, workspace, result.manifest, tell)
            publisher.prepare(result.catalog.find_root(None), result.manifest.settings["model"])
            videos = ResultVideos(Result(folder), root)
        wishes = Wishes(network, threshold and float(threshold), known_faces)
        job = PeopleJob(folder, workspace, videos, wishes, placement)
        return drive(job, placement, job.summary)


class Wishes(NamedTuple):
    embedder: Embedder
    threshold: float | None
    known: KnownPhotos | None


class PeopleJob(Job[VideoRows, pa.Table]):
    def __init__(
        self, folder: Path, workspace: Workspace, videos: ResultVideos, wishes: Wishes, placement: Placement
    ) -> None:
        self.task, self.names = EmbedVideo(folder, wishes.embedder), videos.names
        self.summary = PeopleSummary()
        self._folder, self._workspace, self._videos = folder, workspace, videos
        self._wishes, self._placement = wishes, placement
        self._embeddings = Embeddings(folder, wishes.embedder.sha256)
        self._done = self._embeddings.videos(videos.result.catalog.digests())

    def weight(self, video: str) -> int:
        return self._videos.weight(video)

    def plan(self, video: str) -> Unit[VideoRows] | Tally:
        rows = self._videos.rows(video)
        if rows is None or video in self._done or not self._videos.committed[video].tracks:
            return Tally(skipped=int(video in self._done), problems=self._videos.problems(video))
        return Unit(video, self._videos.path(video), rows)

    def finish(self, unit: Unit[VideoRows], embedded: pa.Table) -> Tally:
        self._embeddings.add(embedded)
        return Summary(tracks=len(embedded), problems=self._videos.problems(unit.name))

    def save_if_due(self) -> None:
        self._embeddings.flush_if_due()

    def save(self) -> None:
        self._embeddings.flush()

    def conclude(self) -> Tally:
        """Of several shards only the last groups the tracks, so their order changes nothing."""
        self._embeddings.flush()
        with self._workspace.locked():
            result = Result(self._folder)  # Videos may have been tracked anew meanwhile.
            if self._placement.shard is not None:
                with_tracks = {video for video, committed in result.catalog.videos.items() if committed.tracks}
                left = with_tracks - self._embeddings.videos(result.catalog.digests())
                self.summary.waiting = sum(not in_shard(video, self._placement) for video in left)
            return Tally(notes=[] if self.summary.waiting else self._group(result))

    def _group(self, result: Result) -> list[Note]:
        embedder, threshold, known = self._wishes
        digests, corrections = result.catalog.digests(), read_corrections(self._folder)
        try:
            earlier, notes = read_grouped(self._folder), []
            earlier = earlier and earlier._replace(rows=still_true(earlier.rows, digests))
        except DamagedPeople as damage:
            earlier = None
            notes = [
                Note(PEOPLE_FILE, f"{damage.cause}, so people get new ids, and names only from --known and corrections")
            ]
        seen_at = places.SCHEMA.empty_table() if earlier is None else places.places_for(earlier.rows, result.catalog)
        embedded, identities = self._embeddings.gathered(digests), Identities(earlier, corrections.chosen(TO_PEOPLE))
        threads = min(self._placement.workers or cores(), cores())
        grouped, successors, matches = group_tracks(
            embedded, earlier, seen_at, embedder, threshold, known and known.faces, threads, identities
        )
        across = AcrossVideos(corrections, grouped, places.renewed(seen_at, grouped.rows, result.catalog, successors))
        self._workspace.commit(across.steps(self._folder, self._workspace, digests))
        people = Identities(grouped, across.corrections.chosen(TO_PEOPLE)).table(digests)
        persons = people.rows["person"]
        self.summary.people, self.summary.unclear = len(persons.drop_null().unique()), persons.null_count
        self.summary.threshold, self.summary.matches = people.grouping.threshold, matches
        return notes if known is None else [*notes, *_about_photos(known, set(people.names.values()))]


def _about_photos(known: KnownPhotos, given: set[str]) -> Iterator[Note]:
    for file in known.passed_over:
        yield Note(file, "passed over, since it is not named as a photo is; save it as JPEG or PNG")
    for name in sorted({face.name for face in known.faces} - given):
        yield Note(name, "nobody in the result looks enough like this person's photos")
