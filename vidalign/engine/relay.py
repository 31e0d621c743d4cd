"""Gives a cluster's workers the driver's disk, through Ray and in bounded pieces.

A worker cannot call the driver, so an actor holds its questions until the driver takes them.
"""

import asyncio
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from vidalign.engine.units import Access, DriverDisk, Unit
from vidalign.errors import REPLACED, FetchError, InputError, VidalignError, reading_input
from vidalign.sources.kinds import is_numbered_picture
from vidalign.sources.remote.store import Status
from vidalign.sources.source import Source, as_seen_by
from vidalign.store.keys import digest

PIECE_BYTES = 2 << 20
QUESTIONS_AT_ONCE = 16
STOPPED = "the job has stopped"
Question = tuple[str, tuple[Any, ...]]  # a method of `ServedDisk`, and its arguments

unanswered: set[Future] = set()  # this process's questions; while there are any, it is not hung


class Piece(NamedTuple):
    name: str
    offset: int
    data: bytes


class Relay:
    """The actor. Any question may be asked twice, so it needs no memory of a life before a restart."""

    def __init__(self) -> None:
        self._questions: list[tuple[bytes, Question]] = []
        self._answers: dict[bytes, asyncio.Future] = {}
        self._news = asyncio.Event()
        self._has_stopped = False

    async def ask(self, question: Question) -> Any:
        if self._has_stopped:
            return (VidalignError(STOPPED),)
        ticket = os.urandom(8)
        self._answers[ticket] = answer = asyncio.get_running_loop().create_future()
        self._questions.append((ticket, question))
        self._news.set()
        return await answer

    async def take(self) -> list[tuple[bytes, Question]]:
        while not self._questions and not self._has_stopped:
            self._news.clear()
            await self._news.wait()
        taken, self._questions = self._questions[:QUESTIONS_AT_ONCE], self._questions[QUESTIONS_AT_ONCE:]
        return taken

    async def answer(self, ticket: bytes, answer: Any) -> None:
        if ticket in self._answers:
            self._answers.pop(ticket).set_result((answer,))  # In a tuple, or Ray would raise an error that is one.

    async def stop(self) -> None:
        self._has_stopped = True
        self._news.set()
        for ticket in list(self._answers):
            await self.answer(ticket, VidalignError(STOPPED))

    async def has_stopped(self) -> bool:
        return self._has_stopped


class ServedDisk:
    """In the driver. A failure to read costs one input. A failure to write ends the job, as does a path not its own."""

    def __init__(self, access: Access) -> None:
        self._inputs: set[str] = set()
        self._reads = set(map(str, access.reads))
        self._scratch = [Path(os.path.realpath(folder)) for folder in access.writes]
        self._inboxes: set[Path] = set()

    def allow(self, unit: Unit) -> None:
        self._inputs.add(str(unit.path))

    def answer(self, question: Question) -> Any:
        methods: dict[str, Callable[..., Any]] = {
            method.__name__: method for method in (self.status, self.files, self.read, self.write, self.unpack)
        }
        try:
            _require(question[0] in methods, question[0])
            return methods[question[0]](*question[1])
        except InputError as error:
            return FetchError(error.code, error.reason)
        except VidalignError as refusal:
            return refusal

    def status(self, path: str) -> Status | None:
        _require(self._may_read(path) or path in map(os.path.dirname, self._reads), path)
        with reading_input():
            return _status_of(path)

    def files(self, folder: str) -> dict[str, Status]:
        """Only those that lie directly in it, and may be read."""
        folder = folder.removesuffix("/")
        _require(folder in self._inputs or folder in self._reads or self._is_scratch(folder), folder)
        with reading_input():
            paths = {name: os.path.join(folder, name) for name in os.listdir(folder)}
            found = {name: _status_of(path) for name, path in paths.items() if self._may_read(path)}
        return {name: status for name, status in found.items() if status and stat.S_ISREG(status.st_mode)}

    def read(self, path: str, version: str, start: int, stop: int) -> bytes:
        _require(self._may_read(path), path)
        with reading_input(), open(path, "rb") as file:
            file.seek(start)
            data = file.read(stop - start)
            if Status.of(os.fstat(file.fileno())).version != version:
                raise FetchError(*REPLACED)
        return data

    def write(self, inbox: Path, pieces: list[Piece]) -> None:
        for path in inbox.parent, inbox, *(inbox / piece.name for piece in pieces):
            _require(self._is_scratch(path), path)
        self._inboxes.add(inbox)
        inbox.mkdir(parents=True, exist_ok=True)
        for name, offset, data in pieces:
            with (inbox / name).open("r+b" if offset else "wb") as file:
                file.seek(offset)
                file.write(data)

    def unpack(self, inbox: Path) -> None:
        """Only now do its files get their places, so a worker that dies leaves none half written."""
        if inbox in self._inboxes:
            for name in os.listdir(inbox):
                (inbox / name).replace(inbox.parent / name)
            inbox.rmdir()
            self._inboxes.remove(inbox)

    def close(self) -> None:
        for inbox in self._inboxes:
            shutil.rmtree(inbox, ignore_errors=True)

    def _may_read(self, path: str) -> bool:
        """An input is known by its name, since the user may have made it a link. A sequence is its pictures."""
        folder, name = os.path.split(path)
        if path in self._inputs or path in self._reads or (folder in self._inputs and is_numbered_picture(name)):
            return True
        return (folder in self._reads and name != os.pardir) or self._is_scratch(path)

    def _is_scratch(self, path: str | Path) -> bool:
        """By where it leads, past links and `..`."""
        return any(map(Path(os.path.realpath(path)).is_relative_to, self._scratch))


def _require(is_allowed: bool, asked: object) -> None:
    if not is_allowed:
        raise VidalignError(f"a worker asked for {asked}, which is not among the job's inputs and folders")


class DriverStore(NamedTuple):
    """In a worker: the driver's files, by their paths there."""

    relay: Any
    scheme: str = ""

    def status(self, key: str) -> Future[Status | None]:
        return self.ask("status", key)

    def files(self, folder: str) -> dict[str, Status]:
        return self.ask("files", folder).result()

    def read(self, key: str, version: str, start: int, stop: int) -> Future[bytes]:
        return self.ask("read", key, version, start, stop)

    def ask(self, method: str, *arguments: Any) -> Future[Any]:
        """Waiting on a future, unlike `ray.get`, keeps the task's core from being given to another."""
        answered: Future[Any] = Future()

        def on_reply(reply: Future) -> None:
            unanswered.discard(answered)
            (answer,) = (VidalignError(STOPPED),) if reply.exception() else reply.result()
            if isinstance(answer, VidalignError):
                answered.set_exception(answer)
            else:
                answered.set_result(answer)

        unanswered.add(answered)
        self.relay.ask.remote((method, arguments)).future().add_done_callback(on_reply)
        return answered


class RelayedDisk(DriverDisk):
    """In a worker, for one unit. A file that the node sees as the driver does is read where it is."""

    def __init__(self, relay: Any, node_folder: Path) -> None:
        self._store, self._node_folder = DriverStore(relay), node_folder
        self._outboxes: dict[Path, Path] = {}  # by the driver's folder

    def readable(self, path: Source) -> Source:
        return as_seen_by(self._store, path)

    def copy(self, path: Path) -> Path:
        """Once for each node."""
        try:
            source = self.readable(path)
            return path if source == path else self._copied(source)
        except (InputError, OSError) as error:
            raise VidalignError(f"cannot copy {path} to a Ray node: {error}") from error

    def outbox(self, folder: Path) -> Path:
        if folder not in self._outboxes:
            self._node_folder.mkdir(parents=True, exist_ok=True)
            self._outboxes[folder] = Path(tempfile.mkdtemp(dir=self._node_folder))
        return self._outboxes[folder]

    def deliver(self) -> None:
        """Hand the outboxes' files to the driver, waiting for each piece to be written."""
        for folder, outbox in self._outboxes.items():
            if any(outbox.iterdir()):
                inbox = folder / f".incoming-{os.urandom(8).hex()}"
                for pieces in _bundles(outbox):
                    self._store.ask("write", inbox, pieces).result()
                self._store.ask("unpack", inbox).result()

    def close(self) -> None:
        for outbox in self._outboxes.values():
            shutil.rmtree(outbox, ignore_errors=True)

    def _copied(self, source: Source) -> Path:
        files: list[Source] = list(source.iterdir()) if source.is_dir() else [source]
        folder = self._node_folder / digest(ascii(sorted((str(file), file.stat()) for file in files)))
        self._node_folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                partial = folder.with_suffix(".partial")
                partial.mkdir(exist_ok=True)
                for file in files:
                    with file.open("rb") as remote, (partial / file.name).open("wb") as local:
                        shutil.copyfileobj(remote, local, PIECE_BYTES)
                partial.rename(folder)
        return folder if source.is_dir() else folder / source.name


def _bundles(folder: Path) -> Iterator[list[Piece]]:
    """A large file goes in several, and small files go together."""
    pieces: list[Piece] = []
    room = PIECE_BYTES
    for path in folder.iterdir():
        with path.open("rb") as file:
            for offset in range(0, max(1, path.stat().st_size), PIECE_BYTES):
                piece = Piece(path.name, offset, file.read(PIECE_BYTES))
                if len(piece.data) > room:
                    yield pieces
                    pieces, room = [], PIECE_BYTES
                pieces.append(piece)
                room -= len(piece.data)
    yield pieces


def _status_of(path: str) -> Status | None:
    try:
        return Status.of(os.stat(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
