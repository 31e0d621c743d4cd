"""Error, flicker and lag on stills under known motion, and recovery from jumps."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from bench import peers
from bench.common import made_once
from bench.figures import Table, less, near, share
from bench.frames import Picture, Trial, numbered, read_frames
from bench.synthetic import HEIGHT, WIDTH, Puppet, backdrop, film, performed, test_stills
from vidalign.geometry.arrays import Array, Shapes, to_points
from vidalign.geometry.markup import IBUG
from vidalign.training.data.annotations import Annotation
from vidalign.training.evaluation import is_on

FPS, SECONDS, STILLS = 30, 3, 24
JUMPS, JUMPING_SIZE = 100, 80


def moving_still(still: Annotation, number: int, kind: str = "still") -> tuple[Path, Shapes]:
    """Sways of up to 1 Hz: a quarter of the face's width, 8 degrees of roll and 6 % of size.

    `kind` and `number` name it in the cache.
    """
    rng, puppet = np.random.default_rng(number), Puppet(still)
    rates, phases, size = rng.uniform(0.2, 1.0, 4), rng.uniform(0, 6.3, 4), rng.uniform(100, 160)

    def script(time: float) -> tuple[Array, dict]:
        x, y, scale, roll = np.sin(2 * np.pi * rates * time + phases)
        canvas, place = (
            np.zeros((HEIGHT, WIDTH, 3), np.uint8),
            complex(WIDTH, HEIGHT) / 2 + size * complex(x / 4, y / 8),
        )
        return canvas, {0: puppet.draw(canvas, place, size * np.exp(complex(0.06 * scale, 0.14 * roll)), whole=True)}

    path, truth = performed(f"{kind}{number}", script, SECONDS, FPS)
    return path, np.array([shapes[0] for shapes in truth])


def misses(found: list[Shapes], truth: Shapes) -> Shapes:
    """Error vectors in percent of the eye distance; NaN where the face was not found."""
    chosen = [
        next((shape for shape in shapes if is_on(shape, true)), true * np.nan)
        for shapes, true in zip(found, truth, strict=True)
    ]
    return 100 * (np.array(chosen) - truth) / IBUG.eye_distance(truth)[:, None]


def motion(trial: Trial) -> Table:
    """Test stills under known motion, with noise and H.264. Flicker is the change of the error from frame to frame."""
    trackers = {
        "vidalign": lambda path: trial.file(path).by_frame(),
        "vidalign `--no-smooth`": lambda path: trial.file(path, smooth=False).by_frame(),
        "vidalign `--refine`": lambda path: trial.file(path, refine=True).by_frame(),
    }
    if trial.with_peers:
        trackers |= {"MediaPipe": peers.mediapipe, "dlib (trained on these faces)": peers.dlib}
    films = [moving_still(still, number) for number, still in enumerate(test_stills(STILLS))]
    speeds = [100 * np.gradient(truth, 1 / FPS, axis=0) / IBUG.eye_distance(truth)[:, None] for _, truth in films]
    rows = {}
    for name, tracker in trackers.items():
        miss = np.array([misses(tracker(path), truth) for path, truth in films])
        lag = -1000 * np.nanmean((miss * np.conj(speeds)).real) / np.mean(np.abs(speeds) ** 2)
        rows[name] = [share(np.isfinite(miss).mean()), *_error_and_flicker(miss), near(0, lag, 1)]
    return Table(["Tracker", "Found", "Error", "Flicker", "Lag, ms"], rows)


def _error_and_flicker(miss: Shapes) -> list:
    return [less(np.nanmean(np.abs(miss)), 2), less(np.nanmean(np.abs(np.diff(miss, axis=1))), 2)]


def loop_filter(trial: Trial) -> Table:
    """Four test faces of 60 to 200 px in 720p, through 200 frames without a keyframe."""
    puppets, wall, rows = [Puppet(still) for still in test_stills(4)], backdrop(3, (1280, 720)), {}
    times, people = np.arange(200)[:, None] / FPS, np.arange(4)
    places = 170 + 310 * people + 30 * np.sin(2 * times + people) + 1j * (360 + 25 * np.sin(3 * times))
    scale_rotations = np.array([60, 90, 140, 200]) * np.exp(0.12j * np.sin(2.5 * times + people))
    truths = [puppets[n].shape * scale_rotations[:, n, None] + places[:, n, None] for n in people]

    def images() -> Iterator[Array]:
        for number in range(200):
            canvas = np.roll(wall, number // 2, axis=1)
            for n in people:
                puppets[n].draw(canvas, places[number, n], scale_rotations[number, n])
            yield canvas

    for quality in 23, 33:
        path = made_once(f"scripted/crf{quality}.mp4", partial(film, images=images(), fps=FPS, quality=quality))
        both = trial.pictures(path.name, partial(read_frames, path)), trial.file(path)
        missed = [np.array([misses(shapes, truth) for truth in truths]) for shapes in (one.by_frame() for one in both)]
        rows[f"CRF {quality}"] = [figure for miss in missed for figure in _error_and_flicker(miss)]
    return Table(["", "With the loop filter: error", "flicker", "Without: error", "flicker"], rows)


def _jumping(puppet: Puppet, place: complex, lead_in: int) -> Iterator[Picture]:
    before, after = backdrop(1, (320, 240)), backdrop(1, (320, 240))
    puppet.draw(before, 160 + 120j, JUMPING_SIZE)
    puppet.draw(after, place, JUMPING_SIZE)
    return numbered([before] * lead_in + [after] * 4)


def jumps(trial: Trial) -> Table:
    """Test faces that stand still, then jump between two frames at 25 frames/s. A good row is within 10 % error."""
    puppets, rows = [Puppet(still) for still in test_stills(JUMPS)], {}
    for widths in 0.25, 0.4:
        outcomes = []
        for number, puppet in enumerate(puppets):
            place, lead_in = 160 + 120j + widths * JUMPING_SIZE * np.exp(2.4j * number), 9 + number % 4
            found = trial.pictures(("jump", widths, number), partial(_jumping, puppet, place, lead_in)).rows
            ids = []
            for frame, there in (lead_in - 1, 160 + 120j), (lead_in, place):
                errors = IBUG.error(to_points(found.points), puppet.shape * JUMPING_SIZE + there)
                ids.append(set(found.track[(found.frame == frame) & (errors < 10)]))
            outcomes.append([bool(ids[0]), bool(ids[1]), bool(ids[0] & ids[1])])
        rows[f"{widths:g} face widths"] = [*map(share, np.mean(outcomes, axis=0))]
    return Table(["Jump", "A good row just before", "just after", "both, with one id"], rows)
