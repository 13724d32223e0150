"""A picture of any size into a grid of patch features, tile by tile."""

import math
from itertools import pairwise, product

import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.onnx import Session
from flawscope.core.threads import parallel_map
from flawscope.io.images import resize, to_rgb

STRIDE = 16

_TILE_CELLS = 40
_HALO_CELLS = 3


def working_pixels(pixels: Pixels, zoom: float) -> Pixels:
    """RGB at about `zoom`, in whole cells. Nothing is cropped or padded."""
    size = [max(round(side * zoom / STRIDE), 2) * STRIDE for side in pixels.shape[1::-1]]
    return to_rgb(resize(pixels, size))


def patch_features(backbone: Session, working: Pixels) -> Array:
    """(rows, columns, channels), as float16."""
    cells = [side // STRIDE for side in working.shape[:2]]
    cuts = [np.linspace(0, n, math.ceil(n / _TILE_CELLS) + 1).astype(int).tolist() for n in cells]

    def look(tile: tuple[tuple[int, int], ...]) -> Array:
        (top, bottom), (left, right) = tile
        y, x = max(top - _HALO_CELLS, 0), max(left - _HALO_CELLS, 0)
        rows = slice(y * STRIDE, (bottom + _HALO_CELLS) * STRIDE)
        columns = slice(x * STRIDE, (right + _HALO_CELLS) * STRIDE)
        seen = backbone(np.ascontiguousarray(working[None, rows, columns]))[0]
        return seen[top - y : bottom - y, left - x : right - x].astype(np.float16)

    tiles, across = list(parallel_map(look, product(*map(pairwise, cuts)))), len(cuts[1]) - 1
    return np.vstack([np.hstack(tiles[i : i + across]) for i in range(0, len(tiles), across)])
