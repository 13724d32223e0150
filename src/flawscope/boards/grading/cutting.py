"""The most valuable cross-cut plan, by dynamic programming over tenths of a millimetre."""

import math
from collections.abc import Sequence

import numpy as np

from flawscope.boards.grading.grade import MeasuredFace, tallies
from flawscope.boards.grading.products import Product
from flawscope.boards.grading.rules import Rules
from flawscope.boards.grading.saw import Saw
from flawscope.core.arrays import Array
from flawscope.core.compiled import kernel
from flawscope.core.results import Piece

_PER_MM = 10
"""The planner's units in a millimetre."""
_TIE = 1e-12
"""Values that differ by a smaller share than this are equal but for rounding."""


def plan_cuts(
    faces: Sequence[MeasuredFace], products: Sequence[Product], rules: Rules | None, saw: Saw
) -> list[Piece]:
    """Return the pieces in order along the board. No other plan is worth more."""
    first = _units(saw.trim)
    last = _units(min(face.board.length_mm for face in faces)) - first
    if last <= first:
        return []
    grades = list(dict.fromkeys(product.grade for product in products))
    earliest = np.full((len(grades), last + 1), first, np.int32)
    for row, (start_before, end_after) in zip(earliest, _barred(faces, rules, grades), strict=True):
        # A piece that reaches one of `ends` must start at the matching one of `starts`, or later.
        ends = np.maximum(np.round((end_after - saw.margin) * _PER_MM).astype(int) + 1, 0)
        starts = np.round((start_before + saw.margin) * _PER_MM).astype(np.int32)
        on_board = ends <= last
        np.maximum.at(row, ends[on_board], starts[on_board])

    shortest = np.array([_units(product.length_mm) for product in products])
    longest = np.array([_units(product.max_length_mm or product.length_mm) for product in products])
    rates = np.array([product.price for product in products]) / shortest
    grade_of = np.array([grades.index(product.grade) for product in products])
    cuts = _best_cuts(earliest, grade_of, shortest, longest, rates, _units(saw.kerf))
    pieces = []
    for product, start, end in cuts[::-1].tolist():
        price = round(float(rates[product]) * (end - start), 6)
        pieces.append(Piece(products[product].name, start / _PER_MM, end / _PER_MM, price))
    return pieces


def _units(millimetres: float) -> int:
    return round(millimetres * _PER_MM)


def _barred(
    faces: Sequence[MeasuredFace], rules: Rules | None, grades: list[str | None]
) -> list[Array]:
    """List each grade's pairs (a, b), (2, n): no piece may both start before a and end after b.

    A defect that breaks a limit by itself bars any piece that touches it. Towards a count or a
    sum, a defect belongs to the piece that holds its centre. The grade None is clear wood.
    """
    barred: dict[str | None, list[Array]] = {grade: [np.zeros((2, 0))] for grade in grades}
    for face in faces:
        touching = np.array([face.mm["end"], face.mm["start"]])
        if None in barred:
            barred[None].append(touching[:, face.reported])
        if rules is None:
            continue
        for limit, which, amounts, allowed in tallies(face, rules, face.reported):
            order = np.argsort(face.mm["along"][which], kind="stable")
            centres = face.mm["along"][which[order]]
            totals = np.cumsum(amounts[order])
            totals_before = totals - amounts[order]
            for grade, pairs in barred.items():
                most = math.inf if grade is None else allowed[rules.grades.index(grade)]
                if most == math.inf:
                    continue
                pairs.append(touching[:, which[amounts > most]])
                if limit.is_total and most >= 0:
                    # Counting on from each defect, find the one that takes the total too far.
                    too_far = np.searchsorted(totals, totals_before + most, "right")
                    runs = np.array([centres, np.append(centres, np.nan)[too_far]])
                    in_one_window = runs[1] <= runs[0] + (limit.window_mm or math.inf)
                    pairs.append(runs[:, in_one_window])
    return [np.hstack(pairs) for pairs in barred.values()]


@kernel
def _best_cuts(
    earliest: Array, grade_of: Array, shortest: Array, longest: Array, rates: Array, kerf: int
) -> Array:
    """Return rows of product, start and end, last piece first.

    `earliest[grade_of[p], e]` is the earliest start of a piece of product p that ends at e.
    `rates[p]` is that product's price for one unit of length.
    `before[s]` is the most that the wood before a piece starting at s can be worth.
    `ending[e]` is the most that a plan whose last piece ends at e can be worth.
    """
    size = earliest.shape[1]
    for row in earliest:  # what bars one end bars all later ones
        for end in range(1, size):
            row[end] = max(row[end], row[end - 1])
    before = np.zeros(size + kerf)
    ending = np.zeros(size)
    # No piece ends in the block in which it starts, so each product's pass is a plain sweep.
    block = shortest.min()
    for block_start in range(1, size, block):
        high = min(block_start + block, size)
        for product in range(len(rates)):
            length, rate = shortest[product], rates[product]
            low = max(block_start, length)
            if low >= high or high - 1 - length < earliest[grade_of[product], low]:
                continue  # no piece of this product can end in this block
            if longest[product] > length:
                row = earliest[grade_of[product]]
                _sweep_range(before, ending, row, length, longest[product], rate, low, high)
                continue
            # With a fixed length, each end has just one start.
            first_start = low - length
            price = rate * length
            earliest_starts = earliest[grade_of[product], low:high]
            worth_before = before[first_start:]
            best = ending[low:high]
            for i in range(len(best)):
                value = worth_before[i] + price if earliest_starts[i] <= first_start + i else 0.0
                best[i] = value if value > best[i] else best[i]
        for end in range(block_start, high):
            before[end + kerf] = max(before[end + kerf - 1], ending[end])
    return _trace_back(before, ending, earliest, grade_of, shortest, longest, rates, kerf)


@kernel
def _sweep_range(
    before: Array,
    ending: Array,
    earliest: Array,
    shortest: int,
    longest: int,
    rate: float,
    low: int,
    high: int,
) -> None:
    """Raise `ending` from `low` to `high` with a product whose length may vary.

    The best start for each end is a sliding-window maximum. From `head` to `tail`, a queue holds
    the starts that may yet be the best, with their gains falling.
    """
    next_start = max(earliest[low], low - longest)
    starts = np.empty(high - next_start, np.int64)
    gains = np.empty(high - next_start)
    head = tail = 0
    for end in range(low, high):
        while next_start <= end - shortest:
            gain = before[next_start] - rate * next_start
            while tail > head and gains[tail - 1] <= gain:
                tail -= 1
            starts[tail] = next_start
            gains[tail] = gain
            tail += 1
            next_start += 1
        while head < tail and starts[head] < max(earliest[end], end - longest):
            head += 1
        if head < tail:
            ending[end] = max(ending[end], gains[head] + rate * end)


@kernel
def _trace_back(
    before: Array,
    ending: Array,
    earliest: Array,
    grade_of: Array,
    shortest: Array,
    longest: Array,
    rates: Array,
    kerf: int,
) -> Array:
    """Walk back from the board's far end, and find the pieces that gave `before` its values."""
    cuts = np.empty((len(ending) // shortest.min() + 1, 3), np.int64)
    count = 0
    end = len(ending) - 1
    while end > 0 and before[end + kerf] > 0:
        # Of equal plans, take the one whose pieces come soonest.
        wanted = before[end + kerf] * (1 - _TIE)
        while before[end + kerf - 1] >= wanted:
            end -= 1
        best = 0.0
        for product in range(len(rates)):
            first_start = max(earliest[grade_of[product], end], end - longest[product])
            for start in range(first_start, end - shortest[product] + 1):
                value = before[start] + rates[product] * (end - start)
                if value > best * (1 + _TIE):
                    best = value
                    cuts[count, 0], cuts[count, 1], cuts[count, 2] = product, start, end
        end = cuts[count, 1] - kerf
        count += 1
    return cuts[:count]
