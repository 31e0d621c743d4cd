"""Nods, shakes, glances and lowered eyes on drawn heads, filmed with noise; and the events of real clips."""

from collections import Counter
from collections.abc import Callable
from functools import cache

import numpy as np

from bench.common import SPEECH, clip, computed_once, main, percent, table
from bench.drawn_heads import draw_head
from bench.frames import numbered, track_frames
from vidalign import track_file
from vidalign.export.events.table import events_of
from vidalign.geometry.arrays import Array
from vidalign.store.arrays import Landmarks

PEOPLE, FPS, SECONDS, NOISE = range(200, 204), 25, 6, 3.0
TIMES = np.arange(FPS * SECONDS) / FPS
STILL = 0 * TIMES


@cache
def _drawn(person: int, *angles: int) -> Array:
    return computed_once("moving_heads", (person, angles), lambda: draw_head(person, angles[:2], angles[2:]).picture)


def filmed(person: int, yaw: Array, pitch: Array, gaze_yaw: Array, gaze_pitch: Array, **settings: bool) -> Landmarks:
    rng, angles = np.random.default_rng(person), np.round([yaw, pitch, gaze_yaw, gaze_pitch]).astype(int).T.tolist()
    pictures = (_drawn(person, *own) for own in angles)
    noisy = ((picture + rng.normal(0, NOISE, picture.shape)).clip(0, 255).astype(np.uint8) for picture in pictures)
    return track_frames(numbered(noisy), **settings).rows


def _twice(degrees: float, hertz: float, cycles: float, wave: Callable[[Array], Array]) -> Array:
    """So many cycles, after one second and after four."""
    phases = [((TIMES - start) * hertz).clip(0, cycles) for start in (1, 4)]
    return degrees * sum(wave(2 * np.pi * phase) for phase in phases)


def _dip(phase: Array) -> Array:
    return (np.cos(phase) - 1) / 2


def gestures() -> None:
    """events that are found in four people's clips, each of which makes the move twice"""
    turn = np.interp(TIMES, [1, 1.4, 4, 4.4], [0, 1, 1, 0])
    moves = {
        "One nod of 8 degrees": (STILL, _twice(8, 1.6, 1, _dip)),
        "Two nods of 12 degrees": (STILL, _twice(12, 2, 2, _dip)),
        "Small, quick nods of 6 degrees": (STILL, _twice(6, 3, 3, _dip)),
        "A shake of 8 degrees each way": (_twice(8, 2, 2, np.sin), STILL),
        "A shake of 4 degrees each way": (_twice(4, 3, 3, np.sin), STILL),
        "A look aside and back": (_twice(8, 1.2, 1, _dip), STILL),
        "A bow that is held": (STILL, -12 * turn),
        "No move": (STILL, STILL),
    }
    rows = []
    for name, (yaw, pitch) in moves.items():
        found: Counter[str] = Counter()
        for person in PEOPLE:
            faces = filmed(person, yaw, pitch, STILL, STILL)
            found.update({kind: len(spans) for kind, spans in events_of(faces, faces.time + 1 / FPS).items()})
        rows.append([name, found["nod"], found["shake"], found["blink"]])
    for degrees in 30, 45:
        lowered = [filmed(person, STILL, STILL - degrees // 3, STILL, STILL - degrees) for person in PEOPLE]
        events = [events_of(faces, faces.time + 1 / FPS) for faces in lowered]
        counts = [sum(len(own[kind]) for own in events) for kind in ("nod", "shake", "blink")]
        rows.append([f"Looking {degrees} degrees down", *counts])
    table(["Move", "Nods", "Shakes", "Blinks"], rows)


def glances() -> None:
    """what the default rows keep of a glance aside, against `--no-smooth`; and the flicker of a steady gaze"""
    rows = []
    for degrees, frames in (20, 3), (10, 3), (10, 10), (5, 10):
        is_aside, kept, flicker = np.arange(len(TIMES)) % 29 - 10 < frames, [], []
        is_aside &= np.arange(len(TIMES)) % 29 >= 10
        is_steady = np.convolve(is_aside, np.ones(9), "same") == 0
        for person in PEOPLE:
            both = [filmed(person, STILL, STILL, degrees * is_aside, STILL, smooth=on).gaze_yaw for on in (True, False)]
            kept.append(np.divide(*(gaze[is_aside].mean() - gaze[is_steady].mean() for gaze in both)))
            flicker.append([gaze[is_steady].std() for gaze in both])
        rows.append([f"{degrees} degrees for {frames} frames", percent(np.mean(kept)), *np.mean(flicker, axis=0)])
    table(["Glance", "Kept", "Flicker, degrees", "With --no-smooth"], rows)


def conversation() -> None:
    """events a minute, and the share of rows with each unit, in interviews; they have no labels to compare with"""
    paths = [*sorted(SPEECH.glob("voxceleb/*/*/[12].mp4")), clip("talking_face_franck"), clip("profile_conversation")]
    found, parts, seconds = Counter[str](), [], 0.0
    for video in map(track_file, paths):
        for faces in map(video.track, video.main_tracks()):
            durations = video.frames.duration[faces.frame]
            found.update({kind: len(spans) for kind, spans in events_of(faces, faces.time + durations).items()})
            parts.append(faces)
            seconds += durations.sum()
    table(["Minutes", *found], [[seconds / 60, *(60 * count / seconds for count in found.values())]])
    faces = vars(Landmarks.joined(parts))
    units = [name for name in faces if name.startswith("au")]
    table(units, [[percent((faces[name] > 0.5).sum() / np.isfinite(faces[name]).sum().clip(1)) for name in units]])


if __name__ == "__main__":
    main(gestures, glances, conversation)
