"""What each action needs, whatever the result holds."""

import unicodedata
from dataclasses import replace
from numbers import Integral
from typing import NamedTuple

import numpy as np

from vidalign.store.corrections import Request

NUMBERS = ("track", "other_track", "first_frame", "last_frame", "person", "other_person", "frame")
LONGEST_NAME = 200
# For each action, the ways to state it: the columns that it needs, and those that it may have.
FORMS: dict[str, list[tuple[tuple[str, ...], tuple[str, ...]]]] = {
    "drop": [(("video", "track"), ("first_frame", "last_frame"))],
    "split": [(("video", "track", "first_frame"), ())],
    "join": [(("video", "track", "other_track"), ())],
    "name": [(("name", "person"), ()), (("name", "video", "track"), ())],
    "merge": [(("person", "other_person"), ())],
    "move": [(("video", "track"), ("person",))],
    "points": [(("video", "frame", "points"), ("track",)), (("video", "frame", "track"), ())],
    "face": [(("video", "frame", "box"), ())],
}


class WrongRequest(ValueError):
    """Its text gives the cause, but not the place."""


class Listed(NamedTuple):
    """A request, and where it stands."""

    request: Request
    place: str = ""  # for messages
    origin: str | None = None  # a digest of its file


def well_formed(request: Request) -> Request:
    """With its name in one spelling. Raises WrongRequest."""
    if request.action not in FORMS:
        raise WrongRequest(f"action must be one of {', '.join(FORMS)}, not {request.action!r}")
    if request.name is not None:
        request = replace(request, name=unicodedata.normalize("NFC", " ".join(request.name.split())) or None)
    stated = {name for name, value in vars(request).items() if value is not None} - {"action"}
    forms = FORMS[request.action]
    if not any(set(needed) <= stated <= {*needed, *optional} for needed, optional in forms):
        ways = (", ".join(needed) + "".join(f", optionally {name}" for name in optional) for needed, optional in forms)
        raise WrongRequest(
            f"{request.action} takes {'; or '.join(ways)}; but this has {', '.join(sorted(stated)) or 'none'}"
        )
    for name in stated & set(NUMBERS):
        value = getattr(request, name)
        if not isinstance(value, Integral) or isinstance(value, bool) or not 0 <= int(value) < 2**31:
            raise WrongRequest(f"{name} must be a whole number from 0 to {2**31 - 1}, not {value!r}")
    if request.name and (
        len(request.name) > LONGEST_NAME or any(unicodedata.category(c) in ("Cc", "Cs") for c in request.name)
    ):
        raise WrongRequest(f"a name has at most {LONGEST_NAME} characters, and no control characters")
    if request.last_frame is not None and request.last_frame < (request.first_frame or 0):
        raise WrongRequest(f"last_frame, {request.last_frame}, is before first_frame, {request.first_frame}")
    if request.box is not None and (
        len(request.box) != 4 or not np.isfinite(request.box).all() or min(request.box[2:]) < 0
    ):
        raise WrongRequest("box must be x, y, width and height")
    return request
