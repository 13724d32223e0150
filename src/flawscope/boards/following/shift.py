"""How far a piece of wood has moved from one small grey frame to another.

All pictures here lie so that the belt runs along their rows. What is matched is the fine texture
along the travel, as the grain itself looks much the same however far it has moved.
"""

from typing import NamedTuple

import cv2
import numpy as np

from flawscope.boards.following.correlation import Correlator
from flawscope.boards.following.shades import Shades
from flawscope.core.arrays import Array, Pixels

_RIM = np.ones((5, 5), np.uint8)
_RIPPLE = np.array([-1, -1, 1, 2, 1, -1, -1], np.float32) / 4
"""It passes wavelengths of about four to ten pixels, and neither slopes nor levels."""
_NEIGHBOURHOOD = (11, 11)
_FAINTEST_LEVELS = 0.3
_LEAST_STRENGTH = 14.0
"""Pictures of different wood seldom match with more than half of this."""
_LEAST_STILL_STRENGTH = 7.0
"""At one given shift, they seldom match with more than a third of this."""
_PEAK_PX = 7
"""A peak and its side lobes reach so far."""
_MOST_RIVALS, _RIVAL_SHARE = 5, 0.3
"""A peak with this share of the best one's strength is its rival."""
_STANDS_OUT = 1.6
"""Where the shades cannot choose either, one peak must be so much stronger than the other."""
_CHANGE_LEVELS, _CHANGED_SHARE = 30, 0.03
"""Wood has not simply stood if this share of it has changed so much."""


class Shift(NamedTuple):
    """In pixels along the rows and across them."""

    along: float
    across: float


class Piece:
    """A piece of wood in one frame, made ready to be found in later frames."""

    def __init__(self, grey: Pixels, wood: Array) -> None:
        with_rim = cv2.dilate(wood, _RIM)
        _, top, _, height = cv2.boundingRect(with_rim)
        self._rows = slice(top, top + height)
        self._grey, self._wood = grey[self._rows], with_rim[self._rows]
        self._texture = _texture(self._grey)
        self._energy = cv2.blur(self._texture**2, _NEIGHBOURHOOD) + 1e-3
        self._own_texture = self._texture * self._wood
        self._correlator = Correlator(self._own_texture)
        self._shades = Shades(self._grey, self._wood)
        self._column_energy = (self._own_texture**2).sum(axis=0)

    def find_in(self, grey: Pixels) -> Shift | None:
        """Give how far it has moved. None means that it has not, or cannot be found."""
        strengths = self._strengths(self._without_what_stood(_texture(grey[self._rows])))
        along = self._best_match(strengths, grey[self._rows])
        if along is None:
            return None
        across = int(strengths[:, along].argmax())
        return Shift(
            _summit(strengths[across], along) + int(self._correlator.along[0]),
            _summit(strengths[:, along], across) + int(self._correlator.across[0]),
        )

    def is_still_in(self, grey: Pixels, shift: Shift | None) -> bool:
        """Whether this same wood is seen again where it was, or but a small `shift` away.

        Finding no movement is not enough, as clear wood that rushes by shows none either. Nor is
        a shift of a pixel or two, which noise alone may give.
        """
        if shift and abs(shift.along) > _PEAK_PX:
            return True
        views = [grey[self._rows]]
        if shift:
            back = np.array([[1, 0, -shift.along], [0, 1, -shift.across]])
            size, beyond = self._grey.shape[::-1], cv2.BORDER_TRANSPARENT
            views.append(cv2.warpAffine(views[0], back, size, self._grey.copy(), borderMode=beyond))
        area = np.count_nonzero(self._wood)
        change = np.minimum.reduce([self._change(view) for view in views])
        if np.count_nonzero((change > _CHANGE_LEVELS) & self._wood) > _CHANGED_SHARE * area:
            return False
        agreement = max(np.vdot(_texture(view), self._own_texture) for view in views)
        return bool(agreement > _LEAST_STILL_STRENGTH * area**0.5)

    def _best_match(self, strengths: Array, grey: Pixels) -> int | None:
        """Give the column of the one peak that can be trusted."""
        by_column, first = strengths.max(axis=0), int(self._correlator.along[0])
        if not (peaks := _peaks(by_column)):
            return None
        peaks = [shift - first for shift in self._shades.choose([p + first for p in peaks], grey)]
        if len(peaks) > 1 and by_column[peaks[0]] < _STANDS_OUT * by_column[peaks[1]]:
            return None
        return peaks[0] if peaks else None

    def _change(self, grey: Pixels) -> Pixels:
        """Give how much each pixel differs from this frame's, apart from the lamps' flicker."""
        gain = cv2.mean(self._grey, self._wood)[0] / max(cv2.mean(grey, self._wood)[0], 1)
        return cv2.absdiff(cv2.convertScaleAbs(grey, alpha=gain), self._grey)

    def _without_what_stood(self, texture: Array) -> Array:
        """Take out, place by place, whatever is as it was: dirt, glare, the bench."""
        stood = cv2.blur(texture * self._texture, _NEIGHBOURHOOD) / self._energy
        return texture - stood.clip(-1, 1) * self._texture

    def _strengths(self, texture: Array) -> Array:
        """Give the correlation at each shift, over what unrelated pixels would give by chance."""
        # Where all has been taken out, the little that is left must not count for much.
        energy = np.maximum((texture**2).sum(axis=0), len(texture) / 4)
        variances = self._correlator.column_sums(self._column_energy, energy) / len(texture)
        return self._correlator.sums(texture) / np.sqrt(variances + len(texture))


def _texture(grey: Pixels) -> Array:
    """Give the ripple along the rows, made equally strong everywhere so that no one spot leads."""
    ripple = cv2.sepFilter2D(grey, cv2.CV_32F, _RIPPLE, np.ones(1, np.float32))
    return ripple / cv2.sqrt(cv2.blur(ripple**2, _NEIGHBOURHOOD) + _FAINTEST_LEVELS**2)


def _peaks(strengths: Array) -> list[int]:
    """Give the places of the strongest peaks, from the best down."""
    left, peaks = strengths.copy(), list[int]()
    if strengths.max() < _LEAST_STRENGTH:
        return []
    while len(peaks) < _MOST_RIVALS and left.max() >= _RIVAL_SHARE * strengths.max():
        peaks.append(int(left.argmax()))
        left[max(peaks[-1] - _PEAK_PX, 0) : peaks[-1] + _PEAK_PX + 1] = 0
    return peaks


def _summit(values: Array, peak: int) -> float:
    """Give the top of the parabola through a peak and its neighbours."""
    if not 0 < peak < len(values) - 1:
        return peak
    before, top, after = values[peak - 1 : peak + 2].tolist()
    return peak + (after - before) / max(2 * (2 * top - before - after), 1e-9)
