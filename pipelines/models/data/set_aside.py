"""The people on whom expressions and speaking are measured. No landmarks are learnt from them.

Of CK+ and GENKI, that is half. Of the speech clips, it is all but the ten that are named here. Action units also
learn nothing from half of London's people.
"""

import hashlib

TRAINED_SPEECH = "lrs2/gt/*.mp4"  # of Neural Dubber's demonstration


def is_set_aside(person: str) -> bool:
    """`person` is the first four letters of a name in CK+, or the stem of one in GENKI."""
    return hashlib.sha256(person.encode()).digest()[0] % 2 == 1
