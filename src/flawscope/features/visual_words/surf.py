"""SURF on each of red, green and blue, by mahotas. SURF is patented, so this is an extra."""

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels

DIMENSIONS = 64

_ENLARGEMENT = 2
"""Without it, a quarter of the knots are too small to hold any interest point."""
_DETECTOR_REACH_PX = 26
"""mahotas finds no point nearer than this to a picture's edge."""
_DESCRIPTOR_REACH_SCALES = 16
"""Nor does it describe one that is nearer than so many times the point's scale."""


def surf_descriptors(region: Pixels) -> Array:
    """Describe the interest points of each channel of an RGB region, (n, 64). There may be none.

    Where a filter or a descriptor overhangs the region, it sees the pixels of its edge repeated.
    """
    if not region.size:
        return np.zeros((0, DIMENSIONS), np.float32)
    enlarged = cv2.resize(region, None, fx=_ENLARGEMENT, fy=_ENLARGEMENT)
    described = [_describe(channel, interest_points(channel)) for channel in cv2.split(enlarged)]
    return np.concatenate(described, dtype=np.float32)


def interest_points(channel: Pixels) -> Array:
    """Find the points inside a picture, as rows of y, x, scale, score and the Laplacian's sign."""
    from mahotas.features import surf

    points = surf.interest_points(_padded(channel, _DETECTOR_REACH_PX))
    points[:, :2] -= _DETECTOR_REACH_PX
    is_inside = ((points[:, :2] >= 0) & (points[:, :2] < channel.shape)).all(axis=1)
    return points[is_inside]


def _describe(channel: Pixels, points: Array) -> Array:
    from mahotas.features import surf

    if not len(points):
        return np.zeros((0, DIMENSIONS))
    margin = int(_DESCRIPTOR_REACH_SCALES * points[:, 2].max()) + 1
    shifted = points + np.array([margin, margin, 0, 0, 0])
    return surf.descriptors(_padded(channel, margin), shifted, descriptor_only=True)


def _padded(channel: Pixels, margin: int) -> Array:
    return np.pad(channel, margin, "edge").astype(float)
