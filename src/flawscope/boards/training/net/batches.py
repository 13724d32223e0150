"""Training batches for the two networks, varied in scale, aspect and turn."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from flawscope.boards.detectors.net import checking
from flawscope.boards.geometry import closeups
from flawscope.boards.training.examples import Example
from flawscope.boards.training.net import targets
from flawscope.boards.training.net.lighting import relight
from flawscope.core import boxes as geometry
from flawscope.core.arrays import Array, Boxes

_SHAPES = ((128, 96), (128, 96), (224, 80), (112, 160))
_BATCH_PIXELS = 32 * 128 * 96
_CLOSE_UPS = 96
_WRONG_IOU = 0.12
_NEAR_A_DEFECT = 0.7


class Crops:
    """An endless source of batches, each fixed by the seed and its step."""

    def __init__(self, examples: Sequence[Example], is_streak: Array, *, seed: int) -> None:
        self._examples, self._is_streak, self._seed = examples, is_streak, seed
        self._defects = [(e, i) for e in examples for i in range(len(e.kinds))]
        kinds = np.array([e.kinds[i] for e, i in self._defects])
        # Rare kinds are drawn more often than they occur.
        self._by_defect = _cumulative(np.bincount(kinds)[kinds] ** -0.4)
        self._by_area = _cumulative(np.array([e.pixels.size for e in examples], float))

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
        pixels = relight(rng, warped, example.colour)
        boxes = geometry.transform(example.boxes, matrix)
        return pixels, targets.encode(boxes, example.kinds, self._is_streak, shape)


class CloseUps:
    """Batches for the checker: defects, and the finder's false alarms.

    Boxes made from labels vary without end, which keeps the checker from learning its examples by
    heart, but they give the label's size away. So it ends on the finder's `own` boxes.
    """

    def __init__(
        self, examples: Sequence[Example], proposals: Sequence[Boxes], *, own: bool
    ) -> None:
        """`proposals` are in each example's working pixels."""
        self._own, self._items = own, []
        for example, proposed in zip(examples, proposals, strict=True):
            labels = example.working_boxes
            overlaps = np.column_stack(
                [geometry.iou(proposed, labels), np.full(len(proposed), _WRONG_IOU)]
            )
            best, wrong = overlaps.argmax(axis=1), overlaps.max(axis=1) == _WRONG_IOU
            right = overlaps.max(axis=1) > 2 * _WRONG_IOU
            given, which = (
                (proposed[right], best[right]) if own else (labels, np.arange(len(labels)))
            )
            found = [*zip(given, labels[which], example.kinds[which], strict=True)]
            self._items += [
                (example, box, true, kind)
                for box, true, kind in found + [(box, box, -1) for box in proposed[wrong]]
                if (true[2:] - true[:2]).min() > 1.5 and checking.fits(box[None])[0]
            ]
        kinds = np.array([item[-1] for item in self._items], int)
        weights = np.bincount(kinds + 1)[kinds + 1] ** -0.3
        weights[kinds < 0] = 0.45 * weights[kinds >= 0].sum() / max((kinds < 0).sum(), 200)
        self._odds = _cumulative(weights) if weights.any() else None

    def __bool__(self) -> bool:
        return self._odds is not None

    def batch(self, step: int) -> tuple[Array, Array, Array, Array]:
        """Inputs, kinds, how far each edge should move, and the true sides in the same unit."""
        assert self._odds is not None
        rng = np.random.default_rng([self._own, step])
        drawn = np.searchsorted(self._odds, rng.random(_CLOSE_UPS))
        examples, *columns = zip(*(self._items[i] for i in drawn), strict=True)
        given, true, kinds = map(np.array, columns)
        sides = np.abs(geometry.sides(given))
        # A streak's ends are less sure than its sides.
        doubt = np.where(sides > 3 * sides[:, ::-1], 1.6, 1) * rng.uniform(
            0.4, 1.4, (len(drawn), 1)
        )
        doubt, spread = (0.35 * doubt, 0.4) if self._own else (doubt, 1.0)
        middle = geometry.centres(given) + sides * rng.normal(0, 0.08 * doubt)
        half = sides * np.exp(rng.normal(0, 0.17 * doubt)) / 2
        zoom = np.exp(
            spread * (rng.normal(0, 0.15, (len(drawn), 1)) + rng.normal(0, 0.08, sides.shape))
        )
        given = np.hstack([middle - half, middle + half])
        given, true = given * np.tile(zoom, 2), true * np.tile(zoom, 2)
        windows = closeups.windows(given)
        magnify = np.tile(windows[:, [0, 1], [0, 1]], 2) / checking.EDGE_UNIT
        shifts, sides = (true - given) * magnify, np.tile(geometry.sides(true), 2) * magnify

        flipped = rng.random(zoom.shape) < 0.5
        shifts = np.where(np.tile(flipped, 2), -shifts[:, [2, 3, 0, 1]], shifts)
        windows[flipped] = (0, 0, closeups.SIDE) - windows[flipped]
        windows[:, :, :2] *= (zoom * [example.to_working for example in examples])[:, None]
        crops = closeups.cut((example.pixels for example in examples), windows)
        inputs = [relight(rng, crop, e.colour) for crop, e in zip(crops, examples, strict=True)]
        return np.stack(inputs), kinds, shifts.astype("f"), sides.astype("f")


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
