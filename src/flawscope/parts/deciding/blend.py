"""Several signals into one score and one heat map, on scales set by held-out good pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from flawscope.core.arrays import Array
from flawscope.parts.methods.method import Reading

_MIN_DEVIATIONS = -1.0
"""However ordinary one signal finds a part, it can excuse only this much of another."""
_HOT_DEVIATIONS = 4  # from a heat of 0 to a heat of 1
_LOW_QUANTILE = 0.03
_HIGH_QUANTILE = 0.97
_MIN_SPREAD = 1e-4  # so that a signal which never varies can be divided by its spread

CentreAndSpread = tuple[float, float]


def _centre_and_spread(values: Sequence[float] | Array) -> CentreAndSpread:
    """Return the median and a clipped deviation, which a few wrong pictures do not move."""
    low, median, high = np.quantile(values, (_LOW_QUANTILE, 0.5, _HIGH_QUANTILE))
    return float(median), float(np.clip(values, low, high).std()) + _MIN_SPREAD


@dataclass(frozen=True)
class Blend:
    """A score is in deviations above the usual good part.

    It is the greater of novelty alone and novelty with likeness to known defects, so learning some
    kinds of defect cannot hide the others.
    """

    weights: dict[str, float]
    scales: dict[str, CentreAndSpread]
    sums: tuple[CentreAndSpread, CentreAndSpread] = ((0, 1), (0, 1))
    """The scales of novelty alone, and of novelty with likeness."""
    cool_and_hot: tuple[float, float] = (0, 1)
    """The sums of the maps at which the heat is 0 and 1."""

    @classmethod
    def fit(cls, good: Sequence[Reading], weights: Mapping[str, float]) -> Self:
        """Learn the scales from readings of good pictures that their scorers never saw."""
        signals = [reading.novelty | reading.likeness for reading in good]
        used_weights = {}
        scales = {}
        for name, weight in weights.items():
            if weight and all(name in signal for signal in signals):
                used_weights[name] = weight
                scales[name] = _centre_and_spread([signal[name] for signal in signals])
        unscaled = cls(used_weights, scales)

        novelty, with_likeness = np.array([unscaled._totals(reading) for reading in good]).T
        peaks = [heat.max() for heat in map(unscaled.heat, good) if heat is not None]
        usual_peak, peak_spread = _centre_and_spread(peaks or [0])
        return replace(
            unscaled,
            sums=(_centre_and_spread(novelty), _centre_and_spread(with_likeness)),
            cool_and_hot=(usual_peak, usual_peak + _HOT_DEVIATIONS * peak_spread),
        )

    def score(self, reading: Reading) -> float:
        """Score a reading. Higher is worse."""
        pairs = zip(self._totals(reading), self.sums, strict=True)
        return float(np.max([(total - centre) / spread for total, (centre, spread) in pairs]))

    def heat(self, reading: Reading) -> Array | None:
        """Make a map that is 0 at a usual good part's hottest spot, and 1 four deviations above."""
        maps = self._weigh(reading.maps)
        if not maps:
            return None
        cool, hot = self.cool_and_hot
        return (np.sum(maps, axis=0) - cool) / (hot - cool)

    def _totals(self, reading: Reading) -> tuple[float, float]:
        """Sum the signals of novelty alone, and then with those of likeness."""
        novelty = sum(map(float, self._weigh(reading.novelty)))
        likeness = sum(map(float, self._weigh(reading.likeness)))
        return novelty, novelty + likeness

    def _weigh(self, signals: Mapping[str, Array | float]) -> list[Array]:
        """Put each signal or map that is used into deviations, times its weight."""
        weighted = []
        for name, value in signals.items():
            if name in self.weights:
                centre, spread = self.scales[name]
                deviations = np.maximum((value - centre) / spread, _MIN_DEVIATIONS)
                weighted.append(self.weights[name] * deviations)
        return weighted
