"""What the page may change, all of it through the corrector, and what it can undo and redo."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from vidalign.arguments import check_argument
from vidalign.errors import UsageError, VidalignError
from vidalign.export.reports.tracks import Item
from vidalign.jobs.correct.corrector import Corrector
from vidalign.jobs.correct.requests import Listed
from vidalign.review.live_result import READ_ONLY, LiveResult, edition_of
from vidalign.store.catalog import Catalog
from vidalign.store.corrections import Correction, Request

PATIENCE = 5.0  # seconds for which a change waits for another job's commit
STALE = "Another job has changed {}, so nothing was changed. Look at it as it is now, and try again."
Editions = dict[str, str | None]  # by video


class Step(NamedTuple):
    """One act of the user's."""

    requests: list[Request]
    before: Editions  # of the videos whose track ids they use
    after: Editions
    made: list[Correction]

    @property
    def in_words(self) -> str:
        more = f", and {len(self.made) - 1} more" if len(self.made) > 1 else ""
        return self.made[0].described + more


class Changes:
    """Each public method is an address."""

    def __init__(self, live: LiveResult) -> None:
        self._live, self._corrector = live, Corrector(live.out, live.root, live.model, PATIENCE)
        self._lock = threading.Lock()
        self._done: list[Step] = []
        self._undone: list[Step] = []

    def history(self) -> Item:
        return {"undo": bool(self._done), "redo": bool(self._undone)}

    def corrections(self, video: str) -> list[Item]:
        """The latest first."""
        return [
            {"id": one.id, "text": replace(one.request, video=None).described, "found": one.found}
            for one in reversed(self._corrector.in_force(video))
        ]

    def warm_up(self) -> None:
        """What stands in the way is told when a correction needs the model."""
        with suppress(VidalignError), self._lock:
            if not self._live.is_read_only:
                self._corrector.warm_up()

    def begin_drag(self, video: str, frame: int) -> None:
        """Decodes while the user drags."""
        with suppress(VidalignError), self._lock:
            self._corrector.decode_around(video, frame)

    def apply(self, requests: list, editions: dict) -> Item:
        wanted = list(map(_request, requests))
        with self._changing():
            step = self._made(wanted, {one.video: editions.get(one.video) for one in wanted if one.video is not None})
            if not step.made:
                return {"said": "That was so already."}
            self._done.append(step)
            self._undone.clear()
        first = step.made[0]
        track = first.tracks[0] if first.action == "face" and first.tracks else first.new_track
        return {"said": f"Done. {step.in_words}", "video": first.video, "track": track}

    def undo(self) -> Item:
        with self._changing():
            if not self._done:
                return {"said": "There is nothing to undo."}
            step, snapshot = self._done[-1], self._live.now()
            is_as_left = _editions(snapshot.result.catalog, step.after) == step.after
            in_force = {one.id for one in self._corrector.in_force()}  # Another job may have taken some back.
            if ids := [one.id for one in step.made if one.id in in_force]:
                self._corrector.undo(ids)
            if is_as_left:  # Its ids then mean what they did, though an upgrade may have given a new edition.
                step = step._replace(before=_editions(self._corrector.catalog, step.before))
            self._done.pop()
            self._undone.append(step)
        return {"said": f"Undone. {step.in_words}"}

    def redo(self) -> Item:
        with self._changing():
            if not self._undone:
                return {"said": "There is nothing to redo."}
            earlier = self._undone[-1]
            step = self._made(earlier.requests, earlier.before)
            self._undone = [_with_new_people(later, earlier, step) for later in self._undone[:-1]]
            if step.made:
                self._done.append(step)
        return {"said": f"Redone. {earlier.in_words}"}

    def take_back(self, correction: int) -> Item:
        """Any correction in force, whenever it was made."""
        with self._changing():
            (undone,) = self._corrector.undo([correction])
            steps = (step._replace(made=[one for one in step.made if one.id != correction]) for step in self._done)
            self._done, self._undone = [step for step in steps if step.made], []
        return {"said": f"Taken back. {undone.described}"}

    @contextmanager
    def _changing(self) -> Iterator[None]:
        if self._live.is_read_only:
            raise VidalignError(READ_ONLY)
        with self._lock, self._live.changing():
            yield

    def _made(self, requests: list[Request], before: Editions) -> Step:
        """Tracks that are moved to no person all go to one new person."""
        gathers = len(requests) > 1 and all(one.action == "move" and one.person is None for one in requests)
        made = self._applied(requests[:1] if gathers else requests, before)
        if gathers and made:
            others = [replace(one, person=made[0].new_person) for one in requests[1:]]
            try:
                made += self._applied(others, _editions(self._corrector.catalog, before))
            except VidalignError:
                self._corrector.undo([made[0].id])
                raise
        return Step(requests, before, _editions(self._corrector.catalog, before), made)

    def _applied(self, requests: list[Request], editions: Editions) -> list[Correction]:
        unchecked = dict(editions)

        def read(catalog: Catalog, *_: object) -> list[Listed]:
            """Under the result's lock. It is called again after an upgrade, which gives new editions."""
            while unchecked:
                video, edition = unchecked.popitem()
                if edition != edition_of(catalog, video):
                    raise VidalignError(STALE.format(video))
            return list(map(Listed, requests))

        return self._corrector.apply_read(read)


def _editions(catalog: Catalog, videos: Iterable[str]) -> Editions:
    return {video: edition_of(catalog, video) for video in videos}


def _request(fields: Item) -> Request:
    try:
        request = Request(**fields)
    except (TypeError, ValueError) as error:
        raise UsageError(f"not a correction: {error}") from None
    for text in "action", "video", "name":  # The corrector checks the numbers.
        check_argument(text, getattr(request, text), str | None)
    return request


def _with_new_people(later: Step, earlier: Step, redone: Step) -> Step:
    """No id is given twice, so a person who is made again has another."""
    ids = {old.new_person: new.new_person for old, new in zip(earlier.made, redone.made, strict=False)} | {None: None}
    requests = [
        replace(one, person=ids.get(one.person, one.person), other_person=ids.get(one.other_person, one.other_person))
        for one in later.requests
    ]
    return later._replace(requests=requests)
