"""Several signals into one score and one heat map, on scales set by held-out good pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from flawscope.core.arrays import Array
from flawscope.parts.methods.method import Reading

_FLOOR = -1.0
"""However ordinary one signal finds a part, it can excuse only this much of another."""

CentreAndSpread = tuple[float, float]
"""A centre and a spread."""


def _centre_and_spread(values: Sequence[float] | Array) -> CentreAndSpread:
    """The median and the deviation, which a few wrong pictures among the good do not move."""
    low, middle, high = np.quantile(values, (0.03, 0.5, 0.97))
    return float(middle), float(np.clip(values, low, high).std()) + 1e-4


@dataclass(frozen=True)
class Blend:
    """A score is in deviations above the usual good part.

    It is the greater of novelty alone and novelty with likeness to known defects, so learning some
    kinds of defect cannot hide the others.
    """

    weights: dict[str, float]
    scales: dict[str, CentreAndSpread]
    sums: tuple[CentreAndSpread, CentreAndSpread] = ((0, 1), (0, 1))
    cool_and_hot: tuple[float, float] = (0, 1)

    @classmethod
    def fit(cls, good: Sequence[Reading], weights: Mapping[str, float]) -> Self:
        """From the readings of good pictures that their scorers never saw."""
        signals = [reading.novelty | reading.likeness for reading in good]
        names = [name for name in weights if weights[name] and all(name in s for s in signals)]
        scales = {name: _centre_and_spread([signal[name] for signal in signals]) for name in names}
        blend = cls({name: weights[name] for name in names}, scales)
        novelty, both = np.array([blend._sums(reading) for reading in good]).T
        peaks = [heat.max() for heat in map(blend.heat, good) if heat is not None]
        cool, spread = _centre_and_spread(peaks or [0])
        return replace(
            blend,
            sums=(_centre_and_spread(novelty), _centre_and_spread(both)),
            cool_and_hot=(cool, cool + 4 * spread),
        )

    def score(self, reading: Reading) -> float:
        """Higher is worse."""
        sums = zip(self._sums(reading), self.sums, strict=True)
        return float(np.max([(total - centre) / spread for total, (centre, spread) in sums]))

    def heat(self, reading: Reading) -> Array | None:
        """0 at the hottest spot of a usual good part, and 1 four deviations above that."""
        parts = [
            self._standard(name, m) for name, m in reading.maps.items() if name in self.weights
        ]
        cool, hot = self.cool_and_hot
        return (np.sum(parts, axis=0) - cool) / (hot - cool) if parts else None

    def _standard(self, name: str, value: Array | float) -> Array:
        centre, spread = self.scales[name]
        return self.weights[name] * np.maximum((value - centre) / spread, _FLOOR)

    def _sums(self, reading: Reading) -> tuple[float, float]:
        novelty, likeness = (
            sum(
                float(self._standard(name, v))
                for name, v in signals.items()
                if name in self.weights
            )
            for signals in (reading.novelty, reading.likeness)
        )
        return novelty, novelty + likeness
