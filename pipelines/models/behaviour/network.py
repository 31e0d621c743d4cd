"""A small network that reads a close-up and its form; how it is trained; and its ONNX file."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from onnx import TensorProto
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from pipelines.models.behaviour.examples import Examples
from pipelines.models.onnx_graph import Graph
from vidalign.geometry.arrays import Array

FLATTEST = 4.0  # grey levels; a flatter picture would only have its noise scaled up
FORM_AXES, FORM_NOISE = 40, 1.5  # the principal axes that are read, and the millimetres under which one is faint
BATCH, RATE, WARM_UP = 256, 0.006, 0.03
SMOOTHING = 0.15  # of a target, under which a miss counts as its square


class Convolution(NamedTuple):
    channels: int  # ONNX Runtime is quickest on multiples of 16
    size: int
    stride: int
    padding: int = 1


@dataclass(frozen=True)
class NetworkRecipe:
    convolutions: tuple[Convolution, ...]
    widths: tuple[int, ...]  # of the layers after those, which also read the form
    faces: int  # variations that it learns from
    steps: int


class Weights(NamedTuple):
    """A layer's matrix has a row for each output, also in a convolution."""

    form_mean: Array
    form_axes: Array
    layers: list[tuple[Array, Array]]  # a matrix and a bias each

    @staticmethod
    def of(arrays: list[Array]) -> "Weights":
        return Weights(arrays[0], arrays[1], list(zip(arrays[2::2], arrays[3::2], strict=True)))

    def up_to_the_last_layer(self) -> "Weights":
        """It then gives what that layer reads."""
        width = self.layers[-1][0].shape[1]
        return self._replace(layers=[*self.layers[:-1], (np.eye(width), np.zeros(width))])

    def followed_by(self, matrix: Array, bias: Array) -> "Weights":
        """With its outputs taken through a linear map."""
        last, last_bias = self.layers[-1]
        return self._replace(layers=[*self.layers[:-1], (matrix @ last, matrix @ last_bias + bias)])


def train_network(
    examples: Examples, targets: Array, weights: Array, recipe: NetworkRecipe, rng: np.random.Generator
) -> list[Array]:
    """`Weights`, as a flat list. `targets` are (examples, outputs), NaN where unknown, and count by their `weights`."""
    torch.manual_seed(int(rng.integers(1 << 31)))
    form_mean = examples.forms.mean(axis=0)
    spreads, axes = np.linalg.eigh(np.cov(examples.forms[:50_000].T))
    form_axes = (axes / np.sqrt(spreads.clip(0) + FORM_NOISE**2))[:, -FORM_AXES:].astype(np.float32)
    pictures, forms = torch.from_numpy(examples.pictures), torch.from_numpy((examples.forms - form_mean) @ form_axes)
    wanted, counts = (
        torch.tensor(part, dtype=torch.float32) for part in (np.nan_to_num(targets), ~np.isnan(targets) * weights)
    )
    layers = _new_layers(recipe, pictures.shape[2:], targets.shape[1])
    matrices, biases = [matrix for matrix, _ in layers], [bias for _, bias in layers]
    optimizers = (
        torch.optim.Muon(matrices[:-1], weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([matrices[-1], *biases], betas=(0.9, 0.99), weight_decay=0.0, fused=True),
    )
    for step in tqdm(range(recipe.steps), "network", unit="step", mininterval=10):
        rows = torch.from_numpy(rng.integers(len(pictures), size=BATCH))
        # Half-width floats are several times faster where the processor has them, and far slower elsewhere.
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
            features = _features(layers, recipe, pictures[rows], forms[rows])
        misses = functional.smooth_l1_loss(
            functional.linear(features.float(), *layers[-1]), wanted[rows], reduction="none", beta=SMOOTHING
        )
        (misses * counts[rows]).sum(dim=1).mean().backward()
        progress = (step + 0.5) / recipe.steps
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = RATE * min(progress / WARM_UP, 1 - progress)
            optimizer.step()
            optimizer.zero_grad()
    return [form_mean, form_axes, *(part.detach().numpy() for layer in layers for part in layer)]


def _new_layers(recipe: NetworkRecipe, picture: torch.Size, outputs: int) -> list[tuple[Tensor, Tensor]]:
    channels, sides, sizes = 1, np.array(picture), []
    for convolution in recipe.convolutions:
        sizes.append((channels * convolution.size**2, convolution.channels))
        channels = convolution.channels
        sides = (sides + 2 * convolution.padding - convolution.size) // convolution.stride + 1
    sizes += zip((int(channels * sides.prod()) + FORM_AXES, *recipe.widths), (*recipe.widths, outputs), strict=True)
    return [(layer.weight, layer.bias) for layer in (nn.Linear(*size) for size in sizes)]


def _features(layers: list[tuple[Tensor, Tensor]], recipe: NetworkRecipe, pictures: Tensor, forms: Tensor) -> Tensor:
    values = functional.layer_norm(pictures.float(), pictures.shape[1:], eps=FLATTEST**2)
    for (matrix, bias), (channels, size, stride, padding) in zip(layers, recipe.convolutions, strict=False):
        kernel = matrix.view(channels, -1, size, size).contiguous(memory_format=torch.channels_last)
        values = functional.conv2d(
            values.contiguous(memory_format=torch.channels_last), kernel, bias, stride, padding
        ).relu_()
    values = torch.cat([values.flatten(1), forms.to(values.dtype)], dim=1)
    for layer in layers[len(recipe.convolutions) : -1]:
        values = functional.linear(values, *layer).relu_()
    return values


def to_onnx(weights: Weights, recipe: NetworkRecipe, picture: tuple[int, ...]) -> bytes:
    graph, one = Graph(), np.ones(1, np.float32)
    layers = [(matrix.astype(np.float32), bias.astype(np.float32)) for matrix, bias in weights.layers]
    values = graph.node("Cast", "pictures", to=TensorProto.FLOAT)
    values = graph.node("InstanceNormalization", values, one, 0 * one, epsilon=FLATTEST**2)
    for (matrix, bias), (channels, size, stride, padding) in zip(layers, recipe.convolutions, strict=False):
        kernel = matrix.reshape(channels, -1, size, size)
        values = graph.node("Relu", graph.node("Conv", values, kernel, bias, strides=[stride] * 2, pads=[padding] * 4))
    forms = graph.node("Gemm", "forms", weights.form_axes, -weights.form_mean @ weights.form_axes)
    values = graph.node("Concat", graph.node("Flatten", values), forms, axis=1)
    for number, layer in enumerate(layers[len(recipe.convolutions) :]):
        values = graph.node("Gemm", graph.node("Relu", values) if number else values, *layer, transB=1)
    inputs: dict[str, Any] = {
        "pictures": (np.uint8, ["faces", 1, *picture]),
        "forms": (np.float32, ["faces", len(weights.form_mean)]),
    }
    return graph.file("close-up", inputs, "outputs", ["faces", len(layers[-1][1])])
