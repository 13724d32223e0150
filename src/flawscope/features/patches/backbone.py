"""The pretrained network whose features describe patches: MobileNetV2, cut at stride 32.

The ONNX graph is written straight from timm's weights, so PyTorch is never needed.
"""

import os
from collections.abc import Mapping

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.graph import Graph, fold_norm
from flawscope.features.patches.weights import Pretrained

BACKBONE = Pretrained(
    "timm/mobilenetv2_100.ra_in1k", "5afa12513b048c79b9147a5d210e9bdc50035481", "model.safetensors"
)

_STAGES = ((1, 1), (2, 2), (3, 2), (4, 2), (3, 1), (3, 2))
"""The number of blocks in each stage, and the stride of its first block."""
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)[:, None, None]
_IMAGENET_STD = np.array([0.229, 0.224, 0.225], np.float32)[:, None, None]


def build_backbone(folder: str | os.PathLike[str] | None = None) -> bytes:
    """Write the ONNX graph, from the weights in `folder` or else from the Hugging Face hub."""
    return BACKBONE.build(folder, lambda weights: _Builder(weights).build())


def imagenet_pixels(graph: Graph) -> str:
    """Begin a graph with its pixels as networks that learned on ImageNet take them."""
    # The graph's pixels are value / 128 - 1, and the weights expect (value / 255 - mean) / std.
    x = graph.node("Mul", graph.pixels(), 128 / 255 / _IMAGENET_STD)
    return graph.node("Add", x, (128 / 255 - _IMAGENET_MEAN) / _IMAGENET_STD)


class _Builder:
    """Adds the layers to a graph. Each `x` is the name of a value in that graph."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._weights = weights
        self._graph = Graph()

    def build(self) -> bytes:
        node = self._graph.node
        x = imagenet_pixels(self._graph)
        x = self._relu6(self._conv(x, "conv_stem", "bn1", stride=2))
        stage_outputs = []
        for stage, (blocks, stride) in enumerate(_STAGES):
            x = self._block(x, f"blocks.{stage}.0.", stride=stride)
            for block in range(1, blocks):
                x = node("Add", self._block(x, f"blocks.{stage}.{block}.", stride=1), x)
            stage_outputs.append(x)
        fine, middle, deep, wide = stage_outputs[-4:]
        fine = node("AveragePool", fine, kernel_shape=[2, 2], strides=[2, 2])
        # Each of the wide stage's cells is centred on every second one of the others.
        twice = np.array([1, 1, 2, 2], np.float32)
        wide = node(
            "Resize", wide, "", twice, mode="linear", coordinate_transformation_mode="asymmetric"
        )
        starts, axes = np.array([0, 0], np.int64), np.array([2, 3], np.int64)
        wide = node("Slice", wide, starts, node("Shape", deep, start=2), axes)
        joined = node("Concat", fine, middle, deep, wide, axis=1)
        return self._graph.finish(node("Transpose", joined, perm=[0, 2, 3, 1]))

    def _block(self, x: str, name: str, *, stride: int) -> str:
        """Add a depthwise and a pointwise convolution, after an expansion if the block has one."""
        if name + "conv_pwl.weight" in self._weights:
            x = self._relu6(self._conv(x, name + "conv_pw", name + "bn1"))
            x = self._relu6(self._conv(x, name + "conv_dw", name + "bn2", stride=stride))
            return self._conv(x, name + "conv_pwl", name + "bn3")
        x = self._relu6(self._conv(x, name + "conv_dw", name + "bn1", stride=stride))
        return self._conv(x, name + "conv_pw", name + "bn2")

    def _conv(self, x: str, name: str, norm: str, *, stride: int = 1) -> str:
        kernel, bias = fold_norm(
            self._weights[f"{name}.weight"],
            self._weights[f"{norm}.weight"],
            self._weights[f"{norm}.bias"],
            self._weights[f"{norm}.running_mean"],
            self._weights[f"{norm}.running_var"],
        )
        group = len(kernel) if name.endswith("conv_dw") else 1
        pads = [kernel.shape[2] // 2] * 4
        return self._graph.node(
            "Conv", x, kernel, bias, strides=[stride] * 2, pads=pads, group=group
        )

    def _relu6(self, x: str) -> str:
        return self._graph.node("Clip", x, np.array(0, np.float32), np.array(6, np.float32))
