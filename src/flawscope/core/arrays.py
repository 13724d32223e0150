"""Names for the arrays that are passed round."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Pixels = NDArray[Any]
"""uint8, (H, W) for grey or (H, W, 3) for RGB."""
Boxes = NDArray[Any]
"""float, (n, 4): x0, y0, x1, y1, where pixel (0, 0) covers 0..1 on both axes."""
Scale = tuple[float, float]
"""Millimetres per pixel along x and y."""


def median(values: Array) -> Array:
    """Along the first axis. On few values, `np.median` spends most of its time on checks."""
    ordered = np.sort(values, axis=0)
    return ordered[(len(values) - 1) // 2] / 2 + ordered[len(values) // 2] / 2


def sigmoid(x: Array) -> Array:
    """The logistic function, without overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * x)


def softmax(x: Array, axis: int) -> Array:
    """Logits as shares that sum to one along `axis`."""
    powers = np.exp(x - x.max(axis=axis, keepdims=True))
    return powers / powers.sum(axis=axis, keepdims=True)
