"""A second opinion on how far wood has moved, from its knots, ends and blotches.

Fine texture may mislead. Planer marks repeat, and video compression gives smooth wood a texture of
its own, which repeats too and moves at another speed. Shades are less exact, but do neither.
"""

import cv2
import numpy as np

from flawscope.boards.following.correlation import Correlator
from flawscope.core.arrays import Array, Pixels

_COARSER = 2
_SHADES_PX = 31
"""In the coarser pixels. What is longer may be uneven light."""
_STRONG_LEVELS = 4
"""Glare, dirt and rollers that stand out by more drown the wood's own shades."""
_FARTHEST = 0.4
"""Of the view. Beyond it, so little overlaps that any two spots seem to match."""
_SLACK_PX = 4
_AS_ALIKE = 0.08
"""Correlations that differ by less cannot choose between two shifts."""
_CONFIRMING, _OVERRULING = 0.55, 0.75
"""The correlations that it takes to pick one of several shifts, and to throw out the only one."""


class Shades:
    """Those of a piece of wood in one frame. The belt runs along the rows."""

    def __init__(self, grey: Pixels, wood: Array) -> None:
        self._wood = _coarser(wood)
        self._lane = self._wood.max(axis=1, keepdims=True)
        self._in_lane = _shades(grey) * self._lane
        self._shades = self._in_lane * self._wood
        self._correlator = Correlator(self._shades)

    def choose(self, shifts: list[int], grey: Pixels) -> list[int]:
        """Give those of the `shifts` along the rows that the shades in a later frame allow."""
        now = _shades(grey)
        likeness, along = self._likeness(now), self._correlator.along * _COARSER
        own = [likeness[np.abs(along - shift) <= _SLACK_PX].max() for shift in shifts]
        least = max(own) - _AS_ALIKE
        what_stood = np.vdot(self._in_lane, now) / max(self._lane.sum() * now.shape[1], 1)
        if what_stood < _STRONG_LEVELS**2:
            # What stands still matches itself as well forwards as backwards, and so drops out.
            of_what_moved = likeness - likeness[::-1].clip(0)
            best = of_what_moved[np.abs(along) <= _FARTHEST * grey.shape[1]].max()
            if best > _OVERRULING:
                least = max(least, best - 2 * _AS_ALIKE)
            if len(shifts) > 1:
                least = max(least, _CONFIRMING)
        return [shift for shift, alike in zip(shifts, own, strict=True) if alike >= least]

    def _likeness(self, now: Array) -> Array:
        """Give the correlation for each shift along the rows, within the wood's own lane."""
        rows, columns = (self._wood.max(axis=axis).astype(np.float32) for axis in (1, 0))
        before = self._correlator.column_sums((self._shades**2).sum(axis=0), np.ones_like(columns))
        after = self._correlator.column_sums(columns, rows @ now**2)
        return self._correlator.sums(now).max(axis=0) / np.sqrt(before * after + 1)


def _shades(grey: Pixels) -> Array:
    levels = _coarser(grey).astype(np.float32)
    return cv2.blur(levels, (3, 1)) - cv2.blur(levels, (_SHADES_PX, 1))


def _coarser(picture: Array) -> Array:
    height, width = (max(side // _COARSER, 1) for side in picture.shape)
    whole = picture[: height * _COARSER, : width * _COARSER]
    return cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)
