"""The speaking model as a file of a model folder, and back."""

import numpy as np

from vidalign.measures.speaking.lips import DISTANCES
from vidalign.measures.speaking.matching import CUES, Network, SpeakingModel
from vidalign.measures.speaking.voice import BANDS

PART = "speaking.npz"


def pack_speaking(model: SpeakingModel) -> bytes:
    from vidalign.models.packing import pack

    networks = model._asdict().items()
    return pack({f"{name}.{part}": array for name, network in networks for part, array in network._asdict().items()})


def unpack_speaking(data: bytes) -> SpeakingModel:
    from vidalign.models.packing import Unpacker  # Imported here, since it loads the kernels.

    take = Unpacker(data)

    def network(name: str, inputs: int, outputs: int | str) -> Network:
        hidden = f"{name}'s units"
        return Network(
            take(f"{name}.hidden_weights", np.float32, hidden, inputs, f"{name}'s taps"),
            take(f"{name}.hidden_bias", np.float32, hidden),
            take(f"{name}.output_weights", np.float32, outputs, hidden),
            take(f"{name}.output_bias", np.float32, outputs),
        )

    lips = network("lips", DISTANCES, "vector")
    return SpeakingModel(lips, network("voice", 2 * BANDS, len(lips.output_bias) + 1), network("decision", CUES, 1))
