"""How a set of training data is declared. A model's card follows from these declarations."""

import hashlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from vidalign.errors import UsageError

Content = TypeVar("Content")


class Credit(NamedTuple):
    """What a card says of one set."""

    name: str
    credit: str = ""
    licence: str = ""
    use: str = ""
    weight: float | None = None
    checksum: str = ""  # of the files that were read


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

    def read(self, data: Path) -> Content:
        return self.reader(data / self.folder)

    def credit_for(self, data: Path) -> Credit:
        """Its entry on the card. Another copy than the declared one may be trained on, but not unnoticed."""
        folder, hashed = data / self.folder, hashlib.sha256()
        for pattern in self.files:
            files = sorted(folder.glob(pattern))
            if not files:
                raise UsageError(f"{folder}: no {pattern}; docs/training.md lists the data")
            for file in files:
                hashed.update(file.relative_to(folder).as_posix().encode() + hashlib.sha256(file.read_bytes()).digest())
        checksum = hashed.hexdigest()[:16]
        if checksum != self.checksum:
            print(f"{folder}: its checksum is {checksum}, not the declared {self.checksum}", file=sys.stderr)
        return Credit(self.folder, self.credit, self.licence, self.use, self.weight, checksum)
