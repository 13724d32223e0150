"""Training crops, varied to look like other mills' cameras, light and belts."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from flawscope.boards.examples import Example
from flawscope.boards.net import targets
from flawscope.core import boxes as geometry
from flawscope.core.arrays import Array

_SHAPES = ((128, 96), (128, 96), (224, 80), (112, 160))
_BATCH_PIXELS = 32 * 128 * 96
_NEAR_A_DEFECT = 0.7
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


class Crops:
    """An endless source of batches, each fixed by the seed and its step."""

    def __init__(self, examples: Sequence[Example], is_streak: Array, *, seed: int) -> None:
        self._examples, self._is_streak, self._seed = examples, is_streak, seed
        self._defects = [(e, i) for e in examples for i in range(len(e.kinds))]
        kinds = np.array([e.kinds[i] for e, i in self._defects])
        # Rare kinds are drawn more often than they occur.
        self._by_defect = _cumulative(np.bincount(kinds)[kinds] ** -0.4)
        self._by_area = _cumulative(np.array([e.pixels.size for e in examples], float))
        self._noise = np.random.default_rng(seed).standard_normal((512, 512, 3), np.float32)

    def batch(self, step: int) -> tuple[Array, Array]:
        """Network inputs (N, H, W, 3) and their targets."""
        rng = np.random.default_rng([self._seed, step])
        shape = _SHAPES[step % len(_SHAPES)]
        crops = [self._crop(rng, shape) for _ in range(_BATCH_PIXELS // math.prod(shape))]
        return np.stack([c[0] for c in crops]), np.stack([c[1] for c in crops])

    def _crop(self, rng: np.random.Generator, shape: tuple[int, int]) -> tuple[Array, Array]:
        if rng.random() < _NEAR_A_DEFECT:
            example, i = self._defects[np.searchsorted(self._by_defect, rng.random())]
            low, high = example.boxes[i, :2], example.boxes[i, 2:]
        else:
            example = self._examples[int(np.searchsorted(self._by_area, rng.random()))]
            low, high = np.zeros(2), np.array(example.pixels.shape[1::-1])
        has_streak = bool(self._is_streak[example.kinds].any())
        matrix = _placement(rng, example, low + (high - low) * rng.random(2), shape, has_streak)
        warped = cv2.warpAffine(example.pixels, geometry.for_opencv(matrix), shape[::-1])
        pixels = self._relight(rng, warped, example.colour)
        boxes = geometry.transform(example.boxes, matrix)
        return pixels, targets.encode(boxes, example.kinds, self._is_streak, shape)

    def _relight(self, rng: np.random.Generator, rgba: Array, colour: Array) -> Array:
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
            noise = self._noise[y : y + size[1], x : x + size[0]]
            pixels += (noise if rng.random() < 0.5 else noise[..., :1]) * rng.uniform(0, 0.04)
        return np.maximum(pixels, -1, out=pixels)


def _cumulative(weights: Array) -> Array:
    totals = np.cumsum(weights)
    return totals / totals[-1]


def _placement(
    rng: np.random.Generator, example: Example, point: Array, shape: tuple[int, int], straight: bool
) -> Array:
    """An affine map from the example to a crop that shows `point`."""
    wide = rng.random() < 0.3
    zoom = math.exp(rng.normal(0, 0.35 if wide else 0.1))
    aspect = math.exp(rng.normal(0, 0.18 if wide else 0.06))
    flips = np.where(rng.random(2) < 0.5, -1, 1)
    # A long thin box says little about the box of the same streak when turned.
    angle = rng.normal(0, 0.01 if straight else 0.12) if rng.random() < 0.3 else 0.0
    angle += math.pi / 2 * (rng.random() < 0.04)
    cos, sin = math.cos(angle), math.sin(angle)
    linear = np.array([[cos, -sin], [sin, cos]]) * (
        flips * example.to_working * (zoom * aspect, zoom / aspect)
    )
    size = np.array(shape[::-1])
    shift = size * rng.uniform(0.08, 0.92, 2) - linear @ point
    if rng.random() < 0.9:  # mostly stay on the picture, as inspection does
        extent = np.array(example.pixels.shape[1::-1])
        middle, slack = linear @ extent / 2, np.abs(np.abs(linear) @ extent - size) / 2
        shift = np.clip(shift, size / 2 - middle - slack, size / 2 - middle + slack)
    return np.column_stack([linear, shift])
