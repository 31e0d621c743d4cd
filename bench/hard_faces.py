"""Faces that are easily dropped: YuNet's clear ones in real clips, turned video, the picture's edge, and far frames."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from bench import footage
from bench.clear_faces import YUNET, clear_faces, have_a_row
from bench.common import CLIPS, HARD, clip, computed_once
from bench.figures import Table, less, more, share, share_of
from bench.frames import FPS, OURS, Found, Picture, Trial, read_frames
from vidalign.geometry.arrays import Array, bounds, to_points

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
MIN_FACES = 20  # in a clip, for it to have a line


def clear_faces_with_a_row(path: Path, trial: Trial = OURS, **settings: object) -> Array:
    found = trial.file(path, **settings)
    return np.concatenate([have_a_row(boxes, found.shapes_in(number)) for number, boxes in clear_faces(path).items()])


def real_footage() -> list[Path]:
    clips = [path for path in sorted(CLIPS.iterdir()) if path.stem not in FACELESS]
    return clips + [HARD / f"{name}.mp4" for name in REAL_HARD_CLIPS]


def coverage(trial: Trial) -> Table:
    """YuNet's clear faces that have a row, with our detector and with YuNet as `--detector`."""
    seen = {
        f"`{path.stem}`": np.array(
            [clear_faces_with_a_row(path, trial), clear_faces_with_a_row(path, trial, detector=YUNET)]
        )
        for path in trial.clips.among(real_footage())
    }
    seen[f"All {len(seen)} clips"] = np.hstack(list(seen.values()))
    rows = {
        name: [both.shape[1], *map(share, both.mean(axis=1))]
        for name, both in seen.items()
        if both.shape[1] >= MIN_FACES
    }
    return Table(["Clip", "Clear faces", "With a row", "With `--detector` YuNet"], rows)


def yunet(trial: Trial) -> Table:
    """Rows on edited footage with `--detector` YuNet, over those with the built-in detector."""
    rows = {}
    for path in (path for clips in trial.clips.sets for path in footage.edited(clips)):
        own, other = len(trial.file(path).rows), len(trial.file(path, detector=YUNET).rows)
        rows[f"`{path.stem}`"] = [own, other, share(min(1, other / own))]
    return Table(["Clip", "Rows", "With YuNet", "Share, up to 100 %"], rows)


def _turned(path: Path, turns: int) -> Iterator[Picture]:
    return (one._replace(grey=np.rot90(one.grey, -turns)) for one in islice(read_frames(path), 5 * FPS))


def found_turned(path: Path, turns: int, trial: Trial = OURS) -> Found:
    return trial.pictures(("turned", path.stem, turns), partial(_turned, path, turns))


def turned(trial: Trial) -> Table:
    """The first 5 s of real clips, turned without a tag: rows, over those of the upright clip."""
    names = (*ONE_FACE, "three_people_office", "two_men_podium_lowres", "phone_selfie_glasses", "stage_cuts_lowlight")
    paths, counts = trial.clips.among(map(clip, names)), np.zeros(4, int)
    for path in paths:
        for turns in range(4):
            counts[turns] += len(found_turned(path, turns, trial).rows)
    rows = {f"{len(paths)} clips": [counts[0], *(share(min(1, count / counts[0])) for count in counts[1:])]}
    return Table(["", "Upright rows", "Turned right", "Upside down", "Turned left"], rows)


def edges(trial: Trial) -> Table:
    """Real faces over which the picture's edge moves in and out: frames with a row, by how much is cut off."""
    cut_off = np.interp(np.arange(70), [0, 10, 35, 60, 70], [-0.3, -0.3, 0.5, -0.3, -0.3])
    bands, rows = [(low < cut_off) & (cut_off <= low + 0.1) for low in (0.1, 0.2, 0.3, 0.4)], {}
    for turns, side in enumerate(["Left", "Top", "Right", "Bottom"]):
        found = [
            trial.pictures(("edge", path.stem, side), partial(_at_edge, path, turns, cut_off))
            for path in trial.clips.among(map(clip, ONE_FACE))
        ]
        have_rows = np.array([np.isin(np.arange(len(cut_off)), one.rows.frame) for one in found])
        rows[side] = [share(have_rows[:, band].mean()) for band in bands]
    return Table(["Edge", "10 to 20 % of the face", "to 30 %", "to 40 %", "to 50 %"], rows)


def _at_edge(path: Path, turns: int, cut_off: Array) -> Iterator[Picture]:
    """The picture is turned so that this edge is its left one, moved, and turned back."""
    found = Trial(is_release=True).file(path)
    for picture, part in zip(read_frames(path), cut_off, strict=False):
        x, y, width, height = bounds(found.shapes_in(picture.number)[0])
        margins = x, y, picture.grey.shape[1] - x - width, picture.grey.shape[0] - y - height
        shift = round(margins[turns] + part * (height if turns % 2 else width))
        grey = np.rot90(picture.grey, turns)
        columns = np.clip(np.arange(grey.shape[1]) + shift, 0, grey.shape[1] - 1)
        yield picture._replace(grey=np.rot90(grey[:, columns], -turns))


def _far_apart(path: Path, steps: list[float]) -> list[Picture]:
    """Of the first 1,500 frames, those that are these steps apart, in seconds."""
    times: list[float] = []

    def wanted(number: int, time: float) -> bool:
        if is_due := number < 1500 and (not times or time >= times[-1] + steps[len(times) % len(steps)] - 0.02):
            times.append(time)
        return is_due

    kept = computed_once("far_frames", (path.name, steps), lambda: list(map(tuple, read_frames(path, wanted))))
    return [Picture(*fields) for fields in kept]


def far_frames(trial: Trial) -> Table:
    """The real clips at lower rates, against the same frames of a whole run."""
    rates, rows = {"2 frames/s": [0.5], "0.2 frames/s": [5.0], "Steps of 0.5 to 10 s": [2.0, 0.5, 4.0, 1.0, 10.0]}, {}
    for label, steps in rates.items():
        total = np.zeros(5, int)
        for path in trial.clips.among(real_footage()[: -len(REAL_HARD_CLIPS)]):
            pictures = _far_apart(path, steps)
            sampled = trial.pictures((label, path.stem), pictures.copy)
            total += _compare(trial.file(path), sampled, [picture.number for picture in pictures])
        faces, kept, *faults = total
        rows[label] = [faces, share_of(kept, faces), *map(less, faults)]
    return Table(["", "Faces", "With a row", "New ids", "Ids passed to another", "False cuts"], rows)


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
    steps = [np.zeros(0)]
    for track in set(found.rows.track):
        own = found.rows.track == track
        yaw = found.rows.yaw[own]
        steps.append(np.abs(np.diff(yaw))[(np.abs(yaw[1:]) > 45) & (np.diff(found.rows.frame[own]) == 1)])
    return np.concatenate(steps)


def profiles(trial: Trial) -> Table:
    """The change of yaw from frame to frame, past 45 degrees."""
    rows = {}
    for path in trial.clips.among(map(clip, ["profile_conversation", "profile_handheld", "students_group_profiles"])):
        raw, smooth = yaw_steps(trial.file(path, smooth=False)), yaw_steps(trial.file(path))
        steps = (raw.mean(), smooth.mean(), np.percentile(smooth, 99)) if len(smooth) else (np.nan,) * 3
        rows[f"`{path.stem}`"] = [more(len(smooth)), *(less(step, 2) for step in steps)]
    return Table(["Clip", "Rows", "Degrees, `--no-smooth`", "Smoothed", "Its 99th percentile"], rows)
