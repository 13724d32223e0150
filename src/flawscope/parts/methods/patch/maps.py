"""From maps of the patches' scores to signals, for the middle of a picture and for its border.

What shows at the border changes whenever the part or the camera moves. With one scale for both, a
flaw in the middle would have to stand out from all that.
"""

from collections.abc import Mapping

import cv2
import numpy as np

from flawscope.core.arrays import Array
from flawscope.parts.methods.method import Reading

BORDER = 0.11
"""Of each side. An ordinary shift and turn reach so far in, with what a cell sees round it."""

_MAP_OFFSET_CELLS = {"memory": 0.3, "broad": 0.5}
"""The backbone sees above and left of a cell's centre. The heads learn that; memories do not."""


def _middle_of(shape: tuple[int, ...], border: float) -> tuple[slice, slice]:
    """Give the rows and columns within the border."""
    rows, columns = (slice(round(border * n), n - round(border * n)) for n in shape[:2])
    return rows, columns


def read_maps(maps: Mapping[str, Array], border: float) -> Reading:
    """Give each map's signal. With a `border` of 0, all of a map is its middle."""
    middle, rim = Reading(), Reading()
    for name, scores in maps.items():
        in_middle = np.zeros(scores.shape, bool)
        in_middle[_middle_of(scores.shape, border)] = True
        centred = _shift_up_and_left(scores, _MAP_OFFSET_CELLS.get(name, 0.0))
        for reading, cells in ((middle, in_middle), (rim, ~in_middle)):
            reading.novelty[name] = _peak(np.where(cells, scores, scores.min()))
            reading.maps[name] = np.where(cells, centred, scores.min())
    middle.border = rim if border and maps else None
    return middle


def _shift_up_and_left(scores: Array, cells: float) -> Array:
    shift = np.array([[1, 0, -cells], [0, 1, -cells]])
    return cv2.warpAffine(scores, shift, scores.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


def _peak(scores: Array) -> float:
    """Average the three highest cells and the highest 2x2, so that specks and patches both tell."""
    highest_three = np.partition(scores, -3, axis=None)[-3:].mean()
    square_sums = scores[1:, 1:] + scores[1:, :-1] + scores[:-1, 1:] + scores[:-1, :-1]
    highest_square = square_sums.max() / 4
    return float(highest_three + highest_square) / 2
