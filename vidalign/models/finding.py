"""Finds faces: the scanner searches a small picture, and the detector looks closely at the places in doubt."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

from vidalign.detect.detections import Detector, Place, Sighting
from vidalign.detect.entry import rough_shape
from vidalign.detect.pyramid import pyramid_of, search
from vidalign.geometry.arrays import Grey, Shape
from vidalign.geometry.frame import Frame
from vidalign.models.close_looks import close_looks
from vidalign.models.model import Model

MIN_SURE_SCORE = 0.85  # from which a place needs no close look
# Shares of the wanted score, from which a place gets one: where the search saw it in few pixels, and where in enough.
SMALL_SHARE, CLEAR_SHARE = 0.4, 0.6
SMALL_PIXELS, LARGE_PIXELS = 1.7, 2.5  # times the detector's least: under which they are few, and from which plenty
AS_GOOD = 0.1  # the difference up to which two scores are alike
BACKING_SHARE = 0.5  # of the wanted score, that the close look must give for the search's own score to stand
MIN_UNBACKED_SCORE = 0.65  # from which it stands anyway, in a thorough search
THOROUGH_SCALE = 1.25  # of that search's pictures
MIN_TURNED_SCORE = 0.5  # from which a turned place gets a close look
PART_REACH = 0.4  # of a face's size, from its centre: no other face is seen there
MAX_ALIKE_RATIO = 1.7  # of two places' sizes, up to which one close look covers both
LYING_RATIO = 1.3  # by which a turned face may be smaller than all upright ones
MIN_SIZE_SHARE = 0.9  # of the smallest wanted face, for a box and for its fit: tiny patterns pass for faces too easily
MIN_PLACE_SHARE = 0.85  # the same before the close look


class Candidate(NamedTuple):
    """A place where the detector sees a face."""

    score: float
    rough: Shape
    size: float  # of its box
    turns: int = 0  # the clockwise quarter turns by which it is rolled
    centre: complex = 0j  # of its box


def find_faces(
    model: Model,
    frame: Frame,
    smallest: float,
    min_score: float,
    known: Sequence[Place] = (),
    all_turns: bool = True,
    thorough: bool = False,
) -> list[Candidate]:
    """Faces of any roll, each once in its best turn, the largest first. Those at `known` places are left out.

    Without `all_turns`, turned faces are sought only if the known ones are turned. `thorough` is for a picture
    that has no next frame to make up for a miss.
    """
    scanner = model.scanner or model.detector
    pyramid = pyramid_of(frame, (THOROUGH_SCALE if thorough else 1) * scanner.least_pixels / smallest)
    noticed = SMALL_SHARE * min_score
    sightings = search(scanner, frame, pyramid, 0, noticed)
    if all_turns or known:
        likely = [seen for seen in sightings if seen.score >= min_score]
        upright = (
            seen.place.size
            for seen in likely
            if seen.score >= MIN_SURE_SCORE or any(_is_one_face(seen.place, place) for place in known)
        )
        least_upright = min(upright, default=None)
        if least_upright is None:  # The whole video may be turned.
            sightings += _turned(scanner, frame, pyramid, 0, noticed)
        elif all_turns:
            halvings = int(math.log2(least_upright / smallest / LYING_RATIO))
            sightings += _turned(scanner, frame, pyramid, min(max(1, halvings), len(pyramid) - 1), noticed)
    new = [seen for seen in sightings if seen.place.size > MIN_PLACE_SHARE * smallest and not _is_known(seen, known)]
    min_turned = max(min_score, model.thresholds.min_score_clear)
    faces = [
        seen
        for seen in _looked_at(model.detector, frame, new, min_score, thorough)
        if seen.score >= (min_score if seen.place.roll == 1 else min_turned) and not _is_known(seen, known)
    ]
    faces = [seen for seen in _distinct(faces, any_turn=True) if seen.place.size >= MIN_SIZE_SHARE * smallest]
    return sorted((_candidate(model, seen) for seen in faces), key=lambda candidate: -candidate.size)


def _turned(detector: Detector, frame: Frame, pyramid: list[Grey], first: int, min_score: float) -> list[Sighting]:
    """From the `first` picture of the pyramid. A turn that shows a face is searched as closely as the upright one."""
    sightings = []
    for turns in 1, 2, 3:
        larger = search(detector, frame, pyramid[first:], turns, min_score)
        if any(seen.score >= MIN_SURE_SCORE for seen in larger):
            sightings += larger + search(detector, frame, pyramid[:first], turns, min_score)
        else:
            sightings += [seen for seen in larger if seen.score >= MIN_TURNED_SCORE]
    return sightings


def _looked_at(
    detector: Detector, frame: Frame, sightings: list[Sighting], min_score: float, thorough: bool
) -> list[Sighting]:
    """Those that are sure, and close looks at the others."""
    clear = [seen for seen in sightings if seen.pixels >= detector.clear_pixels and seen.place.roll == 1]
    sure = _distinct([seen for seen in clear if seen.score >= MIN_SURE_SCORE], any_turn=False)
    doubtful = [
        seen
        for seen in sightings
        if (seen.pixels < SMALL_PIXELS * detector.least_pixels or seen.score >= CLEAR_SHARE * min_score)
        and (seen.place.roll != 1 or not _on_face(seen.place, sure))
    ]
    places = [seen.place for seen in _distinct(doubtful, any_turn=False)]
    looks = close_looks(
        detector, frame, places, detector.wide_patch if thorough else detector.patch, BACKING_SHARE * min_score
    )
    unbacked = [
        seen for seen in clear if thorough and seen.score >= MIN_UNBACKED_SCORE and not _on_face(seen.place, looks)
    ]
    return sure + unbacked + [_best_view(detector, look, _on_face(look.place, clear)) for look in looks]


def _best_view(detector: Detector, look: Sighting, upright: list[Sighting]) -> Sighting:
    """With the best score. Where the search saw the face as well, its box is truer, since it saw the surroundings."""
    views = [look, *(seen for seen in upright if _is_alike(seen.place, look.place))]
    as_good = (
        seen
        for seen in views[1:]
        if seen.pixels >= LARGE_PIXELS * detector.least_pixels and seen.score >= look.score - AS_GOOD
    )
    return max(as_good, key=lambda seen: seen.score, default=look)._replace(score=max(seen.score for seen in views))


def face_at(
    model: Model, frame: Frame, place: Place, min_score: float, enough: float = MIN_SURE_SCORE
) -> Candidate | None:
    """A wider look follows, unless the first has `enough` of a score."""
    looks = close_looks(model.detector, frame, [place], model.detector.patch, min_score)
    if not looks or looks[0].score < enough:
        looks += close_looks(model.detector, frame, [place], model.detector.wide_patch, min_score)
    return _candidate(model, max(looks, key=lambda look: look.score)) if looks else None


def _distinct(sightings: list[Sighting], any_turn: bool) -> list[Sighting]:
    """The best of each face, or of each face in each turn and size."""
    kept: list[Sighting] = []
    for seen in sorted(sightings, key=lambda seen: -seen.score):
        if not any(any_turn or _is_alike(seen.place, other.place) for other in _on_face(seen.place, kept)):
            kept.append(seen)
    return kept


def _is_alike(place: Place, other: Place) -> bool:
    return place.roll == other.roll and 1 / MAX_ALIKE_RATIO < place.size / other.size < MAX_ALIKE_RATIO


def _on_face(place: Place, sightings: list[Sighting]) -> list[Sighting]:
    return [seen for seen in sightings if _is_one_face(place, seen.place)]


def _is_known(seen: Sighting, known: Sequence[Place]) -> bool:
    """Or a part of a known face, as an eye or an ear is."""
    centre, size, _ = seen.place
    return any(
        _is_one_face(seen.place, place) or (size < place.size and abs(centre - place.centre) < PART_REACH * place.size)
        for place in known
    )


def _is_one_face(place: Place, other: Place) -> bool:
    """A box near the middle of a larger one is a part of that face, or the larger is its whole head."""
    return abs(place.centre - other.centre) < (place.size + other.size) / 4 and 1 / 3 < place.size / other.size < 3


def _candidate(model: Model, seen: Sighting) -> Candidate:
    centre, size, roll = seen.place
    turns = round(cmath.phase(roll) / (math.pi / 2)) % 4
    return Candidate(seen.score, rough_shape(seen, model.entry), size, turns, centre)
