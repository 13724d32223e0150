"""Writing a convolutional network as ONNX."""

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from flawscope.core.arrays import Array

INPUT = "input"


class Graph:
    """Collects nodes. Each method returns the name of the value that it made."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        """Any operator; arrays among its inputs become constants."""
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        name = f"v{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def upsample(self, x: str) -> str:
        """Every cell repeated twice each way."""
        return self.node(
            "Resize", x, "", np.array([1, 1, 2, 2], np.float32),
            mode="nearest", coordinate_transformation_mode="asymmetric", nearest_mode="floor",
        )  # fmt: skip

    def finish(self, output: str, *, channels: int) -> bytes:
        """The model, for float input of shape (N, `channels`, H, W)."""
        graph = helper.make_graph(
            self._nodes,
            "flawscope",
            [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, ["n", channels, "h", "w"])],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, ["n", "c", "rows", "cols"])],
            self._constants,
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return bytes(model.SerializeToString())

    def _constant(self, value: Array) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name


def fold_norm(
    kernel: Array, weight: Array, bias: Array, mean: Array, variance: Array
) -> tuple[Array, Array]:
    """The kernel and bias of one convolution that does the batch norm after it too."""
    gain = weight / np.sqrt(variance + np.float32(1e-5))
    return kernel * gain[:, None, None, None], bias - mean * gain
