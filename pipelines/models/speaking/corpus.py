"""The clips of the built-in speaking models, in the layout that docs/contributing/built-in-models.md describes."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pipelines.models.data.sets import DataSet

UNHEARD_FILES = (
    "boxes/david/video.mp4",
    "clips/carphone_qcif.*",
    "clips/crowd_walking_1080p.*",
    "clips/group_dim_foreground_occlusion.*",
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
# Some people recur in each of the next three, and no file says who. So each set counts as one person.
LRS3_PAIRS = DataSet(
    "avlit",
    ("*/*.mp4",),
    _clips(lambda file: "avlit", "*/*.mp4"),
    use="speaking",
    licence="non-commercial research",
    credit="LRS3, as shown in the demonstration of AVLIT",
    checksum="a9b72e6a5585874b",
)
LRS2 = DataSet(
    "neural_dubber/lrs2",
    ("gt/*.mp4",),
    _clips(lambda file: "lrs2", "gt/*.mp4"),
    use="speaking",
    licence="non-commercial research",
    credit="LRS2, as shown in the demonstration of Neural Dubber",
    checksum="c4483118a39627b6",
)
NEWSREADERS = DataSet(
    "arabic_news",
    ("*/*.mp4",),
    _clips(lambda file: "newsreaders", "*/*.mp4"),
    use="speaking: matching lips with sound",
    licence="research; the footage's terms are unknown",
    credit="Arabic newsreaders, from the repository Essa-Ramzy/Arabic-Lip-Reading",
    checksum="e02141f641ba5bc4",
)
UNHEARD = DataSet(
    "video",
    UNHEARD_FILES,
    _clips(lambda file: file.stem, *UNHEARD_FILES),
    use="speaking: lips under someone else's sound",
    licence="most state no terms",
    credit="MILTrack (Babenko et al. 2009), FGNET Talking Face, and the sample clips of open-source projects",
    checksum="5392685d49a4a40a",
)
SPEAKERS = LRS3, LRS3_PAIRS, LRS2, GRID, GRID_FIRST_SPEAKER
