"""Turning the frames of an area camera into the lines that a line camera would have given.

Lines are taken where the wood crosses the middle of the view. They are numbered from the border at
which wood left the first frame, and are turned so that the leading end is at the top or the left.
"""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from flawscope.boards.following.gaps import Cut, GapCutter
from flawscope.boards.following.view import View
from flawscope.core.arrays import Array, Pixels


class Sighting(NamedTuple):
    """A frame that is kept, with its small grey copy and the mask of the wood in that."""

    pixels: Pixels
    grey: Pixels
    wood: Array


class _Placed(NamedTuple):
    sighting: Sighting
    travel: float
    """How far the wood has come since the first frame, and so the number of its first line."""
    drift: float
    """How far the wood has moved across since then."""


class Stitcher:
    """Builds the wood that travels along x (0) or y (1), towards the far side if `is_turned`."""

    def __init__(
        self, first: Sighting, view: View, cutter: GapCutter, *, along: int, is_turned: bool
    ) -> None:
        self.along, self.is_turned = along, is_turned
        self._view, self._cutter = view, cutter
        self._sign = 1 if is_turned else -1
        self._length = view.size[along]
        self._latest = _Placed(first, 0.0, 0.0)
        self._farthest = deque([self._latest], maxlen=3)
        self._taken = 0

    @property
    def travel(self) -> float:
        """How far the wood has come. It is below zero if the first step was one of backing."""
        return self._latest.travel

    def has_reached_the_middle(self, wood: Array) -> bool:
        """Whether any wood in a sighting's mask lies at the middle of the view, or beyond it."""
        lines = self._as_lines(wood)
        return bool(lines[: len(lines) // 2 + 1].any())

    def has_yet_to_cross(self, wood: Array) -> bool:
        """Whether any wood in a sighting's mask lies short of the middle of the view."""
        lines = self._as_lines(wood)
        return bool(lines[len(lines) // 2 :].any())

    def way_out(self, wood: Array) -> float:
        """Give the share of the view that lies ahead of all the wood in a sighting's mask."""
        lines = self._as_lines(wood)
        return int(lines.any(axis=1).argmax()) / len(lines)

    def expect_hole(self) -> None:
        """Note that a whole board could have passed unseen before the next frame."""
        self._cutter.expect_hole(self._middle(self._farthest[-1]))

    def step(self, sighting: Sighting, along: float, across: float, doubt: str | None) -> list[Cut]:
        """Take in a frame in which the wood has moved by so many of the view's pixels."""
        before = self._latest
        self._latest = _Placed(
            sighting, before.travel + self._sign * along, before.drift - self._sign * across
        )
        if doubt:
            start, stop = sorted(map(self._middle, (before, self._latest)))
            self._cutter.doubt(start, stop, doubt)
        if self._latest.travel <= self._farthest[-1].travel:
            return []
        half_way = (self._middle(self._farthest[-1]) + self._middle(self._latest)) // 2
        self._farthest.append(self._latest)
        return self._take_up_to(half_way)

    def leap(self, sighting: Sighting, guess: float, doubt: str) -> list[Cut]:
        """Go on from a frame in which the wood was not found, as if it had come by `guess`."""
        last = self._farthest[-1]
        self._latest = _Placed(sighting, last.travel + guess, last.drift)
        self._cutter.doubt(self._middle(last) - 1, self._middle(self._latest), doubt)
        cuts = self._take_up_to(self._middle(last))
        self._farthest.clear()
        self._farthest.append(self._latest)
        return cuts

    def finish(self, doubt: str, *, with_what_is_coming: bool) -> list[Cut]:
        """Give what is left. A board that is not yet whole gets the `doubt`."""
        last = self._farthest[-1]
        end = round(last.travel) + self._length if with_what_is_coming else self._middle(last)
        return (
            self._take_up_to(self._middle(last))
            + self._take_up_to(end)
            + self._cutter.finish(doubt)
        )

    def _middle(self, placed: _Placed) -> int:
        return round(placed.travel) + self._length // 2

    def _take_up_to(self, stop: int) -> list[Cut]:
        """Hand the next lines to the cutter, from the frames that show them."""
        start = self._taken
        if stop <= start:
            return []
        showing = [
            placed
            for placed in self._farthest
            if round(placed.travel) <= start and stop <= round(placed.travel) + self._length
        ]
        nearest = min(showing, key=lambda placed: abs(2 * self._middle(placed) - start - stop))
        if len(showing) == 3:
            # Dirt and glare stay where they are, so they hide any wood in only one of three frames.
            strip = _median(*(self._strip(placed, start, stop) for placed in showing))
        else:
            strip = self._strip(nearest, start, stop).copy()
        wood = self._as_lines(nearest.sighting.wood)
        in_frame = np.arange(start, stop) - round(nearest.travel)
        self._taken = stop
        lines = strip if self.along else strip.swapaxes(0, 1)
        return self._cutter.add(lines, wood[in_frame * len(wood) // self._length])

    def _strip(self, placed: _Placed, start: int, stop: int) -> Pixels:
        """Give these lines from one frame, each as far across as it lay at the middle."""
        first, end = start - round(placed.travel), stop - round(placed.travel)
        if self._sign > 0:
            first, end = self._length - end, self._length - first
        strip = self._view.strip(placed.sighting.pixels, self.along, first, end)
        if self._sign > 0:
            strip = cv2.flip(strip, -1)
        middles = [self._middle(one) for one in self._farthest]
        drifts = [one.drift - placed.drift for one in self._farthest]
        at_start, at_stop = np.interp([start, stop], middles, drifts)
        if max(abs(at_start), abs(at_stop)) < 0.5:
            return strip
        shear = np.eye(2, 3)
        shear[1 - self.along, [self.along, 2]] = (at_stop - at_start) / (stop - start), at_start
        return cv2.warpAffine(
            strip, shear, strip.shape[1::-1], None, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE
        )

    def _as_lines(self, mask: Array) -> Array:
        lines = mask if self.along else mask.T
        return lines[::-1, ::-1] if self._sign > 0 else lines


def _median(a: Pixels, b: Pixels, c: Pixels) -> Pixels:
    return cv2.max(cv2.min(a, b), cv2.min(cv2.max(a, b), c))
