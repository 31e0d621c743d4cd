"""Holds one video's requests against its rows, and finds the places of the faces that they mean."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vidalign.geometry.arrays import Array, face_size, to_points, to_xy
from vidalign.jobs.correct.applying import VideoCorrections
from vidalign.jobs.correct.requests import Listed, WrongRequest
from vidalign.jobs.correct.tracks import is_in_range, why_not_one
from vidalign.store.boxes import Boxes
from vidalign.store.corrections import Correction
from vidalign.store.identities import Identities

SPLIT_PLACES = 25  # of the rows that begin a new track
SHORT_TRACK, PLACE_STEP = 32, 5  # rows: a longer track is known by the place of every so many
LEAST_FACE = 4.0  # pixels


class VideoPlan:
    """One video's requests, in their order. Their ids are those of its rows before the first."""

    def __init__(self, corrections: VideoCorrections, listed: Sequence[Listed], identities: Identities) -> None:
        self.corrections, self._video, self._identities = corrections, corrections.video, identities
        self._name, self._before = self._video.info["video"], self._video.boxes
        self._joined_to: dict[int, int] = {}
        self._frames_with_points = defaultdict(list)
        for request, _, _ in listed:
            if request.action == "points" and request.track is not None:
                self._frames_with_points[request.track].append(request.frame)

    def located(self, correction: Correction) -> Correction:
        """With the places that it means. Raises WrongRequest."""
        correction = replace(correction, fingerprint=self._video.info["fingerprint"])
        if correction.frame is not None:
            return self._located_points(correction)
        assert correction.track is not None
        rows, first = self._rows_before(correction.track), correction.first_frame
        frames = self._before.frame[rows]
        chosen = rows[is_in_range(frames, first, correction.last_frame)]
        span = f"track {correction.track} of {self._name} runs from frame {frames[0]} to {frames[-1]}"
        if correction.action == "drop":
            if not len(chosen):
                raise WrongRequest(f"{span}, and has no row in those frames")
            return replace(correction, places=self._before.take(chosen).packed())
        if correction.action == "split":
            if not 0 < len(chosen) < len(rows):
                raise WrongRequest(f"{span}, so it cannot be split at {first}")
            return replace(correction, places=self._before.take(chosen[:SPLIT_PLACES]).packed())
        track = self._present(correction.track)
        rows = self._video.rows_of(track)
        spaced = np.union1d(rows[:: 1 if len(rows) <= SHORT_TRACK else PLACE_STEP], rows[-1:])
        correction = replace(correction, tracks=(track,), places=self._video.boxes.take(spaced).packed())
        return correction if correction.other_track is None else self._located_join(correction, track)

    def _located_join(self, join: Correction, track: int) -> Correction:
        assert join.other_track is not None
        other, tracks = self._present(join.other_track), f"tracks {join.track} and {join.other_track} of {self._name}"
        if other == track:
            raise WrongRequest(f"{tracks} are one already")
        if reason := why_not_one(self._video, track, other):
            raise WrongRequest(f"{tracks} {reason}")
        persons = (self._identities.placed.get((self._name, one)) for one in (track, other))
        names = {self._identities.given_name(person) for person in persons if person is not None} - {None}
        if len(names) > 1:
            raise WrongRequest(f"{tracks} have two names, {' and '.join(sorted(map(str, names)))}; give them one first")
        self._joined_to[other] = track
        return replace(join, other_places=self._video.boxes.take(self._video.rows_of(other)).packed())

    def _located_points(self, correction: Correction) -> Correction:
        video, frame, track = self._video, correction.frame, correction.track
        assert frame is not None
        if frame not in video.frames.frame:
            raise WrongRequest(f"{self._name} has no tracked frame {frame}")
        if correction.box is not None:
            return replace(correction, points=self._face_in(frame, np.array(correction.box)))
        if track is not None:
            others = [other for other in self._frames_with_points[track] if other is not None]
            rows = video.rows_of(track := self._present(track))
            if video.shot_of(track) != video.frames.shot[video.frames.rows_of(frame)]:
                raise WrongRequest(f"frame {frame} is in another shot than track {track} of {self._name}")
            nearest = rows[[np.abs(video.boxes.frame[rows] - frame).argmin()]]
            if correction.points is None and video.boxes.frame[nearest[0]] != frame:
                raise WrongRequest(f"track {track} of {self._name} has no row in frame {frame}")
            correction = replace(
                correction,
                points=video.faces(nearest).points[0] if correction.points is None else correction.points,
                places=video.boxes.take(nearest).packed(),
                previous_frame=max((other for other in others if other < frame), default=None),
                next_frame=min((other for other in others if other > frame), default=None),
            )
        self._require_shape(np.array(correction.points))
        return correction

    def _require_shape(self, points: Array) -> None:
        count, info = self._video.landmarks.schema.field("x").type.list_size, self._video.info
        if points.shape != (count, 2) or not np.isfinite(points).all():
            raise WrongRequest(f"a face needs {count} points, each with two numbers; this has {len(points)}")
        size, picture = face_size(to_points(points)), np.array([info["width"], info["height"]])
        is_in_view = (points.max(axis=0) > 0).all() and (points.min(axis=0) < picture).all()
        if not is_in_view or not LEAST_FACE <= size <= 4 * picture.max():
            raise WrongRequest(f"its points are no face in a picture of {info['width']} x {info['height']}")

    def _face_in(self, frame: int, box: Array) -> Array:
        from vidalign.jobs.correct.following import face_in

        footage, video = self.corrections.footage(), self._video
        corners, (picture,) = (
            np.array([box[:2], box[:2] + box[2:]]),
            footage.frames(video.frames.rows_of(np.array([frame]))),
        )
        shape = face_in(footage, picture, footage.in_square(corners))
        if shape is None:
            raise WrongRequest(f"the model finds no face there in frame {frame}; draw a box around it, or its points")
        points = to_xy(picture.geometry.to_output(footage.model.corrected(shape[None])[0]))
        if (there := video.boxes.rows_at(Boxes.around(frame, points))[0]) >= 0:
            raise WrongRequest(f"that face is track {video.boxes.track[there]} already")
        self._require_shape(points)
        return points

    def _rows_before(self, track: int) -> Array:
        rows = np.flatnonzero(self._before.track == track)
        if not len(rows):
            there = ", ".join(map(str, np.unique(self._before.track)[:20])) or "none"
            raise WrongRequest(f"{self._name} has no track {track}; it has {there}")
        return rows

    def _present(self, track: int) -> int:
        """Its id after the requests so far. Of a track that was split, it is the first part's."""
        self._rows_before(stated := track)
        while track in self._joined_to:
            track = self._joined_to[track]
        if not len(self._video.rows_of(track)):
            raise WrongRequest(f"another row drops track {stated} of {self._name}")
        return track
