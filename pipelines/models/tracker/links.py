"""Examples of tracklets that are one person and of those that are not: from generated edits, hidings and crossings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np

from pipelines.models.tracker.choices import Choice
from pipelines.models.tracker.filming import RATE, moved, piece_of, recorded, tracklets_in
from vidalign.geometry.arrays import Array, Grey, bounds
from vidalign.geometry.frame import Frame, Geometry, Orientation
from vidalign.models.model import Model
from vidalign.models.photo import align_photo
from vidalign.track.linking import candidates_for
from vidalign.track.tracklets import Track, Tracklet
from vidalign.track.tracks import split_at_meetings
from vidalign.training.data.occluders import blend

WIDTH, HEIGHT = 320, 176
BUST, FACE = 192, 64  # pixels: a view's side, and its face's size
MIDDLE = BUST / 2 + 0.42j * BUST  # of that face
SECONDS = 5.0
FAR_SHARE, CALM_SHARE = 0.25, 0.35  # of the scenes: with two frames a second or fewer; and as still as a video call
ZOOMED_SHARE = 0.4  # of the others, in which the camera zooms, or the people walk towards it or away

Person = list[Grey]  # views of one sitting, from one profile to the other


class Actor(NamedTuple):
    views: Person
    size: Array  # (frames,)
    path: Array  # (frames,) of the face's middle; NaN while they are away
    turning: Array  # (frames,) indices into the views
    light: Array  # (frames,)


def view_of(model: Model, photo: Grey) -> Grey | None:
    """A portrait's head and shoulders, at a standard place and size."""
    fits = align_photo(model, Frame.of(photo))
    if not fits:
        return None
    scale = FACE / bounds(fits[0].shape)[3]
    return moved(photo, complex(fits[0].shape.mean()), MIDDLE, scale, (BUST, BUST), cv2.BORDER_REPLICATE)


def link_examples(
    model: Model, people: Sequence[Person], backgrounds: Sequence[Grey], scenes: int, rng: np.random.Generator
) -> Iterator[Choice]:
    for _ in range(scenes):
        yield from _choices(model, *_scene(model, people, backgrounds, rng))


def _scene(
    model: Model, people: Sequence[Person], backgrounds: Sequence[Grey], rng: np.random.Generator
) -> tuple[list[Tracklet], list[Array]]:
    """The tracklets of a generated clip, and each actor's path."""
    rate = float(rng.choice([2, 2, 1, 0.5])) if rng.random() < FAR_SHARE else RATE
    times = np.arange(min(int(SECONDS * RATE), 6) if rate < RATE else int(SECONDS * RATE)) / rate
    liveliness = 0.0 if rng.random() < CALM_SHARE else rng.uniform(0.3, 1)
    jolts = (rate < RATE) * rng.normal(0, 30 * liveliness, (len(times), 2)) @ [1, 0.4j]  # of the camera
    paths = [path + jolts for path in _paths(times, liveliness, rng)]
    cast = [people[index] for index in rng.choice(len(people), len(paths), replace=False)]
    zoom = rng.normal(0, 0.4) * (liveliness > 0 and rng.random() < ZOOMED_SHARE)
    size = rng.uniform(40, 62) * np.exp(zoom * (times - times[-1] / 2).clip(-1, 1))
    actors = [
        _actor(views, size, path, times, liveliness, backgrounds, rng) for views, path in zip(cast, paths, strict=True)
    ]
    return tracklets_in(model, _pictures(actors, times, liveliness, backgrounds, rng), rate), paths


def _choices(model: Model, tracklets: list[Tracklet], paths: list[Array]) -> Iterator[Choice]:
    """For each tracklet that begins, the links that the tracker would weigh."""
    split_at_meetings(tracklets, -np.inf, np.inf)
    known = {tracklet: who for tracklet in tracklets if (who := _who(tracklet, paths)) is not None}
    tracks, geometry = [Track() for _ in paths], Geometry.of((HEIGHT, WIDTH), Orientation())
    for _, together in groupby(sorted(known, key=_first_position), key=_first_position):
        starts = list(together)
        for start in starts:
            if candidates := candidates_for(model, [start], list(known), geometry):
                are_right = [track is tracks[known[start]] for _, track, _ in candidates]
                yield Choice([cues for *_, cues in candidates], are_right)
        for start in starts:
            start.track = tracks[known[start]]


def _first_position(tracklet: Tracklet) -> int:
    return tracklet.first.position


def _paths(times: Array, liveliness: float, rng: np.random.Generator) -> list[Array]:
    def wandering(start: complex) -> Array:
        knots = np.cumsum(rng.normal(0, 2 + 28 * liveliness, (int(times[-1]) + 2, 2)) @ [1, 0.3j])
        path = start + np.interp(times, np.arange(len(knots)), knots - knots[0])
        return path.real.clip(30, WIDTH - 30) + 1j * path.imag.clip(45, HEIGHT - 45)

    def somewhere() -> complex:
        return complex(rng.uniform(40, WIDTH - 40), rng.uniform(55, HEIGHT - 65))

    kind, leaves = rng.random(), rng.uniform(0.2, 0.35) * times[-1]
    returns = leaves + min(np.exp(rng.uniform(np.log(0.15), np.log(4))), 0.55 * times[-1])
    is_away = np.where((times > leaves) & (times < returns), np.nan, 0)
    if kind < 0.3:  # Two cross, or meet and turn back.
        step = (times - times[-1] / 2) * rng.uniform(25, 80)
        step = np.abs(step) if rng.random() < 0.3 else step
        middle = complex(WIDTH / 2, HEIGHT / 2 - 10)
        return [middle + step * rng.uniform(0, 1) + 6j, middle - step]
    if kind < 0.38:  # One is lost just as a neighbour comes into view.
        first = wandering(somewhere())
        neighbour = first + rng.uniform(25, 70) * np.exp(2j * np.pi * rng.random())
        return [np.where(times <= leaves, first, np.nan), np.where(times > leaves, neighbour, np.nan)]
    first = wandering(somewhere()) + is_away
    if kind < 0.5:  # One walks out of the frame.
        first = (
            first.imag * 1j
            + np.interp(times, [0, leaves, returns, times[-1]], [230, WIDTH + 20, WIDTH + 20, 180])
            + is_away
        )
    if rng.random() < 0.45:  # Someone else comes instead, in the same place or not.
        second = first if rng.random() < 0.5 else wandering(somewhere()) + is_away
        return [np.where(times <= leaves, first, np.nan), np.where(times > leaves, second, np.nan)]
    beside = wandering(complex((np.nanmean(first.real) + WIDTH / 2) % WIDTH, HEIGHT / 2)) + is_away
    return [first, beside] if rng.random() < 0.5 else [first]


def _actor(
    views: Person,
    size: Array,
    path: Array,
    times: Array,
    liveliness: float,
    backgrounds: Sequence[Grey],
    rng: np.random.Generator,
) -> Actor:
    """With clothes and a light of their own, since the sitters of one studio all wear the same."""
    clothes = piece_of(backgrounds, (BUST, BUST), rng) * 0.35 + rng.uniform(0, 165)
    below_neck = np.clip((np.arange(BUST)[:, None] - MIDDLE.imag - 0.75 * FACE) / 8, 0, 1) * (len(views) > 1)
    side_light = np.exp(np.linspace(-1, 1, BUST) * rng.normal(0, 0.3)) * np.exp(rng.normal(-0.15, 0.2))
    dressed = [((view + below_neck * (clothes - view)) * side_light).clip(0, 255).astype(np.uint8) for view in views]
    seconds = np.arange(int(times[-1]) + 2)

    def wavering(deviation: float) -> Array:
        return np.interp(times, seconds, np.cumsum(rng.normal(0, deviation, len(seconds))))

    turning = np.round((len(views) - 1) / 2 + wavering(0.4 + 2 * liveliness)).clip(0, len(views) - 1).astype(int)
    return Actor(
        dressed,
        size * np.exp(rng.normal(0, 0.25) + wavering(0.1 * liveliness)),
        path,
        turning,
        np.exp(wavering(0.03 + 0.2 * liveliness)),
    )


def _pictures(
    actors: list[Actor], times: Array, liveliness: float, backgrounds: Sequence[Grey], rng: np.random.Generator
) -> Iterator[Grey]:
    wall, outline = piece_of(backgrounds, (WIDTH, HEIGHT), rng), np.zeros((BUST, BUST), np.float32)
    cv2.ellipse(outline, ((MIDDLE.real, MIDDLE.imag - 0.25 * FACE), (1.3 * FACE, 1.8 * FACE), 0), 1, -1)
    cv2.ellipse(outline, ((MIDDLE.real, MIDDLE.imag + 1.9 * FACE), (2.6 * FACE, 2.9 * FACE), 0), 1, -1)
    outline, pan, quality = cv2.blur(outline, (5, 5)), rng.normal(0, 15 * liveliness), int(rng.integers(40, 90))
    for frame, time in enumerate(times):
        picture = np.roll(wall, round(pan * time), axis=1)
        for actor in actors:
            if np.isfinite(actor.path[frame]):
                pose = actor.size[frame] / FACE * np.exp(1j * 0.15 * liveliness * np.sin(2 * time + actor.size[0]))
                place = MIDDLE, actor.path[frame], pose, (WIDTH, HEIGHT), cv2.BORDER_CONSTANT
                lit = cv2.convertScaleAbs(actor.views[actor.turning[frame]], alpha=actor.light[frame])
                blend(picture, moved(lit, *place), moved(outline, *place))
        yield recorded(picture, 1.0, 1.5, quality, rng)


def _who(tracklet: Tracklet, paths: list[Array]) -> int | None:
    """None if it lies on nobody, or passes from one to another."""
    votes: Counter[int | None] = Counter()
    for seen in tracklet.sightings:
        distances = np.nan_to_num([abs(path[seen.position] - seen.centre) for path in paths], nan=np.inf)
        votes[int(distances.argmin()) if distances.min() < 0.5 * seen.size else None] += 1
    who, count = votes.most_common(1)[0]
    return who if count > 0.75 * len(tracklet.sightings) else None
