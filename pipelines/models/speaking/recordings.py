"""Clips of one face, as lip distances and sound."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from vidalign.errors import UsageError
from vidalign.geometry.arrays import Array, to_points
from vidalign.jobs.in_process import track_file
from vidalign.measures.speaking.lips import lip_distances
from vidalign.measures.speaking.voice import SAMPLE_RATE
from vidalign.media.sound import Sound
from vidalign.settings import Settings
from vidalign.sources.state import file_digest
from vidalign.training.checkpoints import Checkpoints

FEWEST_ROWS = 16


class Recording(NamedTuple):
    person: str
    times: Array  # of the rows in which the mouth is in view
    distances: Array
    samples: Array  # from time 0; none where the face is not known to make the sound

    @property
    def seconds(self) -> float:
        return float(self.times[-1])

    @property
    def is_usable(self) -> bool:
        return len(self.times) >= FEWEST_ROWS


def read_recording(
    file: Path, person: str, model: Path, landmarks: str, checkpoints: Checkpoints, heard: bool
) -> Recording:
    """The face that is longest and largest in view. `landmarks` tells the model's content, for the checkpoint."""

    def read(*_: object) -> list[Array]:
        video = track_file(file, Settings(model=model, smooth=False))
        if not video.tracks:
            raise UsageError(f"{file}: no face was found in it")
        rows = video.track(max(video.tracks, key=lambda track: track["frames"] * track["median_face_size"])["track"])
        rows = rows[~(rows.mouth_visible < 0.5) & (rows.source != "interpolated")]
        count = round(video.info["duration"] * SAMPLE_RATE) if heard else 0
        with closing(Sound(file, video.info["start_time"], SAMPLE_RATE, 1, 0.0, lambda: None)) as sound:
            return [rows.time, lip_distances(to_points(rows.points)), sound.between(0, count)[:, 0]]

    return Recording(person, *checkpoints.step("recording", read, file_digest(file), landmarks, heard))
