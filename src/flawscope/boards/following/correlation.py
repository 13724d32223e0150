"""Correlating a pattern with later pictures at every shift that wood on a belt can make.

Pictures lie so that the belt runs along their rows.
"""

import cv2
import numpy as np

from flawscope.core.arrays import Array

_FARTHEST = 0.6
"""Of the view's length."""
_SIDEWAYS = 0.1
"""The most that wood moves across for each pixel along, which is about 6 degrees."""
_SHAKE_PX = 3


class Correlator:
    """Its tables have a row for each shift in `across`, and a column for each in `along`."""

    def __init__(self, pattern: Array) -> None:
        height, length = pattern.shape
        reach = int(_FARTHEST * length)
        reach_across = min(int(_SIDEWAYS * reach) + _SHAKE_PX, height // 2)
        self.along = np.arange(-reach, reach + 1)
        self.across = np.arange(-reach_across, reach_across + 1)
        self._is_possible = np.abs(self.across)[:, None] <= _SHAKE_PX + _SIDEWAYS * abs(self.along)
        self._padded = [cv2.getOptimalDFTSize(n) for n in (height + reach_across, length + reach)]
        self._spectrum = self._transform(pattern)

    def sums(self, picture: Array) -> Array:
        """Give the table of the sums of products of the shifted pattern and the picture."""
        product = cv2.mulSpectrums(self._transform(picture), self._spectrum, 0, conjB=True)
        sums = cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)
        return sums[self.across][:, self.along] * self._is_possible

    def column_sums(self, of_pattern: Array, of_picture: Array) -> Array:
        """Give the same sums for one number a column, such as its energy: a row of the table."""
        return np.correlate(of_picture, of_pattern, "full")[self.along + len(of_picture) - 1]

    def _transform(self, picture: Array) -> Array:
        padded = np.zeros(self._padded, np.float32)
        padded[: picture.shape[0], : picture.shape[1]] = picture
        return cv2.dft(padded, nonzeroRows=len(picture))
