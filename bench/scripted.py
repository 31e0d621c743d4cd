"""Scripted scenes with crossing faces, occluders, exits and cuts: id switches, and frames missed."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise

import cv2
import numpy as np

from bench import peers
from bench.figures import Table, less, share
from bench.frames import Trial
from bench.synthetic import WIDTH, Puppet, Script, backdrop, performed, test_stills
from vidalign.geometry.arrays import Array, Shape, Shapes
from vidalign.training.evaluation import is_on

SIZE, ROW = 90, 180j
CASTS = 4
Places = dict[int, complex]  # where each person is, the front one last


def staged(
    cast: list[Puppet], number: int, places: Callable[[float], Places], effect: Callable | None = None
) -> Script:
    """Truth holds only the faces that are wholly in view."""
    wall = backdrop(number)

    def script(time: float) -> tuple[Array, dict[int, Shape]]:
        canvas, shapes, here = wall.copy(), {}, places(time)
        for person, place in here.items():
            shapes = {other: shape for other, shape in shapes.items() if abs(here[other] - place) > 1.15 * SIZE}
            shape = cast[person].draw(canvas, place, SIZE * np.exp(0.12j * np.sin(2 * time + person)))
            shapes |= {person: shape} if SIZE / 2 < place.real < WIDTH - SIZE / 2 else {}
        return effect(time, canvas, shapes) if effect else (canvas, shapes)

    return script


def _board(time: float, canvas: Array, shapes: dict) -> tuple[Array, dict]:
    left = int(np.interp(time, [0.5, 1, 4.5, 5], [-200, 220, 220, 640]))
    canvas[:, max(0, left) : left + 200] = 90
    return canvas, {} if 70 < left < 370 else shapes


def _lights(time: float, canvas: Array, shapes: dict) -> tuple[Array, dict]:
    return cv2.convertScaleAbs(canvas, alpha=0.25 if time < 1 else 5 if 2 <= time < 2.05 else 1), shapes


def scenes_of(cast: list[Puppet], number: int) -> dict[str, tuple[Script, float, int]]:
    def path(times: list[float], xs: list[float]) -> Callable[[float], complex]:
        return lambda time: np.interp(time, times, xs) + ROW

    def crossing(time: float) -> Places:
        return {0: 100 + 110 * time + ROW, 1: 540 - 110 * time + ROW + 8j}

    def meeting(time: float) -> Places:
        return {0: 320 - 110 * abs(time - 2) + ROW, 1: 320 + 110 * abs(time - 2) + ROW + 8j}

    def shaking(time: float) -> Places:
        return {0: 320 + ROW + 90 * np.sin(13 * time) + 25j * np.sin(23 * time)}

    away = path([1, 1.7, 4.7, 5.4], [500, 740, 740, 500])
    shots = [staged(cast, number + person, lambda _, person=person: {person: 320 + ROW}) for person in (0, 1)]
    return {
        "Crossing": (staged(cast, number, crossing), 4, 30),
        "Crossing at 10 frames/s": (staged(cast, number, crossing), 4, 10),
        "Crossing at 120 frames/s": (staged(cast, number, crossing), 4, 120),
        "Meeting and turning back": (staged(cast, number, meeting), 4, 30),
        "Hidden for 4 s": (staged(cast, number, lambda _: {0: 320 + ROW}, _board), 6, 30),
        "Leaving and returning": (staged(cast, number, lambda time: {0: away(time)}), 6.5, 30),
        "Another enters instead": (staged(cast, number, lambda time: {int(time > 3): away(time)}), 6.5, 30),
        "Cut to another face": (lambda time: shots[time >= 1.5](time), 3, 30),
        "Light on, then a flash": (staged(cast, number, lambda _: {0: 320 + ROW}, _lights), 3, 30),
        "Shaking camera": (staged(cast, number, shaking), 3, 30),
    }


def tally(truth: list[dict[int, Shape]], found: list[Shapes], ids: list[Array]) -> Array:
    """Faces, faces missed, and switches: a person's id changing, or an id going to another person."""
    by_person, by_id, missed = defaultdict(list), defaultdict(list), 0
    for faces, shapes, numbers in zip(truth, found, ids, strict=True):
        for person, face in faces.items():
            match = next((number for number, shape in zip(numbers, shapes, strict=True) if is_on(shape, face)), None)
            missed += match is None
            if match is not None:
                by_person[person].append(match)
                by_id[match].append(person)
    switches = max(sum(a != b for run in runs.values() for a, b in pairwise(run)) for runs in (by_person, by_id))
    return np.array([sum(map(len, truth)), missed, switches])


def scenes(trial: Trial) -> Table:
    """Each scene with four pairs of test faces. For the peers, a face's place in their list stands for an id."""
    puppets, totals = [Puppet(still) for still in test_stills(2 * CASTS)], defaultdict(int)
    others = {"MediaPipe": peers.mediapipe, "dlib": peers.dlib} if trial.with_peers else {}
    for number in range(CASTS):
        for name, scene in scenes_of(puppets[2 * number :], number).items():
            path, truth = performed(f"{name.replace('/', ' a ')} {number}", *scene)
            found = trial.file(path)
            ids = [found.rows.track[found.rows.frame == frame] for frame in range(found.frames)]
            tallies = [tally(truth, found.by_frame(), ids)]
            for shapes in (peer(path) for peer in others.values()):
                tallies.append(tally(truth, shapes, [np.arange(len(some)) for some in shapes]))
            totals[name] += np.array(tallies)
    rows = {
        name: [figure for faces, missed, switches in total for figure in (less(switches), share(missed / faces, less))]
        for name, total in totals.items()
    }
    header = [title for name in ("vidalign", *others) for title in (f"{name}: id switches", "frames missed")]
    return Table(["", *header], rows)
