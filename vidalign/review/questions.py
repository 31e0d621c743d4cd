"""What the page may ask. Each public method is an address."""

import threading

import cv2
import numpy as np

from vidalign.errors import UsageError
from vidalign.export.reports.tracks import Item, face_picture
from vidalign.geometry.arrays import Array
from vidalign.review import wall
from vidalign.review.listing import video_list
from vidalign.review.live_result import LiveResult
from vidalign.review.playback import Pictures, SoundTrack
from vidalign.review.recent import Recent
from vidalign.review.watched_video import WatchedVideo
from vidalign.sources.names import escape
from vidalign.store.people import Person

THUMBNAIL_SIDE = 128
JPEG_QUALITY = 88


class Questions:
    def __init__(self, live: LiveResult) -> None:
        self._live, self._loading = live, threading.Lock()
        self._watched = Recent[WatchedVideo](3)
        self._players = Recent[tuple[Pictures, SoundTrack]](1)
        self._thumbnails = Recent[bytes](5000)

    def state(self) -> Item:
        live = self._live
        name = escape(live.now().result.path.name)
        return {"name": name, "version": live.version(), "read_only": live.is_read_only, "notice": live.notice()}

    def videos(self, search: str, most: int) -> Item:
        return video_list(self._live.now(), search, most)

    def video(self, video: str) -> Item:
        watched = self._rows(video)
        return {"name": video, "edition": watched.edition} | watched.description(self._people(video))

    def faces(self, video: str, row: int) -> list[Item]:
        return self._rows(video).figures(row, self._people(video))

    def timeline(self, video: str, first: int, last: int) -> Item:
        return self._rows(video).timeline(first, last, self._people(video))

    def picture(self, video: str, row: int, shrink: int = 1, backwards: int = 0) -> bytes:
        watched = self._rows(video)
        watched.require_row(row)
        return _jpeg(self._player(watched)[0].upright(row, max(1, shrink), bool(backwards)))

    def sound(self, video: str, second: int) -> bytes:
        watched = self._rows(video)
        frames = watched.video.frames
        if not watched.video.info["has_audio"] or not 0 <= second <= (frames.time + frames.duration).max(initial=-1):
            raise UsageError(f"{video} has no sound at {second} s")
        return self._player(watched)[1].second(second)

    def thumbnail(self, video: str, track: int) -> bytes:
        watched = self._rows(video)
        row, points = watched.clearest(track)
        key = video, watched.video.info["fingerprint"], row, points.tobytes()
        if jpeg := self._thumbnails.get(key):
            return jpeg
        ((_, picture),) = watched.video.pictures(np.array([row]))
        return self._thumbnails.put(key, _jpeg(face_picture(picture, points, watched.video.stretch, THUMBNAIL_SIDE)[0]))

    def people(self, search: str, most_people: int, most_faces: int) -> Item:
        return wall.wall(self._live.now(), search, most_people, most_faces)

    def person(self, most_faces: int, person: int = -1) -> Item:
        """Without a person, the tracks that have none."""
        return wall.card_of(self._live.now(), None if person < 0 else person, most_faces)

    def names(self) -> list[str]:
        table = self._live.now().result.people_table
        return [] if table is None else sorted(set(table.names.values()))

    def _rows(self, video: str) -> WatchedVideo:
        snapshot = self._live.now()
        key = video, snapshot.edition(video)
        if watched := self._watched.get(key):
            return watched
        with self._loading:  # Several requests want the same rows at once.
            return self._watched.get(key) or self._watched.put(key, WatchedVideo(snapshot, video))

    def _people(self, video: str) -> dict[int, Person]:
        return self._live.now().people.get(video, {})

    def _player(self, watched: WatchedVideo) -> tuple[Pictures, SoundTrack]:
        """It outlasts corrections, which change no frame."""
        video = watched.video
        key = video.name, video.info["fingerprint"], video.info["frames"], video.info["width"], video.info["height"]
        return self._players.get(key) or self._players.put(key, (Pictures(video), SoundTrack(video)))


def _jpeg(image: Array) -> bytes:
    return bytes(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1])
