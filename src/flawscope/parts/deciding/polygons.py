"""Masks into polygons, (corners, 2), that run along the outer sides of their pixels."""

from functools import reduce

import cv2
import numpy as np

from flawscope.core.arrays import Array

_LEEWAY_PX = 0.75
"""Just enough to straighten the steps of a slanting side."""
_LEEWAY_SHARE = 0.01
"""Of a piece's length, so that a large one has no more corners than a small one."""
_MOST_PIECES = 8
_MOST_CORNERS = 64
"""A mark with more of either is a scatter or a tangle, and its hull says as much."""


def outline_of(mask: Array) -> Array:
    """Give one polygon round all of a mask's pieces."""
    pieces = _contours(mask)
    if len(pieces) <= _MOST_PIECES:
        outline = reduce(joined, map(_simplified, pieces))
        if len(outline) <= _MOST_CORNERS:
            return outline
    return hull_of(mask)


def hull_of(mask: Array) -> Array:
    """Give the convex polygon round a mask."""
    return cv2.convexHull(np.vstack(_contours(mask)))[:, 0].astype(float)


def joined(first: Array, second: Array) -> Array:
    """Make one polygon of two, by a bridge of no width between their nearest corners."""
    i, j = divmod(int(corner_distances(first, second).argmin()), len(second))
    return np.vstack([first[: i + 1], second[j:], second[: j + 1], first[i:]])


def corner_distances(first: Array, second: Array) -> Array:
    """Give the distance from each corner of one polygon to each of another."""
    return np.linalg.norm(first[:, None] - second, axis=2)


def width_and_length(outline: Array) -> tuple[float, float]:
    """Give the short and the long side of the tightest turned rectangle."""
    width, length = sorted(cv2.minAreaRect(outline.astype(np.float32))[1])
    return width, length


def _contours(mask: Array) -> list[Array]:
    # OpenCV goes through the middles of pixels, so it is given a mask of their corners.
    padded = cv2.copyMakeBorder(mask.view(np.uint8), 0, 1, 0, 1, cv2.BORDER_CONSTANT)
    corners = cv2.dilate(padded, np.ones((2, 2), np.uint8))
    return list(cv2.findContours(corners, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])


def _simplified(contour: Array) -> Array:
    leeway = max(_LEEWAY_PX, _LEEWAY_SHARE * width_and_length(contour)[1])
    fewer = cv2.approxPolyDP(contour, leeway, closed=True)
    return (fewer if len(fewer) > 3 else cv2.convexHull(contour))[:, 0].astype(float)
