"""Error, flicker and lag on stills under known motion; what smoothing does to blinks; and recovery from jumps."""

from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np

import vidalign
from bench import peers
from bench.common import CACHE, clip, percent, table
from bench.real_clips import tracked
from bench.synthetic import HEIGHT, WIDTH, Puppet, backdrop, film, perform, test_stills
from vidalign.arrays import Array, Shapes, bounds, to_points
from vidalign.frame import Frame
from vidalign.markup import IBUG
from vidalign.media import reader
from vidalign.models.model import load_model
from vidalign.track.follower import Follower
from vidalign.training.data.annotations import Annotation
from vidalign.training.data.faces import load_faces
from vidalign.training.evaluation import is_on

FPS, SECONDS, STILLS = 30, 3, 24


def moving_still(still: Annotation, number: int, path: Path) -> Shapes:
    """Sways of up to 1 Hz: a quarter of the face's width, 8 degrees of roll and 6 % of size."""
    rng, puppet = np.random.default_rng(number), Puppet(still)
    rates, phases, size = rng.uniform(0.2, 1.0, 4), rng.uniform(0, 6.3, 4), rng.uniform(100, 160)

    def script(time: float) -> tuple[Array, dict]:
        x, y, scale, roll = np.sin(2 * np.pi * rates * time + phases)
        canvas, place = (
            np.zeros((HEIGHT, WIDTH, 3), np.uint8),
            complex(WIDTH, HEIGHT) / 2 + size * complex(x / 4, y / 8),
        )
        return canvas, {0: puppet.draw(canvas, place, size * np.exp(complex(0.06 * scale, 0.14 * roll)), whole=True)}

    return np.array([shapes[0] for shapes in perform(path, script, SECONDS, FPS)])


def ours(path: Path, **settings: bool | str) -> list[Shapes]:
    return [to_points(frame.faces.points) for frame in vidalign.iter_frames(path, vidalign.Settings(**settings))]


def misses(found: list[Shapes], truth: Shapes) -> Shapes:
    """Error vectors in percent of the eye distance; NaN where the face was not found."""
    chosen = [
        next((shape for shape in shapes if is_on(shape, true)), true * np.nan)
        for shapes, true in zip(found, truth, strict=True)
    ]
    return 100 * (np.array(chosen) - truth) / IBUG.eye_distance(truth)[:, None]


def motion() -> None:
    """Test stills under known motion, with noise and H.264. Flicker is the change of the error from frame to frame."""
    trackers = {
        "vidalign": ours,
        "vidalign `--no-smooth`": lambda path: ours(path, smooth=False),
        "vidalign `--refine`": lambda path: ours(path, refine=True),
        "MediaPipe": peers.mediapipe,
        "dlib (trained on these faces)": peers.dlib,
    }
    errors, speeds = {name: [] for name in trackers}, []
    for number, still in enumerate(test_stills(STILLS)):
        truth = moving_still(still, number, path := CACHE / f"still{number}.mp4")
        speeds.append(100 * np.gradient(truth, 1 / FPS, axis=0) / IBUG.eye_distance(truth)[:, None])
        for name, tracker in trackers.items():
            errors[name].append(misses(tracker(path), truth))
    rows = []
    for name, parts in errors.items():
        miss = np.array(parts)
        lag = -1000 * np.nanmean((miss * np.conj(speeds)).real) / np.mean(np.abs(speeds) ** 2)
        flicker = np.nanmean(np.abs(np.diff(miss, axis=1)))
        rows.append([name, percent(np.isfinite(miss).mean()), np.nanmean(np.abs(miss)), flicker, f"{lag:.1f}"])
    table(["Tracker", "Found", "Error", "Flicker", "Lag, ms"], rows)


def loop_filter() -> None:
    """Four test faces of 60 to 200 px in 720p, through 200 frames without a keyframe: error, and flicker."""
    puppets, wall, rows = [Puppet(still) for still in test_stills(4)], backdrop(3, (1280, 720)), []
    times, people = np.arange(200)[:, None] / FPS, np.arange(4)
    places = 170 + 310 * people + 30 * np.sin(2 * times + people) + 1j * (360 + 25 * np.sin(3 * times))
    scale_rotations, truth = np.array([60, 90, 140, 200]) * np.exp(0.12j * np.sin(2.5 * times + people)), {}

    def images() -> Iterator[Array]:
        for number in range(200):
            canvas = np.roll(wall, number // 2, axis=1)
            truth[number] = [puppets[n].draw(canvas, places[number, n], scale_rotations[number, n]) for n in people]
            yield canvas

    for quality in 23, 33:
        path = film(CACHE / "hd.mp4", images(), FPS, quality=quality)
        rows.append([f"CRF {quality}"])
        for skipped in "none", "all":
            with patch.object(reader, "UNFILTERED_IN_HD", skipped):
                found = ours(path)
            miss = np.array([misses(found, shapes) for shapes in np.array(list(truth.values())).swapaxes(0, 1)])
            rows[-1].append(f"{np.nanmean(np.abs(miss)):.2f}, {np.nanmean(np.abs(np.diff(miss, axis=1))):.2f}")
    table(["", "With the loop filter", "Without"], rows)


def closures(raw: Array, smooth: Array, least: float) -> list[tuple[float, float]]:
    """For each raw dip of at least this depth: the share of it that is kept, and its shift in frames."""
    events = []
    for at in range(6, len(raw) - 6):
        around = slice(at - 6, at + 7)
        level = min(np.sort(raw[at - 6 : at])[-2], np.sort(raw[at + 1 : at + 7])[-2])
        if raw[at] == raw[around].min() and level - raw[at] >= least:
            dips = [np.maximum(0, level - series[at - 3 : at + 4]) for series in (raw, smooth)]
            centres = [np.arange(7) @ dip / max(dip.sum(), 1e-9) for dip in dips]
            events.append(((level - smooth[at - 1 : at + 2].min()) / (level - raw[at]), centres[1] - centres[0]))
    return events


def blinks() -> None:
    """Depth of blinks and lip closures in real clips after smoothing, against the raw points."""
    names = (
        "talking_face_franck",
        "phone_selfie_glasses",
        "portrait_1080p_hevc",
        "grid_talking_dark_skin",
        "expressions_hand_occlusion",
    )
    eyes, lips = [], []
    for name in names:
        raw, smooth = (tracked(clip(name), smooth).track(0) for smooth in (False, True))
        eyes += closures(*((rows.left_eye_open + rows.right_eye_open) / 2 for rows in (raw, smooth)), least=0.1)
        lips += closures(raw.mouth_open, smooth.mouth_open, least=0.08)
    rows = [
        [
            name,
            len(events),
            percent(np.mean(events, axis=0)[0]),
            percent(np.percentile(events, 10, axis=0)[0]),
            np.mean(events, axis=0)[1],
        ]
        for name, events in (("Blinks", eyes), ("Lip closures", lips))
    ]
    table(["", "Events", "Depth kept, mean", "Tenth percentile", "Mean shift, frames"], rows)


def jumps() -> None:
    """Faces that jump between two frames, without the detector: the share that is found again within 10 % error."""
    model, stills = load_model(), test_stills(277)
    follower, rng, rows = Follower(model), np.random.default_rng(0), []
    for widths in 0.25, 0.4:
        found = []
        for face in load_faces(stills, IBUG).faces:
            frame = Frame.of(face.image)
            before = follower.fit_from_seed(frame, face.shape).shape + widths * bounds(face.shape)[2] * np.exp(
                2j * np.pi * rng.random()
            )
            fit = follower.fit_from_seed(frame, before)
            again = (
                fit
                if fit.presence >= model.thresholds.min_presence_trusted
                else follower.fit_from_many_starts(frame, before)
            )
            found.append(
                [IBUG.error(f.shape, face.shape) < 10 for f in (follower.aligner.follow(frame, before), fit, again)]
            )
        rows.append([f"{widths:g} face widths", *map(percent, np.mean(found, axis=0))])
    table(["Jump", "Plain seeding", "Repeated when it moves far", "With reinitialization"], rows)
