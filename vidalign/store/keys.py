"""Short names for what is too long or too odd to be a file's name."""

import hashlib


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
