"""The wall of faces: each person's tracks, the tracks without a person, and who may be the same."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from vidalign.errors import UsageError
from vidalign.export.reports.tracks import Item
from vidalign.review.likely_merges import likely_merges
from vidalign.review.live_result import Snapshot
from vidalign.store.people import Person

FACES_IN_A_MERGE = 4  # of each person


class Face(NamedTuple):
    seconds: float
    video: str
    track: int
    start: float


def wall(snapshot: Snapshot, search: str, most_people: int, most_faces: int) -> Item:
    """Those who are seen longest come first."""
    faces_of, words = _faces_by_person(snapshot), search.casefold().split()
    people = [person for person in faces_of if person and all(word in _text(person) for word in words)]
    merges = [] if words else _merges(snapshot)
    return {
        "merges": [
            {"likeness": likeness, "people": [card(snapshot, person, FACES_IN_A_MERGE) for person in pair]}
            for likeness, *pair in merges
        ],
        "unknown": None if words or None not in faces_of else card(snapshot, None, most_faces),
        "people": [card(snapshot, person, most_faces) for person in people[:most_people]],
        "found": len(people),
    }


def card_of(snapshot: Snapshot, person_id: int | None, most_faces: int) -> Item:
    for person in _faces_by_person(snapshot):
        if (person and person.id) == person_id:
            return card(snapshot, person, most_faces)
    raise UsageError("that person has no track now")


def card(snapshot: Snapshot, person: Person | None, most_faces: int) -> Item:
    faces = _faces_by_person(snapshot)[person]
    return {
        "id": person and person.id,
        "name": person and person.name,
        "label": person.label if person else "Without a person",
        "tracks": len(faces),
        "seconds": sum(face.seconds for face in faces),
        "faces": [face._asdict() | {"edition": snapshot.edition(face.video)} for face in faces[:most_faces]],
    }


@lru_cache(maxsize=1)
def _faces_by_person(snapshot: Snapshot) -> dict[Person | None, list[Face]]:
    """The longest first, both of people and of their faces."""
    faces: dict[Person | None, list[Face]] = defaultdict(list)
    columns = (snapshot.tracks[name].to_pylist() for name in ("video", "track", "start_time", "end_time"))
    for video, track, start, end in zip(*columns, strict=True):
        faces[snapshot.people.get(video, {}).get(track)].append(Face(end - start, video, track, start))
    ranked = sorted(faces, key=lambda person: -sum(face.seconds for face in faces[person]))
    return {person: sorted(faces[person], key=lambda face: -face.seconds) for person in ranked}


@lru_cache(maxsize=1)
def _merges(snapshot: Snapshot) -> list[tuple[float, Person, Person]]:
    return likely_merges(snapshot, [person for person in _faces_by_person(snapshot) if person])


def _text(person: Person) -> str:
    return f"{person.name or ''} person {person.id}".casefold()
