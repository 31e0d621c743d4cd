"""Scenes that are composed from the rows and the voices of real people, none of whom a speaking model learnt from."""

import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.common import DATA
from bench.dubbing import listener_to, rows_with_lips, sound_of
from pipelines.models.speaking.poor_copies import poor_copy
from pipelines.models.speaking.sounds import normalised
from vidalign.geometry.arrays import Array
from vidalign.measures.speaking.listening import LIP_COLUMNS, SYNC_OFFSET
from vidalign.measures.speaking.voice import SAMPLE_RATE

# A pattern, and the person in all of its files, or None if each has its own. av2av's 1 and 3 are people of LRS3.
TEST_PEOPLE = {
    "video/speech/voxceleb/id10001/*/*": "id10001",
    "video/speech/voxceleb/id10003/*/*": "id10003",
    "av2av/[245678].webm": None,
    "av2av/1[012].webm": None,
    "multivsr/*.mp4": None,
}
VALIDATION_PEOPLE = {
    "video/speech/voxceleb/id10002/*/*": "id10002",
    "neural_dubber/chem/gt/*.mp4": "chem",
    "spectre/*/*.mp4": None,
}
COLUMNS = "time", "track", "source", "box_width", "mouth_visible", *LIP_COLUMNS


class Face(NamedTuple):
    """One track, with its own sound. Both start at time 0."""

    person: str
    rows: dict[str, Array]
    samples: Array

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE

    def piece(self, start: float, seconds: float) -> "Face":
        times, first = self.rows["time"] - start + 1e-6, round(start * SAMPLE_RATE)
        rows = {
            name: column[(times >= 0) & (times < seconds)] for name, column in (self.rows | {"time": times}).items()
        }
        return Face(self.person, rows, self.samples[first : first + round(seconds * SAMPLE_RATE)])

    def still_unless(self, moves: Array) -> "Face":
        """In the other rows its lips are as shut as they ever are."""
        shut = np.argmin(self.rows[LIP_COLUMNS[0]])
        lips = {name: np.where(moves, self.rows[name], self.rows[name][shut]) for name in LIP_COLUMNS}
        return self._replace(rows=self.rows | lips)


class Judged(NamedTuple):
    speaks: Array  # for each row; false where `speaking` is null
    mean: float  # of `speaking`
    sync_offset: float  # NaN for null


def judged(faces: Sequence[Face], samples: Array) -> list[Judged]:
    """The faces side by side under this sound, whose RMS should be about 1."""
    rows = {name: np.concatenate([face.rows[name] for face in faces]) for name in COLUMNS}
    rows["track"] = np.repeat(range(len(faces)), [len(face.rows["time"]) for face in faces])
    order = np.argsort(rows["time"], kind="stable")
    rows = {name: column[order] for name, column in rows.items()}
    listener = listener_to(np.clip(2000 * samples, -32767, 32767))
    speaking = np.nan_to_num(np.concatenate([listener.push(rows, known_until=0.0), listener.finish()])[:, 0])
    lags = {track: values[SYNC_OFFSET] for track, values in listener.track_values().items()}
    own = (speaking[rows["track"] == track] for track in range(len(faces)))
    return [Judged(its > 0.5, its.mean(), lags.get(track, np.nan)) for track, its in enumerate(own)]


def face_in(path: Path, person: str = "", is_poor: bool = False) -> Face | None:
    """The face that is longest and largest in view, and not an interviewer's profile."""
    rows = rows_with_lips(path).landmarks
    if is_poor:
        rng = np.random.default_rng(zlib.crc32(path.read_bytes()))
        rows = rows_with_lips(poor_copy(path, float(np.median(rows["box_width"])), rng)).landmarks
    if len(rows) < 20:
        return None
    tracks, shown = rows["track"].to_numpy(), rows["box_width"].to_numpy() * np.cos(np.radians(rows["yaw"].to_numpy()))
    own = {name: rows[name].to_numpy()[tracks == np.bincount(tracks, shown).argmax()] for name in COLUMNS}
    start, end = own["time"][0], own["time"][-1] + 0.04
    return Face(person, own, normalised(sound_of(path, 0, end).astype(float))).piece(start, end - start)


class People:
    def __init__(self, patterns: dict[str, str | None]) -> None:
        self._patterns, self.faces = patterns, cache(self._faces)

    def _faces(self, is_poor: bool = False) -> list[Face]:
        clips = [(path, name) for pattern, name in self._patterns.items() for path in sorted(DATA.glob(pattern))]
        return [face for path, name in clips if (face := face_in(path, name or str(path), is_poor))]

    def draw(self, count: int, seconds: float, rng: np.random.Generator) -> list[Face]:
        """Pieces of different people, each of whom is as likely as any other who has one so long."""
        long_enough = [face for face in self.faces() if face.seconds >= seconds]
        pieces = []
        for person in rng.choice(sorted({face.person for face in long_enough}), count, replace=False):
            own = [face for face in long_enough if face.person == person]
            face = own[rng.integers(len(own))]
            pieces.append(face.piece(int(rng.uniform(0, face.seconds - seconds) * 25) / 25, seconds))
        return pieces
