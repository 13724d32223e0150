"""Curves over the grey levels into single numbers (equations 10 to 13)."""

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.compiled import kernel

POOLS = ("mean", "std", "max", "level", "level_std")

_VANISHING_MEAN = 1e-6


def pool_levels(curves: Array, reverse: bool) -> Array:
    """Return the `POOLS` of each column, (5, columns). With `reverse`, the last row is level 0.

    `level` is the sample mean of equation 13. Phases are signed, so its denominator may vanish:
    then it is 0, and otherwise it is held to the range of the levels.
    """
    levels, columns = curves.shape
    level = np.arange(levels, dtype=float)
    sums, maximum = np.zeros((4, columns)), curves[0].copy()
    _sum_levels(curves, levels - 1 - level if reverse else level, sums, maximum)
    total, first_moment, second_moment, squares = sums
    mean = total / levels
    std = np.sqrt(np.maximum(squares / levels - (mean - curves[0]) ** 2, 0))
    total = np.where(abs(mean) > _VANISHING_MEAN, total, np.inf)
    centre = first_moment / total
    level_std = np.sqrt(np.maximum(second_moment / total - centre**2, 0))
    return np.array([mean, std, maximum, centre.clip(0, levels - 1), level_std])


@kernel
def _sum_levels(curves: Array, levels: Array, sums: Array, maximum: Array) -> None:
    """Sum each column, its first two moments, and its squared distances from the first row.

    Measuring from a row, and not from zero, keeps the variance exact in this one pass.
    """
    for i in range(len(curves)):
        level = levels[i]
        for n in range(len(maximum)):
            value, most = curves[i, n], maximum[n]
            change = value - curves[0, n]
            sums[0, n] += value
            sums[1, n] += level * value
            sums[2, n] += level * level * value
            sums[3, n] += change * change
            maximum[n] = value if value > most else most
