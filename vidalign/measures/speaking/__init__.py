"""The probability that a face makes the speech that is heard, told from its lips and the sound together."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from vidalign.geometry.arrays import Array
from vidalign.measures.declaration import Column, OpenSound, SoundMeasure
from vidalign.measures.speaking.deciding import SpeakingModel
from vidalign.measures.speaking.lips import DISTANCES, lip_distances
from vidalign.measures.speaking.listening import LIP_COLUMNS, SYNC_OFFSET, SpeakingListener
from vidalign.measures.speaking.part import PART, unpack_speaking
from vidalign.settings import BuiltIn

if TYPE_CHECKING:
    from vidalign.align.aligner import Fit
    from vidalign.models.model import Model


def speaking_model(model: "Model") -> SpeakingModel | None:
    """The file of a format 2 model is a copy of a built-in model's, and today's of the same terms stands in for it."""
    from vidalign.models.folder import BUILT_IN_FOLDERS, ModelFolder
    from vidalign.models.terms import Terms

    if not model.markup.is_ibug or model.folder is None:
        return None
    built_in = BUILT_IN_FOLDERS[BuiltIn.RESEARCH if Terms.RESEARCH in model.folder.terms else BuiltIn.OPEN]

    def unpack(data: bytes) -> SpeakingModel | None:
        return unpack_speaking(data) or unpack_speaking(ModelFolder.open(built_in).read(PART))

    return model.part(PART, unpack)


def lips_in(model: "Model", fits: Sequence["Fit"]) -> Array:
    """From the fits themselves, since smoothing takes out the small moves of casual speech."""
    if not model.markup.is_ibug:
        return np.full((len(fits), DISTANCES), np.nan)
    return lip_distances(np.array([fit.shape for fit in fits]).reshape(len(fits), model.markup.points))


def listen(model: "Model", open_sound: OpenSound) -> SpeakingListener:
    networks = speaking_model(model)
    assert networks is not None
    return SpeakingListener(networks, open_sound)


MEASURE = SoundMeasure(
    "speaking",
    (Column("speaking", 256, visibility="mouth_visible"),),
    inputs=LIP_COLUMNS,
    compute=lips_in,
    listen=listen,
    track_columns=(SYNC_OFFSET,),
    is_possible=lambda model: speaking_model(model) is not None,
    part=PART,
)
