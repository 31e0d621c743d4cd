"""The list of videos, the most doubtful first."""

from functools import lru_cache

import numpy as np
import pyarrow.compute as pc

from vidalign.export.reports.job import listed_videos
from vidalign.export.reports.tracks import Item
from vidalign.review.live_result import Snapshot


def video_list(snapshot: Snapshot, search: str, most: int) -> Item:
    """The first videos whose names hold every word of the search."""
    words = search.casefold().split()
    found = [item for item in _ranked(snapshot) if all(word in item["video"].casefold() for word in words)]
    return {"videos": found[:most], "found": len(found)}


@lru_cache(maxsize=1)
def _ranked(snapshot: Snapshot) -> list[Item]:
    """A video's doubt is the share of its tracks' time for which their points are expected to be wrong or missing.

    Videos without a face follow, and those that failed come last.
    """
    items, tracks = listed_videos(snapshot), snapshot.tracks
    names = tracks["video"].unique()
    video_of = pc.index_in(tracks["video"], names).to_numpy()
    rows, confidence = tracks["frames"].to_numpy(), tracks["mean_confidence"].to_numpy()
    if snapshot.result.manifest.tracked_with.fps or snapshot.result.manifest.tracked_with.keyframes:
        spans = rows  # A gap does not show in the frames' numbers.
    else:
        spans = tracks["last_frame"].to_numpy() - tracks["first_frame"].to_numpy() + 1
    doubts = 1 - np.bincount(video_of, rows * confidence) / np.bincount(video_of, spans)
    of_video = dict(
        zip(names.to_pylist(), zip(doubts.tolist(), np.bincount(video_of).tolist(), strict=True), strict=True)
    )
    for video, item in items.items():
        item["doubt"], item["tracks"] = of_video.get(video, (None, 0))
    return sorted(
        items.values(), key=lambda item: (item["status"] == "failed", not item["tracks"], -(item["doubt"] or 0))
    )
