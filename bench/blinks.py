"""What is left of blinks, winks and lip closures, against `--no-smooth`, which fits every frame."""

from functools import partial
from pathlib import Path

import numpy as np

from bench.common import HARD, SPEECH, clip
from bench.figures import Table, less, near, share
from bench.frames import Found, Picture, Trial, numbered, read_frames
from bench.held_out import lrs3
from vidalign.geometry.arrays import Array

NAMES = "talking_face_franck", "phone_selfie_glasses", "portrait_1080p_hevc", "grid_talking_dark_skin"
NAMES += "expressions_hand_occlusion", "carphone_qcif", "signing_small_face"
WINK_EVERY = 17  # frames: a prime, so that winks fall at every phase of any grid of frames
EYES = "right_eye_open", "left_eye_open"
Events = list[tuple[float, float]]


def closures(raw: Array, smooth: Array, least: float) -> Events:
    """For each raw dip of at least this depth: the share of it that is kept, and its shift in frames.

    A frame without a smoothed row keeps nothing.
    """
    events = []
    for at in range(6, len(raw) - 6):
        around = raw[at - 6 : at + 7]
        level = min(np.sort(around[:6])[-2], np.sort(around[7:])[-2])
        if around.argmin() == 6 and level - raw[at] >= least and np.isfinite(around).all():
            depths = [np.nan_to_num(level - series[at - 3 : at + 4]).clip(0) for series in (raw, smooth)]
            centres = [np.arange(-3, 4) @ depth / max(depth.sum(), 1e-9) for depth in depths]
            events.append((min(1, depths[1][2:5].max() / depths[0][3]), centres[1] - centres[0]))
    return events


def _series(found: Found, *measures: str) -> Array:
    """The mean of these measures for each frame's largest face; NaN where there is none."""
    rows, series = found.rows[np.argsort(found.rows.box[:, 3])], np.full(found.frames, np.nan)
    series[rows.frame] = np.mean([getattr(rows, measure) for measure in measures], axis=0)
    return series


def _winking(path: Path, length: int) -> list[Picture]:
    """Each eye of a `wink_*` clip shuts for so many frames, six times."""
    greys = [picture.grey for picture in read_frames(path)]
    shut = [(number % WINK_EVERY - 8) in range(length) for number in range(12 * WINK_EVERY)]
    parts = [is_shut * (1 + number // WINK_EVERY % 2) for number, is_shut in enumerate(shut)]
    return list(numbered(greys[10 * part + 2 + number % 7] for number, part in enumerate(parts)))


def blinks(trial: Trial) -> Table:
    """Dips of the raw openness in real clips, and winks of one to three frames: what the default rows keep of them."""
    events: dict[str, Events] = {"Blinks": [], "Lip closures": [], "Winks": []}
    for path in trial.clips.among([*map(clip, NAMES), *lrs3(), *sorted(SPEECH.glob("voxceleb/id10003/*/[12].mp4"))]):
        both = trial.file(path, smooth=False), trial.file(path)
        events["Blinks"] += closures(*(_series(found, *EYES) for found in both), least=0.1)
        events["Lip closures"] += closures(*(_series(found, "mouth_open") for found in both), least=0.08)
    for path in trial.clips.among(sorted(HARD.glob("wink_*.mp4"))):
        for length in 1, 2, 3:
            track = partial(trial.pictures, ("winks", path.stem, length), partial(_winking, path, length))
            both = track(smooth=False), track()
            for eye in EYES:
                events["Winks"] += closures(*(_series(found, eye) for found in both), least=0.1)
    rows = {}
    for label, (kept, shifts) in ((label, np.transpose(some)) for label, some in events.items() if some):
        depths = map(share, (kept.mean(), np.percentile(kept, 10), np.percentile(kept, 1)))
        rows[label] = [len(kept), *depths, less((kept < 0.5).sum()), near(0, shifts.mean(), 2)]
    header = ["Events", "Depth kept, mean", "Tenth percentile", "First", "Under half kept", "Mean shift, frames"]
    return Table(["", *header], rows)
