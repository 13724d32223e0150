"""Making one mill's pictures look like those of others."""

import math
from functools import cache

import cv2
import numpy as np

from flawscope.core.arrays import Array

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def relight(rng: np.random.Generator, rgba: Array, colour: Array) -> Array:
    """An example's pixels under another camera, light and belt, as a network takes them."""
    size = rgba.shape[1::-1]
    pixels: Array = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB).astype(np.float32)
    if rng.random() < 0.25:
        tint = rng.uniform(0, 255) + rng.normal(0, rng.choice([3, 40]), 3)
        mottle = rng.normal(0, rng.uniform(0, 25), (*rng.integers(2, 40, 2), 1))
        belt = cv2.resize(np.clip(tint + mottle, 0, 255).astype(np.float32), size)
        cv2.copyTo(belt, (rgba[..., 3] < 128).view(np.uint8), pixels)
    if rng.random() < 0.12:
        pixels = cv2.GaussianBlur(pixels, (5, 5), rng.uniform(0.4, 1.2))
    elif rng.random() < 0.15:
        amount = rng.uniform(0.3, 1.5)
        soft = cv2.GaussianBlur(pixels, (3, 3), 0)
        pixels = cv2.addWeighted(pixels, 1 + amount, soft, -amount, 0)
    if rng.random() < 0.2:
        shade = rng.uniform(0.5, 1.15, (*rng.integers(2, 5, 2), 1)).repeat(3, 2)
        blend = cv2.INTER_LINEAR if rng.random() < 0.8 else cv2.INTER_NEAREST
        pixels *= cv2.resize(shade.astype(np.float32), size, interpolation=blend)

    saturation = 0.0 if rng.random() < 0.08 else math.exp(rng.normal(0, 0.2))
    mix = saturation * np.eye(3) + (1 - saturation) * _LUMA
    gain = np.exp(rng.normal(0, 0.1) + rng.normal(0, 0.025 * min(saturation, 1), 3))
    contrast = math.exp(rng.normal(0.03, 0.17))
    linear = mix * (contrast * gain / np.maximum(mix @ colour, 1))[:, None]
    pixels = cv2.transform(pixels, np.column_stack([linear, np.full(3, -contrast)]))
    if rng.random() < 0.2:
        y, x = rng.integers(0, 256, 2)
        noise = _noise()[y : y + size[1], x : x + size[0]]
        pixels += (noise if rng.random() < 0.5 else noise[..., :1]) * rng.uniform(0, 0.04)
    return np.maximum(pixels, -1, out=pixels)


@cache
def _noise() -> Array:
    return np.random.default_rng(0).standard_normal((512, 512, 3), np.float32)
