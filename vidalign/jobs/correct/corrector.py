"""Changes a result's corrections, each time in one commit."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import Timeout

from vidalign.errors import InputError, UsageError, writing_to
from vidalign.jobs.correct.applying import VideoCorrections
from vidalign.jobs.correct.batch import Batch
from vidalign.jobs.correct.edited import EditedVideo
from vidalign.jobs.correct.requests import Listed, WrongRequest
from vidalign.jobs.track.provenance import model_of
from vidalign.sources.names import file_of
from vidalign.sources.source import Location, Source, changeable, source_at
from vidalign.store.catalog import Catalog
from vidalign.store.corrections import TO_ROWS, Correction, Corrections, Request, by_video, read_corrections
from vidalign.store.layout import PEOPLE, undo_file
from vidalign.store.locks import Busy
from vidalign.store.manifest import Manifest
from vidalign.store.part import VideoRow
from vidalign.store.people import read_grouped
from vidalign.store.publisher import Publisher
from vidalign.store.reading import DamagedFile
from vidalign.store.result_video import require_source
from vidalign.store.rows import FrameRows
from vidalign.store.spool import Spool
from vidalign.store.stored_video import StoredVideo
from vidalign.store.undo import Replaced, read_replaced
from vidalign.store.workspace import Workspace

if TYPE_CHECKING:
    from vidalign.jobs.correct.footage import Footage
    from vidalign.models.model import Model

# Gives requests, and adds to the list whatever is wrong with them. It can open a video as it is now.
Read = Callable[[Catalog, Callable[[str], EditedVideo], list[str]], Sequence[Listed]]


class Corrector:
    """Between calls it keeps the list of videos, and the last frames that it decoded. For one thread at a time."""

    def __init__(
        self,
        out: Location,
        root: Location | None = None,
        model: Location | None = None,
        patience: float | None = None,
        say: Callable[[str], None] = lambda _: None,
    ) -> None:
        """After waiting `patience` seconds for another job, a call raises `Busy`."""
        self.catalog = Catalog(path := source_at(out), Manifest.read(path))
        self._root, self._model, self._patience, self._say = root, model, patience, say
        self._footage: tuple[object, Footage] | None = None

    def in_force(self, video: str | None = None) -> list[Correction]:
        return read_corrections(self.catalog.out).chosen(videos=None if video is None else [video])

    def warm_up(self) -> None:
        """Load now what the first correction to points would."""
        from vidalign.jobs.correct.points import warm_up

        warm_up(self._loaded_model())

    def apply(self, requests: Iterable[Request]) -> list[Correction]:
        """Gives those that were not in force yet."""
        listed = list(map(Listed, requests))
        return self.apply_read(lambda *_: listed)

    def apply_read(self, read: Read) -> list[Correction]:
        with self._locked() as (publisher, scratch):
            batch = self._batch(read)
            if batch.added and self._upgraded(publisher):  # Only now, since a wrong list changes nothing.
                batch = self._batch(read)
            if not batch.added:
                return []
            changed = [plan.corrections for plan in batch.videos.values() if plan.corrections.applied]
            corrections = read_corrections(self.catalog.out).updated(batch.added)
            corrections = self._commit(publisher, scratch, changed, corrections, undone=())
            return corrections.with_ids([correction.id for correction in batch.added])

    def undo(self, ids: Collection[int]) -> list[Correction]:
        with self._locked() as (publisher, scratch):
            out, changed = self.catalog.out, []
            corrections = read_corrections(out)
            if unknown := set(ids) - set(corrections.rows["id"].to_pylist()):
                lacking = " or ".join(map(str, sorted(unknown)))
                raise UsageError(f"{out} has no correction {lacking}; `vidalign correct {out}` lists them")
            self._upgraded(publisher)
            undone = corrections.with_ids(ids)
            for name in by_video(one for one in undone if one.action in TO_ROWS and one.found):
                with suppress(NoRows):
                    video = self._opened(name)
                    video.undo(corrections.chosen(TO_ROWS, [name]), set(ids), partial(self._replaced, name))
                    changed.append(video)
            self._commit(publisher, scratch, changed, corrections.without(ids), sorted(set(ids)))
            with suppress(OSError):
                os.rmdir(str(out / PEOPLE))  # It is empty if corrections alone had made that table.
            return undone

    @contextmanager
    def _locked(self) -> Iterator[tuple[Publisher, Path]]:
        """The result's publisher, and a folder for scratch files."""
        if (folder := changeable(self.catalog.out)) is None:
            raise UsageError(
                f"{self.catalog.out}: a published result cannot change; correct a local one, and publish that"
            )
        with writing_to(folder), ExitStack() as stack:
            try:
                workspace = stack.enter_context(closing(Workspace(folder, self._say, self._patience)))
                stack.enter_context(workspace.locked(self._patience))
            except Timeout:
                raise Busy(f"{folder}: another job is changing it; try again in a moment") from None
            publisher = Publisher(folder, workspace, self.catalog.manifest, self._say, self.catalog)
            self.catalog = publisher.catalog
            yield publisher, workspace.folder

    def _batch(self, read: Read) -> Batch:
        out, problems = self.catalog.out, list[str]()
        batch = Batch(read_corrections(out), read_grouped(out), self.catalog.digests(), self._opened)
        batch.add_all(read(self.catalog, lambda name: self._opened(name).video, problems), problems)
        return batch

    def _opened(self, name: str) -> VideoCorrections:
        committed = self.catalog.videos.get(name)
        if committed is None:
            raise NoRows(f"the result has no video {name!r}")
        stored = StoredVideo(self.catalog.part(committed.stem), name)
        if stored.info["status"] == "failed":
            raise NoRows(f"{name} has no rows, since it failed: {stored.info['error']}")
        rows = FrameRows(stored.table("frames"), stored.table("landmarks"))
        video = EditedVideo(stored.info, rows, {track["track"]: track for track in stored.tracks})
        return VideoCorrections(video, partial(self._footage_of, video))

    def _upgraded(self, publisher: Publisher) -> bool:
        """Whether the result was of an earlier format."""
        if self.catalog.manifest.is_current:
            return False
        publisher.prepare(self.catalog.find_root(None), self.catalog.manifest.settings["model"])
        self.catalog = publisher.catalog
        return True

    def _commit(
        self,
        publisher: Publisher,
        scratch: Path,
        changed: list[VideoCorrections],
        corrections: Corrections,
        undone: Sequence[int],
    ) -> Corrections:
        staged = []
        for video in (one.video for one in changed):
            with Spool(video.info["video"], self.catalog.manifest.schemas, scratch) as spool:
                for rows in video.batches():
                    spool.add(rows)
                staged.append(spool.staged(video.info, [video.track_values]))
        return publisher.commit(staged, corrections, [applied for one in changed for applied in one.applied], undone)

    def _replaced(self, video: str, correction: int) -> Replaced:
        try:
            return read_replaced(undo_file(self.catalog.out, correction), self.catalog.manifest.schemas["landmarks"])
        except DamagedFile as damage:
            advice = f"run `vidalign track --redo` on {video}, which makes it again and keeps the corrections"
            raise InputError("lost_rows", f"{damage.path}: {damage.cause}; {advice}") from None

    def _footage_of(self, video: EditedVideo) -> "Footage":
        from vidalign.jobs.correct.footage import Footage

        key = video.info["video"], video.info["fingerprint"], len(video.frames)
        if self._footage is None or self._footage[0] != key:
            settings, path = self.catalog.manifest.tracked_with, partial(self._path, video.info)
            self._footage = key, Footage(path, video.info, video.frames, settings, self._loaded_model)
        return self._footage[1]

    def _path(self, info: VideoRow) -> Source:
        root = self.catalog.find_root(None if self._root is None else source_at(self._root))
        path = file_of(source_at(root), info["video"])
        try:
            require_source(path, info)
        except InputError as error:
            raise InputError(error.code, f"{info['video']}: {error}") from None
        return path

    def _loaded_model(self) -> "Model":
        from vidalign.models.model import load_model

        return load_model(model_of(self.catalog.manifest, self._model))


class NoRows(WrongRequest):
    """The video is not in the result, or has failed."""
