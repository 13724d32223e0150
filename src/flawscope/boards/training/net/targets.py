"""Turning labelled outlines into what each cell of the finder should answer."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from flawscope.boards.detectors.net import layout
from flawscope.core.arrays import Array

HEAT, CARE, WEIGHT, KIND, EDGES = 0, 1, 2, 3, slice(4, 8)
"""The channels: how surely a defect is there, whether the cell counts, and what it should tell."""

_PLATEAU = 6.0
"""In pixels; some cell's centre is always this near."""
_FADE = 0.75
"""Beyond a defect's plateau, the heat falls to 0 over this share of the plateau's radius."""
_THINNEST = 1.5
_SLIVER_SIDE = 8
_SLIVER_SHARE = 0.4
"""A sliver is under `_THINNEST` pixels, or under `_SLIVER_SIDE` and this share of its whole."""
_AREA_COVER = 0.7
"""A cell lies surely in an area that covers this share of it."""
_SUBPIXEL_BITS = 4


def encode(
    outlines: Sequence[Array], kinds: Array, forms: Array, shape: tuple[int, int]
) -> tuple[Array, Array]:
    """Make the targets for one crop, whose `outlines` may reach outside it.

    The first, (2, 8, H/8, W/8), has spots and then streaks, by the channels above. The second has
    a map for each kind of area. A sliver that the crop cut off is neither asked for nor held
    against the network.
    """
    ys = np.arange(layout.STRIDE / 2, shape[0], layout.STRIDE, dtype=np.float32)[:, None]
    xs = np.arange(layout.STRIDE / 2, shape[1], layout.STRIDE, dtype=np.float32)[None, :]
    targets = np.zeros((2, 8, ys.size, xs.size), np.float32)
    targets[:, CARE] = 1
    areas = np.zeros((len(forms), ys.size, xs.size), np.float32)
    for outline, kind in zip(outlines, kinds.tolist(), strict=True):
        (left, top), (right, bottom) = outline.min(axis=0).tolist(), outline.max(axis=0).tolist()
        x0, y0, x1, y1 = max(left, 0), max(top, 0), min(right, shape[1]), min(bottom, shape[0])
        if x1 <= x0 or y1 <= y0:
            continue
        if forms[kind] == layout.AREA:
            cover = cv2.resize(
                _mask(outline, shape), areas.shape[:0:-1], None, 0, 0, cv2.INTER_AREA
            )
            areas[kind] = np.clip(cover / (255 * _AREA_COVER), areas[kind], 1)
            continue
        if forms[kind] == layout.SPOT:
            heat, edges = _spot(xs, ys, x0, y0, x1, y1)
        elif bottom - top >= right - left:
            heat, edges = _streak(xs, ys, _mask(outline, shape))
        else:
            heat, edges = _streak(ys.T, xs.T, _mask(outline, shape).T)
            heat, edges = heat.T, edges[[1, 0, 3, 2]].swapaxes(1, 2)

        target = targets[forms[kind]]
        if _is_sliver(x1 - x0, right - left) or _is_sliver(y1 - y0, bottom - top):
            target[CARE][(heat > 0) & (target[HEAT] == 0)] = 0
            continue
        # Each cell answers for the defect that is hottest there.
        cells = heat > target[HEAT]
        target[HEAT][cells] = heat[cells]
        target[CARE][cells] = 1
        # Large defects count more, but not in proportion to their area.
        target[WEIGHT][cells] = heat[cells] * 2 / math.sqrt(heat.sum() + 1)
        target[KIND][cells] = kind
        target[EDGES][:, cells] = edges[:, cells]
    return targets, areas[forms == layout.AREA]


def _spot(xs: Array, ys: Array, x0: float, y0: float, x1: float, y1: float) -> tuple[Array, Array]:
    """Give each cell's heat and edges. The plateau lies round the spot's centre."""
    dx = (xs - (x0 + x1) / 2) / max((x1 - x0) / 5, _PLATEAU)
    dy = (ys - (y0 + y1) / 2) / max((y1 - y0) / 5, _PLATEAU)
    return _heat(dx, dy), np.array(np.broadcast_arrays(x0 - xs, y0 - ys, x1 - xs, y1 - ys))


def _streak(xs: Array, ys: Array, mask: Array) -> tuple[Array, Array]:
    """The same for a streak that runs down `mask`. The plateau follows its middle."""
    rows = np.flatnonzero(mask.any(axis=1))
    if not len(rows):
        return np.zeros((ys.size, xs.size)), np.zeros((4, ys.size, xs.size))
    y0, y1 = rows[0], rows[-1] + 1
    lefts, rights = mask[rows].argmax(axis=1), mask.shape[1] - mask[rows, ::-1].argmax(axis=1)
    offsets = np.arange(-layout.SIDES_REACH, layout.SIDES_REACH)
    near = np.minimum(np.searchsorted(rows, ys + offsets), len(rows) - 1)
    x0, x1 = lefts[near].min(axis=1, keepdims=True), rights[near].max(axis=1, keepdims=True)

    dx = (xs - (x0 + x1) / 2) / np.maximum((x1 - x0) / 4, layout.STRIDE / 2)
    dy = np.maximum(np.abs(ys - (y0 + y1) / 2) - max((y1 - y0) / 2 - _PLATEAU, 0), 0) / _PLATEAU
    edges = np.array(np.broadcast_arrays(x0 - xs, y0 - ys, x1 - xs, y1 - ys))
    return _heat(dx, dy), np.clip(edges, -layout.REACH, layout.REACH)


def _heat(dx: Array, dy: Array) -> Array:
    """Give 1 within a distance of 1, which is the plateau, and less beyond."""
    return np.minimum(np.maximum(1 + (1 - np.hypot(dx, dy)) / _FADE, 0), 1)


def _mask(outline: Array, shape: tuple[int, int]) -> Array:
    corners = ((outline - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
    return cv2.fillPoly(np.zeros(shape, np.uint8), [corners], 255, shift=_SUBPIXEL_BITS)


def _is_sliver(shown_side: float, whole_side: float) -> bool:
    mostly_cut_off = shown_side / whole_side < _SLIVER_SHARE
    return shown_side < _THINNEST or (mostly_cut_off and shown_side < _SLIVER_SIDE)
