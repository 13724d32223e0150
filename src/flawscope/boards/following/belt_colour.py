"""Telling single lines of belt from wood by their colour.

The board finder's mask is too coarse to show a narrow gap between boards.
"""

import numpy as np

from flawscope.core.arrays import Array, Pixels

_COLUMNS = 64
_FEWEST_LINES = 4
_NOISE_LEVELS = 10
_BUSIEST_LEVELS = 80
"""A belt that needs a wider tolerance, as rollers do, has no one colour."""
_STRAY_SHARE = 0.1
"""Of the wood's lane. No more of a line of belt is out of tolerance."""
_PLAINLY_OTHER, _MOST_OF_THE_LANE = 2, 0.7
"""Wood stands out if so much of it differs from the belt by so many times the tolerance."""


def in_columns(lines: Array) -> Array:
    """Give a few evenly spread places of each line."""
    return lines[:, ((np.arange(_COLUMNS) + 0.5) * lines.shape[1] / _COLUMNS).astype(int)]


class BeltColour:
    """The colour of the empty belt at each place across it."""

    def __init__(self) -> None:
        self._colours: Array | None = None
        self._tolerance = 0.0
        self._lane = np.zeros(_COLUMNS, bool)

    def learn(self, samples: Array) -> None:
        """Learn from `in_columns` of lines that show only the belt."""
        if len(samples) < _FEWEST_LINES:
            return
        colours = np.median(samples[:: len(samples) // _COLUMNS + 1], axis=0).astype(np.int16)
        spread = np.quantile(_distances(samples, colours), 1 - _STRAY_SHARE)
        self._tolerance = _NOISE_LEVELS + 1.5 * float(spread)
        self._colours = colours if self._tolerance <= _BUSIEST_LEVELS else None

    def compare(self, lines: Pixels, lanes: Array) -> tuple[Array, Array]:
        """Give for each line whether it is like the belt, and whether it is plainly not.

        Only the line's lane of wood counts or, if it has none, the lane of the latest wood.
        """
        has_wood = lanes.any(axis=1)
        latest = np.maximum.accumulate(np.where(has_wood, np.arange(len(lanes)), -1))
        lanes = np.vstack([lanes, self._lane])[latest]
        self._lane = lanes[-1]
        if self._colours is None:
            return np.zeros(len(lines), bool), np.zeros(len(lines), bool)
        distances, widths = _distances(in_columns(lines), self._colours) * lanes, lanes.sum(axis=1)
        strays = (distances > self._tolerance).sum(axis=1)
        far_off = (distances > _PLAINLY_OTHER * self._tolerance).sum(axis=1)
        return strays <= _STRAY_SHARE * widths, far_off > _MOST_OF_THE_LANE * widths


def _distances(samples: Array, colours: Array) -> Array:
    differences = np.abs(samples - colours)
    return differences if differences.ndim == 2 else differences.max(axis=2)
