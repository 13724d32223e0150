"""Training batches for the finder: crops of boards, varied in scale, aspect and turn."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from flawscope.boards.training.examples import Example
from flawscope.boards.training.net import targets
from flawscope.boards.training.net.lighting import relight
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array

_SHAPES = ((128, 96), (128, 96), (224, 80), (112, 160))
"""The heights and widths of crops in working pixels, taken in turn."""
_BATCH_PIXELS = 32 * 128 * 96
_RARITY_POWER = 0.4
"""A defect's odds fall with its kind's count to this power, so rare kinds are drawn more often."""

# The share of crops that are placed in each way.
_NEAR_A_DEFECT = 0.7
_WIDELY_ZOOMED = 0.3
_TILTED = 0.3
_QUARTER_TURNED = 0.04
_KEPT_ON_THE_PICTURE = 0.9


class Crops:
    """An endless source of batches, each fixed by the seed and its step."""

    def __init__(self, examples: Sequence[Example], is_streak: Array, *, seed: int) -> None:
        self._examples = examples
        self._is_streak = is_streak
        self._seed = seed
        self._defects = [(example, box) for example in examples for box in example.boxes]
        kinds = np.concatenate([example.kinds for example in examples])
        self._by_defect = cumulative_shares(np.bincount(kinds)[kinds] ** -_RARITY_POWER)
        areas = np.array([example.pixels.size for example in examples], float)
        self._by_area = cumulative_shares(areas)

    def batch(self, step: int) -> tuple[Array, Array]:
        """Return network inputs (N, H, W, 3) and their targets."""
        rng = np.random.default_rng([self._seed, step])
        shape = _SHAPES[step % len(_SHAPES)]
        crops = [self._crop(rng, shape) for _ in range(_BATCH_PIXELS // math.prod(shape))]
        inputs, wanted = zip(*crops, strict=True)
        return np.stack(inputs), np.stack(wanted)

    def _crop(self, rng: np.random.Generator, shape: tuple[int, int]) -> tuple[Array, Array]:
        if rng.random() < _NEAR_A_DEFECT:
            example, box = self._defects[np.searchsorted(self._by_defect, rng.random())]
            low, high = box[:2], box[2:]
        else:
            example = self._examples[int(np.searchsorted(self._by_area, rng.random()))]
            low, high = np.zeros(2), np.array(example.pixels.shape[1::-1])
        point = low + (high - low) * rng.random(2)
        has_streak = bool(self._is_streak[example.kinds].any())
        linear = _random_zoom_and_turn(rng, example, has_streak=has_streak)
        matrix = np.column_stack([linear, _random_shift(rng, example, linear, point, shape)])

        warped = cv2.warpAffine(example.pixels, box_ops.for_opencv(matrix), shape[::-1])
        pixels = relight(rng, warped, example.colour)
        boxes = box_ops.transform(example.boxes, matrix)
        return pixels, targets.encode(boxes, example.kinds, self._is_streak, shape)


def cumulative_shares(weights: Array) -> Array:
    """Sum weights up to 1, so that searching them for a uniform number draws an index by weight."""
    totals = np.cumsum(weights)
    return totals / totals[-1]


def _random_zoom_and_turn(rng: np.random.Generator, example: Example, *, has_streak: bool) -> Array:
    """Draw the 2x2 part of the map from the example to a crop."""
    widely = rng.random() < _WIDELY_ZOOMED
    zoom = math.exp(rng.normal(0, 0.35 if widely else 0.1))
    aspect = math.exp(rng.normal(0, 0.18 if widely else 0.06))
    flips = np.where(rng.random(2) < 0.5, -1, 1)
    scale_xy = flips * example.to_working * (zoom * aspect, zoom / aspect)

    angle = 0.0
    if rng.random() < _TILTED:
        # A long thin box says little about the box of the same streak when turned.
        angle = rng.normal(0, 0.01 if has_streak else 0.12)
    if rng.random() < _QUARTER_TURNED:
        angle += math.pi / 2
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin], [sin, cos]]) * scale_xy


def _random_shift(
    rng: np.random.Generator, example: Example, linear: Array, point: Array, shape: tuple[int, int]
) -> Array:
    """Draw the shift that, after `linear`, brings the example's `point` into the crop."""
    crop_size = np.array(shape[::-1])
    shift = crop_size * rng.uniform(0.08, 0.92, 2) - linear @ point
    if rng.random() < _KEPT_ON_THE_PICTURE:  # as in inspection
        picture_size = np.array(example.pixels.shape[1::-1])
        centring_shift = crop_size / 2 - linear @ picture_size / 2
        slack = np.abs(np.abs(linear) @ picture_size - crop_size) / 2
        shift = np.clip(shift, centring_shift - slack, centring_shift + slack)
    return shift
