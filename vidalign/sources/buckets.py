"""Finds objects under a prefix, which takes one listing, and puts them there."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from vidalign.errors import FetchError, InputError, UsageError, VidalignError
from vidalign.sources.kinds import SOURCE_CODE_ENDINGS, ending_of, is_hidden, is_source_code
from vidalign.sources.remote.path import RemotePath
from vidalign.sources.remote.store import FOLDER, Status
from vidalign.sources.source import Source

PACKET_BYTES = 188, 192, 204  # of transport streams
LARGEST_SOURCE_CODE = 1 << 20


def any_exists(paths: list[RemotePath]) -> bool:
    """If the store gives none of them, its reason ends the job."""
    exists, refusals = False, []
    for path in paths:
        try:
            exists |= path.exists()
        except FetchError as error:
            refusals.append(f"{path}: {error}")
    if refusals and not exists:
        raise VidalignError(refusals[0])
    return exists


def as_stored(path: RemotePath) -> RemotePath:
    """With its accents as the key has them: composed, or separate as macOS saves them."""
    with suppress(FetchError):
        forms = (RemotePath(path.store, unicodedata.normalize(form, path.key)) for form in ("NFC", "NFD"))
        return path if path.exists() else next((form for form in forms if form != path and form.exists()), path)
    return path


def is_prefix(path: RemotePath) -> bool:
    """One that cannot be looked up is taken for an object, which then fails with the reason."""
    with suppress(FetchError):
        return path.is_dir()
    return False


def objects_in(prefix: RemotePath, endings: frozenset[str]) -> list[RemotePath]:
    names = (name for name in prefix.files() if ending_of(name) in endings and not _is_hidden(name))
    return [path for path in (prefix / name for name in names) if not _is_source_code(path)]


def folders_of(pictures: list[RemotePath]) -> list[RemotePath]:
    """Each knows its pictures, so that it need not be listed again."""
    folders: dict[str, dict[str, Status]] = defaultdict(dict)
    for picture in pictures:
        folders[picture.key.rpartition("/")[0]][picture.name] = picture.stat()
    return [RemotePath(pictures[0].store, key, FOLDER, files) for key, files in folders.items()]


def common_prefix(folders: list[str]) -> str:
    """Of addresses that end in a slash. For several buckets it is `s3://`."""
    return os.path.commonprefix(folders).rpartition("/")[0] + "/"  # noqa: RUF071, since `commonpath` drops a `//`


def uploader(prefix: Source, own_names: set[str]) -> Callable[[Path, Path], None]:
    """Gives a file its name under a prefix, which must hold no other names than these."""
    from vidalign.sources.remote.s3 import S3

    assert isinstance(prefix, RemotePath)
    as_object = RemotePath(prefix.store, prefix.key.removesuffix("/"))
    with suppress(FetchError):  # A grant on the prefix does not cover it.
        if as_object.is_file() and as_object.stat().st_size:  # Some stores would turn it into a folder.
            raise UsageError(f"{as_object}: is an object; choose another prefix")

    def require_nothing_else() -> None:
        if others := sorted(set(prefix.afresh().files()) - own_names):
            raise UsageError(f"{prefix}: is not empty (it holds {others[-1]}); empty it, or choose another prefix")

    def upload(file: Path, name: Path) -> None:
        require_nothing_else()  # Another job may be publishing there.
        S3().upload(file, (prefix / name).key)

    require_nothing_else()
    return upload


def _is_hidden(name: str) -> bool:
    return any(is_hidden(part) and part not in (".", "..") for part in name.split("/"))


def _is_source_code(path: RemotePath) -> bool:
    """A transport stream is nearly always known by its size, without a request."""
    size = path.stat().st_size
    if ending_of(path.name) not in SOURCE_CODE_ENDINGS or size > LARGEST_SOURCE_CODE:
        return False
    with suppress(InputError):
        return all(size % packet for packet in PACKET_BYTES) and is_source_code(path)
    return False
