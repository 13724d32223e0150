"""A fast dense descriptor with colour, and the vector that `bow` makes of a candidate."""

from itertools import repeat

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flawscope.boards.detectors.bow.candidates import DEPTHS
from flawscope.boards.geometry import closeups
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, Boxes, Pixels
from flawscope.core.neighbours import nearest

# A crop, its patches and the step between them, in pixels.
_SIDE = closeups.SIDE // 2
_PATCH = 6
_STEP = 3
_GRID = (_SIDE - _PATCH) // _STEP + 1
DIMENSIONS = _PATCH * _PATCH + 3

# Added to a divisor, so that black pixels and flat patches do not blow up.
_LIGHTNESS_FLOOR = 30
_CONTRAST_FLOOR = 0.1

# What each part weighs in a descriptor or a vector. Triples go by plane.
_RED_BLUE_WEIGHT = 4
_RED_GREEN_WEIGHT = 6
_PATCH_MEAN_WEIGHTS = np.array([2.5, 1, 1], np.float32)
_PROFILE_WEIGHTS = np.array([4, 1, 1], np.float32)
_HISTOGRAM_WEIGHT = 0.35
_FILL_WEIGHT = 3
_SIZE_UNIT = 10
"""In working pixels. Sides are given as logarithms of their ratio to this."""


def _patch_zones() -> Array:
    """Number each patch's zone: the middle, the ring round it, the two ends and the two sides."""
    along, across = np.abs(np.indices((_GRID, _GRID)) - _GRID // 2).reshape(2, -1)
    ring = np.maximum(along, across)
    return np.select([ring < 2, ring == 2, across < 3], [0, 1, 2], default=3)


def _profile_matrix() -> Array:
    """Make the matrix that folds a flattened crop into quarters and averages it in 2x2 blocks."""
    side = _SIDE // 4
    blocks_from_middle = np.abs(np.arange(_SIDE) * 2 + 1 - _SIDE) // 4
    block_of_pixel = blocks_from_middle[:, None] * side + blocks_from_middle
    pixels_per_block = (_SIDE // side) ** 2
    return np.eye(side**2, dtype=np.float32)[block_of_pixel.ravel()] / pixels_per_block


_ZONE_COUNT = 4
_ZONES = _patch_zones()
_TO_PROFILE = _profile_matrix()


def cut_out(balanced: Pixels, boxes: Boxes, context: float) -> Pixels:
    """Cut out each candidate with `context` of its surroundings (1 is usual), (n, 24, 24, 3)."""
    windows = closeups.windows(boxes, grow=1 + 0.8 * context, border=2 + 12 * context)
    crops = closeups.cut(repeat(balanced), windows, beyond=cv2.BORDER_REFLECT)
    if not crops:
        return np.zeros((0, _SIDE, _SIDE, 3), np.uint8)
    halved = cv2.resize(np.concatenate(crops), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return halved.reshape(-1, _SIDE, _SIDE, 3)


def _planes(crops: Pixels) -> Array:
    """Return lightness, over that of the crop's own wood, and two colour differences."""
    red, green, blue = np.moveaxis(crops.astype(np.float32), -1, 0)
    lightness = red + green + blue + _LIGHTNESS_FLOOR
    upper_quartile = -(_SIDE**2) // 4
    ranked = np.partition(lightness.reshape(len(crops), _SIDE**2), upper_quartile, axis=1)
    wood = ranked[:, upper_quartile]
    red_blue = _RED_BLUE_WEIGHT * (red - blue) / lightness
    red_green = _RED_GREEN_WEIGHT * (red - green) / lightness
    return np.stack([lightness / wood[:, None, None], red_blue, red_green])


def descriptors(crops: Pixels) -> Array:
    """Describe 7x7 patches of each crop: the pattern at an even contrast, lightness and colour."""
    windows = sliding_window_view(_planes(crops), (_PATCH, _PATCH), axis=(2, 3))
    patches = windows[:, :, ::_STEP, ::_STEP].reshape(3, len(crops), _GRID**2, _PATCH**2)
    means = patches @ np.full(_PATCH**2, 1 / _PATCH**2, np.float32)
    pattern = patches[0] - means[0, ..., None]
    energy = np.einsum("...i,...i", pattern, pattern)
    pattern /= np.sqrt(energy + _CONTRAST_FLOOR)[..., None]
    return np.concatenate([pattern, np.moveaxis(means, 0, -1) * _PATCH_MEAN_WEIGHTS], axis=-1)


def vectors(words: Array, crops: Pixels, boxes: Boxes, facts: Array) -> Array:
    """Make each candidate's vector. `facts` holds depth and fill, from `find_candidates`."""
    histograms = _zone_histograms(words, crops)
    profiles = _planes(crops).reshape(3, len(crops), _SIDE**2) @ _TO_PROFILE
    log_sides = np.log(box_ops.sides(boxes) / _SIZE_UNIT)
    depth_index, fill = facts[:, :1], facts[:, 1]
    columns = [
        _HISTOGRAM_WEIGHT * np.sqrt(histograms, dtype=np.float32),
        np.hstack(profiles * _PROFILE_WEIGHTS[:, None, None]),
        log_sides,
        log_sides**2,
        log_sides.prod(axis=1),
        _FILL_WEIGHT * fill,
        depth_index == np.arange(len(DEPTHS)),
    ]
    return np.column_stack(columns).astype(np.float32)


def _zone_histograms(words: Array, crops: Pixels) -> Array:
    """Count each word in each zone of each crop, (n, zones * words)."""
    count = len(crops)
    bins_per_crop = _ZONE_COUNT * len(words)
    patch_words = nearest(descriptors(crops).reshape(-1, DIMENSIONS), words)
    bins_in_crop = patch_words.reshape(count, _GRID**2) + _ZONES * len(words)
    bins = bins_in_crop + np.arange(count)[:, None] * bins_per_crop
    return np.bincount(bins.ravel(), minlength=count * bins_per_crop).reshape(count, bins_per_crop)
