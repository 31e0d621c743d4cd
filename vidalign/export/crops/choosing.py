"""Decides which stretches of a video are cropped: by the filters, the user's list and `--track`."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import closing
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from vidalign.export.by_track import RowsByTrack
from vidalign.export.crops.filters import Filters
from vidalign.export.crops.segment_list import ListedSegment
from vidalign.export.crops.stretches import Stretch, TrackJudge, whole_track
from vidalign.geometry.arrays import Array
from vidalign.store.arrays import main_tracks
from vidalign.store.result_video import ResultVideo, TrackChoice

NOT_CHOSEN, NOT_LISTED, OTHER_PERSON = "not chosen by --track", "not in --segments", "not chosen by --person"
LOUDNESS_RATE = 8000  # samples a second


class Choice(NamedTuple):
    stretches: list[Stretch]  # cut or not, by track and time
    faceless: list[ListedSegment]  # listed, but without a track to cut


def choose_stretches(
    video: ResultVideo, faces: RowsByTrack, choice: TrackChoice, filters: Filters, of_person: Collection[int]
) -> Choice:
    """`of_person` holds the tracks that `--person` allows."""
    loudness = cache(lambda: _loudness(video))
    stretches = []
    for track in video.tracks:
        if track["track"] not in of_person:
            stretches.append(_left_out(video, track, OTHER_PERSON))
        elif choice in ("main", "all", track["track"]):
            video.context.alive()
            stretches += TrackJudge(video, faces, track, filters).stretches(loudness)
        else:
            stretches.append(_left_out(video, track, NOT_CHOSEN))
    if choice == "main":
        passing = [stretch for stretch in stretches if not stretch.reasons]
        for stretch in _interruptions(passing) if filters.speaking else _of_other_tracks(passing):
            stretch.reject(NOT_CHOSEN)
    return Choice(_numbered(stretches), [])


def choose_listed(
    video: ResultVideo,
    faces: RowsByTrack,
    choice: TrackChoice,
    filters: Filters,
    of_person: Collection[int],
    segments: tuple[ListedSegment, ...],
) -> Choice:
    stretches, by_segment = [], defaultdict(list)
    for track in video.tracks:
        if track["track"] not in of_person:
            stretches.append(_left_out(video, track, OTHER_PERSON))
            continue
        wanted = [
            segment
            for segment in segments
            if segment.start <= track["end_time"]
            and segment.end > track["start_time"]
            and _wants(segment, choice, track)
        ]
        found = []
        if wanted:
            video.context.alive()
            found = list(filter(None, map(TrackJudge(video, faces, track, filters).listed, wanted)))
        for stretch in found:
            by_segment[stretch.segment].append(stretch)
        stretches += sorted(found, key=lambda stretch: stretch.first) or [_left_out(video, track, NOT_LISTED)]
    for rivals in by_segment.values() if choice == "main" else ():
        for stretch in sorted((rival for rival in rivals if not rival.reasons), key=_prominence)[:-1]:
            stretch.reject(NOT_CHOSEN)
    return Choice(_numbered(stretches), [segment for segment in segments if segment.number not in by_segment])


def _numbered(stretches: list[Stretch]) -> list[Stretch]:
    for _, of_a_track in groupby(stretches, key=lambda stretch: stretch.track["track"]):
        for number, stretch in enumerate(of_a_track):
            stretch.number = number
    return stretches


def _wants(segment: ListedSegment, choice: TrackChoice, track: dict[str, Any]) -> bool:
    return choice in ("main", "all", track["track"]) if segment.track is None else segment.track == track["track"]


def _left_out(video: ResultVideo, track: dict[str, Any], reason: str) -> Stretch:
    stretch = whole_track(video, track)
    stretch.reject(reason)
    return stretch


def _prominence(stretch: Stretch) -> tuple[float, float]:
    """Speech counts first, where there is more of it than a stray frame or two."""
    spoken = stretch.spoken_seconds if stretch.spoken_seconds >= 0.2 * stretch.seconds else 0.0
    return spoken, stretch.seconds * stretch.track["median_face_size"]


def _of_other_tracks(passing: list[Stretch]) -> list[Stretch]:
    """Those that are not of a main track, among the tracks that have any."""
    main = set(main_tracks(list({stretch.track["track"]: stretch.track for stretch in passing}.values())))
    return [stretch for stretch in passing if stretch.track["track"] not in main]


def _interruptions(passing: list[Stretch]) -> list[Stretch]:
    """Where only speech is cut, each speaker is the main face in their turn, unless it lies mostly within another's."""
    taken = np.zeros(max((stretch.last + 1 for stretch in passing), default=0), bool)
    others = []
    for stretch in sorted(passing, key=_prominence, reverse=True):
        frames = taken[stretch.spanned]
        if frames.mean() > 0.5:
            others.append(stretch)
        else:
            frames[:] = True
    return others


def _loudness(video: ResultVideo) -> Array:
    """Of each frame's sound."""
    frames, loudness = video.frames, np.zeros(len(video.frames), np.float32)
    if video.info["has_audio"]:
        with closing(video.sound(LOUDNESS_RATE, 1, needed_from=frames.time[0])) as sound:
            for row, time in enumerate(frames.time):
                sound.forget(time)
                start = round(time * LOUDNESS_RATE)
                loudness[row] = np.abs(sound.between(start, start + LOUDNESS_RATE // 25).astype(np.float32)).mean()
    return loudness
