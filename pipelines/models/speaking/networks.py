"""Fits the three networks of a speaking model."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pipelines.models.speaking.takes import Take
from vidalign.geometry.arrays import Array
from vidalign.measures.speaking.lips import DISTANCES, lip_motion
from vidalign.measures.speaking.matching import CUES, Network
from vidalign.measures.speaking.ticks import LAGS, MOST_LAG
from vidalign.measures.speaking.voice import BANDS, voice_changes

VECTOR = 8  # numbers that lips and sound are compared by
WINDOW = 40  # ticks of a training example
BATCH = 32
# A recording's own lag is unknown, but small.
OWN_LAG = torch.log_softmax(torch.tensor(-0.5 * (LAGS / 0.9) ** 2, dtype=torch.float32), dim=0)


def train_matchers(
    takes: list[Take], voiceless: list[Array], steps: int, rng: np.random.Generator
) -> tuple[Network, Network]:
    """The lips' network and the voice's, to tell a take's own sound from that sound shifted, and from others'."""
    torch.manual_seed(int(rng.integers(2**31)))
    # With so few speakers, networks that see more ticks or train for longer do worse on strangers.
    lips = _layers(DISTANCES, 64, VECTOR, taps=3, dropout=0.3)
    voice = _layers(2 * BANDS, 96, VECTOR + 1, taps=3, dropout=0.3)
    reach = WINDOW + MOST_LAG
    motions = [np.pad(lip_motion(take.lips).changes, ((0, WINDOW), (0, 0))) for take in takes]
    voices = [
        np.pad(np.column_stack([voice_changes(take.powers), take.voiced]), ((MOST_LAG, reach), (0, 0)))
        for take in takes
    ]
    voiceless_changes = np.concatenate([voice_changes(powers) for powers in voiceless])
    lengths = np.array([len(take.voiced) for take in takes])

    def loss() -> Tensor:
        chosen = rng.choice(len(takes), BATCH, p=lengths / lengths.sum())
        starts = rng.integers(np.maximum(1, lengths[chosen] - WINDOW + 10))
        seen = _batch([motions[take][start : start + WINDOW] for take, start in zip(chosen, starts, strict=True)])
        heard = _batch(
            [voices[take][start : start + reach + MOST_LAG] for take, start in zip(chosen, starts, strict=True)]
        )
        no_voice = _batch(
            [
                voiceless_changes[start : start + WINDOW]
                for start in rng.integers(len(voiceless_changes) - WINDOW, size=12)
            ]
        )
        lip_vectors, outputs = lips(seen) * (seen[:, :1] != 0), voice(heard[:, :-1])
        scores = functional.conv1d(outputs[:, :-1], lip_vectors)  # (sounds, lips, lags)
        scores = scores - scores.mean(dim=2, keepdim=True)
        own = torch.logsumexp(scores.diagonal().T + OWN_LAG, dim=1)
        shifted, swapped = torch.logsumexp(scores.diagonal().T, dim=1), torch.logsumexp(scores, dim=(0, 2))
        is_voice = functional.binary_cross_entropy_with_logits(outputs[:, -1], heard[:, -1])
        return (
            ((shifted + swapped) / 2 - own).mean() + 2 * is_voice + functional.softplus(voice(no_voice)[:, -1]).mean()
        )

    _fit(nn.ModuleList([lips, voice]), loss, steps, weight_decay=0.3)
    return _exported(lips), _exported(voice)


def train_decision(cues: Array, speaking: Array, steps: int, rng: np.random.Generator) -> Network:
    torch.manual_seed(int(rng.integers(2**31)))
    decision = _layers(CUES, 48, 1, taps=1, dropout=0.0)
    inputs, targets = torch.tensor(cues.T[None], dtype=torch.float32), torch.tensor(speaking, dtype=torch.float32)

    def loss() -> Tensor:
        rows = torch.from_numpy(rng.integers(len(targets), size=1024))
        logits = decision(inputs[:, :, rows])[0, 0]
        return functional.binary_cross_entropy_with_logits(logits, targets[rows])

    _fit(decision, loss, steps, weight_decay=0.05)
    return _exported(decision)


def _layers(inputs: int, hidden: int, outputs: int, taps: int, dropout: float) -> nn.Sequential:
    first = nn.Conv1d(inputs, hidden, taps, padding="same")
    return nn.Sequential(first, nn.ReLU(), nn.Dropout(dropout), nn.Conv1d(hidden, outputs, 1))


def _batch(series: list[Array]) -> Tensor:
    return torch.from_numpy(np.stack(series).astype(np.float32)).transpose(1, 2)


def _fit(network: nn.Module, loss: Callable[[], Tensor], steps: int, weight_decay: float) -> None:
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=weight_decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, total_steps=steps, pct_start=0.1)
    for _ in range(steps):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
        schedule.step()


def _exported(layers: nn.Sequential) -> Network:
    weights, bias, output_weights, output_bias = (part.detach().numpy().copy() for part in layers.parameters())
    return Network(weights, bias, output_weights[:, :, 0], output_bias)
