"""Smooth noise, for generated and painted pictures."""

import cv2
import numpy as np

from flawscope.core.arrays import Array


def smooth_noise(rng: np.random.Generator, size: Array, blobs: Array) -> Array:
    """Draw noise of deviation near 1. `size` counts its pixels along x and y, `blobs` its blobs."""
    cells = np.clip(blobs, 2, size).astype(int)
    values = rng.standard_normal(cells[::-1], np.float32)
    return cv2.resize(values, size.tolist(), interpolation=cv2.INTER_CUBIC)
