"""Whether the wood of a key frame has stood, taken a step, or been lost in a later frame."""

from enum import Enum, auto
from typing import NamedTuple

import cv2
import numpy as np

from flawscope.boards.following.lookout import pieces_of
from flawscope.boards.following.shift import Piece, Shift
from flawscope.core.arrays import Array, Pixels

STEP = 1 / 16
"""Of the view's length. Wood that has moved less counts as still."""

_SAME_SPEED_PX = 1.5
"""Boards side by side must agree within this, as they are built into one picture."""


class Motion(Enum):
    """What may be seen instead of a step."""

    STILL = auto()
    LOST = auto()


class Step(NamedTuple):
    """A shift of the wood along x (0) or y (1), in the pixels of the small copies."""

    axis: int
    shift: Shift


class Tracker:
    """Looks for the wood of one key frame along the `axis` of travel, or along both if it is None.

    Only the boards that cross the middle of the view count, if there are any: those are being
    built, and others may be slipping or speeding up.
    """

    def __init__(self, grey: Pixels, wood: Array, axis: int | None) -> None:
        self._pieces: dict[int, list[Piece]] = {}
        for along in (0, 1) if axis is None else (axis,):
            rows, mask = _along_the_rows(grey, along), _along_the_rows(wood, along)
            crossing = [] if axis is None else _crossing_the_middle(mask)
            self._pieces[along] = [Piece(rows, piece) for piece in crossing or [mask]]

    def follow(self, grey: Pixels) -> Step | Motion:
        """Say what has become of the wood."""
        motions = [self._follow_along(axis, _along_the_rows(grey, axis)) for axis in self._pieces]
        steps = [motion for motion in motions if isinstance(motion, Step)]
        if steps:
            return steps[0] if len(steps) == 1 else Motion.LOST
        return Motion.STILL if Motion.STILL in motions else Motion.LOST

    def _follow_along(self, axis: int, grey: Pixels) -> Step | Motion:
        pieces = self._pieces[axis]
        shifts = [piece.find_in(grey) for piece in pieces]
        if all(shift is None or abs(shift.along) < STEP * grey.shape[1] for shift in shifts):
            is_still = map(Piece.is_still_in, pieces, [grey] * len(pieces), shifts, strict=True)
            return Motion.STILL if all(is_still) else Motion.LOST
        found = np.array([shift for shift in shifts if shift])
        if len(found) < len(shifts) or np.ptp(found[:, 0]) > _SAME_SPEED_PX:
            return Motion.LOST
        return Step(axis, Shift(*found.mean(axis=0).tolist()))


def _crossing_the_middle(wood: Array) -> list[Array]:
    return [piece for piece in pieces_of(wood) if piece[:, wood.shape[1] // 2].any()]


def _along_the_rows(picture: Array, axis: int) -> Array:
    return cv2.transpose(picture) if axis else picture
