"""Gives each person a part of the set, and remembers it."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from vidalign.arguments import check_argument
from vidalign.errors import UsageError
from vidalign.files import replacing
from vidalign.store.result import Result

PARTS = ("train", "validation", "test")  # from the one that a model learns most from
USUAL_SHARES = (0.8, 0.1, 0.1)
Shares = tuple[float, ...]


class Member(NamedTuple):
    """A track that has been in the set."""

    video: str
    rows_digest: str | None
    track: int
    person: int
    part: str


def shares_of(split: str | Sequence[float]) -> Shares:
    """From three numbers, or text such as `80/10/10`."""
    try:
        numbers = list(map(float, re.findall(r"[^\s/,:%]+", split))) if isinstance(split, str) else list(split)
    except ValueError:
        numbers = []
    for number in numbers:
        check_argument("each part of split", number, float)
    if len(numbers) != len(PARTS) or min(numbers) < 0 or not 0 < sum(numbers) < float("inf"):
        raise UsageError(f"--split takes the shares of train, validation and test, such as 80/10/10, not {split!r}")
    return tuple(round(float(number / sum(numbers)), 6) for number in numbers)


class Split:
    """Without `shares`, the last ones hold. Other shares divide everyone anew."""

    def __init__(self, file: Path, shares: Shares | None) -> None:
        self._file = file
        try:
            stored: dict[str, Any] = (
                json.loads(file.read_bytes()) if file.exists() else {"shares": USUAL_SHARES, "members": []}
            )
            self.shares: Shares = shares or tuple(stored["shares"])
            is_same = self.shares == tuple(stored["shares"])
            self._members = [Member(*member) for member in stored["members"]] if is_same else []
        except (ValueError, TypeError, LookupError) as error:
            raise UsageError(f"{file}: is damaged; delete it to divide the people anew") from error
        self.notes: list[str] = []

    @property
    def only_part(self) -> str | None:
        """If there is but one, it does not matter who is who."""
        return PARTS[self.shares.index(1)] if 1 in self.shares else None

    def assign(self, result: Result, tracks: dict[tuple[str, int], int]) -> dict[int, str]:
        """The part of each person who has these tracks, by video and number."""
        members, earlier = self._followed(result), defaultdict(set)
        for member in members:
            earlier[member.person].add(member.part)
        people = sorted(set(tracks.values()))
        # Someone whom a model may have learnt from must not be tested on.
        part_of = {person: min(parts, key=PARTS.index) for person, parts in earlier.items()}
        counts = Counter(part_of[person] for person in people if person in part_of)
        new = [person for person in people if person not in part_of]
        for done, person in enumerate(new):
            part_of[person] = self._neediest(counts, left=len(new) - done)
            counts[part_of[person]] += 1
        for person in people:
            emptied = [part for part in PARTS if part in earlier[person] and not counts[part]]
            if emptied and counts[part_of[person]] > 1:
                self.notes.append(
                    f"person {person} was in both {part_of[person]} and {emptied[0]}, and is now only in {emptied[0]}, "
                    "which would be empty otherwise. A model that learnt from the earlier set has seen them"
                )
                counts.update({part_of[person]: -1, emptied[0]: 1})
                part_of[person] = emptied[0]
        digests = result.catalog.digests()
        members += [Member(video, digests[video], track, person, "") for (video, track), person in tracks.items()]
        latest = {(one.video, one.track, one.person): one._replace(part=part_of[one.person]) for one in members}
        self._members = list(latest.values())
        return part_of

    def save(self) -> None:
        """A set of one part is not remembered, so that the next run splits it unless it is told not to."""
        if self.only_part:
            return
        with replacing(self._file) as partial:
            partial.write_text(json.dumps({"shares": self.shares, "members": self._members}))

    def _neediest(self, counts: Counter[str], left: int) -> str:
        """By Webster's method, except that the last people go to any parts that are still empty."""
        wanted = {part: share for part, share in zip(PARTS, self.shares, strict=True) if share}
        empty = [part for part in wanted if not counts[part]]
        return max(empty if left <= len(empty) else wanted, key=lambda part: wanted[part] / (counts[part] + 0.5))

    def _followed(self, result: Result) -> list[Member]:
        """Each member with the person whom it shows now.

        Tracking anew changes tracks' numbers but not ids. Merging and moving people does the reverse.
        """
        digests, ids = result.catalog.digests(), set(result.table("people", ["person"])["person"].to_pylist())
        followed = []
        for member in self._members:
            now = result.people(member.video).get(member.track) if member.video in digests else None
            if now is not None and (member.rows_digest == digests[member.video] or member.person not in ids):
                member = member._replace(person=now.id, rows_digest=digests[member.video])
            followed.append(member)
        return followed
