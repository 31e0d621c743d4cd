"""Which network turns a face into an embedding: OpenCV's SFace, fetched on first use, or the user's file."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vidalign.errors import UsageError, VidalignError
from vidalign.store.people import Grouping

SFACE_REPOSITORY, SFACE_FILE = "opencv/face_recognition_sface", "face_recognition_sface_2021dec.onnx"
SFACE_SHA256 = "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79"
SFACE_THRESHOLD = 0.363  # the cosine that OpenCV publishes for it
OTHER_THRESHOLD = 0.4  # chosen in bench/people.py, for Intel's retail-0095
MOST_BYTES = 2 << 30  # that an ONNX file can hold


class Embedder(NamedTuple):
    path: Path
    sha256: str

    @staticmethod
    def of(path: Path) -> "Embedder":
        if not path.is_file() or path.stat().st_size > MOST_BYTES:
            raise UsageError(f"--embedder {path}: no such file, or it is over 2 GB")
        with path.open("rb") as file:
            return Embedder(path.absolute(), hashlib.file_digest(file, "sha256").hexdigest())

    @property
    def usual_threshold(self) -> float:
        return SFACE_THRESHOLD if self.sha256 == SFACE_SHA256 else OTHER_THRESHOLD


def chosen_embedder(given: Path | None, earlier: Grouping | None, say: Callable[[str], None]) -> Embedder:
    """Without one given, that of the earlier run, since another would group everyone anew."""
    if given is not None:
        return Embedder.of(given)
    if earlier is not None and earlier.embedder_file is not None:
        with suppress(UsageError):
            if (same := Embedder.of(Path(earlier.embedder_file))).sha256 == earlier.embedder:
                return same
    if earlier is None or earlier.embedder == SFACE_SHA256:
        return sface(say)
    which = f"{earlier.embedder_file}, which is gone or has changed" if earlier.embedder_file else "another embedder"
    raise UsageError(
        f"these people were found with {which} (SHA-256 {earlier.embedder[:12]}...). Give that file with --embedder; "
        "any other groups all tracks anew"
    )


def sface(say: Callable[[str], None]) -> Embedder:
    """From Hugging Face's cache, without a request, if it is there and whole."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    path = try_to_load_from_cache(SFACE_REPOSITORY, SFACE_FILE)
    if isinstance(path, str) and (cached := Embedder.of(Path(path))).sha256 == SFACE_SHA256:
        return cached
    what = f"{SFACE_FILE} from the Hugging Face repository {SFACE_REPOSITORY}"
    way_out = "Get that file another way, and give it with --embedder"
    say(f"Downloading the face embedder (39 MB, Apache-2.0): {what}.")
    try:
        fetched = Embedder.of(Path(hf_hub_download(SFACE_REPOSITORY, SFACE_FILE, force_download=True)))
    except Exception as error:  # The hub's client lets its HTTP library's own errors through.
        cause = error.__cause__ or error
        raise VidalignError(f"cannot download {what} ({type(cause).__name__}). {way_out}") from error
    if fetched.sha256 != SFACE_SHA256:
        raise VidalignError(f"{what} has SHA-256 {fetched.sha256}, not {SFACE_SHA256}, so it is not used. {way_out}")
    return fetched
