"""Writes an ONNX file a node at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from vidalign.geometry.arrays import Array

Sizes = Sequence[int | str]  # a name stands for any size


class Graph:
    def __init__(self) -> None:
        self.nodes, self.constants = list[NodeProto](), list[TensorProto]()

    def node(self, operator: str, *inputs: str | Array | np.generic, **attributes: Any) -> str:
        """Gives the name of its output. An input is such a name, or a constant."""
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        self.nodes.append(helper.make_node(operator, names, [f"value{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def _constant(self, value: Array | np.generic) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def file(self, name: str, inputs: dict[str, tuple[type, Sizes]], output: str, sizes: Sizes) -> bytes:
        """The last node gives the `output`, in floats."""
        self.nodes[-1].output[0] = output
        taken = [
            helper.make_tensor_value_info(one, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), its_sizes)
            for one, (kind, its_sizes) in inputs.items()
        ]
        given = helper.make_tensor_value_info(output, TensorProto.FLOAT, sizes)
        whole = helper.make_graph(self.nodes, name, taken, [given], self.constants)
        model = helper.make_model(whole, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return bytes(model.SerializeToString())
