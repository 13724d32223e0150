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
    sums = np.zeros((5, columns))
    sums[-1] = -np.inf
    _sum_levels(curves, levels - 1 if reverse else 0, -1 if reverse else 1, sums)
    total, first_moment, second_moment, squares, maximum = sums
    mean = total / levels
    std = np.sqrt(np.maximum(squares / levels - (mean - curves[0]) ** 2, 0))
    total[abs(mean) <= _VANISHING_MEAN] = np.inf
    centre = first_moment / total
    level_std = np.sqrt(np.maximum(second_moment / total - centre**2, 0))
    return np.array([mean, std, maximum, centre.clip(0, levels - 1), level_std])


@kernel
def _sum_levels(curves: Array, first_level: int, level_step: int, sums: Array) -> None:
    """Go over the curves once. Squares are taken from the first row, which keeps them exact."""
    for i in range(len(curves)):
        level = float(first_level + i * level_step)
        for n in range(curves.shape[1]):
            value, most = curves[i, n], sums[4, n]
            change = value - curves[0, n]
            sums[0, n] += value
            sums[1, n] += level * value
            sums[2, n] += level * level * value
            sums[3, n] += change * change
            sums[4, n] = value if value > most else most
