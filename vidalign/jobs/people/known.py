"""Reads the photos of `--known`, and whose they are: `NAME.jpg`, or any photos under `NAME/`."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path, PurePosixPath
from typing import ClassVar, NamedTuple

import numpy as np

from vidalign.engine.driver import Job, drive
from vidalign.engine.progress import Tally
from vidalign.engine.units import Context, Placement, Unit
from vidalign.errors import InputError, UsageError
from vidalign.geometry.arrays import Array, to_points
from vidalign.jobs.people.embedder import Embedder
from vidalign.jobs.photos import faces_in
from vidalign.settings import Settings
from vidalign.sources.finding import files_under, name_files
from vidalign.sources.kinds import PHOTO_ENDINGS, ending_of

ENDINGS = PHOTO_ENDINGS | {".gif"}
MIN_CONFIDENCE = 0.1  # A pattern on a shirt can pass the detector, but fits no face.
# Shares of the embedder's usual threshold, under which photos probably, and surely, show different people.
PROBABLY_STRANGERS, SURELY_STRANGERS = 0.65, 0.35
MOST_COMPARED = 200  # photos of one folder
# What Windows, macOS and browsers add to the name of a second file: `Ann (1)`, `Ann - Copy`, `Ann copy 2`.
COPY_MARK = re.compile(r"(?<=\S)(\s*\((\d{1,3}|copy)\)|(\s+-)?\s+copy(\s+\d+)?)+$", re.IGNORECASE)
LAST_NUMBER = re.compile(r"(?<=[^\W\d_])[\s_-]*\d+$")


class KnownFace(NamedTuple):
    name: str
    embedding: Array


class KnownPhotos(NamedTuple):
    faces: list[KnownFace]
    passed_over: list[str]  # the files that are no photos


@dataclass(frozen=True)
class EmbedPhoto:
    settings: Settings
    embedder: Embedder
    compiles: ClassVar = True

    def __call__(self, unit: Unit[None], context: Context) -> Array:
        from vidalign.geometry.frame import Geometry, Orientation
        from vidalign.jobs.people.chips import chip_of, embed
        from vidalign.media.colour import Picture
        from vidalign.media.photo import read_photo_in_worker

        faces = faces_in(read_photo_in_worker(unit.path), self.settings)  # the very faces that `align` finds
        points = faces.points[faces.confidence >= MIN_CONFIDENCE]
        if len(points) != 1:
            raise InputError("too_many_faces", f"it shows {len(points)} faces" if len(points) else "it shows no face")
        bgr = read_photo_in_worker(unit.path, colour=True)
        picture = Picture(bgr, Geometry.of(bgr.shape[:2], Orientation()))
        return embed(self.embedder, chip_of(picture, to_points(points[0])))


class KnownJob(Job[None, Array]):
    def __init__(self, task: EmbedPhoto, photos: dict[str, Path]) -> None:
        self.task = task
        self.names = self._photos = photos
        self.embeddings: dict[str, Array] = {}

    def plan(self, photo: str) -> Unit[None]:
        return Unit(photo, self._photos[photo], None)

    def finish(self, unit: Unit[None], embedding: Array) -> Tally:
        self.embeddings[unit.name] = embedding
        return Tally()


def read_known(folder: Path, task: EmbedPhoto, placement: Placement) -> KnownPhotos:
    """Every photo that cannot be used is named in one error."""
    if not folder.is_dir():
        raise UsageError(f"--known {folder}: no such folder; it holds NAME.jpg, or photos in NAME/")
    files = name_files(files_under(str(folder)), str(folder))
    photos = {name: Path(str(path)) for name, path in files.items() if ending_of(name) in ENDINGS}
    if not photos:
        raise UsageError(f"--known {folder}: holds no file with an ending such as .jpg")
    job, here = KnownJob(task, photos), Placement(None if placement.ray else placement.workers)
    problems = [f"{folder / photo}: {reason}" for photo, _, reason in drive(job, here, Tally()).problems]
    if problems:
        raise UsageError(
            "\n".join([*sorted(problems), "each photo of --known must show one face; crop or remove these"])
        )
    faces = named_faces(folder, dict(sorted(job.embeddings.items())), task.embedder.usual_threshold)
    return KnownPhotos(faces, [name for name in files if name not in photos])


def named_faces(folder: Path, embeddings: dict[str, Array], threshold: float) -> list[KnownFace]:
    """`embeddings` are by the photos' paths from the folder. Where those leave a doubt, the faces decide."""
    entries = _entries(embeddings)
    for entry, photos in entries.items():
        likeness = _likeness_within(photos) / threshold
        if len(entries) == 1 and likeness < PROBABLY_STRANGERS and all(map(_is_a_name, _entries(photos))):
            return named_faces(folder / entry, photos, threshold)  # Unzipping adds such a folder.
        if likeness < SURELY_STRANGERS:
            raise UsageError(
                f"{folder / entry}: its photos show different people, but a folder of --known is one person's. "
                "Put each photo directly in --known, as NAME.jpg; further ones can be NAME (2).jpg"
            )
    return _without_numbering(_by_entry(embeddings), threshold)


def _without_numbering(faces: list[KnownFace], threshold: float) -> list[KnownFace]:
    """`Ann 1` and `Ann 2` are Ann, but `Speaker 1` and `Speaker 2` are two people."""
    by_stem: dict[str, list[KnownFace]] = defaultdict(list)
    for face in faces:
        by_stem[LAST_NUMBER.sub("", face.name)].append(face)
    renamed = []
    for stem, namesakes in by_stem.items():
        is_numbered = len({face.name for face in namesakes}) > 1
        if is_numbered and _likeness_between(namesakes) >= PROBABLY_STRANGERS * threshold:
            namesakes = [face._replace(name=stem) for face in namesakes]
        renamed += namesakes
    return renamed


def _entries(embeddings: dict[str, Array]) -> dict[str, dict[str, Array]]:
    """For each file or folder at the top, the photos by their paths from there. A file's own path is empty."""
    entries: dict[str, dict[str, Array]] = defaultdict(dict)
    for path, embedding in embeddings.items():
        entry, _, rest = path.partition("/")
        entries[entry][rest] = embedding
    return entries


def _by_entry(embeddings: dict[str, Array]) -> list[KnownFace]:
    """Each photo under the name of the file or folder at the top."""
    return [
        KnownFace(_cleaned(path.partition("/")[0], is_file="/" not in path), embedding)
        for path, embedding in embeddings.items()
    ]


def _likeness_within(photos: dict[str, Array]) -> float:
    """Between the entries of a folder; or, where it holds only a folder, of that."""
    entries = _entries(photos)
    if len(entries) == 1:
        return _likeness_within(*entries.values()) if len(photos) > 1 else 1.0
    faces = _by_entry(photos)
    by_stem = [face._replace(name=LAST_NUMBER.sub("", face.name)) for face in faces]
    return _likeness_between(by_stem if len({face.name for face in by_stem}) > 1 else faces)


def _likeness_between(faces: list[KnownFace]) -> float:
    """The median cosine of the pairs of photos that have different names."""
    pairs = combinations(faces[:: 1 + len(faces) // MOST_COMPARED], 2)
    cosines = [float(first.embedding @ second.embedding) for first, second in pairs if first.name != second.name]
    return float(np.median(cosines or [1.0]))


def _is_a_name(entry: str) -> bool:
    """Not `1.jpg`, nor a camera's `IMG_0042.jpg`."""
    return any(map(str.isalpha, PurePosixPath(entry).stem)) and not re.search(r"^[A-Z_-]{0,5}\d{4}", entry)


def _cleaned(entry: str, is_file: bool) -> str:
    while is_file and ending_of(entry) in ENDINGS:  # Where endings are hidden, people type one more.
        entry = entry.rpartition(".")[0]
    name = COPY_MARK.sub("", entry.strip())
    return unicodedata.normalize("NFC", name)  # macOS stores an accent apart from its letter.
