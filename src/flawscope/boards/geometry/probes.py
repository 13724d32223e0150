"""Finding exactly where wood ends, along short lines laid across its rough rim."""

from typing import NamedTuple

import cv2
import numpy as np

from flawscope.boards.geometry.scale import WORKING_MM
from flawscope.core.arrays import Array, Pixels

_STEP_MM = WORKING_MM / 1.5
_MOST_STEPS = 320
_SPAN = 3
"""An edge is the difference between so many steps after a place and as many before it."""
_WIDE_SPAN = 4 * _SPAN
_HALF_FORGOTTEN = 20.0
"""In levels. A step counts half if the wood has already changed this much before it."""


class Crossings(NamedTuple):
    """What each line met."""

    offsets: Array
    """Millimetres outwards from its middle."""
    contrasts: Array
    """Levels by which the picture changes there."""
    wide_contrasts: Array
    """The same over four times the distance. For a sharp edge that is hardly more."""


def probe(pixels: Pixels, middles: Array, outwards: Array, reach_mm: float) -> Crossings:
    """Follow each line out of the wood. `outwards` is in pixels for each millimetre, (n, 2)."""
    step_mm = max(_STEP_MM, 2 * reach_mm / _MOST_STEPS)
    half = int(reach_mm / step_mm) + _SPAN + 1
    # The lines are staggered, so that together they resolve less than a step.
    stagger = np.arange(len(middles))[:, None] * 0.382 % 1
    places = ((np.arange(-half, half) + stagger) * step_mm).astype(np.float32)
    colours = pixels_along(pixels, middles, outwards, places)

    wood = cv2.reduce(colours[:, : half // 2], 1, cv2.REDUCE_AVG)
    change = np.abs(colours - wood.reshape(len(middles), 1, -1)) @ _mean_of(colours.shape[2])
    before, contrast = _either_side(change, _SPAN)
    nearness = np.exp(-((places / reach_mm) ** 2))
    best = (contrast * nearness / (before + _HALF_FORGOTTEN)).argmax(axis=1)

    # That choice leans towards the wood. The edge itself is the middle of the rise there.
    lines = np.arange(len(middles))[:, None]
    around = np.clip(best[:, None] + np.arange(-_SPAN, _SPAN + 1), 1, 2 * half - 1)
    rises = np.maximum(change[lines, around] - change[lines, around - 1], 0) ** 2 + 1e-6
    offsets = (places[lines, around] * rises).sum(axis=1) / rises.sum(axis=1) - step_mm / 2
    _, wide_contrast = _either_side(change, _WIDE_SPAN)
    return Crossings(
        offsets, contrast[lines, around].max(axis=1), wide_contrast[lines, around].max(axis=1)
    )


def pixels_along(pixels: Pixels, starts: Array, steps: Array, places: Array) -> Array:
    """Give the pixels at `starts` plus `steps` times `places`; (lines, places, channels)."""
    height, width = pixels.shape[:2]
    x, y = (
        (starts[:, axis, None] + steps[:, axis, None] * places).astype(np.intp) for axis in (0, 1)
    )
    x, y = np.minimum(np.maximum(x, 0), width - 1), np.minimum(np.maximum(y, 0), height - 1)
    if pixels.flags.c_contiguous:  # which allows a much faster way
        return pixels.reshape(height * width, -1).take(y * width + x, axis=0).astype(np.float32)
    return pixels[y, x].reshape(*x.shape, -1).astype(np.float32)


def _mean_of(channels: int) -> Array:
    return np.full(channels, 1 / channels, np.float32)


def _either_side(values: Array, span: int) -> tuple[Array, Array]:
    """Give the mean over `span` steps before each place, and how much more it is from there on."""
    behind = cv2.blur(values, (span + 1, 1), anchor=(span, 0), borderType=cv2.BORDER_REPLICATE)
    before = (behind * (span + 1) - values) / span
    after = cv2.blur(values, (span, 1), anchor=(0, 0), borderType=cv2.BORDER_REPLICATE)
    return before, after - before
