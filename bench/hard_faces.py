"""Faces that are easily dropped: YuNet's clear ones in real clips, turned video, the picture's edge, and far frames."""

from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from bench.clear_faces import YUNET, clear_faces, have_a_row
from bench.common import CLIPS, DATA, clip, percent, table
from bench.frames import FPS, Found, read_frames, track_frames
from vidalign.arrays import Array, bounds, to_points
from vidalign.frame import Frame
from vidalign.models.model import load_model

HARD = DATA / "video/hard"
REAL_HARD_CLIPS = (
    "closer_than_the_frame",
    "cuts_under_caption",
    "men_crossing",
    "passer_by",
    "profile_conversation",
    "profile_handheld",
    "real_mask",
    "short_shot_bright_face",
)
FACELESS = ("noface_bottles", "noface_dog_phone_vfr")
ONE_FACE = ("carphone_qcif", "expressions_hand_occlusion", "grid_talking_dark_skin", "signing_small_face")
MIN_FACES = 20  # in a clip, for it to count as the worst


@cache
def found_in(path: Path, with_yunet: bool = False) -> Found:
    return track_frames(read_frames(path), load_model(detector=YUNET if with_yunet else None))


def clear_faces_with_a_row(path: Path, with_yunet: bool = False) -> Array:
    found = found_in(path, with_yunet)
    return np.concatenate([have_a_row(boxes, found.shapes_in(number)) for number, boxes in clear_faces(path).items()])


def real_footage() -> list[Path]:
    clips = [path for path in sorted(CLIPS.iterdir()) if path.stem not in FACELESS]
    return clips + [HARD / f"{name}.mp4" for name in REAL_HARD_CLIPS]


def coverage() -> None:
    """YuNet's clear faces that have a row, with our detector and with YuNet as `--detector`."""
    rows, everything = [], []
    for path in real_footage():
        seen = np.array([clear_faces_with_a_row(path, with_yunet) for with_yunet in (False, True)])
        everything.append(seen)
        if seen.shape[1] >= MIN_FACES and seen.mean(axis=1).min() < 0.99:
            rows.append([f"`{path.stem}`", seen.shape[1], *map(percent, seen.mean(axis=1))])
    total = np.hstack(everything)
    rows.append([f"All {len(everything)} clips", total.shape[1], *map(percent, total.mean(axis=1))])
    table(["Clip", "Clear faces", "With a row", "With `--detector` YuNet"], rows)


def turned() -> None:
    """The first 5 s of real clips, turned without a tag: rows, over those of the upright clip."""
    names = (*ONE_FACE, "three_people_office", "two_men_podium_lowres", "phone_selfie_glasses", "stage_cuts_lowlight")
    counts = np.zeros(4)
    for name in names:
        frames = list(islice(read_frames(clip(name)), 5 * FPS))
        for turns in range(4):
            pictures = (_with_picture(frame, np.rot90(frame.upright(1), -turns)) for frame in frames)
            counts[turns] += len(track_frames(pictures).rows.frame)
    shares = map(percent, counts[1:] / counts[0])
    table(["Upright rows", "Turned right", "Upside down", "Turned left"], [[int(counts[0]), *shares]])


def _with_picture(frame: Frame, picture: Array) -> Frame:
    return Frame.of(picture, frame.time, frame.number)._replace(full_range=frame.full_range)


def edges() -> None:
    """Real faces over which the picture's edge moves in and out: frames with a row, by how much is cut off."""
    cut_off = np.interp(np.arange(70), [0, 10, 35, 60, 70], [-0.3, -0.3, 0.5, -0.3, -0.3])
    rows = []
    for side, turns in ("Left", 0), ("Top", 1), ("Right", 2), ("Bottom", 3):
        have_rows = np.array([_has_rows_at_edge(name, turns, cut_off) for name in ONE_FACE])
        bands = [(low < cut_off) & (cut_off <= low + 0.1) for low in (0.1, 0.2, 0.3, 0.4)]
        rows.append([side, *(percent(have_rows[:, band].mean()) for band in bands)])
    table(["Edge", "10 to 20 % of the face", "to 30 %", "to 40 %", "to 50 %"], rows)


def _has_rows_at_edge(name: str, turns: int, cut_off: Array) -> Array:
    """The picture is turned so that this edge is its left one, moved, and turned back."""
    found, moved = found_in(clip(name)), []
    for frame, share in zip(read_frames(clip(name)), cut_off, strict=False):
        picture = frame.upright(1)
        x, y, width, height = bounds(found.shapes_in(frame.number)[0])
        margins = x, y, picture.shape[1] - x - width, picture.shape[0] - y - height
        shift = round(margins[turns] + share * (height if turns % 2 else width))
        picture = np.rot90(picture, turns)
        columns = np.clip(np.arange(picture.shape[1]) + shift, 0, picture.shape[1] - 1)
        moved.append(_with_picture(frame, np.rot90(picture[:, columns], -turns)))
    return np.isin(np.arange(len(cut_off)), track_frames(moved).rows.frame)


def far_frames() -> None:
    """The real clips at lower rates, against the same frames of a whole run."""
    steps = {"2 frames/s": [0.5], "0.2 frames/s": [5.0], "Steps of 0.5 to 10 s": [2.0, 0.5, 4.0, 1.0, 10.0]}
    totals = {label: np.zeros(5, int) for label in steps}
    for path in real_footage()[: -len(REAL_HARD_CLIPS)]:
        chosen: dict[str, list[Frame]] = {label: [] for label in steps}
        for frame in islice(read_frames(path), 1500):
            for label, frames in chosen.items():
                if not frames or frame.time >= frames[-1].time + steps[label][len(frames) % len(steps[label])] - 0.02:
                    frames.append(frame)
        for label, frames in chosen.items():
            totals[label] += _compare(found_in(path), track_frames(frames), [frame.number for frame in frames])
    rows = [[label, faces, percent(kept / faces), *rest] for label, (faces, kept, *rest) in totals.items()]
    table(["", "Faces", "With a row", "New ids", "Ids passed to another", "False cuts"], rows)


def _compare(whole: Found, sampled: Found, numbers: list[int]) -> Array:
    faces = np.flatnonzero(np.isin(whole.rows.frame, numbers))
    centres = [to_points(found.rows.points).mean(axis=1) for found in (whole, sampled)]
    pairs = []
    for face in faces:
        near = np.abs(centres[1] - centres[0][face]) < 0.3 * np.ptp(whole.rows.points[face], axis=0).max()
        matches = sampled.rows.track[near & (sampled.rows.frame == whole.rows.frame[face])]
        pairs += [(whole.rows.track[face], track) for track in matches[:1]]
    people, ids = ({pair[index] for pair in pairs} for index in (0, 1))
    true_cuts = {next((number for number in numbers if number >= cut), None) for cut in whole.cuts}
    false_cuts = len(set(sampled.cuts) - true_cuts)
    return np.array([len(faces), len(pairs), len(set(pairs)) - len(people), len(set(pairs)) - len(ids), false_cuts])


def yaw_steps(found: Found) -> Array:
    """Degrees from one frame to the next, where a head is turned by over 45."""
    steps = []
    for track in set(found.rows.track):
        own = found.rows.track == track
        yaw = found.rows.measures["yaw"][own]
        steps.append(np.abs(np.diff(yaw))[(np.abs(yaw[1:]) > 45) & (np.diff(found.rows.frame[own]) == 1)])
    return np.concatenate(steps)


def profiles() -> None:
    """The change of yaw from frame to frame, past 45 degrees."""
    rows = []
    for path in HARD / "profile_conversation.mp4", HARD / "profile_handheld.mp4", clip("students_group_profiles"):
        raw, smooth = yaw_steps(track_frames(read_frames(path), smooth=False)), yaw_steps(found_in(path))
        rows.append([f"`{path.stem}`", len(smooth), raw.mean(), smooth.mean(), np.percentile(smooth, 99)])
    table(["Clip", "Rows", "Degrees, `--no-smooth`", "Smoothed", "Its 99th percentile"], rows)
