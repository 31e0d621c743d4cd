"""Who speaks, and by how much the sound lags: figures for docs/figures.md.

The speakers are VoxCeleb's, whom the model never saw. Faces are judged one by one, so a face's rows under another
clip's sound give what it would get beside that speaker.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.common import DATA, clip, main, percent, table
from bench.dubbing import listener_to, rows_with_lips, sound_of
from pipelines.models.speaking.sounds import music
from vidalign.geometry.arrays import Array
from vidalign.jobs.track.pipeline import filled
from vidalign.measures.speaking import MEASURE
from vidalign.measures.speaking.voice import SAMPLE_RATE
from vidalign.store.rows import FrameRows
from vidalign.store.schema import with_column

VOXCELEB = DATA / "video/speech/voxceleb"
TEST_PEOPLE = "id10001", "id10003"  # The third person serves for validation.
RIVALS = 8  # unheard talkers for each heard one


class Face(NamedTuple):
    """One track, from `start` in its file."""

    path: Path
    rows: pa.Table
    start: float
    seconds: float

    @property
    def person(self) -> str:
        return self.path.parent.parent.name

    def pieces(self, seconds: float) -> list["Face"]:
        starts = self.start + seconds * np.arange(int(self.seconds / seconds + 1e-6))
        return [self._replace(start=float(start), seconds=seconds) for start in starts]

    def sound(self, lag: float = 0.0) -> Array:
        return sound_of(self.path, self.start - lag, self.seconds)

    def under(self, samples: Array) -> tuple[Array, float | None]:
        """Its `speaking`, with 0 for null, and its `sync_offset`."""
        time = pc.field("time")
        rows = self.rows.filter((time >= self.start) & (time < self.start + self.seconds))
        rows = with_column(rows, "time", pc.subtract(rows["time"], self.start))
        listener = listener_to(samples)
        (judged,) = filled(iter([FrameRows(rows.select(["time"]), rows)]), MEASURE, listener)
        offsets = (values["sync_offset"] for values in listener.track_values().values())
        return judged.landmarks["speaking"].fill_null(0).to_numpy(), next(offsets, None)


def face_in(path: Path) -> Face:
    """The face that is longest and largest in view, and not an interviewer's profile."""
    rows = rows_with_lips(path).landmarks
    shown = rows["box_width"].to_numpy() * np.cos(np.radians(rows["yaw"].to_numpy()))
    track = np.bincount(rows["track"].to_numpy(), shown).argmax()
    rows = rows.filter(pc.field("track") == track)
    start, end = rows["time"].to_numpy()[[0, -1]]
    return Face(path, rows, start, end - start)


@cache
def speakers() -> list[Face]:
    return [face_in(path) for person in TEST_PEOPLE for path in sorted((VOXCELEB / person).rglob("*.mp4"))]


def rivals() -> None:
    """Of two talking faces, the heard one and another person."""
    rng, rows = np.random.default_rng(0), []
    for seconds in 3, 5, 7:
        pieces = [piece for face in speakers() for piece in face.pieces(seconds)]
        wins, heard, unheard = [], [], []
        for piece in pieces:
            sound, others = piece.sound(), [other for other in pieces if other.person != piece.person]
            heard.append(piece.under(sound)[0])
            for other in rng.permutation(len(others))[:RIVALS]:
                unheard.append(others[other].under(sound)[0])
                wins.append(heard[-1].mean() > unheard[-1].mean())
        rows.append([f"{seconds} s", len(wins), percent(np.mean(wins)), _share(heard), _share(unheard)])
    table(["Clips of", "Pairs", "The heard one scores higher", "Its frames over 0.5", "The other's"], rows)


def bystanders() -> None:
    """Frames over 0.5 of faces that are not heard."""
    rng, rows = np.random.default_rng(0), []
    voices = [face.sound() for face in speakers()]
    labels = {
        "Pulls faces, under a voice-over": clip("expressions_hand_occlusion"),
        "Turns and covers his face, under a voice-over": DATA / "video/boxes/faceocc2/video.mp4",
        "Talks and laughs, under a voice-over": clip("three_people_office"),
    }
    for label, path in labels.items():
        face = face_in(path)
        voice_overs = (np.concatenate([voices[number] for number in rng.permutation(len(voices))]) for _ in range(10))
        rows.append([label, _share([face.under(voice_over)[0] for voice_over in voice_overs])])
    tunes = [face.under(2000 * music(round(face.seconds * SAMPLE_RATE), rng))[0] for face in speakers()]
    rows.append(["Talks, under made-up music", _share(tunes)])
    recorded = sound_of(clip("stage_cuts_lowlight"), 0, 10)
    rows.append(["Talks, under someone's rap", _share([face.under(np.tile(recorded, 3))[0] for face in speakers()])])
    table(["A face that", "Frames over 0.5"], rows)


def sync() -> None:
    """5 s of speech, shifted to lag by up to half a second either way."""
    # A recording's own lag is unknown, so it is taken as the median of `sync_offset` over its whole clips, or as 0.
    found: dict[Path, list[float | None]] = {}
    for face in speakers():
        found.setdefault(face.path.parent, []).append(face.under(face.sound())[1])
    known = {folder: [lag for lag in lags if lag is not None] for folder, lags in found.items()}
    own_lags = {folder: np.median(lags or [0.0]) for folder, lags in known.items()}
    errors = []
    for piece in (piece for face in speakers() for piece in face.pieces(5)):
        for lag in -0.5, -0.3, -0.1, 0.0, 0.1, 0.3, 0.5:
            offset = piece.under(piece.sound(lag - own_lags[piece.path.parent]))[1]
            errors.append(np.nan if offset is None else abs(offset - lag))
    close, null = np.mean(np.array(errors) <= 0.04), np.isnan(errors).mean()
    header = ["Trials", "Within 40 ms", "Further off", "Null", "Median error, ms"]
    table(header, [[len(errors), *map(percent, (close, 1 - close - null, null)), round(1000 * np.nanmedian(errors))]])
    print("\nThe recordings' own lags:", *(f"{lag:.2f}" for lag in sorted(own_lags.values())))


def _share(speaking: list[Array]) -> str:
    return percent(np.mean(np.concatenate(speaking) > 0.5))


if __name__ == "__main__":
    main(rivals, bystanders, sync)
