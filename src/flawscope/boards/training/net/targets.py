"""Turning labelled boxes into what each cell of the finder should answer."""

import math

import numpy as np

from flawscope.boards.detectors.net import layout
from flawscope.core.arrays import Array, Boxes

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


def encode(whole: Boxes, kinds: Array, is_streak: Array, shape: tuple[int, int]) -> Array:
    """Make the targets for one crop, (2, 8, H/8, W/8): spots then streaks, by the channels above.

    `whole` may reach outside the crop. A sliver that the crop cut off is neither asked for nor
    held against the network.
    """
    crop_height, crop_width = shape
    ys = np.arange(layout.STRIDE / 2, crop_height, layout.STRIDE, dtype=np.float32)[:, None]
    xs = np.arange(layout.STRIDE / 2, crop_width, layout.STRIDE, dtype=np.float32)[None, :]
    targets = np.zeros((2, 8, ys.size, xs.size), np.float32)
    targets[:, CARE] = 1
    for (left, top, right, bottom), kind in zip(whole.tolist(), kinds.tolist(), strict=True):
        x0, x1 = max(left, 0), min(right, crop_width)
        y0, y1 = max(top, 0), min(bottom, crop_height)
        width, height = x1 - x0, y1 - y0
        if width <= 0 or height <= 0:
            continue
        streak = bool(is_streak[kind])
        target = targets[layout.STREAK if streak else layout.SPOT]
        dx, dy = np.abs(xs - (x0 + x1) / 2), np.abs(ys - (y0 + y1) / 2)
        heat = _heat(dx, dy, width, height, streak=streak)
        if _is_sliver(width, right - left) or _is_sliver(height, bottom - top):
            target[CARE][(heat > 0) & (target[HEAT] == 0)] = 0
            continue

        # Each cell answers for the defect that is hottest there.
        rows, columns = np.nonzero(heat > target[HEAT])
        cell_heat = heat[rows, columns]
        x, y = xs[0, columns], ys[rows, 0]
        edges = np.array([x0 - x, y0 - y, x1 - x, y1 - y])
        if streak:
            edges = np.clip(edges, -layout.REACH, layout.REACH)
        target[HEAT, rows, columns] = cell_heat
        target[CARE, rows, columns] = 1
        # Large defects count more, but not in proportion to their area.
        target[WEIGHT, rows, columns] = cell_heat * 2 / math.sqrt(heat.sum() + 1)
        target[KIND, rows, columns] = kind
        target[EDGES, rows, columns] = edges
    return targets


def _heat(dx: Array, dy: Array, width: float, height: float, *, streak: bool) -> Array:
    """Return the heat at these distances from a box's centre: 1 on a plateau, fading beyond.

    A spot's plateau lies round its centre, and a streak's runs along its whole length.
    """
    if not streak:
        dx = dx / max(width / 5, _PLATEAU)
        dy = dy / max(height / 5, _PLATEAU)
    elif height >= width:
        dx = dx / max(width / 4, layout.STRIDE / 2)
        dy = np.maximum(dy - max(height / 2 - _PLATEAU, 0), 0) / _PLATEAU
    else:
        dx = np.maximum(dx - max(width / 2 - _PLATEAU, 0), 0) / _PLATEAU
        dy = dy / max(height / 4, layout.STRIDE / 2)
    return np.minimum(np.maximum(1 + (1 - np.hypot(dx, dy)) / _FADE, 0), 1)


def _is_sliver(shown_side: float, whole_side: float) -> bool:
    mostly_cut_off = shown_side / whole_side < _SLIVER_SHARE
    return shown_side < _THINNEST or (mostly_cut_off and shown_side < _SLIVER_SIDE)
