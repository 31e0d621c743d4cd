"""The detector's network and its training loop."""

import io
import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from vidalign.training.detector.crops import Crops

MOSAICS = 4  # a step sees 16 crops in each
PEAK_RATE = 4e-3
CHECKPOINT_STEPS = 1000


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, relu: bool = True) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), *([nn.ReLU(inplace=True)] if relu else []))


class FaceNetwork(nn.Module):
    """Plain convolutions, in multiples of 16 channels, which ONNX Runtime runs near the processor's peak."""

    def __init__(self) -> None:
        super().__init__()
        stem = nn.Sequential(nn.Conv2d(1, 32, 8, 4, 2, bias=False), nn.BatchNorm2d(32), nn.ReLU(inplace=True))
        self.fine = nn.Sequential(stem, _layer(32, 32), _layer(32, 48, stride=2))
        self.middle = _layer(48, 48, relu=False)
        self.down = _layer(48, 64, stride=2)
        self.coarse = nn.Sequential(_layer(64, 64), _layer(64, 64, relu=False))
        self.up = _layer(64, 48, kernel=1, relu=False)
        self.head = nn.Sequential(_layer(48, 48), nn.Conv2d(48, 15, 1))
        with torch.no_grad():
            self.head[1].weight *= 0.1
            self.head[1].bias.zero_()[0] = -4

    def forward(self, luma: Tensor) -> Tensor:
        fine = self.fine((luma.float() - 112) * (1 / 64))
        fine = functional.relu(fine + self.middle(fine))
        coarse = self.down(fine)
        coarse = functional.relu(coarse + self.coarse(coarse))
        return self.head(functional.relu(fine + functional.interpolate(self.up(coarse), scale_factor=2.0)))


def _loss(cells: Tensor, targets: Tensor) -> Tensor:
    asked, wanted = ~targets.isnan(), targets.nan_to_num()
    faces = wanted[:, 0].sum().clamp(min=1)
    focus = (wanted[:, 0] - cells[:, 0].sigmoid()).abs() ** 1.5
    entropy = functional.binary_cross_entropy_with_logits(cells[:, 0], wanted[:, 0], reduction="none")
    misplaced = functional.smooth_l1_loss(cells[:, 1:], wanted[:, 1:], reduction="none", beta=0.02) * asked[:, 1:]
    return (2 * (focus * entropy * asked[:, 0]).sum() + misplaced[:, :4].sum() + 0.7 * misplaced[:, 4:].sum()) / faces


def train_detector(crops: Crops, steps: int, checkpoint: Path, seed: int = 0) -> bytes:
    """Train, resuming from `checkpoint` if it exists, and return the network in ONNX form."""
    torch.manual_seed(seed)
    network = FaceNetwork().to(memory_format=torch.channels_last)
    weights = [{"params": [p for p in network.parameters() if (p.ndim > 1) == decays], "weight_decay": 0.05 * decays}
               for decays in (True, False)]  # fmt: skip
    optimizer = torch.optim.AdamW(weights, betas=(0.9, 0.99), fused=True)
    done = 0
    if checkpoint.exists():
        state = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(state["network"])
        optimizer.load_state_dict(state["optimizer"])
        done = state["steps"]
    # Half-width floats are several times faster where the processor has them, and far slower elsewhere.
    half = torch.cpu._is_avx512_bf16_supported()
    progress = tqdm(range(done, steps), "detector", initial=done, total=steps, mininterval=10)
    for step in progress:
        for group in optimizer.param_groups:
            group["lr"] = PEAK_RATE * min((step + 1) / 300, (1 + math.cos(math.pi * step / steps)) / 2)
        images, targets = map(torch.from_numpy, crops.batch(MOSAICS, np.random.default_rng([seed, step])))
        with torch.autocast("cpu", torch.bfloat16, enabled=half):
            cells = network(images)
        loss = _loss(cells.float(), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        progress.set_postfix(loss=f"{loss.item():.2f}", refresh=False)
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == steps:
            partial = checkpoint.with_suffix(".partial")
            torch.save(
                {"network": network.state_dict(), "optimizer": optimizer.state_dict(), "steps": step + 1}, partial
            )
            partial.replace(checkpoint)
    return to_onnx(network)


def to_onnx(network: FaceNetwork) -> bytes:
    file = io.BytesIO()
    sizes = {"luma": {2: "height", 3: "width"}, "cells": {2: "rows", 3: "columns"}}
    example = (torch.zeros((1, 1, 64, 64), dtype=torch.uint8),)
    torch.onnx.export(
        network.eval(), example, file, input_names=["luma"], output_names=["cells"], dynamic_axes=sizes,
        opset_version=17, dynamo=False,
    )  # fmt: skip
    return file.getvalue()
