"""Curves over the grey levels into single numbers (equations 10 to 13)."""

import math

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.compiled import kernel

POOLS = ("mean", "std", "max", "level", "level_std")

_VANISHING_MEAN = 1e-6


@kernel
def pool_levels(curves: Array, reverse: bool) -> Array:
    """Return the `POOLS` of each column, (5, columns). With `reverse`, the last row is level 0.

    `level` is the sample mean of equation 13. Phases are signed, so its denominator may vanish:
    then it is 0, and otherwise it is held to the range of the levels.
    """
    levels, columns = curves.shape
    pooled = np.zeros((5, columns))
    mean, deviation, maximum = pooled[0], pooled[1], pooled[2]
    # These two hold the first and second moments, until the last loop.
    level_mean, level_std = pooled[3], pooled[4]
    for n in range(columns):
        maximum[n] = -math.inf
    share = 1 / levels
    for i in range(levels):
        row = curves[i]
        level = float(levels - 1 - i if reverse else i)
        for n in range(columns):
            mean[n] += row[n] * share
            maximum[n] = max(maximum[n], row[n])
        for n in range(columns):
            level_mean[n] += level * row[n]
            level_std[n] += level * level * row[n]
    for i in range(levels):
        row = curves[i]
        for n in range(columns):
            deviation[n] += (row[n] - mean[n]) ** 2
    for n in range(columns):
        deviation[n] = math.sqrt(deviation[n] / levels)
        total = mean[n] * levels if abs(mean[n]) > _VANISHING_MEAN else math.inf
        centre = level_mean[n] / total
        level_mean[n] = min(max(centre, 0.0), levels - 1.0)
        level_std[n] = math.sqrt(max(level_std[n] / total - centre * centre, 0.0))
    return pooled
