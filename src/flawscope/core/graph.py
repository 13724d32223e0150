"""Writing a convolutional network as ONNX, and reducing it to 8-bit integers."""

import logging
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from flawscope.core.arrays import Array
from flawscope.core.onnx import INPUT

OPSET = 18

_CHANNELS_FIRST = [0, 3, 1, 2]
_PIXEL_STEP = (np.array(1 / 128, np.float32), np.array(128, np.uint8))


class Graph:
    """Collects nodes. Each method returns the name of the value that it made."""

    def __init__(self, channels: int = 3) -> None:
        self._channels = channels
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        """Any operator; arrays among its inputs become constants."""
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        name = f"v{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [name], name, **attributes))
        return name

    def pixels(self, abreast: int = 1) -> str:
        """The input, uint8 (N, H, W, C), as (N, C, H, W) floats: value / 128 - 1.

        So many pixels `abreast` become the channels of one.
        """
        shape = np.array([0, 0, -1, self._channels * abreast])
        x = self.node("Reshape", INPUT, shape) if abreast > 1 else INPUT
        turned = self.node("Transpose", x, perm=_CHANNELS_FIRST)
        return self.node("DequantizeLinear", turned, *_PIXEL_STEP)

    def finish(self, output: str) -> bytes:
        """The model. It must begin with `pixels`."""
        graph = helper.make_graph(
            self._nodes,
            "flawscope",
            [
                helper.make_tensor_value_info(
                    INPUT, TensorProto.UINT8, ["n", "h", "w", self._channels]
                )
            ],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, [None] * 4)],
            self._constants,
        )
        versions = {node.domain: 1 for node in self._nodes} | {"": OPSET}
        opsets = [helper.make_opsetid(domain, version) for domain, version in versions.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        return bytes(model.SerializeToString())

    def _constant(self, value: Array) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name


def behind_pixels(network: onnx.ModelProto, channels: int, abreast: int) -> bytes:
    """Give a network that takes what `Graph.pixels` makes the input that `Session` feeds it."""
    front = Graph(channels)
    floats = front.pixels(abreast)
    first = onnx.load_from_string(front.finish(floats))
    first.ir_version = network.ir_version
    for part in (network.graph, *network.graph.node, *network.graph.input, *network.graph.output):
        del part.metadata_props[:]  # where an exporter notes this PC's source files
    del network.graph.value_info[:]
    joined = onnx.compose.merge_models(first, network, [(floats, network.graph.input[0].name)])
    # Asking the floats for their size would make the runtime compute them, which it need not do.
    [turning] = (node for node in first.graph.node if node.op_type == "Transpose")
    for node in joined.graph.node:
        if node.op_type == "Shape" and node.input[0] == floats:
            axis = _CHANNELS_FIRST[helper.get_node_attr_value(node, "start")]
            node.CopyFrom(
                helper.make_node("Shape", turning.input, node.output, start=axis, end=axis + 1)
            )
    return bytes(joined.SerializeToString())


def fold_norm(
    kernel: Array, weight: Array, bias: Array, mean: Array, variance: Array
) -> tuple[Array, Array]:
    """The kernel and bias of one convolution that does the batch norm after it too."""
    gain = weight / np.sqrt(variance + np.float32(1e-5))
    return kernel * gain[:, None, None, None], bias - mean * gain


def quantise(graph: bytes, samples: Iterable[Array]) -> bytes:
    """The same network in 8-bit integers, with ranges taken from `samples` of its input.

    The last convolution stays in floats, as box edges need finer steps.
    """
    from onnxruntime.quantization import QuantType, quantize_static

    model = onnx.load_from_string(graph)
    feeds = ({INPUT: sample} for sample in samples)
    step, zero = _PIXEL_STEP
    [scaled] = (node.output[0] for node in model.graph.node if node.op_type == "DequantizeLinear")
    pixels = {scaled: [{"scale": step, "zero_point": zero}]}
    last = [node.name for node in model.graph.node if node.op_type == "Conv"][-1:]
    # The quantiser advises a step that these graphs do not need.
    with without_advice(), tempfile.TemporaryDirectory() as folder:
        # As a file, since ONNX Runtime 1.20 loses the weights of a model that is given in memory.
        Path(folder, "float.onnx").write_bytes(graph)
        quantize_static(
            Path(folder, "float.onnx"),
            Path(folder, "8.onnx"),
            SimpleNamespace(get_next=lambda: next(feeds, None)),
            op_types_to_quantize=["Conv", "Add", "Relu", "Gather", "Reshape", "Transpose"],
            nodes_to_exclude=last,
            per_channel=True,
            reduce_range=True,  # 8-bit weights overflow on CPUs without VNNI
            activation_type=QuantType.QUInt8,
            extra_options={"TensorQuantOverrides": pixels},
        )
        return Path(folder, "8.onnx").read_bytes()


@contextmanager
def without_advice() -> Iterator[None]:
    """Hide the warnings that a library logs meanwhile. Errors still show."""
    shown = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(shown)
