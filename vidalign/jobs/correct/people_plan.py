"""Holds requests about people against the result."""

from collections.abc import Callable

from vidalign.jobs.correct.requests import WrongRequest
from vidalign.store.corrections import Correction, Request
from vidalign.store.identities import Identities, name_key


class PeoplePlan:
    def __init__(self, identities: Identities, persons: Callable[[], set[int]]) -> None:
        """`persons` gives the ids of the result before the first request."""
        self._identities, self._persons = identities, persons
        self._named: dict[int, str] = {}

    def is_so(self, request: Request) -> bool:
        """For a request about people alone: whether corrections have made it so."""
        present = self._identities.present
        if request.video is not None or request.person is None:
            return False
        if request.other_person is not None:
            return request.person != request.other_person and present(request.person) == present(request.other_person)
        self._require_one_name(request.person, str(request.name))
        return self._identities.given_name(request.person) == request.name

    def add(self, correction: Correction) -> Correction:
        """Raises WrongRequest."""
        persons = [person for person in (correction.person, correction.other_person) if person is not None]
        for person in persons:
            if person not in self._persons():
                way_out = "" if self._persons() else "; run `vidalign people`, or name a `video` and `track`"
                raise WrongRequest(f"the result has no person {person}{way_out}")
        if correction.action == "merge":
            if len(set(persons)) == 1:
                raise WrongRequest("person and other_person are the same")
            names = [name for name in map(self._identities.name_of, persons) if name is not None]
            if len(set(map(name_key, names))) > 1:
                raise WrongRequest(f"{' and '.join(names)} are two people; to make them one, give them one name")
        return self._identities.add(correction)

    def _require_one_name(self, person: int, name: str) -> None:
        present = self._identities.present
        for other, earlier in self._named.items():
            if present(other) == present(person) and name_key(earlier) != name_key(name):
                raise WrongRequest(f"another row names person {other} {earlier}")
        self._named[person] = name
