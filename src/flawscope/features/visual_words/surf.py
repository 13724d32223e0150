"""SURF on each of red, green and blue, by mahotas. SURF is patented, so this is an extra."""

import numpy as np

from flawscope.core.arrays import Array, Pixels

CONTEXT = 28
"""Pixels round a region that its descriptors may reach into."""

_MIN_INTEREST_POINTS = 8
_GRID_POINTS = 4  # along each side
_GRID_SCALE = 1.2


def surf_descriptors(padded: Pixels) -> Array:
    """Return the descriptors, (n, 64), of a region that has `CONTEXT` all round it.

    Small regions hold hardly any interest points, so there a grid is described too.
    """
    from mahotas.features import surf

    bottom_right = np.array(padded.shape[:2]) - CONTEXT
    rows = np.linspace(CONTEXT, bottom_right[0], _GRID_POINTS)
    columns = np.linspace(CONTEXT, bottom_right[1], _GRID_POINTS)
    y, x = np.meshgrid(rows, columns)
    # To mahotas, a point is (y, x, scale, score, sign of the Laplacian).
    grid = np.column_stack([y.ravel(), x.ravel(), np.tile([_GRID_SCALE, 1, 1], (y.size, 1))])
    found = []
    for channel in padded.transpose(2, 0, 1):
        integral = surf.integral(channel.astype(float))
        points = surf.interest_points(integral, is_integral=True)
        positions = points[:, :2]
        in_region = ((positions >= CONTEXT) & (positions <= bottom_right)).all(axis=1)
        points = points[in_region]
        described = surf.descriptors(integral, points, is_integral=True, descriptor_only=True)
        found.append(described)
        if len(described) < _MIN_INTEREST_POINTS:
            found.append(surf.descriptors(integral, grid, is_integral=True, descriptor_only=True))
    return np.nan_to_num(np.concatenate(found)).astype(np.float32)
