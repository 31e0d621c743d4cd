"""Who is who, once the corrections to people are laid over the table that `vidalign people` made."""

import unicodedata
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vidalign.store.corrections import Correction
from vidalign.store.people import NOT_GROUPED, SCHEMA, Digests, PeopleTable, in_order

TrackKey = tuple[str, int]  # video and track


def name_key(name: str) -> str:
    """What two spellings of one name have in common."""
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()


class Identities:
    def __init__(self, grouped: PeopleTable | None, corrections: Iterable[Correction]) -> None:
        self.grouped = grouped or NOT_GROUPED
        self.corrections: list[Correction] = []  # with the people that they have made
        self.placed: dict[TrackKey, int] = {}  # the tracks that were named or moved, and to whom
        self.mentioned: set[int] = set()  # every person that a correction is about
        self._known = self.grouped.names  # from photos
        self._given: dict[int, str] = {}
        self._holders: dict[str, int] = {}  # by the key of each given name
        self._merged_into: dict[int, int] = {}
        self._made: set[int] = set()
        corrections = list(corrections)
        ids = [person for one in corrections for person in (one.person, one.other_person, one.new_person)]
        self.next_person = max([self.grouped.grouping.next_person, *(1 + id for id in ids if id is not None)])
        for correction in corrections:
            self.add(correction)

    def add(self, correction: Correction) -> Correction:
        if correction.video is not None and correction.person is None:
            person = self._person_for(correction)
            if correction.new_person != (made := person if person in self._made else None):
                correction = replace(correction, new_person=made)
        else:
            assert correction.person is not None
            person = correction.person
        self.mentioned.add(person)
        if correction.other_person is not None:
            self.mentioned.add(correction.other_person)
            self._merge(self.present(person), self.present(correction.other_person))
        if correction.video is not None:
            self.placed |= {(correction.video, track): person for track in correction.tracks}
        if correction.name is not None:
            self._name(self.present(person), correction.name, keep_spelling=correction.video is not None)
        self.corrections.append(correction)
        return correction

    def present(self, person: int) -> int:
        """The id that a person has after the merges."""
        while person in self._merged_into:
            person = self._merged_into[person]
        return person

    def given_name(self, person: int) -> str | None:
        return self._given.get(self.present(person))

    def name_of(self, person: int) -> str | None:
        return self.given_name(person) or self._known.get(self.present(person))

    def table(self, digests: Digests) -> PeopleTable:
        """Whoever has a given name from a photo is the person who was given it."""
        known = {self.present(person): name for person, name in self._known.items()}
        known |= {person: name for person, name in self._known.items() if person not in self._merged_into}
        same_name = {
            person: self._holders[name_key(name)]
            for person, name in known.items()
            if person not in self._given and name_key(name) in self._holders
        }
        names = {person: name for person, name in known.items() if person not in same_name} | self._given
        rows = self._with_placed_tracks(digests)
        before = rows["person"].drop_null().unique()
        after = [same_name.get(person, person) for person in map(self.present, before.to_pylist())]
        places = pc.index_in(rows["person"], before)
        columns = {
            "person": pa.array(after, pa.int32()).take(places),
            "name": pa.array(map(names.get, after), pa.string()).take(places),
        }
        rows = pa.table({name: columns.get(name, rows[name]) for name in SCHEMA.names}, SCHEMA)
        return PeopleTable(rows, self.grouped.grouping._replace(names=sorted(names.items())))

    def _with_placed_tracks(self, digests: Digests) -> pa.Table:
        rows = self.grouped.rows
        placed = [
            {"video": video, "track": track, "person": person, "rows_digest": digests[video]}
            for (video, track), person in self.placed.items()
            if digests.get(video)
        ]
        added = pa.Table.from_pylist(placed, SCHEMA)
        is_placed = np.array(pc.is_in(rows["video"], added["video"].unique()), bool)
        near = rows.filter(is_placed).select(["video", "track"]).to_pylist()
        is_placed[is_placed] = [(row["video"], row["track"]) in self.placed for row in near]
        return in_order([rows.filter(~is_placed), added])

    def _person_for(self, correction: Correction) -> int:
        """The one of that name, or else the one that this correction makes."""
        key = correction.name and name_key(correction.name)
        if key in self._holders:
            return self._holders[key]
        person = correction.new_person
        if person is None or self.given_name(person):
            unnamed = (known for known in sorted(self._known) if not self.given_name(known))
            if (known := next((one for one in unnamed if name_key(self._known[one]) == key), None)) is not None:
                return known
            person, self.next_person = self.next_person, self.next_person + 1
        self._made.add(person)
        return person

    def _name(self, person: int, name: str, keep_spelling: bool) -> None:
        holder = self._holders.get(name_key(name), person)
        self._merge(holder, person)
        earlier = self.name_of(holder)
        if keep_spelling and earlier and name_key(earlier) == name_key(name):
            name = earlier
        self._unname(holder)
        self._given[holder], self._holders[name_key(name)] = name, holder

    def _merge(self, person: int, other: int) -> None:
        if person != other:
            self._merged_into[other] = person
            if (name := self._unname(other)) and person not in self._given:
                self._given[person], self._holders[name_key(name)] = name, person

    def _unname(self, person: int) -> str | None:
        if (name := self._given.pop(person, None)) is not None:
            del self._holders[name_key(name)]
        return name
