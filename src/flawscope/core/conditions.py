"""How a picture was taken, in figures that can be compared with the training pictures'."""

from collections.abc import Iterable

import numpy as np

from flawscope.core.arrays import Pixels
from flawscope.core.results import BoardResult, Conditions, PartResult

Ranges = dict[str, tuple[float, float]]


def measure_conditions(pixels: Pixels) -> Conditions:
    """From some dozens of rows. Focus is the change over one pixel against that over four."""
    rows = pixels[:: max(len(pixels) // 48, 1)]
    grey = (rows if rows.ndim == 2 else rows[..., 1]).astype(np.int16)
    near, far = (np.abs(grey[:, step:] - grey[:, :-step]).sum() for step in (1, 4))
    return Conditions(round(float(grey.mean()), 1), round(float(near / max(far, 1)), 3))


def watched_figures(result: BoardResult | PartResult) -> dict[str, float]:
    """Brightness, focus and score; for a board, the mean score of its defects."""
    if isinstance(result, PartResult):
        scores = [] if result.score is None else [result.score]
    else:
        scores = [defect.score for defect in result.defects]
    figures = dict(vars(result.conditions)) if result.conditions else {}
    return figures | ({"score": float(np.mean(scores))} if scores else {})


def usual_ranges(figures: Iterable[dict[str, float]]) -> Ranges:
    """For each figure, the range that holds 96% of the pictures, and a little more."""
    columns: dict[str, list[float]] = {}
    for row in figures:
        for name, value in row.items():
            columns.setdefault(name, []).append(value)
    ranges = {name: np.quantile(values, (0.02, 0.98)).tolist() for name, values in columns.items()}
    return {
        name: (round(low - 0.03 * abs(low), 3), round(high + 0.03 * abs(high), 3))
        for name, (low, high) in ranges.items()
    }
