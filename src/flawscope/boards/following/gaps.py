"""Cutting an endless strip of lines into boards, at the gaps between them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flawscope.boards.following import doubts
from flawscope.boards.following.belt_colour import BeltColour, in_columns
from flawscope.core.arrays import Array, Pixels

_WIDE_GAP, _NARROW_GAP = 1 / 2, 1 / 16
"""In board widths. A wide gap always parts boards; a narrow one needs the belt's colour."""
_FEWEST_BELT_LINES = 2
"""So many lines in the belt's colour are more than a flaw in the wood."""
_MARGIN = 1 / 4
"""In board widths: the belt that is kept beyond each end."""
_SHOWN_OF_ENDLESS = 4
"""In widths of the strip."""


class Cut(NamedTuple):
    """The picture of what lay between two gaps, and why it must not be judged."""

    pixels: Pixels
    doubt: str | None


@dataclass
class _Wood:
    """The wood since the last gap. Places are the numbers of lines."""

    start: int
    end: int
    width: float = 0
    """In lengths of a line."""
    doubt: str | None = None
    stands_out: bool = False
    """Whether its colour is plainly not the belt's."""
    belt_start: int = 0
    belt_end: int = 0
    belt_lines: int = 0
    """With `belt_start` and `belt_end`, the lines in the belt's colour since `end`."""
    is_refused: bool = False


class GapCutter:
    """Takes lines as they come, and gives pictures in which they follow along x (0) or y (1).

    `stretch` is how many times as long as wide a pixel is. Wood in the very first line gets the
    doubt `began`.
    """

    def __init__(self, *, along: int, stretch: float, began: str) -> None:
        self._along, self._stretch, self._began = along, stretch, began
        self._kept: list[Pixels] = []
        self._first = self._next = 0
        self._wood: _Wood | None = None
        self._belt = BeltColour()
        self._doubtful: dict[str, tuple[int, int]] = {}
        self._holes: list[int] = []

    def doubt(self, start: int, stop: int, why: str) -> None:
        """Let no wood be judged that lies in these lines, which are still to come."""
        earlier_start, earlier_stop = self._doubtful.get(why, (start, stop))
        if earlier_stop < self._next:
            earlier_start, earlier_stop = start, stop
        self._doubtful[why] = min(start, earlier_start), max(stop, earlier_stop)

    def expect_hole(self, line: int) -> None:
        """Note that a whole board could have passed unseen before this line, which is to come."""
        self._holes.append(line)

    def add(self, lines: Pixels, wood: Array) -> list[Cut]:
        """Take lines, which it keeps, with a row for each of a coarser mask of the wood."""
        cuts, taken, first = [], 0, self._next
        while self._holes and self._holes[0] < first + len(lines):
            hole = self._holes.pop(0) - first
            if hole > taken:
                cuts += self._take(lines[taken:hole], wood[taken:hole])
                taken = hole
            # Wood that touches the hole is in doubt, and its result stands for what was missed.
            if not wood[hole].any() and (self._wood is None or self._wood.end < self._next):
                cuts += [*self.finish(doubts.DROPPED), Cut(self._joined([lines]), doubts.MISSED)]
        return cuts + self._take(lines[taken:], wood[taken:])

    def finish(self, why: str) -> list[Cut]:
        """Give the last board. If no gap has followed it, it is in doubt."""
        if (wood := self._wood) is None:
            return []
        if wood.belt_lines < _FEWEST_BELT_LINES and self._next - wood.end < _MARGIN * wood.width:
            wood.doubt = wood.doubt or why
        return self._cut_at(self._next)

    def _take(self, lines: Pixels, wood: Array) -> list[Cut]:
        first, self._next = self._next, self._next + len(lines)
        self._kept.append(lines)
        lanes = in_columns(wood) > 0
        has_wood = np.asarray(lanes.any(axis=1))
        if self._wood is None and has_wood.any():
            self._learn_the_belt(first + int(has_wood.argmax()))
        is_like_belt, stands_out = self._belt.compare(lines, lanes)
        widths = lanes.mean(axis=1) * lines.shape[1] / self._stretch

        cuts = []
        kinds = np.column_stack([has_wood, is_like_belt])
        changes = np.flatnonzero((kinds[1:] != kinds[:-1]).any(axis=1)) + 1
        for start, stop in zip(
            [0, *changes.tolist()], [*changes.tolist(), len(lines)], strict=True
        ):
            is_belt = bool(is_like_belt[start] and self._wood and self._wood.stands_out)
            if has_wood[start] and not is_belt:
                cuts += self._meet_wood(first + start, first + stop)
                assert self._wood
                self._wood.width = max(self._wood.width, widths[start:stop].max())
                self._wood.stands_out |= bool(stands_out[start:stop].any())
            else:
                cuts += self._meet_gap(first + start, first + stop, is_belt=is_belt)
        return cuts + self._keep_within_bounds(lines.shape[1])

    def _meet_wood(self, start: int, stop: int) -> list[Cut]:
        cuts = []
        if (wood := self._wood) and wood.belt_lines >= _FEWEST_BELT_LINES:
            if wood.belt_lines >= _NARROW_GAP * wood.width:
                cuts = self._cut_at((wood.belt_start + wood.belt_end) // 2)
            else:
                wood.doubt = wood.doubt or doubts.TOO_CLOSE
        wood = self._wood = self._wood or _Wood(start, stop, doubt=None if start else self._began)
        # Lines that the board finder passed over in mid-board are part of the board too.
        for why, (first, last) in self._doubtful.items():
            if first < stop and min(start, wood.end) <= last:
                wood.doubt = wood.doubt or why
        wood.end, wood.belt_lines = stop, 0
        return cuts

    def _meet_gap(self, start: int, stop: int, *, is_belt: bool) -> list[Cut]:
        if (wood := self._wood) is None:
            return []
        if is_belt:
            wood.belt_start = wood.belt_start if wood.belt_lines else start
            wood.belt_end = stop
            wood.belt_lines += stop - start
        if stop - wood.end < _WIDE_GAP * wood.width:
            return []
        return self._cut_at(wood.end + int(_MARGIN * wood.width))

    def _cut_at(self, stop: int) -> list[Cut]:
        wood, self._wood = self._wood, None
        assert wood
        if wood.is_refused:
            self._forget_before(stop)
            return []
        margin = int(_MARGIN * wood.width)
        start, end = max(wood.start - margin, self._first), min(wood.end + margin, stop)
        parts = self._lines(start, end)
        if not wood.doubt:
            # The board finder needs to see belt beyond each end, so a narrow gap is drawn out.
            before = parts[0][:1].repeat(start - (wood.start - margin), axis=0)
            after = parts[-1][-1:].repeat(wood.end + margin - end, axis=0)
            parts = [before, *parts, after]
        self._forget_before(stop)
        return [Cut(self._joined(parts), wood.doubt)]

    def _keep_within_bounds(self, width: int) -> list[Cut]:
        wood, cuts = self._wood, []
        longest = min(doubts.LONGEST_IN_WIDTHS * width, doubts.MOST_PIXELS // width)
        if wood and not wood.is_refused and wood.end - wood.start > longest:
            wood.is_refused = True
            shown = self._lines(self._first, self._first + _SHOWN_OF_ENDLESS * width)
            cuts = [Cut(self._joined(shown), doubts.TOO_LONG)]
        if wood is None or wood.is_refused:
            self._forget_before(self._next - int(_WIDE_GAP * width / self._stretch) - 1)
        return cuts

    def _learn_the_belt(self, wood_start: int) -> None:
        """The mask is coarse, so only the first half of the lines before the wood is used."""
        if parts := self._lines(self._first, (self._first + wood_start) // 2):
            self._belt.learn(np.concatenate([in_columns(part) for part in parts]))

    def _lines(self, start: int, stop: int) -> list[Pixels]:
        parts, first = [], self._first
        for lines in self._kept:
            parts.append(lines[max(start - first, 0) : max(stop - first, 0)])
            first += len(lines)
        return [part for part in parts if len(part)]

    def _forget_before(self, line: int) -> None:
        self._kept, self._first = self._lines(line, self._next), max(line, self._first)

    def _joined(self, parts: list[Pixels]) -> Pixels:
        if self._along:
            return np.concatenate(parts)
        return np.ascontiguousarray(np.concatenate([part.swapaxes(0, 1) for part in parts], axis=1))
