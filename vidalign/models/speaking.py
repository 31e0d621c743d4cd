"""A speaking model as an `.npz` file, and back."""

import numpy as np

from vidalign.models.packing import Unpacker, pack
from vidalign.speech.lips import DISTANCES
from vidalign.speech.matching import CUES, Network, SpeakingModel
from vidalign.speech.voice import BANDS


def pack_speaking(model: SpeakingModel) -> bytes:
    networks = model._asdict().items()
    return pack({f"{name}.{part}": array for name, network in networks for part, array in network._asdict().items()})


def unpack_speaking(data: bytes) -> SpeakingModel:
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
