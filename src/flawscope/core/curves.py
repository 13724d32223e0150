"""Curves and intervals for scores that are known to be right or wrong."""

import math
from typing import NamedTuple

import numpy as np

from flawscope.core.arrays import Array

_COCO_RECALLS = np.linspace(0, 1, 101)
_Z_95 = 1.96  # deviations each side of the mean that hold 95% of a normal distribution


class Curve(NamedTuple):
    """Precision and recall when everything from each score up is reported, best score first."""

    scores: Array
    precision: Array
    recall: Array

    def average_precision(self) -> float:
        """Average the best precision at or beyond each of 101 recalls, as COCO does."""
        best_beyond = np.maximum.accumulate(self.precision[::-1])[::-1]
        best_beyond = np.append(best_beyond, 0)  # for the recalls that are never reached
        return float(best_beyond[np.searchsorted(self.recall, _COCO_RECALLS)].mean())


def precision_recall(scores: Array, right: Array, wanted: int) -> Curve:
    """Make the curve of findings, of which some are `right`, when there were `wanted` to find."""
    order = np.argsort(-scores, kind="stable")
    hits = np.cumsum(right[order])
    reported = np.arange(1, len(hits) + 1)
    return Curve(scores[order], precision=hits / reported, recall=hits / max(wanted, 1))


class Rate(NamedTuple):
    """So many out of so many."""

    hits: int
    total: int

    @property
    def value(self) -> float | None:
        """The share of hits, or None if the total is zero."""
        return self.hits / self.total if self.total else None

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% confidence interval."""
        return _wilson(self.hits, self.total)

    def __str__(self) -> str:
        if not self.total:
            return "none to count"
        low, high = self.interval
        return (
            f"{self.value:.1%} ({self.hits} of {self.total}; 95% interval {low:.1%} to {high:.1%})"
        )


def auroc(good: Array, bad: Array) -> float:
    """Return the chance that a bad item scores higher than a good one; a tie counts half."""
    ordered = np.sort(good)
    below = np.searchsorted(ordered, bad, "left")
    below_or_tied = np.searchsorted(ordered, bad, "right")
    return float((below + below_or_tied).mean() / (2 * len(good)))


def auroc_interval(good: Array, bad: Array) -> tuple[float, float]:
    """Give a 95% interval for `auroc` that holds for few items and for perfect separation.

    However the scores are spread, an AUROC varies no more than a share of as many items as the
    smaller class has. So this is Wilson's interval for such a share.
    """
    fewest = min(len(good), len(bad))
    return _wilson(auroc(good, bad) * fewest, fewest)


def _wilson(hits: float, total: int) -> tuple[float, float]:
    z_squared = _Z_95**2
    variance = hits * (total - hits) / max(total, 1)
    middle = hits + z_squared / 2
    half_width = math.sqrt(z_squared * (variance + z_squared / 4))
    low = max(middle - half_width, 0) / (total + z_squared)
    high = min((middle + half_width) / (total + z_squared), 1)
    return low, 1.0 if hits == total else high
