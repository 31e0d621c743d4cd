"""The public clips that the built-in speaking models are trained on, in the layout that docs/training.md describes."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pipelines.models.data.sets import DataSet

UNHEARD_FILES = (
    "boxes/david/video.mp4",
    "clips/carphone_qcif.*",
    "clips/phone_selfie_glasses.*",
    "clips/signing_small_face.*",
    "clips/talking_face_franck.*",
)


class PersonClip(NamedTuple):
    file: Path
    person: str


def _clips(person_of: Callable[[Path], str], *patterns: str) -> Callable[[Path], list[PersonClip]]:
    def read(folder: Path) -> list[PersonClip]:
        return [PersonClip(file, person_of(file)) for pattern in patterns for file in sorted(folder.glob(pattern))]

    return read


LRS3 = DataSet(
    "video/speech/lrs3",
    ("*",),
    _clips(lambda file: file.stem.rpartition("_")[0], "*"),
    use="speaking",
    licence="non-commercial research",
    credit="LRS3 (Afouras et al. 2018)",
    checksum="763cbd741fccbddc",
)
GRID = DataSet(
    "video/speech/grid",
    ("*.mpg",),
    _clips(lambda file: file.stem, "*.mpg"),
    use="speaking",
    licence="CC BY 4.0",
    credit="GRID (Cooke et al. 2006)",
    checksum="e247cfd52ab26ac5",
    evidence="Its makers publish GRID under CC BY 4.0. These clips are a third party's copies, without the licence.",
)
GRID_FIRST_SPEAKER = DataSet(
    "grid_s1",
    ("*1?.mpg",),  # a tenth of the sentences
    _clips(lambda file: "bbaf2n", "*1?.mpg"),  # who is also in that clip of the other folder
    use="speaking",
    licence="reported as CC BY 4.0",
    credit="GRID (Cooke et al. 2006)",
    checksum="bb426c41bc89ffe4",
    evidence="A third party's copy of GRID's first speaker, without the licence.",
)
UNHEARD = DataSet(
    "video",
    UNHEARD_FILES,
    _clips(lambda file: file.stem, *UNHEARD_FILES),
    use="speaking: lips under someone else's sound",
    licence="most state no terms",
    credit="MILTrack (Babenko et al. 2009), FGNET Talking Face, and the sample clips of open-source projects",
    checksum="595f765dcdf3e07c",
)
SPEAKERS = LRS3, GRID, GRID_FIRST_SPEAKER
