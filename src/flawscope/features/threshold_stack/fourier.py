"""Statistical Fourier descriptors (Timm and Martinetz 2010, equations 4 to 8)."""

import math

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.compiled import kernel
from flawscope.features.threshold_stack.spectra import ZERO, describe
from flawscope.features.threshold_stack.sweep import outline_batches


def level_statistics(heights: Array, levels: int, samples: int) -> Array:
    """Compute equation 4 at each height of a relief, (levels, 6N + 2). Empty levels are zeros."""
    rows, counts = np.zeros((levels, 6 * samples + 2)), np.zeros(levels)
    height, width = heights.shape
    for outlines, steps in outline_batches(heights, levels):
        features, centres = describe(outlines, steps, width=width, samples=samples)
        _add(outlines, features, centres, rows, counts)
    _finish(rows, counts, (width - 3) / 2, (height - 3) / 2)
    return rows


def column_names(samples: int) -> list[str]:
    """Name each column of `level_statistics`."""
    local = [f"{part}{n}" for part in ("magnitude", "phase") for n in range(samples)]
    pooled = [f"{pool}_{name}" for pool in ("mean", "std", "max") for name in local]
    return [*pooled, "displacement_angle", "displacement_length"]


@kernel
def _add(outlines: Array, features: Array, centres: Array, rows: Array, counts: Array) -> None:
    """Count each outline at every height that it spans, by Welford's method.

    A row holds the features' means, sums of squared deviations and maxima, then the centres' sum.
    """
    size = features.shape[1]
    for i in range(len(outlines)):
        for height in range(outlines[i].lowest, outlines[i].greatest + 1):
            is_first = counts[height] == 0
            counts[height] += 1
            share, row = 1 / counts[height], rows[height]
            means, squares, maxima = row[:size], row[size:], row[2 * size :]
            for n in range(size):
                value, mean, most = features[i, n], means[n], maxima[n]
                means[n] = new_mean = mean + (value - mean) * share
                squares[n] += (value - mean) * (value - new_mean)
                maxima[n] = value if is_first | (value > most) else most
            row[-2] += centres[i, 0]
            row[-1] += centres[i, 1]


@kernel
def _finish(rows: Array, counts: Array, middle_x: float, middle_y: float) -> None:
    """Turn the sums into deviations, and the mean centre's angle and distance from the middle."""
    size = rows.shape[1] // 3
    for height in range(len(counts)):
        if counts[height] > 0:
            share, squares = 1 / counts[height], rows[height, size:]
            for n in range(size):
                squares[n] = math.sqrt(squares[n] * share)
            x, y = rows[height, -2] * share - middle_x, rows[height, -1] * share - middle_y
            length = math.sqrt(x * x + y * y)
            rows[height, -2] = math.atan2(y if abs(y) > ZERO else 0.0, x) if length > ZERO else 0.0
            rows[height, -1] = length if length > ZERO else 0.0
