"""What a model, and a result made with it, may be used for."""

from collections.abc import Iterable
from enum import Flag, auto


class Terms(Flag):
    """What a model's parts were made from. All of it applies at once, so `first | second` is for a model of both."""

    OPEN = auto()  # openly licensed inputs
    RESEARCH = auto()  # inputs that allow non-commercial research only
    OWN_DATA = auto()  # a user's data, whose terms only they know
    OWN_DETECTOR = auto()  # a `--detector` file; only a result has this

    @staticmethod
    def of(names: Iterable[str], model_name: str) -> "Terms":
        """From `names` as they are stored. What was stored without any has parts of the research model."""
        terms = Terms(0)
        for name in names:
            if name not in [each.names[0] for each in Terms]:
                raise ValueError(f"there are no terms {name!r}")
            terms |= Terms[name.upper()]
        return terms or (Terms.RESEARCH if model_name == "default" else Terms.RESEARCH | Terms.OWN_DATA)

    @property
    def names(self) -> list[str]:
        return [str(each.name).lower() for each in self]

    @property
    def sentence(self) -> str:
        """One line of plain text for the user."""
        others = {Terms.OWN_DATA: "the data that the model was trained on", Terms.OWN_DETECTOR: "the --detector file"}
        also = " and of ".join(words for terms, words in others.items() if terms in self)
        if Terms.RESEARCH in self:
            return "Non-commercial research only" + (f", within the terms of {also}." if also else ".")
        if also:
            return f"Any use that the terms of {also} allow, with the credits on the model's card."
        return "Any use, commercial too, with the credits on the model's card."
