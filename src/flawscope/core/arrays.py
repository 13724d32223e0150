"""Names for the arrays that are passed round, and small helpers for them."""

import math
import threading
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

_of_this_thread = threading.local()


def scratch_pixels(shape: tuple[int, ...]) -> Pixels:
    """Give bytes that are this thread's until it asks again.

    Megabytes that are freed go back to the system, and getting them anew takes milliseconds.
    """
    size = math.prod(shape)
    if len(getattr(_of_this_thread, "scratch", ())) < size:
        _of_this_thread.scratch = np.empty(size, np.uint8)
    return _of_this_thread.scratch[:size].reshape(shape)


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
