"""The built-in models' names, and what a user's choice of model means."""

import os
from enum import StrEnum
from pathlib import Path


class BuiltIn(StrEnum):
    """A name and no path, since each machine of a cluster has its own copy."""

    RESEARCH = "research"
    OPEN = "open"


def chosen_model(choice: str | os.PathLike[str] | None) -> Path | BuiltIn:
    """A folder, or if there is none of that name, a built-in model. Choosing again, from elsewhere, changes nothing."""
    if choice is None or isinstance(choice, BuiltIn):
        return choice or BuiltIn.RESEARCH
    path = Path(choice)
    if str(path) in list(BuiltIn) and not path.is_dir():
        return BuiltIn(str(path))
    return path.absolute()
