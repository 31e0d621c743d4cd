"""Tracking on the real clips, which have no landmark labels: agreement with MediaPipe, stray rows, boxes and cuts."""

from functools import cache
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

import vidalign
from bench import peers
from bench.clear_faces import YUNET
from bench.common import CACHE, CLIPS, DATA, clip, percent, table
from bench.frames import read_frames
from bench.hard_faces import FACELESS, found_in, real_footage
from vidalign.align.tile import cut
from vidalign.arrays import Array, Shape, bounds, to_points
from vidalign.detect.yunet import YuNet
from vidalign.frame import Frame, stretched
from vidalign.markup import IBUG

AGREES = 12.0  # percent of the eye distance
STRAY_EVERY = 3  # frames


@cache
def tracked(path: Path, smooth: bool = True) -> vidalign.VideoTracks:
    return vidalign.track_file(path, vidalign.Settings(smooth=smooth))


def clips() -> None:
    """Faces that MediaPipe finds, with a row of ours within 12 % of it."""
    rows, totals = [], np.zeros(4)
    for path in sorted(CLIPS.iterdir()):
        video, counts = tracked(path), np.zeros(4)
        ours = np.split(to_points(video.landmarks.points), np.cumsum(video.frames.faces)[:-1])
        for theirs, shapes in zip(peers.mediapipe(path), ours, strict=True):
            for face in theirs if not path.name.startswith(("noface_dog", "noface_bottles")) else ():
                profile = 2 * int(IBUG.eye_distance(face) < bounds(face)[2:].max() / 2)
                counts[profile : profile + 2] += 1, IBUG.error(shapes, face).min(initial=np.inf) <= AGREES
        totals += counts
        cuts = video.frames.frame[1:][np.diff(video.frames.shot) > 0].tolist()
        filled = (video.landmarks.source == "interpolated").sum() / max(1, len(video.landmarks))
        shown = percent((video.frames.faces > 0).mean())
        rows.append([f"`{path.stem}`", len(video.tracks), shown, percent(filled), *_shares(counts), cuts or ""])
    header = ["Clip", "Tracks", "Frames with a row", "Interpolated", "Agrees", "Profiles agree", "Cuts"]
    table(header, [*rows, ["All", "", "", "", *_shares(totals), ""]])


def _shares(counts: Array) -> list[str]:
    return [f"{percent(agreed / faces)} of {faces:.0f}" if faces else "" for faces, agreed in counts.reshape(2, 2)]


def strays() -> None:
    """Rows where YuNet sees no face. They are drawn in bench/.cache/strays.png, to be judged by eye."""
    yunet, pictures, rows = YuNet(YUNET), [], 0
    for path in (*real_footage(), *map(clip, FACELESS)):
        found = found_in(path)
        for frame in islice(read_frames(path), 0, None, STRAY_EVERY):
            for shape in found.shapes_in(frame.number):
                rows += 1
                pictures += _unless_seen(yunet, frame, stretched(shape, *frame.geometry.stretch))
    table(["Rows judged", "YuNet sees no face"], [[rows, f"{len(pictures)} ({percent(len(pictures) / rows)})"]])
    pictures += [np.zeros((96, 96, 3), np.uint8)] * (16 - len(pictures) % 16)
    sheet = np.vstack([np.hstack(pictures[first : first + 16]) for first in range(0, len(pictures), 16)])
    cv2.imwrite(str(CACHE / "strays.png"), sheet)


def _unless_seen(yunet: YuNet, frame: Frame, shape: Shape) -> list[Array]:
    scale, middle = bounds(shape)[2:].max() / 48, 47.5 + 47.5j
    patch = cv2.normalize(cut(frame, scale, shape.mean(), 96), None, 0, 255, cv2.NORM_MINMAX)
    if (np.abs(yunet.scan(patch, 0.5).centres - middle) < 22).any():
        return []
    picture = cv2.cvtColor(patch, cv2.COLOR_GRAY2BGR)
    for point in (shape - shape.mean()) / scale + middle:
        cv2.circle(picture, (round(point.real), round(point.imag)), 0, (0, 255, 0))
    return [picture]


def boxes() -> None:
    """Labelled frames on which a face's centre is inside the head box."""
    rows = []
    for folder in sorted((DATA / "video/boxes").iterdir()):
        labels, video = np.loadtxt(folder / "boxes.csv", delimiter=",", skiprows=1), tracked(folder / "video.mp4")
        labels = labels[(labels[:, 3] > 0) & (labels[:, 0] < len(video.frames))]
        ours = np.split(to_points(video.landmarks.points), np.cumsum(video.frames.faces)[:-1])
        rows.append([f"`{folder.name}`", len(video.tracks)])
        for found in ours, peers.mediapipe(folder / "video.mp4"), peers.dlib(folder / "video.mp4"):
            centres = [found[int(frame)].mean(axis=1) - complex(x, y) for frame, x, y, _, _ in labels]
            sides = labels[:, 3:]
            inside = [
                ((c.real > 0) & (c.real < w) & (c.imag > 0) & (c.imag < h)).any()
                for c, (w, h) in zip(centres, sides, strict=True)
            ]
            rows[-1].append(percent(np.mean(inside)))
    table(["Video", "Our tracks", "vidalign", "MediaPipe", "dlib"], rows)
