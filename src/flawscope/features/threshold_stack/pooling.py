"""Curves over the grey levels into single numbers (equations 10 to 13)."""

import math

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.compiled import kernel

POOLS = ("mean", "std", "max", "level", "level_std")


@kernel
def pool_levels(curves: Array, reverse: bool) -> Array:
    """`POOLS` of each column, (5, columns); with `reverse`, the last row is level 0.

    `level` is the sample mean of equation 13. Phases are signed, so its denominator may vanish:
    then it is 0, and otherwise it is held to the range of the levels.
    """
    levels, columns = curves.shape
    pooled = np.zeros((5, columns))
    mean, deviation, top, moment, second = pooled[0], pooled[1], pooled[2], pooled[3], pooled[4]
    for n in range(columns):
        top[n] = -math.inf
    share = 1 / levels
    for i in range(levels):
        row, level = curves[i], float(levels - 1 - i if reverse else i)
        for n in range(columns):
            mean[n] += row[n] * share
            top[n] = max(top[n], row[n])
        for n in range(columns):
            moment[n] += level * row[n]
            second[n] += level * level * row[n]
    for i in range(levels):
        row = curves[i]
        for n in range(columns):
            deviation[n] += (row[n] - mean[n]) ** 2
    for n in range(columns):
        deviation[n] = math.sqrt(deviation[n] / levels)
        total = mean[n] * levels if abs(mean[n]) > 1e-6 else math.inf
        centre = moment[n] / total
        moment[n] = min(max(centre, 0.0), levels - 1.0)
        second[n] = math.sqrt(max(second[n] / total - centre * centre, 0.0))
    return pooled
