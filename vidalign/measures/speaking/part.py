"""The speaking model as a file of a model folder, and back."""

import numpy as np

from vidalign.measures.speaking.deciding import JOINT_CUES, SpeakingModel
from vidalign.measures.speaking.lips import DISTANCES
from vidalign.measures.speaking.matching import CUES, VOICE_COUNTS, Matchers
from vidalign.measures.speaking.network import TAPS, Network
from vidalign.measures.speaking.voice import BANDS

PART = "speaking.npz"


def pack_speaking(model: SpeakingModel) -> bytes:
    from vidalign.models.packing import pack

    networks = (model.matchers._asdict() | {"alone": model.alone, "decision": model.decision}).items()
    return pack({f"{name}.{part}": array for name, network in networks for part, array in network._asdict().items()})


def unpack_speaking(data: bytes) -> SpeakingModel | None:
    """None for the file of a format 2 model, whose networks take other cues."""
    from vidalign.models.packing import Unpacker  # Imported here, since it loads the kernels.

    take = Unpacker(data)
    if "alone.input_weights" not in take:
        return None

    def network(name: str, inputs: int, outputs: int | str) -> Network:
        units, layers = f"{name}'s units", f"{name}'s layers"
        return Network(
            take(f"{name}.input_weights", np.float32, TAPS, inputs, units),
            take(f"{name}.input_bias", np.float32, units),
            take(f"{name}.hidden_weights", np.float32, layers, TAPS, units, units),
            take(f"{name}.hidden_bias", np.float32, layers, units),
            take(f"{name}.output_weights", np.float32, units, outputs),
            take(f"{name}.output_bias", np.float32, outputs),
        )

    lips = network("lips", DISTANCES, "vector")
    matchers = Matchers(lips, network("voice", 2 * BANDS, len(lips.output_bias) + VOICE_COUNTS))
    return SpeakingModel(matchers, network("alone", CUES, 1), network("decision", JOINT_CUES, 1))
