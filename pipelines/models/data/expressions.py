"""Photos and clips of strong expressions and of speech. They have no points, so models label them."""

from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
import cv2

from pipelines.models.data.corpus import RESEARCH
from pipelines.models.data.set_aside import TRAINED_SPEECH, is_set_aside
from pipelines.models.data.sets import DataSet
from vidalign.files import replacing

USE = "landmarks, model-labelled"
FRAME_STEP, FRAMES_A_CLIP = 3, 40


class PersonFile(NamedTuple):
    file: Path
    person: str


def _files(person_of: Callable[[Path], str], pattern: str) -> Callable[[Path], list[PersonFile]]:
    def read(folder: Path) -> list[PersonFile]:
        return [PersonFile(file, person_of(file)) for file in sorted(folder.glob(pattern))]

    return read


def _not_set_aside(person_of: Callable[[Path], str], pattern: str) -> Callable[[Path], list[PersonFile]]:
    return lambda folder: [photo for photo in _files(person_of, pattern)(folder) if not is_set_aside(photo.person)]


def frames_of(clips: Sequence[PersonFile], folder: Path) -> list[PersonFile]:
    """Some frames of each clip, as photos in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    photos: list[PersonFile] = []
    for clip, person in clips:
        with av.open(str(clip)) as container:
            for frame in islice(container.decode(video=0), 0, FRAME_STEP * FRAMES_A_CLIP, FRAME_STEP):
                photos.append(PersonFile(folder / f"{len(photos)}.jpg", person))
                with replacing(photos[-1].file) as partial:
                    cv2.imencode(".jpg", frame.to_ndarray(format="bgr24"))[1].tofile(partial)
    return photos


KDEF = DataSet(
    "kdef",
    ("*/[AB]*.JPG",),
    _files(lambda file: file.stem[1:4], "*/[AB]*.JPG"),
    use=USE,
    licence=RESEARCH,
    credit="KDEF (Lundqvist et al. 1998)",
    checksum="0ee95a3a9ec9c0e8",
    weight=0.6,
)
CK = DataSet(
    "faces/ck",
    ("*.png",),
    _not_set_aside(lambda file: file.stem[:4], "*.png"),
    use=f"{USE}; half of its people",
    licence=RESEARCH,
    credit="CK+ (Lucey et al. 2010)",
    checksum="5dc68087bd4349f2",
    weight=0.5,
)
GENKI = DataSet(
    "faces/genki",
    ("*.jpg",),
    _not_set_aside(lambda file: file.stem, "*.jpg"),
    use=f"{USE}; half of its photos",
    licence="states no licence, and asks for acknowledgement",
    credit="The MPLab GENKI-4K Dataset",
    checksum="189a8a6f3e979966",
    weight=0.6,
)
LRS2 = DataSet(
    "neural_dubber",
    (TRAINED_SPEECH,),
    _files(lambda file: file.stem, TRAINED_SPEECH),
    use=USE,
    licence=RESEARCH,
    credit="Ten clips of LRS2, from the demonstration of Neural Dubber",
    checksum="f193de54d60e23a2",
    weight=0.3,
)
SETS = KDEF, CK, GENKI, LRS2
