"""The detector's network, and its file in 8-bit arithmetic."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pipelines.models.detector.crops import PADDING
from pipelines.models.onnx_graph import Graph
from vidalign.geometry.arrays import Array

BLOCK = 4  # pixels a side that become the channels of one cell: a convolution on one channel is slow
CONTRAST = 64  # grey levels that the network takes for 1
LIMIT = 6.0  # of every layer's values, so that their 8-bit steps are known without calibration
WEIGHT_STEPS = 63  # to each side of zero. Weights of 7 bits cannot overflow where there is no VNNI.


class Widths(NamedTuple):
    """Each layer's channels. ONNX Runtime runs plain convolutions near the processor's peak on multiples of 16."""

    early: tuple[int, ...]  # at a stride of 4 pixels
    fine: tuple[int, ...]  # of 8
    coarse: tuple[int, ...]  # of 16
    head: int


class Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1, signed: bool = False) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
        self.norm, self.signed = nn.BatchNorm2d(outputs), signed

    def forward(self, values: Tensor) -> Tensor:
        return functional.hardtanh(self.norm(self.convolution(values)), -LIMIT if self.signed else 0, LIMIT)


def _halving(inputs: int, widths: tuple[int, ...]) -> list[Layer]:
    return [Layer(inputs, widths[0], stride=2), *(Layer(*pair) for pair in pairwise(widths))]


class FaceNetwork(nn.Module):
    """A coarse cell sees the whole head, and tells each of its four fine cells something of its own."""

    def __init__(self, widths: Widths) -> None:
        super().__init__()
        early, fine, coarse, head = widths
        self.stem = Layer(BLOCK**2, early[0], kernel=2)
        self.fine = nn.Sequential(*(Layer(*pair) for pair in pairwise(early)), *_halving(early[-1], fine))
        self.coarse = nn.Sequential(*_halving(fine[-1], coarse))
        self.up = Layer(coarse[-1], 4 * fine[-1], kernel=1, signed=True)
        self.head, self.last = Layer(fine[-1], head, kernel=1), nn.Conv2d(head, 15, 1)
        with torch.no_grad():
            self.last.weight *= 0.1
            self.last.bias.zero_()[0] = -4

    def forward(self, luma: Tensor) -> Tensor:
        blocks = functional.pixel_unshuffle((luma.float() - PADDING) / CONTRAST, BLOCK)
        fine = self.fine(self.stem(functional.pad(blocks, (0, 1, 0, 1)).contiguous(memory_format=torch.channels_last)))
        joined = fine + functional.pixel_shuffle(self.up(self.coarse(fine)), 2)
        return self.last(self.head(functional.hardtanh(joined, 0, LIMIT)))


class _Bytes(NamedTuple):
    """A tensor of the file, whose values are `step` times their distance from `zero`."""

    name: str
    step: float = LIMIT / 255
    zero: int = 0


class _Graph(Graph):
    def rearranged(self, name: str, *steps: tuple[str, list[int]]) -> str:
        for operator, numbers in steps:
            if operator == "Transpose":
                name = self.node(operator, name, perm=numbers)
            else:
                name = self.node(operator, name, np.array(numbers, np.int64))
        return name

    def real(self, values: _Bytes) -> str:
        return self.node("DequantizeLinear", *_described(values))

    def layer(self, layer: Layer, values: _Bytes, order: Array | slice = slice(None)) -> _Bytes:
        """With its normalisation folded in, and its output channels in this `order`."""
        folded = nn.utils.fuse_conv_bn_eval(layer.convolution, layer.norm)
        weights, bias = folded.weight.detach().numpy()[order], folded.bias.detach().numpy()[order]
        steps = np.abs(weights).max(axis=(1, 2, 3)).clip(1e-4) / WEIGHT_STEPS
        result = _Bytes("", LIMIT / 127, 128) if layer.signed else _Bytes("")
        kernel = weights.shape[-1]
        name = self.node(
            "QLinearConv", *_described(values),
            (weights / steps[:, None, None, None]).round().astype(np.int8), steps, np.int8(0),
            *_described(result)[1:], (bias / (steps * values.step)).round().astype(np.int32),
            strides=folded.stride, pads=[(kernel - 1) // 2] * 2 + [kernel // 2] * 2,
        )  # fmt: skip
        return result._replace(name=name)


def _described(values: _Bytes) -> tuple[str, np.float32, np.uint8]:
    return values.name, np.float32(values.step), np.uint8(values.zero)


def to_onnx(network: FaceNetwork) -> bytes:
    """ONNX Runtime convolves with the channels last. Values are moved in that layout, so that it drops the changes."""
    network, graph = network.cpu().eval(), _Graph()
    to_last, to_first = ("Transpose", [0, 2, 3, 1]), ("Transpose", [0, 3, 1, 2])
    swap = "Transpose", [0, 1, 3, 2, 4]
    blocks = graph.rearranged(
        "luma", ("Reshape", [1, -1, BLOCK, 0]), ("Reshape", [0, 0, BLOCK, -1, BLOCK]), swap,
        ("Reshape", [0, 0, 0, BLOCK**2]), to_first,
    )  # fmt: skip
    fine = _Bytes(blocks, 1 / CONTRAST, PADDING)
    for layer in network.stem, *network.fine:
        fine = graph.layer(layer, fine)
    coarse = fine
    for layer in network.coarse:
        coarse = graph.layer(layer, coarse)
    width = network.head.convolution.in_channels
    up = graph.layer(network.up, coarse, np.arange(4 * width).reshape(width, 4).T.ravel())
    spread = graph.rearranged(
        up.name, to_last, ("Reshape", [0, 0, 0, 2, 2 * width]), swap, ("Reshape", [0, 0, -1, 2 * width]),
        ("Reshape", [1, -1, 0, width]), to_first,
    )  # fmt: skip
    added = graph.node("Add", graph.real(fine), graph.real(up._replace(name=spread)))
    head = graph.layer(network.head, _Bytes(graph.node("QuantizeLinear", *_described(_Bytes(added)))))
    # The last layer's outputs differ widely in scale, so it stays in floats.
    graph.node("Conv", graph.real(head), network.last.weight.detach().numpy(), network.last.bias.detach().numpy())
    return graph.file("detector", {"luma": (np.uint8, [1, 1, "height", "width"])}, "cells", [1, 15, "rows", "columns"])
