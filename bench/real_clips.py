"""Tracking on the real clips, which have no landmark labels: agreement with MediaPipe, stray rows, boxes and cuts."""

import zlib
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

from bench import peers
from bench.clear_faces import YUNET
from bench.common import CACHE, CLIPS, DATA, clip, computed_once
from bench.figures import Table, less, listed, more, near, share, share_of
from bench.frames import Found, Trial, read_frames
from bench.hard_faces import FACELESS, real_footage
from vidalign.geometry.arrays import Array, Grey, Shape, Shapes, bounds
from vidalign.geometry.markup import IBUG

AGREES = 12.0  # percent of the eye distance
STRAY_EVERY = 3  # frames
PATCH = 96  # pixels, of which a face fills half
# Model-labelled. Other clips have no cut; their tracks are counted but not judged.
CUTS = {"stage_cuts_lowlight": [20, 82, 211], "noface_then_face": [96, 168]}
TRACKS = dict.fromkeys(FACELESS, 0) | {
    "two_men_podium_lowres": 2,
    "three_people_office": 3,
    "students_group_profiles": 5,
}
TRACKS |= dict.fromkeys(
    ["carphone_qcif", "expressions_hand_occlusion", "grid_talking_dark_skin", "noface_then_face"], 1
)
TRACKS |= dict.fromkeys(["phone_selfie_glasses", "phone_selfie_rot90_vfr", "portrait_1080p_hevc"], 1)
TRACKS |= dict.fromkeys(["signing_small_face", "talking_face_franck"], 1)


def _agreement(path: Path, found: Found) -> Array:
    """For frontal faces and for profiles: how many MediaPipe finds, and how many of those we agree on."""
    counts = np.zeros((2, 2), int)
    if path.stem not in FACELESS:
        for theirs, shapes in zip(peers.mediapipe(path), found.by_frame(), strict=True):
            for face in theirs:
                is_profile = IBUG.eye_distance(face) < bounds(face)[2:].max() / 2
                counts[int(is_profile)] += 1, IBUG.error(shapes, face).min(initial=np.inf) <= AGREES
    return counts


def _shares(counts: Array) -> list[object]:
    return [cell for faces, agreed in counts for cell in (share_of(agreed, faces), faces or "")]


def clips(trial: Trial) -> Table:
    """Faces that MediaPipe finds, with a row of ours within 12 % of it."""
    rows, totals = {}, 0
    for path in trial.clips.among(sorted(CLIPS.iterdir())):
        found, name = trial.file(path), path.stem
        totals += (counts := _agreement(path, found))
        rows[f"`{name}`"] = [
            near(TRACKS[name], found.tracks) if name in TRACKS else found.tracks,
            len(found.rows),
            share(len(set(found.rows.frame)) / found.frames, less if name in FACELESS else more),
            share((found.rows.source == "interpolated").sum() / max(1, len(found.rows))).text,
            *_shares(counts),
            listed(CUTS.get(name, []), found.cuts),
        ]
    header = [
        "Clip",
        "Tracks",
        "Rows",
        "Frames with a row",
        "Interpolated",
        "Agrees",
        "of",
        "Profiles agree",
        "of",
        "Cuts",
    ]
    return Table(header, rows | {"All": ["", "", "", "", *_shares(totals), ""]})


def strays(trial: Trial) -> Table:
    """Rows where YuNet sees no face. Ours are drawn in the cache's strays.png, to be judged by eye."""
    pictures, judged = [], 0
    for path in trial.clips.among([*real_footage(), *map(clip, FACELESS)]):
        found = trial.file(path)
        judged += (found.rows.frame % STRAY_EVERY == 0).sum()
        pictures += computed_once("strays", (path.name, zlib.crc32(found.rows.points)), partial(_unseen, path, found))
    rows = {"Real clips": [judged, len(pictures), share(len(pictures) / judged, less)]}
    if not trial.is_release:
        pictures += [np.zeros((PATCH, PATCH, 3), np.uint8)] * (16 - len(pictures) % 16)
        sheet = np.vstack([np.hstack(pictures[first : first + 16]) for first in range(0, len(pictures), 16)])
        cv2.imwrite(str(CACHE / "strays.png"), sheet)
    return Table(["", "Rows judged", "YuNet sees no face", "Share"], rows)


def _unseen(path: Path, found: Found) -> list[Array]:
    frames = set(found.rows.frame)
    pictures = read_frames(path, lambda number, _: number % STRAY_EVERY == 0 and number in frames)
    return [
        drawn for one in pictures for shape in found.shapes_in(one.number) for drawn in _unless_seen(one.grey, shape)
    ]


@cache
def _yunet() -> cv2.FaceDetectorYN:
    return cv2.FaceDetectorYN.create(str(YUNET), "", (PATCH, PATCH), 0.5)


def _unless_seen(grey: Grey, shape: Shape) -> list[Array]:
    side, centre = round(2 * bounds(shape)[2:].max()), shape.mean()
    patch = cv2.getRectSubPix(grey, (side, side), (float(centre.real), float(centre.imag)))
    patch = cv2.normalize(
        cv2.resize(patch, (PATCH, PATCH), interpolation=cv2.INTER_AREA), None, 0, 255, cv2.NORM_MINMAX
    )
    picture = cv2.cvtColor(patch, cv2.COLOR_GRAY2BGR)
    faces = _yunet().detect(picture)[1]
    if faces is not None and (np.hypot(*(faces[:, :2] + faces[:, 2:4] / 2 - PATCH / 2).T) < 22).any():
        return []
    for point in (shape - centre) * PATCH / side + PATCH / 2 * (1 + 1j):
        cv2.circle(picture, (round(point.real), round(point.imag)), 0, (0, 255, 0))
    return [picture]


def _share_inside(labels: Array, found: list[Shapes]) -> float:
    inside = []
    for frame, x, y, width, height in labels[(labels[:, 3] > 0) & (labels[:, 0] < len(found))]:
        centres = found[int(frame)].mean(axis=1) - complex(x, y)
        inside.append(
            ((centres.real > 0) & (centres.real < width) & (centres.imag > 0) & (centres.imag < height)).any()
        )
    return np.mean(inside)


def boxes(trial: Trial) -> Table:
    """Labelled frames on which a face's centre is inside the head box."""
    rows, others = {}, {"MediaPipe": peers.mediapipe, "dlib": peers.dlib} if trial.with_peers else {}
    for path in trial.clips.among(sorted(DATA.glob("video/boxes/*/video.mp4"))):
        labels, found = np.loadtxt(path.with_name("boxes.csv"), delimiter=",", skiprows=1), trial.file(path)
        shares = [
            _share_inside(labels, shapes) for shapes in (found.by_frame(), *(peer(path) for peer in others.values()))
        ]
        rows[f"`{path.parent.name}`"] = [near(1, found.tracks), *map(share, shares)]
    return Table(["Video", "Our tracks", "vidalign", *others], rows)
