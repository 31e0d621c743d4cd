"""Tells the requests that were made before, so that applying a file twice changes nothing more."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from vidalign.store.corrections import TO_PEOPLE, TO_ROWS, Correction, Request


class InForce:
    def __init__(self, corrections: Sequence[Correction]) -> None:
        self._by_request: dict[Request, list[Correction]] = defaultdict(list)
        self._by_origin: dict[str | None, Correction] = {}
        self._last_placing: dict[tuple[str | None, int], Correction] = {}
        for correction in corrections:
            self.add(correction)

    def add(self, correction: Correction) -> None:
        self._by_request[_essence(correction.request)].append(correction)
        self._by_origin[correction.origin] = correction
        if correction.action in TO_PEOPLE:
            self._last_placing |= {(correction.video, track): correction for track in correction.tracks}

    def was_asked(self, asked: Correction) -> bool:
        return bool(self._by_request[_essence(asked.request)])

    def holds(self, asked: Correction) -> bool:
        if asked.video is None:
            return False
        request = _essence(asked.request)
        # Its ids have changed with a new tracking, so the same row would now mean another face.
        earlier = self._by_origin.get(asked.origin) if asked.origin else None
        if earlier is not None and not (earlier.found and _essence(earlier.request) == request):
            return True
        same = [one for one in self._by_request[request] if one.found]
        if asked.action in TO_ROWS:  # A list may be applied again as it grows, but a call means now.
            return bool(same and asked.origin)
        latest = [self._last_placing[one.video, one.tracks[0]] for one in same]
        return any(last is one or _of_one_file(last, one) for one, last in zip(same, latest, strict=True))


def _essence(request: Request) -> Request:
    """Points say by themselves which face they are of."""
    return request if request.points is None else replace(request, track=None)


def _of_one_file(one: Correction, other: Correction) -> bool:
    return one.origin is not None and one.origin.split()[0] == (other.origin or " ").partition(" ")[0]
