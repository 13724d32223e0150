"""Watching a belt for wood, and for other things that pass."""

import cv2
import numpy as np

from flawscope.boards.following.bare_belt import bare_lines, is_bare
from flawscope.boards.geometry.locate import wood_cells
from flawscope.core.arrays import Array, Pixels
from flawscope.io.images import to_grey

_CHANGE_LEVELS = 14
"""In a smoothed small copy, noise changes no pixel by as much."""
_STILL_SHARE = 0.005
"""What has changed in a smaller share of its pixels has not moved."""
_AROUND = np.ones((5, 5), np.uint8)
_PATCHES = (16, 16)
"""Over patches this coarse, the pattern of a moving belt averages out."""
_STRANGE_LEVELS, _STRANGE_SHARE = 25, 0.06
"""Something is in view if this share of the patches differs so much from the empty belt."""
_LIGHT_CHANGED_SHARE = 0.9
"""If so many patches differ, it is the light that has changed."""
_FOLLOWING_THE_LIGHT = 0.05
_LONGEST_STAY = 600
"""In looks. What stays in view for longer is taken for the belt's new look."""


class Lookout:
    """Finds the wood in the small copies of one camera's frames.

    The board finder may take a bright roller for wood. So the empty belt is remembered, and what
    still looks as it did then is passed over. With `starts_empty`, the first frame stands in for
    the empty belt, so that wood in it counts only once it moves.
    """

    def __init__(self, *, starts_empty: bool) -> None:
        self._starts_empty = starts_empty
        self._empty: Pixels | None = None
        self._empty_patches: Array | None = None
        self._strangest: Pixels | None = None
        self._strangest_share = 0.0
        self._stay = 0

    def find_wood(self, small: Pixels, along: int | None) -> Array:
        """Give a mask as large as `small` that is 1 on wood, which travels along x (0) or y (1)."""
        grey = _smooth_grey(small)
        if self._empty is None and self._starts_empty:
            self._empty = grey
        changed = self._changed(grey)
        if np.count_nonzero(changed) < _STILL_SHARE * changed.size:
            return np.zeros_like(grey)
        cells = wood_cells(small)
        wood = cv2.resize(cells, grey.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        if wood.any():
            wood = self._without_bare_belt(wood, small, changed, along)
        if not wood.any():
            self._empty = grey
        wood = _pieces_that_moved(wood, changed)
        if wood.any():
            self._forget_the_stranger()
            self._empty_patches = None
        return wood

    def look_again(self, wood: Array, small: Pixels, along: int) -> Array:
        """Correct a mask that was found before the way of travel was known."""
        changed = self._changed(_smooth_grey(small))
        return _pieces_that_moved(self._without_bare_belt(wood, small, changed, along), changed)

    def stranger(self, small: Pixels, pixels: Pixels) -> Pixels | None:
        """Look at a frame without wood. Once something has come and gone, give a frame of it."""
        patches = cv2.resize(to_grey(small), _PATCHES, interpolation=cv2.INTER_AREA).astype(float)
        if self._empty_patches is None or self._stay > _LONGEST_STAY:
            self._empty_patches = patches
            self._forget_the_stranger()
        change = patches - self._empty_patches
        is_strange = np.abs(change - np.median(change) * _is_new_light(change)) > _STRANGE_LEVELS
        share = float(is_strange.mean())
        self._empty_patches += _FOLLOWING_THE_LIGHT * change * (share == 0)
        if share > max(self._strangest_share, _STRANGE_SHARE):
            self._strangest, self._strangest_share = pixels.copy(), share
        if share > _STRANGE_SHARE / 2:
            self._stay += 1
            return None
        gone = self._strangest
        self._forget_the_stranger()
        return gone

    def _without_bare_belt(
        self, wood: Array, small: Pixels, changed: Array, along: int | None
    ) -> Array:
        if along is None:
            # A line along clear wood has no edge either, so single lines say nothing yet.
            return np.zeros_like(wood) if is_bare(small) else wood
        is_belt = bare_lines(small, along)
        if not is_belt.any():
            return wood
        if self._empty is not None and not is_belt.all():
            # Where the bare belt is known to look otherwise, this is a board wider than the view.
            is_covered = changed.all(axis=along) & bare_lines(self._empty, along)
            is_belt &= ~is_covered
        return wood * np.expand_dims(~is_belt, along)

    def _changed(self, grey: Pixels) -> Array:
        if self._empty is None:
            return np.ones(grey.shape, bool)
        return cv2.absdiff(grey, self._empty) > _CHANGE_LEVELS

    def _forget_the_stranger(self) -> None:
        self._strangest, self._strangest_share, self._stay = None, 0.0, 0


def pieces_of(wood: Array) -> list[Array]:
    """Give a mask for each separate piece in a mask."""
    count, labels = cv2.connectedComponents(wood)
    return [(labels == label).view(np.uint8) for label in range(1, count)]


def _smooth_grey(small: Pixels) -> Pixels:
    return cv2.blur(to_grey(small), (3, 3))


def _pieces_that_moved(wood: Array, changed: Array) -> Array:
    for piece in pieces_of(wood):
        around = cv2.dilate(piece, _AROUND).view(bool)
        if np.count_nonzero(changed & around) < _STILL_SHARE * np.count_nonzero(around):
            wood = wood - piece
    return wood


def _is_new_light(change: Array) -> bool:
    same_way = max((change > 0).mean(), (change < 0).mean())
    return bool(same_way > _LIGHT_CHANGED_SHARE)
