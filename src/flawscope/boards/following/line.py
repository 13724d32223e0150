"""Boards under a line camera, whose frames abut."""

import numpy as np

from flawscope.boards.following import doubts
from flawscope.boards.following.gaps import Cut, GapCutter
from flawscope.boards.following.lookout import Lookout
from flawscope.boards.following.view import shrink
from flawscope.boards.rig import Rig
from flawscope.core.arrays import Array, Pixels, Scale

_FEWEST_LINES = 32
"""In a quarter of the window."""
_SHORTEST_BOARD = 1 / 2
"""Of the lines' width. Fewer lost lines than that hide no whole board."""


class LineCamera:
    """Looks for wood in a window that slides over the lines, and cuts them at the gaps.

    The window is about half as long as the lines are wide. The board finder is surest in its
    middle half, so that is handed on each time.
    """

    def __init__(self, first: Pixels, rig: Rig | None, scale: Scale, *, along: int) -> None:
        self._along = along
        region = rig and (rig.region_x if along else rig.region_y)
        self._region = slice(*region) if region else slice(None)
        self._width = first.shape[along]
        self._quarter = max(self._width // 8, _FEWEST_LINES)
        stretch = scale[along] / scale[1 - along]
        self._cutter = GapCutter(along=along, stretch=stretch, began=doubts.BEGAN)
        self._lookout = Lookout(starts_empty=False)
        self._waiting: list[Pixels] = []
        self._waiting_lines = 0
        self._handed_on = 0
        """How many of the waiting lines the cutter has."""
        self._received = self._lines_a_frame = 0
        self._shortest_board = _SHORTEST_BOARD * self._width / stretch

    def note_dropped_frames(self, count: int) -> None:
        """Put the wood on either side of the missing lines in doubt."""
        # The mask is coarse, so it may stop short of the seam where the wood does not.
        slack = self._quarter // 2
        self._cutter.doubt(self._received - slack, self._received + slack, doubts.DROPPED)
        if count * self._lines_a_frame >= self._shortest_board:
            self._cutter.expect_hole(self._received)

    def add(self, pixels: Pixels) -> list[Cut]:
        """Take in the next frame."""
        lines = self._as_lines(pixels)
        self._received += len(lines)
        self._lines_a_frame = len(lines)
        self._waiting.append(lines.copy())
        self._waiting_lines += len(lines)
        if self._waiting_lines < 4 * self._quarter:
            return []
        left, cuts = np.concatenate(self._waiting), []
        while len(left) >= 4 * self._quarter:
            cuts += self._hand_on(left[: 4 * self._quarter], 3 * self._quarter)
            left, self._handed_on = left[2 * self._quarter :], self._quarter
        self._waiting, self._waiting_lines = [left], len(left)
        return cuts

    def finish(self) -> list[Cut]:
        """Give what is left."""
        cuts = []
        if self._waiting_lines > self._handed_on:
            left = np.concatenate(self._waiting)
            cuts = self._hand_on(left.take(range(4 * self._quarter), 0, mode="clip"), len(left))
        return cuts + self._cutter.finish(doubts.ENDED)

    def _hand_on(self, window: Pixels, stop: int) -> list[Cut]:
        small, _ = shrink(np.ascontiguousarray(window[:, self._region]))
        wood = self._lookout.find_wood(small, along=1)  # here the lines are always rows
        lines = window[self._handed_on : stop].copy()
        cuts = self._cutter.add(lines, self._over_whole_lines(wood)[self._handed_on : stop])
        if not wood.any() and (stranger := self._lookout.stranger(small, window)) is not None:
            cuts.append(Cut(np.ascontiguousarray(self._as_lines(stranger)), doubts.NOT_A_BOARD))
        return cuts

    def _over_whole_lines(self, wood: Array) -> Array:
        """Give the small mask of the region with a row for each line, and no wood beside it."""
        start, stop, _ = self._region.indices(self._width)
        beside = np.array([start, self._width - stop]) * wood.shape[1] // (stop - start)
        rows = np.arange(4 * self._quarter) * len(wood) // (4 * self._quarter)
        return np.pad(wood, ((0, 0), beside.tolist()))[rows]

    def _as_lines(self, pixels: Pixels) -> Pixels:
        return pixels if self._along else pixels.swapaxes(0, 1)
