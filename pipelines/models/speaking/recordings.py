"""Clips of one face, as lip distances and sound."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pipelines.models.speaking.corpus import PersonClip
from pipelines.models.speaking.poor_copies import poor_copy
from vidalign.engine.units import Context
from vidalign.errors import UsageError
from vidalign.geometry.arrays import Array
from vidalign.jobs.track.pipeline import Pipeline
from vidalign.jobs.track.provenance import manifest_for
from vidalign.measures.speaking.listening import Mouths
from vidalign.measures.speaking.voice import SAMPLE_RATE
from vidalign.media.sound import Sound
from vidalign.models.folder import ALIGNER, DETECTOR, ModelFolder
from vidalign.settings import Settings
from vidalign.sources.source import VideoInput
from vidalign.sources.state import file_digest
from vidalign.store.rows import FrameRows
from vidalign.training.checkpoints import Checkpoints, digest

FEWEST_ROWS = 16


class Recording(NamedTuple):
    person: str
    times: Array  # of the rows in which the mouth is in view
    distances: Array
    face_widths: Array
    samples: Array  # from time 0; none where the face is not known to make the sound

    @property
    def seconds(self) -> float:
        return float(self.times[-1])


class Recorder:
    """Tracks clips with a model, and keeps what it found."""

    def __init__(self, model: Path, checkpoints: Checkpoints) -> None:
        folder = ModelFolder.open(model)
        self._landmarks = digest(folder.checksums[ALIGNER], folder.checksums[DETECTOR], folder.thresholds)
        self._settings, self._checkpoints = Settings(model=model), checkpoints
        self._manifest = manifest_for(self._settings)

    def recordings(self, clips: Sequence[PersonClip], poor_copies: int, heard: bool = True) -> list[Recording]:
        """Of each clip and its poor copies, if the mouth can be followed in them."""
        found = []
        for file, person in clips:
            key = file_digest(file), self._landmarks, poor_copies, heard
            samples, *lips = self._checkpoints.step("lips", partial(self._read, file), *key)
            found += [Recording(person, rows[:, 0], rows[:, 2:], rows[:, 1], samples) for rows in lips]
        return [recording for recording in found if len(recording.times) >= FEWEST_ROWS]

    def _read(self, file: Path, content: str, landmarks: str, poor_copies: int, heard: bool, *_: object) -> list[Array]:
        """The samples, and then the lips in each version."""
        pipeline, (frames, rows) = self._tracked(file)
        if not len(rows):
            raise UsageError(f"{file}: no face was found in it")
        count = round(frames["duration"].to_numpy().sum() * SAMPLE_RATE) if heard else 0
        with closing(Sound(file, pipeline.facts["start_time"], SAMPLE_RATE, 1, 0.0, lambda: None)) as sound:
            arrays = [sound.between(0, count)[:, 0], _main_lips(rows)]
        rng, face_width = self._checkpoints.rng(content), float(np.median(rows["box_width"].to_numpy()))
        for _copy in range(poor_copies):
            poor_rows = self._tracked(poor_copy(file, face_width, rng))[1].landmarks
            arrays += [_main_lips(poor_rows)] if len(poor_rows) else []
        return arrays

    def _tracked(self, video: VideoInput) -> tuple[Pipeline, FrameRows]:
        pipeline = Pipeline("clip", video, self._settings, self._manifest, Context())
        with pipeline.open() as reader:
            parts = list(pipeline.tracked(reader, None))
        return pipeline, FrameRows(*map(pa.concat_tables, zip(*parts, strict=True)))


def _main_lips(rows: pa.Table) -> Array:
    """Times, widths and distances of the face that is longest and largest in view, as the listener gets them."""
    mouths = Mouths.of({name: rows[name].to_numpy() for name in rows.column_names if name not in ("x", "y")})
    main = np.bincount(mouths.track, rows["box_width"].to_numpy()).argmax()
    mouths = mouths.take((mouths.track == main) & mouths.in_view)
    return np.column_stack([mouths.time, mouths.face_width, mouths.distances])
