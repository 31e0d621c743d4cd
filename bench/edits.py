"""Edits made from real clips: whether the change of shot is found, and whether a track runs from one person to another.

The clips are of `video/speech`, each of one speaker with the face at the same place. That is the hardest case for ids.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice, pairwise
from pathlib import Path

import cv2
import numpy as np

from bench.common import DATA
from bench.figures import Table, less, more, share
from bench.footage import filling
from bench.frames import FPS, OURS, Picture, Trial, numbered, read_frames
from bench.held_out import Clips, lrs3
from vidalign.geometry.arrays import Array

LENGTH = 75  # frames of an edit
CHANGE = 38  # the frame at which the second clip takes over
PAIRS, SPEAKERS = 12, 19
SHOT = 30  # frames, between bars
Edit = Callable[[Array, Array], Array]  # from two (LENGTH, rows, columns) clips to one


@cache
def speakers(clips: Clips = Clips.ALL) -> list[Array]:
    """One clip of each talk that is long enough."""
    every_other = [path for path in lrs3() if path.suffix == ".mp4"][1::2]
    by_talk = {path.stem.split("_0")[0]: path for path in clips.among(every_other)}
    for path in clips.among(lrs3()):
        by_talk.setdefault(path.stem.split("_0")[0], path)
    return list(islice((clip for clip in map(_there_and_back, by_talk.values()) if len(clip) == LENGTH), SPEAKERS))


def _there_and_back(path: Path) -> Array:
    pictures = [picture.grey for picture in islice(read_frames(path), LENGTH)]
    return np.array((pictures + pictures[-2::-1])[:LENGTH], np.float32)


def _progress(frames: int) -> Array:
    """From 0 to 1 around `CHANGE`, with so many frames strictly between."""
    steps = np.arange(LENGTH) - CHANGE + frames // 2 + 1
    return np.clip(steps / (frames + 1), 0, 1).astype(np.float32)[:, None, None]


def dissolve(frames: int) -> Edit:
    return lambda first, second: first + (second - first) * _progress(frames)


def fade_through_black(first: Array, second: Array) -> Array:
    light = np.clip(2.2 * np.abs(_progress(25) - 0.5) - 0.1, 0, 1)
    return dissolve(0)(first, second) * light


def cut_under_caption(first: Array, second: Array) -> Array:
    edit = dissolve(0)(first, second)
    caption = np.full((44, edit.shape[2]), 30, np.uint8)
    edit[:, -44:] = cv2.putText(caption, "BREAKING NEWS", (4, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 235, 2)
    edit[:, :24] = cv2.putText(caption[:24] * 0, "LIVE 20:15 CH 4", (4, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 235, 2)
    return edit


@cache
def _still() -> Array:
    return cv2.imread(str(min((DATA / "scenes/no_face").glob("houses*"))), cv2.IMREAD_GRAYSCALE)


def in_one_tile(edit: Edit) -> Edit:
    """The edit fills a quarter of the picture, as in a video call. The rest is a still."""

    def tiled(first: Array, second: Array) -> Array:
        rows, columns = first.shape[1:]
        pictures = np.repeat(cv2.resize(_still(), (2 * columns, 2 * rows))[None], LENGTH, axis=0).astype(np.float32)
        pictures[:, :rows, :columns] = edit(first, second)
        return pictures

    return tiled


EDITS: dict[str, tuple[Edit, int]] = {  # each with the frames that it takes
    "Cut": (dissolve(0), 0),
    "Cut with one blended frame": (dissolve(1), 1),
    "Cut under captions": (cut_under_caption, 0),
    "Dissolve of 0.2 s": (dissolve(5), 5),
    "Dissolve of 0.5 s": (dissolve(12), 12),
    "Dissolve of 1 s": (dissolve(FPS), FPS),
    "Dissolve of 2 s": (dissolve(2 * FPS), 2 * FPS),
    "Fade through black": (fade_through_black, FPS),
    "Cut in one tile of four": (in_one_tile(dissolve(0)), 0),
    "One blended frame in one tile": (in_one_tile(dissolve(1)), 1),
    "Dissolve of 0.2 s in one tile": (in_one_tile(dissolve(5)), 5),
    "Dissolve of 1 s in one tile": (in_one_tile(dissolve(FPS)), FPS),
}


def judge_edit(name: str, pair: int, trial: Trial = OURS) -> dict[str, float]:
    (edit, frames), both = EDITS[name], speakers(trial.clips)[pair : pair + 2]
    found = trial.pictures((name, trial.clips, pair), lambda: numbered(edit(*both).round().astype(np.uint8)))
    rows, margin = found.rows, frames // 2 + 1
    before, after = rows.track[rows.frame < CHANGE - margin], rows.track[rows.frame > CHANGE + margin]
    within = [abs(cut - CHANGE) <= margin for cut in found.cuts]
    return {
        "found": any(within),
        "extra": len(within) - any(within),
        "crossed": bool(set(before) & set(after)),
        "with a row": len(set(rows.frame)) / LENGTH,
    }


def _hidden_for_a_second(first: Array, second: Array) -> Array:
    pictures = dissolve(0)(first, second)
    _, rows, columns = pictures.shape
    wide = np.tile(cv2.resize(_still(), (3 * columns, 2 * rows)), (LENGTH, 1, 1))
    pictures[FPS : 2 * FPS] = 100
    wide[:, :rows, columns : 2 * columns] = pictures.round()
    return wide


def is_same_track_after_hiding(first: Array, second: Array, trial: Trial = OURS) -> bool:
    """A board hides the tile for a second, during which the first clip becomes the second."""
    name = "hidden", int(first[0].sum()), int(second[0].sum())
    found = trial.pictures(name, lambda: numbered(_hidden_for_a_second(first, second))).rows
    return bool(set(found.track[found.frame < FPS]) & set(found.track[found.frame >= 2 * FPS]))


def hidden(trial: Trial) -> Table:
    """A speaker in one tile is hidden for a second. Then the same one is there, or another."""
    clips = speakers(trial.clips)
    same = sum(is_same_track_after_hiding(clip, clip, trial) for clip in clips)
    other = sum(is_same_track_after_hiding(*pair, trial) for pair in pairwise(clips))
    rows = {"The same": [len(clips), more(same)], "Another": [len(clips) - 1, less(other)]}
    return Table(["Who is there", "Cases", "Has the id"], rows)


def edits(trial: Trial) -> Table:
    """Edits between two speakers of `video/speech`."""
    rows = {}
    for name in EDITS:
        results = [judge_edit(name, pair, trial) for pair in range(PAIRS)]
        total = {key: sum(result[key] for result in results) for key in results[0]}
        shots = (less if "tile" in name else more)(total["found"])
        rows[name] = [shots, less(total["extra"]), less(total["crossed"]), share(total["with a row"] / PAIRS)]
    return Table([f"Of {PAIRS} edits", "New shot found", "Extra shots", "A track crosses", "Frames with a row"], rows)


SURROUNDS: dict[str, tuple[tuple[int, int], Callable[[Array], Array]]] = {  # the inset's size, and what is around it
    "Phone video between black bars": ((202, 360), lambda inset: np.zeros((360, 640), np.uint8)),
    "between white bars": ((202, 360), lambda inset: np.full((360, 640), 235, np.uint8)),
    "over its own blurred copy": ((202, 360), lambda inset: filling(cv2.blur(inset[::8, ::8], (3, 3)), 640, 360)),
    "over a still": ((202, 360), lambda inset: filling(_still(), 640, 360)),
    "Bars on all four sides": ((240, 200), lambda inset: np.zeros((360, 640), np.uint8)),
}


def _surrounded(name: str, shots: list[Array]) -> Iterator[Picture]:
    (width, height), surround = SURROUNDS[name]
    top, left = (360 - height) // 2, (640 - width) // 2
    for picture in numbered(np.concatenate(shots).astype(np.uint8)):
        wide = surround(inset := filling(picture.grey, width, height))
        wide[top : top + height, left : left + width] = inset
        yield picture._replace(grey=wide)


def bars(trial: Trial) -> Table:
    """Cuts from one speaker to the next, in a small picture inside a wide frame."""
    shots, rows = [clip[:SHOT] for clip in speakers(trial.clips)[: PAIRS + 1]], {}
    right = set(range(SHOT, SHOT * len(shots), SHOT))
    for name in SURROUNDS:
        found = trial.pictures((name, trial.clips), partial(_surrounded, name, shots))
        crossings = len(set(zip(found.rows.track, found.rows.frame // SHOT, strict=True))) - found.tracks
        with_a_row = share(len(set(found.rows.frame)) / found.frames)
        rows[name] = [
            more(len(right & set(found.cuts))),
            less(len(set(found.cuts) - right)),
            less(crossings),
            with_a_row,
        ]
    return Table([f"Of {PAIRS} cuts", "New shot found", "Extra shots", "A track crosses", "Frames with a row"], rows)
