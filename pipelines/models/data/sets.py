"""How a set of training data is declared. A model's card follows from these declarations."""

import hashlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from vidalign.errors import UsageError
from vidalign.training.card import Credit

Content = TypeVar("Content")

# Those that allow commercial use and changes, and ask for credit at most. Any other counts as research only.
OPEN_LICENCES = "Apache-2.0", "CC BY", "CC BY 2.0", "CC BY 4.0", "MIT", "public domain", "Unsplash License"


@dataclass(frozen=True)
class DataSet(Generic[Content]):
    folder: str  # inside the data folder
    files: tuple[str, ...]  # patterns inside `folder` for every file that is read
    reader: Callable[[Path], Content]
    use: str
    licence: str
    credit: str
    checksum: str  # of the copy that the shipped model was trained on
    weight: float = 0.0  # how often one of its faces is drawn to train the landmarks, against one of another set
    evidence: str = ""
    trained_on: "tuple[DataSet[Any], ...]" = ()  # if it is a model. Its own licence cannot lift their terms.

    @property
    def is_open(self) -> bool:
        licences = self.licence.removeprefix("reported as ").split(" and ")
        return set(licences) <= set(OPEN_LICENCES) and all(source.is_open for source in self.trained_on)

    def read(self, data: Path) -> Content:
        return self.reader(data / self.folder)

    def credit_for(self, data: Path) -> Credit:
        """Its entry on the card. Another copy than the declared one may be trained on, but not unnoticed."""
        folder, hashed = data / self.folder, hashlib.sha256()
        for pattern in self.files:
            files = sorted(folder.glob(pattern))
            if not files:
                raise UsageError(f"{folder}: no {pattern}; docs/contributing/built-in-models.md lists the data")
            for file in files:
                hashed.update(file.relative_to(folder).as_posix().encode() + hashlib.sha256(file.read_bytes()).digest())
        checksum = hashed.hexdigest()[:16]
        if checksum != self.checksum:
            print(f"{folder}: its checksum is {checksum}, not the declared {self.checksum}", file=sys.stderr)
        return Credit(self.folder, self.credit, self.licence, self.use, self.weight, checksum, self.evidence)


class OpenData:
    """A data folder that gives out openly licensed sets only, and keeps the credit of each one that it gave."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._credits = folder, dict[str, Credit]()

    def read(self, data_set: DataSet[Content]) -> Content:
        if not data_set.is_open:
            raise UsageError(f"{data_set.folder}: it is not made from openly licensed inputs alone")
        if data_set.folder not in self._credits:
            self._credits[data_set.folder] = data_set.credit_for(self._folder)
        return data_set.read(self._folder)

    @property
    def credits(self) -> list[Credit]:
        return list(self._credits.values())
