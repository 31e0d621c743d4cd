"""What the page shows of one video. A `row` is a place in its `frames`, and points are in square pixels."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from vidalign.errors import UsageError
from vidalign.export.drawing import CONTOURS, GAZE, css_colour, figures_of
from vidalign.export.reports.tracks import Item, TrackCurves, clearness_of, cut_times, track_items
from vidalign.geometry.arrays import Array
from vidalign.review.doubts import Doubt, doubts_of
from vidalign.review.live_result import Snapshot
from vidalign.store.arrays import Landmarks
from vidalign.store.people import Person

MOST_STEPS = 600  # of a timeline
NEARLY_AS_CLEAR = 0.9


class WatchedVideo:
    """Holds all the video's rows."""

    def __init__(self, snapshot: Snapshot, name: str) -> None:
        self.video, self.edition, self._ibug = (
            snapshot.open(name),
            snapshot.edition(name),
            snapshot.result.manifest.ibug,
        )
        self._frames, self._faces = self.video.frames, self.video.load().landmarks
        order = np.argsort(self._faces.track, kind="stable")
        ids, starts = np.unique(self._faces.track[order], return_index=True)
        self._rows_of_track = dict(zip(ids.tolist(), np.split(order, starts[1:]), strict=False))

    def description(self, people: Mapping[int, Person]) -> Item:
        info, frames, (x, y) = self.video.info, self._frames, self.video.stretch
        corrected = self._faces.frame[self._faces.source == "corrected"]
        tracks = track_items(self.video.tracks, people)
        for item, track in zip(tracks, self.video.tracks, strict=True):
            ends, person = self._faces[self._rows_of_track[item["id"]][[0, -1]]], people.get(item["id"])
            item["first"], item["last"] = frames.rows_of(ends.frame).tolist()
            item["first_place"], item["last_place"] = ends.points.mean(axis=1).round().tolist()
            item |= {"shot": track["shot"], "rows": track["frames"]}
            item |= {"label": person and person.label, "name": person and person.name}
        return {
            "width": round(info["width"] * x),
            "height": round(info["height"] * y),
            "stretch": [x, y],
            "fingerprint": info["fingerprint"],
            "has_audio": info["has_audio"],
            "error": info["error"],
            "numbers": frames.frame.tolist(),
            "times": np.append(frames.time, frames.time[-1:] + frames.duration[-1:]).round(4).tolist(),
            "shots": frames.shot.tolist(),
            "tracks": tracks,
            "doubts": [doubt._asdict() for doubt in self._doubts],
            "corrected": frames.rows_of(np.unique(corrected)).tolist(),
            "parts": _parts() if self._ibug else [],
            "gaze_colour": css_colour(GAZE),
        }

    def figures(self, row: int, people: Mapping[int, Person]) -> list[Item]:
        faces = self._faces[self._between(row, row)]
        return [
            {
                "track": track,
                "source": source,
                "label": figure.label,
                "colour": css_colour(figure.colour),
                "points": figure.points.round(4).tolist(),
                "strokes": [[at.start, at.stop, style, css_colour(colour)] for at, style, colour in figure.strokes],
                "gazes": [[iris.tolist(), end.tolist(), radius] for iris, end, radius in figure.gazes],
            }
            for track, source, figure in zip(
                faces.track.tolist(),
                faces.source,
                figures_of(faces, self.video.stretch, self._ibug, people),
                strict=True,
            )
        ]

    def timeline(self, first: int, last: int, people: Mapping[int, Person]) -> Item:
        """Of these rows and those between, as `timeline.js` takes it."""
        frames, within = self._frames[first : last + 1], self._between(first, last)
        start, duration = float(frames.time[0]), float(frames.time[-1] + frames.duration[-1] - frames.time[0])
        steps, tracks = min(MOST_STEPS, len(frames)), []
        for item in track_items(self.video.tracks, people):
            rows = self._rows_of_track[item["id"]]
            faces = self._faces[rows[(rows >= within.start) & (rows < within.stop)]]
            if len(faces):
                middles = faces.time + self._frames.duration[self._frames.rows_of(faces.frame)] / 2
                curves = TrackCurves()
                curves.add(faces, ((middles - start) * steps / duration).astype(int))
                tracks.append(item | curves.curves())
        stretch = {"start": start, "duration": duration, "frames": len(frames), "steps": steps}
        return stretch | {"cuts": cut_times(frames), "tracks": tracks}

    def clearest(self, track: int) -> tuple[int, Array]:
        """A row and its points: the earliest of the clearest, since a shot tends to begin with a keyframe."""
        faces = self._track(track)
        clearness = clearness_of(faces)
        best = int((clearness >= NEARLY_AS_CLEAR * clearness.max()).argmax())
        return int(self._frames.rows_of(faces.frame[best])), faces.points[best]

    def require_row(self, row: int) -> None:
        if not 0 <= row < len(self._frames):
            raise UsageError(f"{self.video.name} has only {len(self._frames)} tracked frames")

    @cached_property
    def _doubts(self) -> list[Doubt]:
        size = self.video.info["width"], self.video.info["height"]
        return doubts_of(map(self._track, self._rows_of_track), self._frames, size)

    def _track(self, track: int) -> Landmarks:
        if track not in self._rows_of_track:
            raise UsageError(f"{self.video.name} has no track {track}")
        return self._faces[self._rows_of_track[track]]

    def _between(self, first: int, last: int) -> slice:
        for row in first, last, last - first:
            self.require_row(row)
        return slice(*np.searchsorted(self._faces.frame, self._frames.frame[[first, last]] + [0, 1]))


def _parts() -> list[list[int]]:
    parts: dict[str, list[int]] = defaultdict(list)
    for part, members, _ in CONTOURS:
        parts[part] += range(members.start, members.stop)
    return list(parts.values())
