"""A fast dense descriptor with colour, and the vector that `bow` makes of a candidate."""

from itertools import repeat

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flawscope.boards.detectors.bow.candidates import DEPTHS
from flawscope.boards.geometry import closeups
from flawscope.core import boxes as geometry
from flawscope.core.arrays import Array, Boxes, Pixels
from flawscope.core.neighbours import nearest

_SIDE, _PATCH, _STEP = closeups.SIDE // 2, 6, 3
_GRID = (_SIDE - _PATCH) // _STEP + 1
DIMENSIONS = _PATCH * _PATCH + 3

_OFFSETS = np.abs(np.indices((_GRID, _GRID)) - _GRID // 2).reshape(2, -1)
# The middle, the ring round it, and outside that: along the grain, and across it.
_ZONES = np.where(
    _OFFSETS.max(axis=0) < 2, 0, np.where(_OFFSETS.max(axis=0) < 3, 1, 2 + (_OFFSETS[1] == 3))
)
_FOLD = np.abs(np.arange(_SIDE) * 2 + 1 - _SIDE) // 4
_FOLDS = (
    np.eye((_SIDE // 4) ** 2, dtype=np.float32)[(_FOLD[:, None] * (_SIDE // 4) + _FOLD).ravel()]
    / 16
)


def cut_out(balanced: Pixels, boxes: Boxes, context: float) -> Pixels:
    """Each candidate and `context` of its surroundings (1 is usual), (n, 24, 24, 3)."""
    windows = closeups.windows(boxes, grow=1 + 0.8 * context, border=2 + 12 * context)
    crops = closeups.cut(repeat(balanced), windows, beyond=cv2.BORDER_REFLECT)
    if not crops:
        return np.zeros((0, _SIDE, _SIDE, 3), np.uint8)
    halved = cv2.resize(np.concatenate(crops), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return halved.reshape(-1, _SIDE, _SIDE, 3)


def _planes(crops: Pixels) -> Array:
    """Lightness, over the candidate's own lightest wood, and two colour differences."""
    red, green, blue = np.moveaxis(crops.astype(np.float32), -1, 0)
    light = red + green + blue + 30
    wood = np.partition(light.reshape(len(crops), _SIDE**2), -(_SIDE**2) // 4, axis=1)[
        :, -(_SIDE**2) // 4
    ]
    return np.stack(
        [light / wood[:, None, None], 4 * (red - blue) / light, 6 * (red - green) / light]
    )


def descriptors(crops: Pixels) -> Array:
    """On a 7x7 grid: a patch's pattern at an even contrast, and its lightness and colour."""
    windows = sliding_window_view(_planes(crops), (_PATCH, _PATCH), (2, 3))[:, :, ::_STEP, ::_STEP]
    patches = windows.reshape(3, len(crops), _GRID**2, _PATCH**2)
    means = patches @ np.full(_PATCH**2, 1 / _PATCH**2, np.float32)
    pattern = patches[0] - means[0, ..., None]
    pattern /= np.sqrt(np.einsum("...i,...i", pattern, pattern) + 0.1)[..., None]
    return np.concatenate(
        [pattern, np.moveaxis(means, 0, -1) * np.array([2.5, 1, 1], "f")], axis=-1
    )


def vectors(words: Array, crops: Pixels, boxes: Boxes, facts: Array) -> Array:
    """Root word histograms of four zones, then the candidate's profile, size, depth and fill."""
    count, size = len(crops), 4 * len(words)
    found = nearest(descriptors(crops).reshape(-1, DIMENSIONS), words).reshape(count, _GRID**2)
    slots = found + _ZONES * len(words) + np.arange(count)[:, None] * size
    histograms = np.bincount(slots.ravel(), minlength=count * size).reshape(count, size)
    profile = np.hstack(
        _planes(crops).reshape(3, count, _SIDE**2)
        @ _FOLDS
        * np.array([4, 1, 1], "f")[:, None, None]
    )
    sides = np.log(geometry.sides(boxes) / 10)
    shape = [
        sides,
        sides**2,
        sides.prod(axis=1),
        3 * facts[:, 1],
        facts[:, :1] == np.arange(len(DEPTHS)),
    ]
    return np.column_stack([0.35 * np.sqrt(histograms, dtype=np.float32), profile, *shape]).astype(
        np.float32
    )
