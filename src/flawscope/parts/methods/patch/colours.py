"""Telling a discoloured part from a change of light, which the backbone overlooks as well.

Light moves all of a picture's colours together, and jostled training pictures show how far. Any
other change, such as of the part against its background, is then far from all of them.
"""

from typing import NamedTuple, Self

import numpy as np

from flawscope.core.arrays import Array, Pixels

_SHARES = (0.1, 0.25, 0.4, 0.6, 0.75, 0.9)
_SAMPLE_EVERY_PX = 4
_BLACK_FLOOR = 12
"""In levels. It keeps the noise of dark pixels from passing for colour."""
_LOG_LEVELS = np.log(np.arange(256) + _BLACK_FLOOR).astype(np.float32)
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0, -1, 1]], np.float32)
_HARMLESS_CHANGE = 0.015
"""Each figure may vary by this share, however steady it was in training."""


def describe_colours(pixels: Pixels) -> Array:
    """Give quantiles of an RGB picture's lightness, redness and blueness, in logarithms."""
    logs = _LOG_LEVELS[pixels[::_SAMPLE_EVERY_PX, ::_SAMPLE_EVERY_PX]].reshape(-1, 3)
    ordered = np.sort(_OPPONENTS @ logs.T, axis=1)
    return ordered[:, np.multiply(_SHARES, len(logs)).astype(int)].ravel()


class UsualColours(NamedTuple):
    """The good pictures' colours. Calling it gives another's Mahalanobis distance from them."""

    centre: Array
    whitening: Array

    @classmethod
    def fit(cls, good: Array) -> Self:
        """Learn from what `describe_colours` gave for each good picture."""
        covariance = np.cov(good.T) + _HARMLESS_CHANGE**2 * np.eye(good.shape[1])
        return cls(good.mean(axis=0), np.linalg.cholesky(np.linalg.inv(covariance)))

    def __call__(self, colours: Array) -> float:
        return float(np.linalg.norm((colours - self.centre) @ self.whitening))
