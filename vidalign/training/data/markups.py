"""A markup as a user states it."""

from vidalign.errors import UsageError
from vidalign.geometry.markup import KNOWN, Markup


def stated_markup(points: int, mirror: str | None, eye_corners: str | None, eye: str | None) -> Markup:
    """`mirror` is pairs such as `0:16,1:15`. What is not stated is taken from iBUG for 68 points, and WFLW for 98."""
    known = KNOWN.get(points)
    if mirror is None and known is not None:
        swaps, corners, eyes = list(known.mirror), known.eye_corners, known.eyes
    elif mirror is None or eye_corners is None:
        raise UsageError(
            f"for faces of {points} points, state --mirror (such as 0:1,3:4) and --eye-corners (such as 0,1)"
        )
    else:
        swaps, corners, eyes = list(range(points)), (0, 0), ()
        for pair in mirror.split(","):
            first, second = _numbers("--mirror", pair.replace(":", ","), points, count=2)
            swaps[first], swaps[second] = second, first
    if eye_corners is not None:
        first, second = _numbers("--eye-corners", eye_corners, points, count=2)
        corners = first, second
    if eye is not None:
        one = tuple(_numbers("--eyes", eye, points))
        eyes = one, tuple(swaps[point] for point in one)
        if set(eyes[0]) & set(eyes[1]):
            raise UsageError("--eyes takes the points of one eye; the mirror gives the other")
    try:
        return Markup(tuple(swaps), corners, eyes)
    except ValueError as error:
        raise UsageError(str(error)) from error


def _numbers(option: str, text: str, points: int, count: int | None = None) -> list[int]:
    words = text.replace(",", " ").split()
    if (
        not words
        or not all(word.isdecimal() and int(word) < points for word in words)
        or count not in (None, len(words))
    ):
        raise UsageError(
            f"{option}: {text!r} is not {'a pair' if count else 'a list'} of points from 0 to {points - 1}"
        )
    return [int(word) for word in words]
