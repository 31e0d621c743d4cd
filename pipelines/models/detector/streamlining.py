"""Rewrites the two steps of a quantised detector at which ONNX Runtime is slow. Its outputs stay the same."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from vidalign.geometry.arrays import Array

BLOCK = 4  # the first layer's stride
# ONNX Runtime convolves with the channels last. It drops these changes of layout around values that move in that one.
TO_LAST, TO_FIRST = [0, 2, 3, 1], [0, 3, 1, 2]


class _Graph:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph = graph

    def first(self, operator: str) -> onnx.NodeProto:
        return next(node for node in self._graph.node if node.op_type == operator)

    def source(self, node: onnx.NodeProto, number: int = 0) -> onnx.NodeProto:
        return next(other for other in self._graph.node if node.input[number] in other.output)

    def value(self, name: str) -> Array:
        return numpy_helper.to_array(next(item for item in self._graph.initializer if item.name == name))

    def constant(self, value: Array) -> str:
        self._graph.initializer.append(numpy_helper.from_array(value, f"constant{len(self._graph.initializer)}"))
        return str(self._graph.initializer[-1].name)

    def insert(self, reader: onnx.NodeProto, operator: str, *others: str | list[int], **attributes: Any) -> None:
        """Put a step on the way of that node's first input."""
        names = [other if isinstance(other, str) else self.constant(np.array(other, np.int64)) for other in others]
        step = helper.make_node(operator, [reader.input[0], *names], [f"step{len(self._graph.node)}"], **attributes)
        self._graph.node.insert(list(self._graph.node).index(reader), step)
        reader.input[0] = step.output[0]


def _read_in_blocks(graph: _Graph) -> None:
    """A convolution on one channel is slow, so blocks of pixels become channels. The luma is already in its steps."""
    stem = graph.first("Conv")
    pixels, weights = graph.source(stem), graph.source(stem, 1)
    pixels.input[0] = "luma"
    graph.insert(pixels, "Pad", [0, 0, 2, 2, 0, 0, 2, 2], pixels.input[2])
    graph.insert(pixels, "Reshape", [1, -1, BLOCK, 0])
    graph.insert(pixels, "Reshape", [0, 0, BLOCK, -1, BLOCK])
    graph.insert(pixels, "Transpose", perm=[0, 1, 3, 2, 4])
    graph.insert(pixels, "Reshape", [0, 0, 0, BLOCK**2])
    graph.insert(pixels, "Transpose", perm=TO_FIRST)
    filters = graph.value(weights.input[0]).reshape(-1, 2, BLOCK, 2, BLOCK)
    weights.input[0] = graph.constant(filters.transpose(0, 2, 4, 1, 3).reshape(-1, BLOCK**2, 2, 2))
    del stem.attribute[:]


def _enlarge_by_copying(graph: _Graph, whole: onnx.GraphProto) -> None:
    """Each cell, and then each row, is joined to itself."""
    resize = graph.first("Resize")
    small = graph.source(resize)
    channels = len(graph.value(graph.source(graph.source(graph.source(small)), 1).input[0]))
    quantising = next(node for node in whole.node if resize.output[0] in node.input)
    large = next(node for node in whole.node if quantising.output[0] in node.input)
    large.input[0] = small.input[0]
    graph.insert(large, "Transpose", perm=TO_LAST)
    for axis in 3, 2:
        graph.insert(large, "Concat", large.input[0], axis=axis)
    graph.insert(large, "Reshape", [1, -1, 0, channels])
    graph.insert(large, "Transpose", perm=TO_FIRST)


def streamlined(quantised: bytes) -> bytes:
    model = onnx.load_from_string(quantised)
    graph = _Graph(model.graph)
    _read_in_blocks(graph)
    _enlarge_by_copying(graph, model.graph)
    del model.graph.value_info[:]
    # The extractor leaves out the steps that nothing reads any more.
    file: bytes = onnx.utils.Extractor(model).extract_model(["luma"], ["cells"]).SerializeToString()
    return file
