"""DINOv2-S, a vision transformer, which tells fine flaws from busy texture but is slow.

The ONNX graph is written straight from timm's weights, so PyTorch is never needed.
"""

import math
import os
from collections.abc import Mapping

import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.graph import Graph
from flawscope.core.onnx import Session
from flawscope.features.patches.backbone import imagenet_pixels
from flawscope.features.patches.grid import STRIDE
from flawscope.features.patches.weights import Pretrained
from flawscope.io.images import resize

TRANSFORMER = Pretrained(
    "timm/vit_small_patch14_dinov2.lvd142m",
    "4610ca143709d58a633b6397a74412c2c3842454",
    "dinov2.safetensors",
)

_TOKEN_PX = 14
_TOKENS_A_SIDE = (10, 18)
"""The least and the most, as the side of a square. The time grows with their number."""
_BLOCKS, _HEADS, _CHANNELS = 12, 6, 384
_MOST_WEIGHT = 63
"""Weights of 8 bits would overflow on CPUs without VNNI."""


def build_transformer(folder: str | os.PathLike[str] | None = None) -> bytes:
    """Write the ONNX graph, from the weights in `folder` or else from the Hugging Face hub."""
    return TRANSFORMER.build(folder, lambda weights: _Builder(weights).build())


def transformer_features(network: Session, working: Pixels) -> Array:
    """Give unit vectors, (rows, columns, channels) in float16, on a grid of its own."""
    height, width = working.shape[:2]
    side = math.sqrt(height * width)
    tokens_a_pixel = np.clip(side / STRIDE, *_TOKENS_A_SIDE) / side
    size = [_TOKEN_PX * max(round(px * tokens_a_pixel), 2) for px in (width, height)]
    features = network(resize(working, size)[None])[0]
    return (features / np.linalg.norm(features, axis=-1, keepdims=True)).astype(np.float16)


class _Builder:
    """Adds the layers to a graph of one picture. Each `x` is the name of a value in that graph."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._weights = weights
        self._graph = Graph()

    def build(self) -> bytes:
        node, weights = self._graph.node, self._weights
        kernel, bias = self._layer("patch_embed.proj")
        grid = node("Conv", imagenet_pixels(self._graph), kernel, bias, strides=[_TOKEN_PX] * 2)
        grid = node("Transpose", node("Add", grid, self._places_for(grid)), perm=[0, 2, 3, 1])
        whole_picture = weights["cls_token"][0] + weights["pos_embed"][0, :1]
        x = node("Concat", whole_picture, node("Reshape", grid, _ints(-1, _CHANNELS)), axis=0)
        for number in range(_BLOCKS):
            x = node("Add", x, self._attention(x, f"blocks.{number}."))
            x = node("Add", x, self._perceptron(x, f"blocks.{number}."))
        tokens = node("Slice", self._normalised(x, "norm"), _ints(1), _ints(2**31))
        return self._graph.finish(node("Reshape", tokens, node("Shape", grid)))

    def _places_for(self, grid: str) -> str:
        """Stretch the square of learned places over this picture's tokens."""
        places = self._weights["pos_embed"][:, 1:]
        side = math.isqrt(places.shape[1])
        square = places.reshape(1, side, side, _CHANNELS).transpose(0, 3, 1, 2).copy()
        as_in_timm = {"mode": "cubic", "antialias": 1, "cubic_coeff_a": -0.5, "exclude_outside": 1}
        size = self._graph.node("Shape", grid)
        return self._graph.node("Resize", square, "", "", size, **as_in_timm)

    def _attention(self, x: str, block: str) -> str:
        node, normalised = self._graph.node, self._normalised(x, block + "norm1")
        matrices, biases = (np.split(part, 3) for part in self._layer(block + "attn.qkv"))
        gains = ((_CHANNELS / _HEADS) ** -0.5, 1, 1)
        by_head = _ints(0, _HEADS, -1)
        query, key, value = (
            node("Reshape", self._linear(normalised, matrix, bias, gain), by_head)
            for matrix, bias, gain in zip(matrices, biases, gains, strict=True)
        )
        query, value = (node("Transpose", one, perm=[1, 0, 2]) for one in (query, value))
        shares = node("Softmax", node("MatMul", query, node("Transpose", key, perm=[1, 2, 0])))
        mixed = node("Transpose", node("MatMul", shares, value), perm=[1, 0, 2])
        mixed = node("Reshape", mixed, _ints(0, _CHANNELS))
        gain = self._weights[block + "ls1.gamma"]
        return self._linear(mixed, *self._layer(block + "attn.proj"), gain)

    def _perceptron(self, x: str, block: str) -> str:
        node = self._graph.node
        x = self._linear(self._normalised(x, block + "norm2"), *self._layer(block + "mlp.fc1"), 1)
        # GELU, in the form that the runtime knows as one step.
        gate = node("Add", node("Erf", node("Div", x, _float(math.sqrt(2)))), _float(1))
        x = node("Mul", node("Mul", x, gate), _float(0.5))
        gain = self._weights[block + "ls2.gamma"]
        return self._linear(x, *self._layer(block + "mlp.fc2"), gain)

    def _linear(self, x: str, matrix: Array, bias: Array, gain: Array | float) -> str:
        """Multiply in 8-bit integers, which halves the time."""
        matrix = matrix.T * gain
        steps = (np.abs(matrix).max(axis=0) + np.finfo(np.float32).tiny) / _MOST_WEIGHT
        integers = np.ascontiguousarray((matrix / steps).round(), np.int8)
        node = self._graph.node
        # A few tokens are far larger than the rest, and would leave those too few steps.
        largest = node("ReduceMax", node("Abs", x), _ints(1))
        x = node(
            "DynamicQuantizeMatMul",
            node("Div", x, largest),
            integers,
            steps,
            domain="com.microsoft",
        )
        return node("Add", node("Mul", x, largest), bias * gain)

    def _normalised(self, x: str, name: str) -> str:
        return self._graph.node("LayerNormalization", x, *self._layer(name), epsilon=1e-6)

    def _layer(self, name: str) -> tuple[Array, Array]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]


def _ints(*values: int) -> Array:
    return np.array(values, np.int64)


def _float(value: float) -> Array:
    return np.array(value, np.float32)
