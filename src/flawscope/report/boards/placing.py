"""Laying a board's picture along a ruler, from the result alone."""

from typing import NamedTuple

import cv2
import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.results import BoardResult, MeasuredBoard, MeasuredDefect

_SLACK_MM, _SLACK_SHARE = 4, 0.004
"""Of the board's length. By both together, a defect may lie off its measured place."""


class Placing(NamedTuple):
    """How a picture is shown with its board from left to right, in millimetres from its corner."""

    matrix: tuple[float, ...]
    """From the picture's pixels, as SVG orders it: a, b, c, d, e, f."""
    is_upside_down: bool
    """Whether `across_mm` then counts upwards, as the picture is turned and never mirrored."""
    is_true: bool
    """False if a lens or a slant bends the picture so that a ruler beside it would mislead."""


def placing_of(result: BoardResult) -> Placing | None:
    """Give it for a measured board."""
    board = result.board
    if not isinstance(board, MeasuredBoard) or not result.mm_per_px or len(board.outline) < 3:
        return None
    outline = np.array(board.outline)
    along = _direction(outline * result.mm_per_px, axis="xy".index(board.length_axis))
    turned = np.array([along, (-along[1], along[0])]) * result.mm_per_px
    corners = outline @ turned.T
    stretch = (board.length_mm, board.width_mm) / np.maximum(np.ptp(corners, axis=0), 1e-6)
    linear, shift = turned * stretch[:, None], -corners.min(axis=0) * stretch

    slack = _SLACK_MM + _SLACK_SHARE * board.length_mm
    is_true = all(
        abs(np.reshape(one.box, (2, 2)).mean(axis=0) @ linear[0] + shift[0] - one.along_mm) <= slack
        for one in result.defects
        if isinstance(one, MeasuredDefect)
    )
    matrix = (*linear.T.ravel().tolist(), *shift.tolist())
    return Placing(matrix, is_upside_down=board.length_axis == "y", is_true=is_true)


def _direction(outline: Array, *, axis: int) -> Array:
    """Of that side of the tightest rectangle which runs most nearly along the picture's axis."""
    first, second, third, _ = cv2.boxPoints(cv2.minAreaRect(outline.astype(np.float32)))
    sides = np.array([second - first, third - second], float)
    sides /= np.maximum(np.linalg.norm(sides, axis=1, keepdims=True), 1e-6)
    side = sides[np.abs(sides[:, axis]).argmax()]
    return side * np.sign(side[axis])
