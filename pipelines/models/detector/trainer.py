"""The detector's network and its training loop."""

import io
import math
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from pipelines.models.detector.crops import PADDING, Crops
from pipelines.models.detector.streamlining import BLOCK
from vidalign.files import replacing

MOSAICS = 4  # a step sees 16 crops in each
WEIGHT_SPREAD = 0.12  # of a filter, as training from nothing leaves it; it sets how far a step turns the filter
CHECKPOINT_STEPS = 500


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
        fine = self.fine((luma.float() - PADDING) * (1 / 64))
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


def _convolutions(quantised: bytes) -> list[list[Tensor]]:
    """The weights and bias of each convolution of a detector file, as real numbers."""
    graph = onnx.load_from_string(quantised).graph
    stored = {item.name: onnx.numpy_helper.to_array(item).astype(np.float32) for item in graph.initializer}
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in stored:
            steps, scale, zero = (stored[name] for name in node.input)
            stored[node.output[0]] = ((steps.T - zero) * scale).T
    convolutions = [node for node in graph.node if node.op_type == "Conv"]
    return [[torch.from_numpy(stored[name].copy()) for name in node.input[1:]] for node in convolutions]


@torch.no_grad()
def _start_from(network: FaceNetwork, quantised: bytes, images: Tensor) -> None:
    """Make `network` compute what a detector file does. Its normalisation is folded in, and `images` undo that."""
    *folded, (last_weight, last_bias) = _convolutions(quantised)
    *convolutions, last = (module for module in network.modules() if isinstance(module, nn.Conv2d))
    norms = [module for module in network.modules() if isinstance(module, nn.BatchNorm2d)]
    last.weight.copy_(last_weight)
    if folded[0][0].shape[1] > 1:  # A streamlined file has blocks of pixels for channels.
        folded[0][0] = functional.pixel_shuffle(folded[0][0], BLOCK)
    last.bias.copy_(last_bias)

    def unfold(factor: Tensor, bias: Tensor, norm: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
        norm.running_var, norm.running_mean = torch.var_mean(inputs[0], dim=(0, 2, 3))
        norm.weight.copy_((norm.running_var + norm.eps).sqrt() / factor)
        norm.bias.copy_(norm.running_mean / factor + bias)

    hooks = []
    for convolution, norm, (weight, bias) in zip(convolutions, norms, folded, strict=True):
        factor = WEIGHT_SPREAD / weight.square().mean(dim=(1, 2, 3)).sqrt().clamp(min=1e-6)
        convolution.weight.copy_(weight * factor[:, None, None, None])
        hooks.append(norm.register_forward_pre_hook(partial(unfold, factor, bias)))
    network(images)
    for hook in hooks:
        hook.remove()


def train_detector(
    crops: Crops, steps: int, peak_rate: float, start: bytes | None, checkpoint: Path, seed: int = 0
) -> bytes:
    """Train from random weights, or from the detector file `start`, and give the network in ONNX form.

    A run goes on from `checkpoint` if that exists, so its name must depend on all the other arguments.
    """
    torch.manual_seed(seed)
    network = FaceNetwork().to(memory_format=torch.channels_last)
    if start is not None:
        _start_from(network, start, torch.from_numpy(crops.batch(4 * MOSAICS, np.random.default_rng(seed))[0]))
    groups = [
        {"params": [weights for weights in network.parameters() if weights.ndim > 1], "weight_decay": 0.05},
        {"params": [weights for weights in network.parameters() if weights.ndim == 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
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
            group["lr"] = peak_rate * min((step + 1) / 300, (1 + math.cos(math.pi * step / steps)) / 2)
        images, targets = map(torch.from_numpy, crops.batch(MOSAICS, np.random.default_rng([seed, step])))
        with torch.autocast("cpu", torch.bfloat16, enabled=half):
            cells = network(images)
        loss = _loss(cells.float(), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        progress.set_postfix(loss=f"{loss.item():.2f}", refresh=False)
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == steps:
            state = {"network": network.state_dict(), "optimizer": optimizer.state_dict(), "steps": step + 1}
            with replacing(checkpoint) as file:
                torch.save(state, file)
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
