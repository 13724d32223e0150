"""Measuring a part against the good parts that look most like it.

Good parts come in kinds: a coarser batch, another shape, a brighter exposure. Each kind has its own
usual level of every signal. With one level for all, a flaw on a calm part would have to stand out
from the busiest good one.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from flawscope.core.arrays import Array, median
from flawscope.core.classifiers import spreads
from flawscope.parts.methods.method import Reading

_NEIGHBOURS = 30
"""Readings. Fewer would follow chance, and more would mix the kinds."""
_MOST_READINGS = 1000


class Allowances(NamedTuple):
    """Held-out readings of good pictures: how each looks, and how far above usual it scored."""

    spread: Array
    looks: Array
    excesses: Array
    """(readings, signals): each map's signal in the middle, and then each at the border."""

    @classmethod
    def fit(cls, good: Sequence[Reading]) -> Self | None:
        """Give None if the readings have no maps, or are too few to tell kinds apart."""
        if good[0].look is None or good[0].border is None or len(good) < 2 * _NEIGHBOURS:
            return None
        kept = good[:: cls.step_for(len(good))]
        looks = np.array([reading.look for reading in kept], np.float32)
        signals = np.array([_mapped_signals(reading) for reading in kept], np.float32)
        spread = spreads(looks, 0)
        return cls(spread, looks / spread, signals - np.median(signals, axis=0))

    @staticmethod
    def step_for(count: int) -> int:
        """Of so many readings, every so-manieth is kept."""
        return -(-count // _MOST_READINGS)

    def __call__(self, reading: Reading, *, unknown: Array | None = None) -> Reading:
        """Take off what is usual for its kind. `unknown` marks a held-out reading's own part."""
        assert reading.look is not None and reading.border
        offsets = self.looks - reading.look / self.spread
        distances = np.einsum("ij,ij->i", offsets, offsets)
        if unknown is not None:
            distances[unknown[:: self.step_for(len(unknown))]] = np.inf
        nearest = np.argpartition(distances, _NEIGHBOURS)[:_NEIGHBOURS]
        in_middle, at_border = np.split(median(self.excesses[nearest]), 2)
        return replace(_lowered(reading, in_middle), border=_lowered(reading.border, at_border))


def _mapped_signals(reading: Reading) -> list[float]:
    assert reading.border
    return [zone.novelty[name] for zone in (reading, reading.border) for name in sorted(zone.maps)]


def _lowered(zone: Reading, allowances: Array) -> Reading:
    by_name = dict(zip(sorted(zone.maps), allowances.tolist(), strict=True))
    return replace(
        zone,
        novelty={name: value - by_name.get(name, 0) for name, value in zone.novelty.items()},
        maps={name: values - by_name[name] for name, values in zone.maps.items()},
    )
