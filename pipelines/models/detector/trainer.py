"""Trains a network on the labels, and beside it any others on the labels and on the first one's answers."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from pipelines.models.detector.crops import Crops
from pipelines.models.detector.parallel import in_parallel
from vidalign.detect.network import Network
from vidalign.files import replacing

WARMING_STEPS = 300
ROUND = 10  # steps
PATCH_STEPS = {4: Network.patch, 9: Network.wide_patch}  # of a round; the others see mosaics
MIRRORED_CHANNELS = 0, 1, 2, 3, 4, 7, 8, 5, 6, 9, 10, 13, 14, 11, 12
# Of the steps, after which the normalisation is fixed: it differs between mosaics and patches, and a file has one.
NORMALISED_SHARE = 0.8
CHECKPOINT_STEPS = 1000


class Schedule(NamedTuple):
    steps: int
    peak_rate: float
    mosaics: int  # a step sees 16 crops in each


def _misplacement(cells: Tensor, wanted: Tensor, weights: Tensor) -> Tensor:
    errors = functional.smooth_l1_loss(cells, wanted.expand_as(cells), reduction="none", beta=0.02) * weights
    return errors[:, :, :4].sum() + 0.7 * errors[:, :, 4:].sum()


def _loss(cells: Tensor, targets: Tensor) -> Tensor:
    """`cells` are (networks, n, 15, rows, columns). The teacher also speaks where the labels are silent."""
    asked, wanted, logits = ~targets.isnan(), targets.nan_to_num(), cells[:, :, 0]
    scores = logits.sigmoid()
    entropy = functional.binary_cross_entropy_with_logits(logits, wanted[:, 0].expand_as(logits), reduction="none")
    loss = 2 * ((wanted[:, 0] - scores).abs() ** 1.5 * entropy * asked[:, 0]).sum()
    loss = loss + _misplacement(cells[:, :, 1:], wanted[:, 1:], asked[:, 1:])

    taught, its_scores = cells[0].detach(), scores[0].detach()
    entropy = functional.binary_cross_entropy_with_logits(
        logits[1:], its_scores.expand_as(logits[1:]), reduction="none"
    )
    loss = loss + 2 * (entropy * torch.maximum(scores[1:].detach(), its_scores)).sum()
    loss = loss + _misplacement(cells[1:, :, 1:], taught[:, 1:], 0.5 * its_scores[:, None] ** 2)
    return loss / wanted[:, 0].sum().clamp(min=1)


def _batch(crops: Crops, mosaics: int, seed: int, step: int) -> tuple[Tensor, Tensor]:
    rng, patch = np.random.default_rng([seed, step]), PATCH_STEPS.get(step % ROUND)
    images, targets = crops.batch(mosaics, rng) if patch is None else crops.patches(16 * mosaics, patch, rng)
    return torch.from_numpy(np.ascontiguousarray(images)), torch.from_numpy(targets.astype(np.float16))


def _batches(crops: Crops, run: Schedule, first: int, seed: int, device: str) -> Iterator[tuple[Tensor, Tensor]]:
    """Every round of ten is shown again in a mirror, since a GPU learns from crops faster than they are made."""
    fresh = [step for step in range(first, run.steps) if step // ROUND % 2 == 0]
    made = in_parallel(lambda step: _batch(crops, run.mosaics, seed, step), fresh)
    channels, signs = torch.tensor(MIRRORED_CHANNELS, device=device), torch.ones(15, 1, 1, device=device)
    signs[[1, *range(5, 15, 2)]] = -1
    while some := [[part.to(device) for part in batch] for batch in islice(made, ROUND)]:
        yield from ((images, targets) for images, targets in some)
        yield from ((images.flip(3), targets.flip(3)[:, channels] * signs) for images, targets in some)


def train_networks(networks: Sequence[nn.Module], crops: Crops, run: Schedule, checkpoint: Path, seed: int) -> None:
    """On a GPU, if there is one.

    A run goes on from `checkpoint` if that exists, so its name must depend on all the other arguments.
    """
    torch.backends.cudnn.benchmark = True
    device = "cuda" if torch.cuda.is_available() else "cpu"
    together = nn.ModuleList(networks).to(device, memory_format=torch.channels_last)
    groups = [
        {"params": [weights for weights in together.parameters() if weights.ndim > 1], "weight_decay": 0.03},
        {"params": [weights for weights in together.parameters() if weights.ndim == 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
    done = 0
    if checkpoint.exists():
        state = torch.load(checkpoint, device, weights_only=True)
        together.load_state_dict(state["networks"])
        optimizer.load_state_dict(state["optimizer"])
        done = state["steps"]
    # Half-width floats are several times faster where the processor has them, and far slower elsewhere.
    half = device == "cuda" or torch.cpu._is_avx512_bf16_supported()
    progress = tqdm(range(done, run.steps), "detector", initial=done, total=run.steps, mininterval=10)
    for step, (images, targets) in zip(progress, _batches(crops, run, done, seed, device), strict=False):
        together.train(step < NORMALISED_SHARE * run.steps)
        for group in optimizer.param_groups:
            group["lr"] = run.peak_rate * min(
                (step + 1) / WARMING_STEPS, (1 + math.cos(math.pi * step / run.steps)) / 2
            )
        with torch.autocast(device, torch.bfloat16, enabled=half):
            cells = torch.stack([network(images) for network in networks])
        loss = _loss(cells.float(), targets.float())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 100 == 0:
            progress.set_postfix(loss=f"{loss.item():.2f}", refresh=False)
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == run.steps:
            state = {"networks": together.state_dict(), "optimizer": optimizer.state_dict(), "steps": step + 1}
            with replacing(checkpoint) as file:
                torch.save(state, file)
