"""Which cells of a heat map belong together."""

from collections.abc import Iterator

import cv2
import numpy as np

from flawscope.core.arrays import Array, median

_LEAST_HEAT = 0.3
_LEAST_SHARE_OF_PEAK = 0.4
"""Besides the hottest area, only those count whose heat is above both of these."""
_WARM_SHARE = 0.07
"""Of the rise from the usual cell to the hottest. A broad flaw is often hot in only one spot."""
_WARM_DEVIATIONS = 4.0
"""In median deviations of the map, so that its own noise does not join everything up."""
_GAP_CELLS = 2
"""The heat along a crack, or round a stain, has gaps of up to this length."""
HOT_SHARE = 0.5
"""Of an area's own rise. At half its height, a blurred spot is as wide as what made it."""


def warm_areas(heat: Array) -> Iterator[Array]:
    """Give each area, hottest first, as a map of warmth: 1 at its hottest cell and 0 outside it.

    There is at least one, unless the map is cold and flat.
    """
    usual = float(median(heat.ravel()))
    noise = float(median(np.abs(heat - usual).ravel()))
    rise = (heat - min(usual, 0)).astype(np.float32)
    highest = float(rise.max())
    least_rise = min(max(_WARM_SHARE * highest, _WARM_DEVIATIONS * noise), HOT_SHARE * highest)
    is_warm = rise > least_rise
    labels = label_pieces(is_warm, gap=_GAP_CELLS)

    least_heat = max(_LEAST_HEAT, _LEAST_SHARE_OF_PEAK * float(heat.max()))
    is_left = is_warm & (heat >= min(least_heat, heat.max()))
    while is_left.any():
        hottest = (rise * is_left).argmax()
        cells = labels == labels.flat[hottest]
        yield cells * rise / rise.flat[hottest]
        is_left &= ~cells


def label_pieces(mask: Array, *, gap: int) -> Array:
    """Number a mask's pieces from 1. Those no more than `gap` apart share a number."""
    bridged = cv2.dilate(mask.view(np.uint8), np.ones((gap + 1, gap + 1), np.uint8))
    return cv2.connectedComponents(bridged)[1] * mask
