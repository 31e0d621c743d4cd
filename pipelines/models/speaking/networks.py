"""Fits the networks of a speaking model."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vidalign.geometry.arrays import Array
from vidalign.measures.speaking.lips import DISTANCES
from vidalign.measures.speaking.matching import VOICE_COUNTS, Matchers
from vidalign.measures.speaking.network import TAPS, Network, reach_of
from vidalign.measures.speaking.voice import BANDS

VECTOR = 16  # numbers that lips and sound are compared by
MATCHED_TICKS, MATCHED_SHIFT, MATCHED_BATCH = 20, 6, 48
JUDGED_TICKS, JUDGED_BATCH = 64, 32
# A recording's own lag is unknown, but small.
OWN_LAG = torch.log_softmax(-0.5 * torch.arange(-MATCHED_SHIFT, MATCHED_SHIFT + 1.0) ** 2, dim=0)


class Layers(nn.Module):
    """A `Network` that can learn. It takes (batch, ticks, inputs), and gives `reach` fewer ticks at each end."""

    def __init__(self, inputs: int, units: int, hidden_layers: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(TAPS * size, units) for size in [inputs] + [units] * hidden_layers)
        self.output, self.dropout, self.reach = nn.Linear(units, outputs), dropout, reach_of(hidden_layers)

    def forward(self, series: Tensor) -> Tensor:
        first, *hidden = self.layers
        units = first(_taps(series, spacing=1)).relu()
        for number, layer in enumerate(hidden, 1):
            spacing = 2**number
            units = units[:, spacing:-spacing] + layer(self._dropped(_taps(units, spacing))).relu()
        return self.output(self._dropped(units))

    def exported(self) -> Network:
        *convolutions, output = (
            (layer.weight.detach().numpy().T.copy(), layer.bias.detach().numpy().copy())
            for layer in (*self.layers, self.output)
        )
        first, *hidden = ((weights.reshape(TAPS, -1, len(bias)), bias) for weights, bias in convolutions)
        hidden_weights, hidden_bias = map(np.stack, zip(*hidden, strict=True))
        return Network(*first, hidden_weights, hidden_bias, *output)

    def _dropped(self, series: Tensor) -> Tensor:
        return series * functional.dropout(torch.ones_like(series[:, :1]), self.dropout) if self.dropout else series


def _taps(series: Tensor, spacing: int) -> Tensor:
    return torch.cat([series[:, : -2 * spacing], series[:, spacing:-spacing], series[:, 2 * spacing :]], dim=2)


class Windows:
    """Draws stretches of several series, beyond whose ends there are zeros."""

    def __init__(self, series: Sequence[Array], ticks: int, margin: int) -> None:
        """A stretch has `ticks` that lie inside a series, where it is that long, and a `margin` on each side."""
        gap = np.zeros((ticks + margin, series[0].shape[1]), np.float32)
        self._joined = torch.from_numpy(
            np.concatenate([part for one in series for part in (gap, one)] + [gap], dtype="f")
        )
        lengths = np.array([len(one) for one in series])
        self._firsts, self._room = np.cumsum(lengths + len(gap)) - lengths, np.maximum(1, lengths - ticks + 1)
        # Short series are drawn more often than their length would have it, or nothing would be learnt of short shots.
        self._ends, self._offsets = np.cumsum(lengths + ticks), np.arange(-margin, ticks + margin)

    def draw(self, count: int, rng: np.random.Generator) -> Tensor:
        """(count, ticks with margins, columns)."""
        chosen = np.searchsorted(self._ends, rng.integers(self._ends[-1], size=count), "right")
        starts = self._firsts[chosen] + rng.integers(self._room[chosen])
        return self._joined[torch.from_numpy(starts[:, None] + self._offsets)]


def train_matchers(
    examples: Sequence[Array], voiceless: Sequence[Array], steps: int, restraint: float, rng: np.random.Generator
) -> Matchers:
    """To tell the lips' own sound from that sound shifted, and from others'.

    An example's columns are the lips' changes, the sound's, and whether one and two voices are heard.
    """
    torch.manual_seed(int(rng.integers(2**31)))
    lips = Layers(DISTANCES, 64, 1, VECTOR, dropout=restraint)
    voice = Layers(2 * BANDS, 64, 1, VECTOR + VOICE_COUNTS, dropout=restraint)
    spoken = Windows(examples, MATCHED_TICKS, MATCHED_SHIFT + voice.reach)
    unspoken = Windows(voiceless, MATCHED_TICKS, voice.reach)

    def loss() -> Tensor:
        seen, heard, counts = spoken.draw(MATCHED_BATCH, rng).split([DISTANCES, 2 * BANDS, VOICE_COUNTS], dim=2)
        other_microphone = torch.exp(0.2 * torch.randn(MATCHED_BATCH, 1, 2 * BANDS))
        outputs = voice(heard * other_microphone + 0.5 * torch.rand(MATCHED_BATCH, 1, 1) * torch.randn_like(heard))
        lip_vectors = lips(seen[:, MATCHED_SHIFT:-MATCHED_SHIFT]).transpose(1, 2).flatten(1)
        scores = outputs[..., :VECTOR].unfold(1, MATCHED_TICKS, 1).flatten(2) @ lip_vectors.T  # (sounds, lags, lips)
        scores = scores - scores.mean(dim=1, keepdim=True)
        own = torch.logsumexp(scores.diagonal(dim1=0, dim2=2).T + OWN_LAG, dim=1)
        counted = functional.binary_cross_entropy_with_logits(
            outputs[..., VECTOR:], counts[:, voice.reach : -voice.reach]
        )
        no_voice = functional.softplus(voice(unspoken.draw(8, rng))[..., VECTOR:]).mean()
        return (torch.logsumexp(scores, dim=(0, 1)) - own).mean() + 4 * counted + no_voice

    _fit(nn.ModuleList([lips, voice]), loss, steps, weight_decay=3 * restraint)
    return Matchers(lips.exported(), voice.exported())


def train_judge(
    cues: Sequence[Array], known: Sequence[Array], speaking: Sequence[Array], steps: int, rng: np.random.Generator
) -> Network:
    """From a face's cues to the logit that it speaks, at the ticks at which its lips are known."""
    torch.manual_seed(int(rng.integers(2**31)))
    judge = Layers(cues[0].shape[1], 32, 4, 1, dropout=0.0)
    faces = Windows(
        [np.column_stack(face) for face in zip(cues, known, speaking, strict=True)], JUDGED_TICKS, judge.reach
    )

    def loss() -> Tensor:
        drawn = faces.draw(JUDGED_BATCH, rng)
        counts, truth = drawn[:, judge.reach : -judge.reach, -2:].unbind(dim=2)
        return functional.binary_cross_entropy_with_logits(judge(drawn[..., :-2])[..., 0], truth, counts)

    _fit(judge, loss, steps, weight_decay=0.1)
    return judge.exported()


def _fit(network: nn.Module, loss: Callable[[], Tensor], steps: int, weight_decay: float) -> None:
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=steps, pct_start=0.1)
    for _ in range(steps):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
        schedule.step()
