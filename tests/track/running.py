"""Runs the tracker on pictures in memory."""

from itertools import count
from types import SimpleNamespace

import cv2

from vidalign.geometry.frame import Frame
from vidalign.models.model import load_model
from vidalign.settings import Settings
from vidalign.track.finishing import Rows
from vidalign.track.tracker import FaceTracker

HERE = 160 + 120j


def frames_of(pictures, fps=25, times=None, numbers=None):
    times = (number / fps for number in count()) if times is None else times
    for picture, time, number in zip(pictures, times, numbers or count(), strict=False):
        yield Frame.of(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), time, number)


def track(pictures, fps=25, times=None, numbers=None, **settings):
    tracker = FaceTracker(load_model(), Settings(**settings))
    parts = [part for frame in frames_of(pictures, fps, times, numbers) for part in tracker.push(frame)]
    parts += tracker.finish(1 / fps)
    return SimpleNamespace(
        **Rows.joined([part.rows for part in parts])._asdict(),
        shots=[info.shot for part in parts for info in part.frames],
        dropped=tracker.dropped_faces,
        over_limit=tracker.over_face_limit,
    )
