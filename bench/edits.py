"""Edits made from real clips: whether the change of shot is found, and whether a track runs from one person to another.

The clips are of `video/speech`, each of one speaker with the face at the same place. That is the hardest case for ids.
"""

from collections.abc import Callable
from functools import cache
from itertools import islice, pairwise
from pathlib import Path

import cv2
import numpy as np

from bench.common import DATA, table
from bench.frames import FPS, track_pictures
from vidalign.arrays import Array
from vidalign.media.reader import VideoReader

LENGTH = 75  # frames of an edit
CHANGE = 38  # the frame at which the second clip takes over
PAIRS = 12
Edit = Callable[[Array, Array], Array]  # from two (LENGTH, rows, columns) clips to one


@cache
def speakers() -> list[Array]:
    """One clip of each talk that is long enough."""
    paths = sorted((DATA / "video/speech").rglob("*.mp4"))[1::2]
    by_talk = {path.stem.split("_0")[0]: path for path in paths if path.parent.name == "lrs3"}
    clips = map(_there_and_back, by_talk.values())
    return [clip for clip in clips if len(clip) == LENGTH]


def _there_and_back(path: Path) -> Array:
    with VideoReader(path) as reader:
        pictures = [frame.upright(1) for frame in islice(reader.frames(), LENGTH)]
    return np.array((pictures + pictures[-2::-1])[:LENGTH], np.float32)


def _progress(frames: int) -> Array:
    """From 0 to 1 around `CHANGE`, with so many frames strictly between."""
    steps = np.arange(LENGTH) - CHANGE + frames // 2 + 1
    return np.clip(steps / (frames + 1), 0, 1).astype(np.float32)[:, None, None]


def dissolve(frames: int) -> Edit:
    return lambda first, second: first + (second - first) * _progress(frames)


def fade_through_black(first: Array, second: Array) -> Array:
    light = np.clip(2.2 * np.abs(_progress(25) - 0.5) - 0.1, 0, 1)
    return 16 + (dissolve(0)(first, second) - 16) * light


def cut_under_caption(first: Array, second: Array) -> Array:
    edit = dissolve(0)(first, second)
    caption = np.full((44, edit.shape[2]), 30, np.uint8)
    edit[:, -44:] = cv2.putText(caption, "BREAKING NEWS", (4, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 235, 2)
    edit[:, :24] = cv2.putText(caption[:24] * 0, "LIVE 20:15 CH 4", (4, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 235, 2)
    return edit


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


def judge_edit(name: str, pair: int) -> dict[str, float]:
    edit, frames = EDITS[name]
    pictures = edit(speakers()[pair], speakers()[pair + 1])
    found = track_pictures(pictures.round().astype(np.uint8))
    rows, margin = found.rows, frames // 2 + 1
    before, after = rows.track[rows.frame < CHANGE - margin], rows.track[rows.frame > CHANGE + margin]
    within = [abs(cut - CHANGE) <= margin for cut in found.cuts]
    return {
        "found": any(within),
        "extra": len(within) - any(within),
        "crossed": bool(set(before) & set(after)),
        "with a row": len(set(rows.frame)) / LENGTH,
    }


def is_same_track_after_hiding(first: Array, second: Array) -> bool:
    """A board hides the tile for a second, during which the first clip becomes the second."""
    pictures = dissolve(0)(first, second)
    _, rows, columns = pictures.shape
    wide = np.tile(cv2.resize(_still(), (3 * columns, 2 * rows)), (LENGTH, 1, 1))
    pictures[FPS : 2 * FPS] = 100
    wide[:, :rows, columns : 2 * columns] = pictures.round()
    found = track_pictures(wide).rows
    return bool(set(found.track[found.frame < FPS]) & set(found.track[found.frame >= 2 * FPS]))


def hidden() -> None:
    """A speaker in one tile is hidden for a second. Then the same one is there, or another."""
    clips = speakers()
    same = sum(is_same_track_after_hiding(clip, clip) for clip in clips)
    other = sum(is_same_track_after_hiding(*pair) for pair in pairwise(clips))
    table(["The same keeps the id", "Another gets it"], [[f"{same} of {len(clips)}", f"{other} of {len(clips) - 1}"]])


def edits() -> None:
    """Edits between two speakers of `video/speech`."""
    rows = []
    for name in EDITS:
        results = [judge_edit(name, pair) for pair in range(PAIRS)]
        total = {key: sum(result[key] for result in results) for key in results[0]}
        shown = f"{100 * total['with a row'] / PAIRS:.0f} %"
        rows.append([name, total["found"], total["extra"], total["crossed"], shown])
    table([f"Of {PAIRS} edits", "New shot found", "Extra shots", "A track crosses", "Frames with a row"], rows)
