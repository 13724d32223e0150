"""SURF on each of red, green and blue, by mahotas. SURF is patented, so this is an extra."""

import numpy as np

from flawscope.core.arrays import Array, Pixels

CONTEXT = 28
"""Pixels round a region that its descriptors may reach into."""

_FEWEST_POINTS = 8
_GRID, _GRID_SCALE = 4, 1.2


def surf_descriptors(padded: Pixels) -> Array:
    """(n, 64) for a region with `CONTEXT` all round it.

    Small regions hold hardly any interest points, so there a grid is described too.
    """
    from mahotas.features import surf

    far = np.array(padded.shape[:2]) - CONTEXT
    y, x = np.meshgrid(*(np.linspace(CONTEXT, end, _GRID) for end in far))
    grid = np.column_stack([y.ravel(), x.ravel(), np.tile([_GRID_SCALE, 1, 1], (y.size, 1))])
    found = []
    for channel in padded.transpose(2, 0, 1):
        integral = surf.integral(channel.astype(float))
        points = surf.interest_points(integral, is_integral=True)
        points = points[((points[:, :2] >= CONTEXT) & (points[:, :2] <= far)).all(axis=1)]
        described = surf.descriptors(integral, points, is_integral=True, descriptor_only=True)
        found.append(described)
        if len(described) < _FEWEST_POINTS:
            found.append(surf.descriptors(integral, grid, is_integral=True, descriptor_only=True))
    return np.nan_to_num(np.concatenate(found)).astype(np.float32)
