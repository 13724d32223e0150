"""Training batches for the finder: crops of boards, varied in scale, aspect and turn."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from flawscope.boards.detectors.net import layout
from flawscope.boards.training.examples import Example
from flawscope.boards.training.net import targets
from flawscope.boards.training.net.lighting import relight
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, Boxes
from flawscope.core.outlines import rectangle

_SHAPES = ((128, 96), (128, 128), (224, 96), (128, 96), (224, 208), (112, 160))
"""The heights and widths of crops in working pixels, taken in turn."""
_BATCH_PIXELS = 32 * 128 * 96
_PAINTED_ODDS = 0.25
"""How often a painted example is drawn, against a real one."""
_LARGE, _MOST_SIZE_ODDS = 22, 3
"""A defect wider than so many working pixels decides a grade, so its odds grow with its width."""
_RARITY_POWER = 0.4
"""A defect's odds fall with its kind's count to this power, so rare kinds are drawn more often."""

# The share of crops that are placed in each way.
_NEAR_A_DEFECT = 0.7
_WIDELY_ZOOMED = 0.3
_TILTED = 0.35
_QUARTER_TURNED = 0.04
_KEPT_ON_THE_PICTURE = 0.9


class Crops:
    """An endless source of batches, each fixed by the seed and its step.

    With a `hardship` under 1, fewer of them are painted or badly lit.
    """

    def __init__(
        self, examples: Sequence[Example], forms: Array, *, seed: int, hardship: float
    ) -> None:
        self._examples = examples
        self._forms = forms
        self._seed = seed
        self._hardship = hardship
        self._defects = [(example, box) for example in examples for box in example.boxes]
        # A kind that is rare in real examples is still rare, however often it is painted.
        kinds = np.concatenate([2 * example.kinds + example.is_painted for example in examples])
        odds = np.concatenate([label_odds(e, e.working_boxes, hardship) for e in examples])
        self._by_defect = cumulative_shares(odds * np.bincount(kinds)[kinds] ** -_RARITY_POWER)
        areas = np.array([e.pixels.size * _example_odds(e, hardship) for e in examples])
        self._by_area = cumulative_shares(areas)

    def batch(self, step: int) -> tuple[Array, ...]:
        """Return network inputs (N, H, W, 3) and their targets."""
        rng = np.random.default_rng([self._seed, step])
        shape = _SHAPES[step % len(_SHAPES)]
        crops = [self._crop(rng, shape) for _ in range(_BATCH_PIXELS // math.prod(shape))]
        return tuple(map(np.stack, zip(*crops, strict=True)))

    def _crop(self, rng: np.random.Generator, shape: tuple[int, int]) -> tuple[Array, ...]:
        if rng.random() < _NEAR_A_DEFECT:
            example, box = self._defects[np.searchsorted(self._by_defect, rng.random())]
            low, high = box[:2], box[2:]
        else:
            example = self._examples[int(np.searchsorted(self._by_area, rng.random()))]
            low, high = np.zeros(2), np.array(example.pixels.shape[1::-1])
        point = low + (high - low) * rng.random(2)
        labels = zip(self._forms[example.kinds], example.outlines, strict=True)
        may_tilt = all(form == layout.SPOT or outline is not None for form, outline in labels)
        linear = _random_zoom_and_turn(rng, example, may_tilt=may_tilt)
        matrix = np.column_stack([linear, _random_shift(rng, example, linear, point, shape)])

        warped = cv2.warpAffine(example.pixels, box_ops.for_opencv(matrix), shape[::-1])
        pixels = relight(rng, warped, example.colour, self._hardship)
        outlines = [
            self._outline(example, number) @ linear.T + matrix[:, 2]
            for number in range(len(example.kinds))
        ]
        return pixels, *targets.encode(outlines, example.kinds, self._forms, shape)

    def _outline(self, example: Example, number: int) -> Array:
        if example.outlines[number] is None and self._forms[example.kinds[number]] != layout.SPOT:
            return rectangle(example.boxes[number])
        return example.shape_of(number)


def label_odds(example: Example, boxes: Boxes, hardship: float) -> Array:
    """Say how often each of an example's labels is drawn, before its kind's rarity counts."""
    by_size = np.clip(box_ops.sides(boxes).min(axis=1) / _LARGE, 1, _MOST_SIZE_ODDS)
    return by_size * _example_odds(example, hardship)


def _example_odds(example: Example, hardship: float) -> float:
    return hardship * _PAINTED_ODDS if example.is_painted else 1.0


def cumulative_shares(weights: Array) -> Array:
    """Sum weights up to 1, so that searching them for a uniform number draws an index by weight."""
    totals = np.cumsum(weights)
    return totals / totals[-1]


def _random_zoom_and_turn(rng: np.random.Generator, example: Example, *, may_tilt: bool) -> Array:
    """Draw the 2x2 part of the map from the example to a crop."""
    widely = rng.random() < _WIDELY_ZOOMED
    zoom = math.exp(rng.normal(0, 0.35 if widely else 0.1))
    aspect = math.exp(rng.normal(0, 0.18 if widely else 0.06))
    flips = np.where(rng.random(2) < 0.5, -1, 1)
    scale_xy = flips * example.to_working * (zoom * aspect, zoom / aspect)

    angle = 0.0
    if rng.random() < _TILTED:
        # A long thin box says little about the box of the same streak when turned.
        angle = rng.normal(0, 0.14 if may_tilt else 0.01)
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
