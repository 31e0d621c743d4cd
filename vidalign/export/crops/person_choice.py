"""`--person`: whom the user means."""

import re
import unicodedata

from vidalign.errors import UsageError
from vidalign.store.result import Result

ID = re.compile(r"(person *)?([0-9]{1,9})")


def person_choice(wanted: str | int, result: Result) -> frozenset[int]:
    """The ids that a name, an id or a label such as `person 3` stands for. A name can belong to several."""
    if result.people_table is None:
        raise UsageError(f"--person needs the table `people`; run `vidalign people {result.path}` first")
    rows = result.people_table.rows
    names = dict(zip(rows["person"].to_pylist(), rows["name"].to_pylist(), strict=True))
    text = unicodedata.normalize("NFC", str(wanted)).strip()
    named = set() if isinstance(wanted, int) else _named(text, names)
    number = ID.fullmatch(text.casefold())
    if number and int(number[2]) in names:
        if named - {int(number[2])} and not number[1]:
            choices = f"'person {min(named)}' for the name, or 'person {int(number[2])}' for the id"
            raise UsageError(f"--person {text} is both a name and an id; give {choices}")
        return frozenset({int(number[2])})
    if not named:
        known = sorted(set(filter(None, names.values())))
        there = f"its names include {', '.join(known[:10])}" if known else "it has ids, but no names from --known"
        raise UsageError(f"--person {text}: {result.path} has no such person; {there}")
    return frozenset(named)


def _named(text: str, names: dict[int, str | None]) -> set[int]:
    """Letter case counts only where it tells two names apart."""
    exactly = {person for person, name in names.items() if name == text}
    return exactly or {person for person, name in names.items() if name and name.casefold() == text.casefold()}
