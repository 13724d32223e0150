"""SURF as `bow-paper` models of format 1 learned it: with a grid, and the wood round a region."""

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels

_CONTEXT = 28
"""Pixels round a region that its descriptors may reach into."""
_MIN_INTEREST_POINTS = 8
_GRID_POINTS = 4  # along each side
_GRID_SCALE = 1.2


def grid_descriptors(pixels: Pixels, boxes: Array) -> list[Array]:
    """Return the descriptors, (n, 64), of each box of whole pixels in a picture."""
    padded = cv2.copyMakeBorder(pixels, _CONTEXT, _CONTEXT, _CONTEXT, _CONTEXT, cv2.BORDER_REFLECT)
    return [
        _describe(padded[y0 : y1 + 2 * _CONTEXT, x0 : x1 + 2 * _CONTEXT])
        for x0, y0, x1, y1 in boxes
    ]


def _describe(padded: Pixels) -> Array:
    from mahotas.features import surf

    bottom_right = np.array(padded.shape[:2]) - _CONTEXT
    rows = np.linspace(_CONTEXT, bottom_right[0], _GRID_POINTS)
    columns = np.linspace(_CONTEXT, bottom_right[1], _GRID_POINTS)
    y, x = np.meshgrid(rows, columns)
    # To mahotas, a point is (y, x, scale, score, sign of the Laplacian).
    grid = np.column_stack([y.ravel(), x.ravel(), np.tile([_GRID_SCALE, 1, 1], (y.size, 1))])
    found = []
    for channel in padded.transpose(2, 0, 1):
        integral = surf.integral(channel.astype(float))
        points = surf.interest_points(integral, is_integral=True)
        positions = points[:, :2]
        in_region = ((positions >= _CONTEXT) & (positions <= bottom_right)).all(axis=1)
        points = points[in_region]
        described = surf.descriptors(integral, points, is_integral=True, descriptor_only=True)
        found.append(described)
        if len(described) < _MIN_INTEREST_POINTS:
            found.append(surf.descriptors(integral, grid, is_integral=True, descriptor_only=True))
    return np.nan_to_num(np.concatenate(found)).astype(np.float32)
