"""A picture of any size into a grid of patch features, tile by tile."""

import math
from itertools import pairwise, product

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.onnx import Session
from flawscope.core.threads import parallel_map
from flawscope.io.images import resize, to_rgb

STRIDE = 16
"""The side of one cell of the grid, in working pixels."""
NEAR_CHANNELS = 192
"""A cell's first channels tell of the cell itself. The rest, of what lies widely round it."""

_MIN_SIDE_CELLS = 2
_MAX_TILE_CELLS = 40  # along each side
_HALO_CELLS = 3  # context that the backbone sees round a tile, and that is then cut off

_Span = tuple[int, int]


def working_pixels(pixels: Pixels, zoom: float) -> Pixels:
    """Resize to RGB at about `zoom`, in whole cells. Nothing is cropped or padded."""
    height, width = pixels.shape[:2]
    columns = max(round(width * zoom / STRIDE), _MIN_SIDE_CELLS)
    rows = max(round(height * zoom / STRIDE), _MIN_SIDE_CELLS)
    return to_rgb(resize(pixels, [columns * STRIDE, rows * STRIDE]))


def patch_features(backbone: Session, working: Pixels) -> Array:
    """Return the features of every cell, (rows, columns, channels), as float16."""
    row_spans = _tile_spans(working.shape[0] // STRIDE)
    column_spans = _tile_spans(working.shape[1] // STRIDE)

    def describe_tile(tile: tuple[_Span, _Span]) -> Array:
        (top, bottom), (left, right) = tile
        halo_top = max(top - _HALO_CELLS, 0)
        halo_left = max(left - _HALO_CELLS, 0)
        rows = slice(halo_top * STRIDE, (bottom + _HALO_CELLS) * STRIDE)
        columns = slice(halo_left * STRIDE, (right + _HALO_CELLS) * STRIDE)
        features = backbone(np.ascontiguousarray(working[None, rows, columns]))[0]
        inner = features[top - halo_top : bottom - halo_top, left - halo_left : right - halo_left]
        return _converted(inner, cv2.CV_16F)

    tiles = list(parallel_map(describe_tile, product(row_spans, column_spans)))
    across = len(column_spans)
    return np.vstack([np.hstack(tiles[i : i + across]) for i in range(0, len(tiles), across)])


def widened(features: Array) -> Array:
    """Give features as float32."""
    return features if features.dtype == np.float32 else _converted(features, cv2.CV_32F)


def _converted(features: Array, depth: int) -> Array:
    """OpenCV converts to and from float16 fifteen times as fast as NumPy."""
    rows = features.reshape(-1, features.shape[-1])
    return cv2.add(rows, np.zeros(1), dtype=depth).reshape(features.shape)


def _tile_spans(cells: int) -> list[_Span]:
    """Cut a side into tiles of about equal length, and return where each starts and stops."""
    count = math.ceil(cells / _MAX_TILE_CELLS)
    return list(pairwise(np.linspace(0, cells, count + 1).astype(int).tolist()))
