"""The clips of `video/hard` against their right values, which are model-labelled."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from bench.common import clip
from bench.figures import Figure, Table, less, listed, more, near, share
from bench.frames import Found, Picture, Trial, read_frames
from vidalign.geometry.arrays import Array, face_size, to_points

Check = tuple[str, Callable[[Found], Figure]]  # what is right, and what was found
SWAPPED_TILES = np.array([4, 1, 7, 3, 0, 5, 6, 2, 8])
TAKE = 50  # frames


def _mean(values: Array) -> float:
    return values.mean() if len(values) else np.nan


def tracks(right: int) -> Check:
    return f"Tracks: {right}", lambda found: near(right, found.tracks)


def faces(right: int) -> list[Check]:
    return [tracks(right), ("Rows: 100 %", lambda found: near(100, 100 * len(found.rows) / right / found.frames, 1))]


def cuts(right: list[int]) -> Check:
    return f"Cuts: {right}", lambda found: listed(right, found.cuts)


def _ids_of_two_people(found: Found, people: Array) -> Figure:
    return less(len(set(zip(found.rows.track, people, strict=True))) - found.tracks)


def _ids_left_behind(found: Found) -> Figure:
    centres = to_points(found.rows.points).mean(axis=1)
    tiles = (centres.real // 200 + 3 * (centres.imag // 200)).astype(int)
    return _ids_of_two_people(found, np.where(found.rows.frame < 30, tiles, SWAPPED_TILES[tiles]))


def _men_who_keep_their_ids(found: Found) -> Figure:
    rows = [found.rows[found.rows.frame == frame] for frame in (20, 110)]
    before, after = (some.track[np.argsort(-some.box[:, 0])][:2] for some in rows)
    return more(sum(first == second for first, second in zip(before, after, strict=False)))


def _wink(found: Found) -> Figure:
    right, left, part = found.rows.right_eye_open, found.rows.left_eye_open, found.rows.frame // 10
    return less((_mean(right[part == 1] / left[part == 1]) + _mean(left[part == 2] / right[part == 2])) / 2, 2)


def _shut_lips(found: Found) -> Figure:
    return more((found.rows.mouth_open[(found.rows.frame >= 49) & (found.rows.frame <= 55)] < 0.1).sum())


def _speaking(found: Found) -> Array:
    """For each track, the share of the clip in which it speaks; the greatest first."""
    return np.sort(np.bincount(found.rows.track, found.rows.speaking > 0.5, minlength=2))[::-1] / found.frames


MASKED: Check = "Mouth hidden: 100 %", lambda found: share(_mean(found.rows.mouth_visible < 0.5))
CHECKS: dict[str, list[Check]] = {
    "short_shot_bright_face": faces(1),
    "closer_than_the_frame": faces(1),
    "real_mask": [*faces(1), MASKED],
    "drawn_masks": [*faces(12), MASKED],
    **{name: faces(12) for name in ("sideways", "upside_down", "dark_faces", "tiled_wall")},
    "profile_conversation": faces(2),
    "men_crossing": [("Men who keep their ids: 2", _men_who_keep_their_ids)],
    "gallery_reshuffled": [faces(9)[1], ("Ids that stay behind: 0", _ids_left_behind)],
    "cuts_under_caption": [cuts([13, 40])],
    "passer_by": [cuts([])],
    "cuts_between_bars": [
        cuts(list(range(20, 160, 20))),
        *faces(8)[:1],
        faces(1)[1],
        ("Ids that pass to another: 0", lambda found: _ids_of_two_people(found, found.rows.frame // 20)),
    ],
    "small_profile_1080p": faces(5),
    **{f"wink_{number}": [("The shut eye over the open one: 0", _wink)] for number in (1, 2, 3)},
    "hands_at_chin": [("Frames with shut lips: 7", _shut_lips)],
    "lone_speaker_missed": [("He speaks: over 50 %", lambda found: share(_speaking(found)[0]))],
    "two_talk_at_once": [("The second speaks too", lambda found: share(_speaking(found)[1]))],
}


def hard(trial: Trial) -> Table:
    """The clips that once went wrong."""
    paths = trial.clips.among(map(clip, CHECKS))
    rows = {
        f"`{path.stem}`. {right}": [check(trial.file(path))] for path in paths for right, check in CHECKS[path.stem]
    }
    return Table(["Clip, and the right value", "Found"], rows)


def _made_small(path: Path, scale: float, first: int) -> Iterator[Picture]:
    for picture in islice(read_frames(path), first, first + TAKE):
        small = cv2.resize(picture.grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        grey = np.zeros((1080, 1920), np.uint8)
        grey[first : first + small.shape[0], 100 : 100 + small.shape[1]] = small
        yield picture._replace(grey=grey)


def small_profiles(trial: Trial) -> Table:
    """Takes of 2 s of a group, made small in 1080p: rows, over 0.2's for the same frames at their own size."""
    rows = {}
    for path in trial.clips.among(map(clip, ["students_group_profiles", "profile_conversation"])):
        whole = Trial(is_release=True).file(path)
        firsts = range(0, min(whole.frames, 4 * TAKE) - TAKE + 1, TAKE)
        right = (whole.rows.frame < firsts[-1] + TAKE).sum()
        for size in 60, 50, 40:
            scale = size / np.median(face_size(to_points(whole.rows.points)))
            takes = (
                trial.pictures(("small", path.stem, size, at), partial(_made_small, path, scale, at)) for at in firsts
            )
            rows[f"`{path.stem}`, median face {size} px"] = [share(sum(len(take.rows) for take in takes) / right)]
        if path.stem == "students_group_profiles":
            small = trial.file(clip("small_profile_1080p"))
            rows["`small_profile_1080p`"] = [share(len(small.rows) / (whole.rows.frame < small.frames).sum())]
    return Table(["", "Rows"], rows)
