"""What a worker does with one video: an embedding for each track, and which tracks share a frame."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from vidalign.engine.units import Access, Context, Unit
from vidalign.geometry.arrays import Array
from vidalign.jobs.people.embedder import Embedder
from vidalign.jobs.people.embeddings import SCHEMA
from vidalign.jobs.people.views import View, ViewChooser, views_wanted
from vidalign.jobs.result_videos import VideoRows
from vidalign.store.arrays import Landmarks
from vidalign.store.result_video import ResultVideo, result_files

MIN_SHARPNESS = 0.05  # about a blur of 3 px in a chip, past which strangers come to look alike
COVERED_WEIGHT = 0.85  # Masked strangers look alike too, so a covered face must match more closely.
MIN_SHARE_OF_BEST = 0.5  # a view that is much worse than its track's best only adds noise


class Chip(NamedTuple):
    quality: float
    weight: float
    pixels: Array


@dataclass(frozen=True)
class EmbedVideo:
    out: Path
    embedder: Embedder

    @property
    def access(self) -> Access:
        return Access([*result_files(self.out), self.embedder.path])

    def __call__(self, unit: Unit[VideoRows], context: Context) -> pa.Table:
        video = unit.work.open(unit, context)
        chooser = ViewChooser(video.tracks, video.decoding_starts())
        seen_with: dict[int, set[int]] = defaultdict(set)
        for faces in video.faces(video.chosen("all")):
            chooser.add(faces)
            for together in _sharing_a_frame(faces):
                for track in together:
                    seen_with[track].update(together)
        embedder = self.embedder._replace(path=context.disk.copy(self.embedder.path))
        embeddings = dict(self._embeddings(embedder, video, chooser.chosen(len(video.frames))))
        rows = [
            {
                "video": video.name,
                "rows_digest": video.info["rows_digest"],
                "embedder": self.embedder.sha256,
                "track": track["track"],
                "frames": track["frames"],
                "seen_with": sorted(seen_with[track["track"]] - {track["track"]}),
                "embedding": embeddings.get(track["track"]),
            }
            for track in video.tracks
        ]
        return pa.Table.from_pylist(rows, SCHEMA)

    def _embeddings(self, embedder: Embedder, video: ResultVideo, views: list[View]) -> Iterator[tuple[int, Array]]:
        """A track's is the mean of its views' unit vectors. The product of two is thus their views' mean cosine."""
        from vidalign.jobs.people.chips import embed

        wanted = {track["track"]: views_wanted(track) for track in video.tracks}
        for track, chips in _chips_by_track(video, views):
            best = sorted(chips, key=lambda chip: -chip.quality)[: wanted[track]]
            good = [chip for chip in best if chip.quality >= MIN_SHARE_OF_BEST * best[0].quality]
            if good:
                video.context.alive()
                yield track, np.mean([chip.weight * embed(embedder, chip.pixels) for chip in good], axis=0)


def _chips_by_track(video: ResultVideo, views: list[View]) -> Iterator[tuple[int, list[Chip]]]:
    """Each track's sharp chips, as soon as its last view has been decoded."""
    from vidalign.jobs.people.chips import chip_of, sharpness

    by_frame = {frame: list(same) for frame, same in groupby(views, key=lambda view: view.frame)}
    waiting_for = Counter(view.track for view in views)
    chips: dict[int, list[Chip]] = defaultdict(list)
    with closing(video.pictures(video.frames.rows_of(np.array(list(by_frame), int)))) as pictures:
        for (_, picture), frame_views in zip(pictures, by_frame.values(), strict=True):
            for view in frame_views:
                pixels = chip_of(picture, view.shape)
                if (detail := sharpness(pixels)) >= MIN_SHARPNESS:
                    weight = COVERED_WEIGHT if view.is_covered else 1.0
                    chips[view.track].append(Chip(view.clarity * detail, weight, pixels))
                waiting_for[view.track] -= 1
                if not waiting_for[view.track]:
                    yield view.track, chips.pop(view.track, [])


def _sharing_a_frame(faces: Landmarks) -> set[tuple[int, ...]]:
    tracks = faces.track.tolist()
    _, firsts, counts = np.unique(faces.frame, return_index=True, return_counts=True)
    return {tuple(tracks[first : first + count]) for first, count in zip(firsts, counts, strict=True) if count > 1}
