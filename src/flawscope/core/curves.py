"""Curves and intervals for scores that are known to be right or wrong."""

import math
from typing import NamedTuple

import numpy as np

from flawscope.core.arrays import Array


class Curve(NamedTuple):
    """Precision and recall when everything from each score up is reported, best score first."""

    scores: Array
    precision: Array
    recall: Array

    def average_precision(self) -> float:
        """As COCO defines it: the best precision at or beyond each of 101 recalls."""
        envelope = np.append(np.maximum.accumulate(self.precision[::-1])[::-1], 0)
        return float(envelope[np.searchsorted(self.recall, np.linspace(0, 1, 101))].mean())


def precision_recall(scores: Array, right: Array, wanted: int) -> Curve:
    """The curve of findings, of which some are `right`, when there were `wanted` to find."""
    order = np.argsort(-scores, kind="stable")
    hits = np.cumsum(right[order])
    return Curve(scores[order], hits / np.arange(1, len(hits) + 1), hits / max(wanted, 1))


class Rate(NamedTuple):
    """So many out of so many."""

    hits: int
    total: int

    @property
    def value(self) -> float | None:
        """The share, or None of nothing."""
        return self.hits / self.total if self.total else None

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% confidence interval."""
        z2 = 1.96**2
        variance = self.hits * (self.total - self.hits) / max(self.total, 1)
        middle, half = self.hits + z2 / 2, math.sqrt(z2 * (variance + z2 / 4))
        return max(middle - half, 0) / (self.total + z2), min(
            (middle + half) / (self.total + z2), 1
        )

    def __str__(self) -> str:
        if not self.total:
            return "none to count"
        low, high = self.interval
        return (
            f"{self.value:.1%} ({self.hits} of {self.total}; 95% interval {low:.1%} to {high:.1%})"
        )


def auroc(good: Array, bad: Array) -> float:
    """The chance that a bad item scores higher than a good one; a tie counts half."""
    ordered = np.sort(good)
    below = np.searchsorted(ordered, bad, "left") + np.searchsorted(ordered, bad, "right")
    return float(below.mean() / (2 * len(good)))


def auroc_interval(good: Array, bad: Array) -> tuple[float, float]:
    """A 95% interval for `auroc`, by the bootstrap."""
    rng = np.random.default_rng(0)
    draws = [auroc(rng.choice(good, len(good)), rng.choice(bad, len(bad))) for _ in range(500)]
    low, high = np.quantile(draws, (0.025, 0.975))
    return float(low), float(high)
