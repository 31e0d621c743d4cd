"""What the report adds up over all videos: each person's time, and the spread of face size, pose and confidence."""

from collections import defaultdict
from typing import Any

import numpy as np

from vidalign.geometry.arrays import Array
from vidalign.store.arrays import Frames, Landmarks
from vidalign.store.people import Person

# The edges of each histogram's bars. Values beyond them count in the outer bars.
EDGES = {
    "size": 16 * 2 ** np.linspace(0, 6, 19),
    "yaw": np.linspace(-90, 90, 19),
    "pitch": np.linspace(-45, 45, 19),
    "confidence": np.linspace(0, 1, 21),
}


class VideoTotals:
    """One video's seconds, from its rows as they go by."""

    def __init__(self, people: dict[int, Person]) -> None:
        self.people = people
        self.spread = {name: np.zeros(len(edges) - 1) for name, edges in EDGES.items()}
        self.on_screen: dict[Person, float] = defaultdict(float)
        self.talking: dict[Person, float] = defaultdict(float)  # only of those for whom it is known

    def add(self, faces: Landmarks, frames: Frames) -> None:
        """`faces` holds whole frames."""
        rows = frames.rows_of(faces.frame)
        size = np.sqrt(faces.box[:, 2] * faces.box[:, 3])
        for name, edges in EDGES.items():
            values = size if name == "size" else getattr(faces, name)
            known = ~np.isnan(values)
            clipped = values[known].clip(edges[0], edges[-1])
            self.spread[name] += np.histogram(clipped, edges, weights=frames.duration[rows[known]])[0]
        tracks_of = defaultdict(list)
        for track in self.people.keys() & np.unique(faces.track).tolist():
            tracks_of[self.people[track]].append(track)
        for person, tracks in tracks_of.items():
            theirs = np.isin(faces.track, tracks)
            self.on_screen[person] += _seconds(frames, rows[theirs])
            if not np.isnan(faces.speaking[theirs]).all():
                self.talking[person] += _seconds(frames, rows[theirs & (faces.speaking > 0.5)])


def _seconds(frames: Frames, rows: Array) -> float:
    """A frame counts once, even if a mirror shows the person twice."""
    return float(frames.duration[np.unique(rows)].sum())


class CollectionTotals:
    def __init__(self) -> None:
        self._spread = {name: np.zeros(len(edges) - 1) for name, edges in EDGES.items()}
        self._appearances: dict[Person, list[dict[str, Any]]] = defaultdict(list)

    def add(self, video: str, totals: VideoTotals) -> None:
        for name, bars in totals.spread.items():
            self._spread[name] += bars
        for person, seconds in totals.on_screen.items():
            talk = round(totals.talking[person], 2) if person in totals.talking else None
            self._appearances[person].append({"video": video, "seconds": round(seconds, 2), "talk": talk})

    def spread(self) -> dict[str, Any]:
        return {
            name: {"edges": EDGES[name].round(2).tolist(), "seconds": seconds.round(2).tolist()}
            for name, seconds in self._spread.items()
        }

    def people(self) -> list[dict[str, Any]]:
        """Those who are seen longest come first."""
        people = []
        for person, appearances in self._appearances.items():
            talks = [appearance["talk"] for appearance in appearances if appearance["talk"] is not None]
            people.append(
                {
                    "id": person.id,
                    "label": person.label,
                    "seconds": round(sum(appearance["seconds"] for appearance in appearances), 2),
                    "talk": round(sum(talks), 2) if talks else None,
                    "videos": sorted(appearances, key=lambda appearance: (-appearance["seconds"], appearance["video"])),
                }
            )
        return sorted(people, key=lambda person: (-person["seconds"], person["id"]))
