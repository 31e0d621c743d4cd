"""Clips of one face, as lip distances and sound."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from vidalign.engine.units import Context
from vidalign.errors import UsageError
from vidalign.geometry.arrays import Array
from vidalign.jobs.track.pipeline import Pipeline
from vidalign.jobs.track.provenance import manifest_for
from vidalign.measures.speaking.listening import Mouths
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
    """The face that is longest and largest in view, as the listener gets it. `landmarks` tells the model."""

    def read(*_: object) -> list[Array]:
        settings = Settings(model=model)
        pipeline = Pipeline(file.name, file, settings, manifest_for(settings), Context())
        with pipeline.open() as reader:
            parts = list(pipeline.tracked(reader, None))
        frames, rows = (pa.concat_tables(tables) for tables in zip(*parts, strict=True))
        if not len(rows):
            raise UsageError(f"{file}: no face was found in it")
        mouths = Mouths.of({name: rows[name].to_numpy() for name in rows.column_names if name not in ("x", "y")})
        main = np.bincount(mouths.track, rows["box_width"].to_numpy()).argmax()
        mouths = mouths.take((mouths.track == main) & mouths.in_view)
        count = round(frames["duration"].to_numpy().sum() * SAMPLE_RATE) if heard else 0
        with closing(Sound(file, pipeline.facts["start_time"], SAMPLE_RATE, 1, 0.0, lambda: None)) as sound:
            return [mouths.time, mouths.distances, sound.between(0, count)[:, 0]]

    return Recording(person, *checkpoints.step("recording", read, file_digest(file), landmarks, heard))
