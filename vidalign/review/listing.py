"""The list of videos, the most doubtful first."""

from functools import lru_cache

import numpy as np
import pyarrow.compute as pc

from vidalign.export.reports.job import listed_videos
from vidalign.export.reports.tracks import Item
from vidalign.media.choice import FrameChoice
from vidalign.review.live_result import Snapshot


def video_list(snapshot: Snapshot, search: str, most: int) -> Item:
    """The first videos whose names hold every word of the search."""
    words = search.casefold().split()
    found = [item for item in _ranked(snapshot) if all(word in item["video"].casefold() for word in words)]
    return {"videos": found[:most], "found": len(found)}


@lru_cache(maxsize=1)
def _ranked(snapshot: Snapshot) -> list[Item]:
    """A video's doubt is the share of its tracks' frames in which points are expected to be wrong or missing."""
    items, tracks = listed_videos(snapshot), snapshot.tracks
    names = tracks["video"].unique()
    video_of = pc.index_in(tracks["video"], names).to_numpy()
    rows, confidence = tracks["frames"].to_numpy(), tracks["mean_confidence"].to_numpy()
    if FrameChoice.of(snapshot.result.manifest.tracked_with).is_sampled:
        spans = rows  # A gap does not show in the frames' numbers.
    else:
        spans = tracks["last_frame"].to_numpy() - tracks["first_frame"].to_numpy() + 1
    doubts = 1 - np.bincount(video_of, rows * confidence) / np.bincount(video_of, spans)
    for item in items.values():
        item |= {"doubt": None, "tracks": 0}
    for video, doubt, count in zip(names.to_pylist(), doubts.tolist(), np.bincount(video_of).tolist(), strict=True):
        items.get(video, {}).update(doubt=doubt, tracks=count)  # Another job may just have replaced it.
    return sorted(items.values(), key=_rank)


def _rank(item: Item) -> tuple[bool, bool, float]:
    """Videos without a face follow the others, and those that failed come last."""
    return item["status"] == "failed", not item["tracks"], -(item["doubt"] or 0)
