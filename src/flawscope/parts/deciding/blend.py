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
_STANDING_OUT = 0.5  # of the strongest signal
_EITHER, _OR = "flaws", "cracks"
"""Each of these is blind to much that the other sees, so only the greater counts."""
_BY_ITSELF, _HANDICAP = "colours", 2
"""It tells of few defects, and would only blur the sums. Less its handicap, it is the score where
it is greater."""

CentreAndSpread = tuple[float, float]


def centre_and_spread(values: Sequence[float] | Array) -> CentreAndSpread:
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
    border: Blend | None = None
    """The same for the picture's border, where that is read apart. The worse of the two counts."""

    @classmethod
    def fit(cls, good: Sequence[Reading], weights: Mapping[str, float]) -> Self:
        """Learn the scales from readings of good pictures that their scorers never saw."""
        signals = [reading.novelty | reading.likeness for reading in good]
        used_weights = {}
        scales = {}
        for name, weight in weights.items():
            if weight and all(name in signal for signal in signals):
                used_weights[name] = weight
                scales[name] = centre_and_spread([signal[name] for signal in signals])
        unscaled = cls(used_weights, scales)

        novelty, with_likeness = np.array([unscaled._totals(reading) for reading in good]).T
        peaks = [heat.max() for heat in map(unscaled.heat, good) if heat is not None]
        usual_peak, peak_spread = centre_and_spread(peaks or [0])
        return replace(
            unscaled,
            sums=(centre_and_spread(novelty), centre_and_spread(with_likeness)),
            cool_and_hot=(usual_peak, usual_peak + _HOT_DEVIATIONS * peak_spread),
            border=cls.fit([r.at_the_border() for r in good], weights) if good[0].border else None,
        )

    def score(self, reading: Reading) -> float:
        """Score a reading. Higher is worse."""
        pairs = zip(self._totals(reading), self.sums, strict=True)
        scores = [(total - centre) / spread for total, (centre, spread) in pairs]
        if self.border:
            scores.append(self.border.score(reading.at_the_border()))
        by_itself = self._weigh(reading.novelty).get(_BY_ITSELF, -np.inf) - _HANDICAP
        return float(np.max([*scores, by_itself]))

    def heat(self, reading: Reading) -> Array | None:
        """Make a map that is 0 at a usual good part's hottest spot, and 1 four deviations above."""
        maps = self._terms(reading.maps)
        if not maps:
            return None
        cool, hot = self.cool_and_hot
        heat = (np.sum(maps, axis=0) - cool) / (hot - cool)
        at_border = self.border.heat(reading.at_the_border()) if self.border else None
        return heat if at_border is None else np.maximum(heat, at_border)

    def standing_out(self, reading: Reading) -> list[str]:
        """Name the signals that weigh most, the strongest first."""
        if self.border and self.border.score(reading.at_the_border()) == self.score(reading):
            return self.border.standing_out(reading.at_the_border())
        weighted = self._weigh(reading.novelty | reading.likeness)
        ordered = sorted(weighted, key=lambda name: -float(weighted[name]))
        return [name for name in ordered if weighted[name] >= _STANDING_OUT * weighted[ordered[0]]]

    def _totals(self, reading: Reading) -> tuple[float, float]:
        """Sum the signals of novelty alone, and then with those of likeness."""
        novelty = sum(map(float, self._terms(reading.novelty)))
        likeness = sum(map(float, self._terms(reading.likeness)))
        return novelty, novelty + likeness

    def _terms(self, signals: Mapping[str, Array | float]) -> list[Array]:
        """Give what is to be summed of these signals or maps."""
        weighted = self._weigh(signals)
        weighted.pop(_BY_ITSELF, None)
        if _EITHER in weighted and _OR in weighted:
            weighted[_EITHER] = np.maximum(weighted[_EITHER], weighted.pop(_OR))
        return list(weighted.values())

    def _weigh(self, signals: Mapping[str, Array | float]) -> dict[str, Array]:
        """Put each signal or map that is used into deviations, times its weight."""
        weighted = {}
        for name, value in signals.items():
            if name in self.weights:
                centre, spread = self.scales[name]
                deviations = np.maximum((value - centre) / spread, _MIN_DEVIATIONS)
                weighted[name] = self.weights[name] * deviations
        return weighted
