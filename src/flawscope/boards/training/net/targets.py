"""Labelled boxes into what each cell of the network should answer."""

import math

import numpy as np

from flawscope.boards.detectors.net import layout
from flawscope.core.arrays import Array, Boxes

HEAT, CARE, WEIGHT, KIND, EDGES = 0, 1, 2, 3, slice(4, 8)
_PLATEAU = 6.0  # pixels; some cell's centre is always this near
_FADE = 0.75


def encode(whole: Boxes, kinds: Array, is_streak: Array, shape: tuple[int, int]) -> Array:
    """Targets for one crop, (2, 8, H/8, W/8): spots then streaks, by the channel names above.

    `whole` may reach outside the crop. A sliver that the crop cut off is neither asked for nor
    held against the network.
    """
    height, width = shape
    ys = np.arange(layout.STRIDE / 2, height, layout.STRIDE, dtype=np.float32)[:, None]
    xs = np.arange(layout.STRIDE / 2, width, layout.STRIDE, dtype=np.float32)[None, :]
    targets = np.zeros((2, 8, ys.size, xs.size), np.float32)
    targets[:, CARE] = 1
    for box, kind in zip(whole.tolist(), kinds.tolist(), strict=True):
        x0, y0, x1, y1 = max(box[0], 0), max(box[1], 0), min(box[2], width), min(box[3], height)
        w, h = x1 - x0, y1 - y0
        if w <= 0 or h <= 0:
            continue
        streak = bool(is_streak[kind])
        target = targets[int(streak)]
        dx, dy = np.abs(xs - (x0 + x1) / 2), np.abs(ys - (y0 + y1) / 2)
        if streak and h >= w:
            dy = np.maximum(dy - max(h / 2 - _PLATEAU, 0), 0) / _PLATEAU
            dx = dx / max(w / 4, layout.STRIDE / 2)
        elif streak:
            dx = np.maximum(dx - max(w / 2 - _PLATEAU, 0), 0) / _PLATEAU
            dy = dy / max(h / 4, layout.STRIDE / 2)
        else:
            dx, dy = dx / max(w / 5, _PLATEAU), dy / max(h / 5, _PLATEAU)
        heat = np.minimum(np.maximum(1 + (1 - np.hypot(dx, dy)) / _FADE, 0), 1)

        cut_x, cut_y = w / (box[2] - box[0]), h / (box[3] - box[1])
        if min(w, h) < 1.5 or (cut_x < 0.4 and w < 8) or (cut_y < 0.4 and h < 8):
            target[CARE][(heat > 0) & (target[HEAT] == 0)] = 0
            continue
        rows, columns = np.nonzero(heat > target[HEAT])
        won = heat[rows, columns]
        x, y = xs[0, columns], ys[rows, 0]
        edges = np.array([x0 - x, y0 - y, x1 - x, y1 - y])
        if streak:
            edges = np.clip(edges, -layout.REACH, layout.REACH)
        weight = won * 2 / math.sqrt(heat.sum() + 1)  # large defects count more, but not by area
        target[:4, rows, columns] = won, np.ones_like(won), weight, np.full_like(won, kind)
        target[EDGES, rows, columns] = edges
    return targets
