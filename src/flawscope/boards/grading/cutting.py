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


def plan_cuts(
    faces: Sequence[MeasuredFace], products: Sequence[Product], rules: Rules | None, saw: Saw
) -> list[Piece]:
    """Pieces in order along the board. No other plan is worth more."""
    first = _units(saw.trim)
    last = _units(min(face.board.length_mm for face in faces)) - first
    if last <= first:
        return []
    grades = list({product.grade: None for product in products})
    earliest = np.full((len(grades), last + 1), first, np.int32)
    for row, (starts_before, ends_after) in zip(
        earliest, _barred(faces, rules, grades), strict=True
    ):
        ends = np.maximum(np.round((ends_after - saw.margin) * _PER_MM).astype(int) + 1, 0)
        starts = np.round((starts_before + saw.margin) * _PER_MM).astype(np.int32)
        np.maximum.at(row, ends[ends <= last], starts[ends <= last])

    shortest = np.array([_units(product.length_mm) for product in products])
    longest = np.array([_units(p.max_length_mm or p.length_mm) for p in products])
    rates = np.array([product.price for product in products]) / shortest
    needs = np.array([grades.index(product.grade) for product in products])
    cuts = _best_cuts(earliest, needs, shortest, longest, rates, _units(saw.kerf))
    return [
        Piece(
            products[p].name,
            start / _PER_MM,
            end / _PER_MM,
            round(float(rates[p]) * (end - start), 6),
        )
        for p, start, end in cuts[::-1].tolist()
    ]


def _units(millimetres: float) -> int:
    return round(millimetres * _PER_MM)


def _barred(
    faces: Sequence[MeasuredFace], rules: Rules | None, grades: list[str | None]
) -> list[Array]:
    """For each grade, pairs (a, b), as (2, n): no piece may both start before a and end after b.

    A defect that breaks a limit by itself bars any piece that touches it. Towards a count or a
    sum, a defect belongs to the piece that holds its centre.
    """
    barred: list[list[Array]] = [[np.zeros((2, 0))] for _ in grades]
    for face in faces:
        spans = np.array([face.mm["end"], face.mm["start"]])
        if None in grades:
            barred[grades.index(None)].append(spans[:, face.reported])
        if rules is None:
            continue
        for limit, which, amounts, allowed in tallies(face, rules, face.reported):
            order = np.argsort(face.mm["along"][which], kind="stable")
            places, running = face.mm["along"][which[order]], np.cumsum(amounts[order])
            for pairs, grade in zip(barred, grades, strict=True):
                most = math.inf if grade is None else allowed[rules.grades.index(grade)]
                if most == math.inf:
                    continue
                pairs.append(spans[:, which[amounts > most]])
                if limit.is_total and most >= 0:
                    over = np.searchsorted(running, running - amounts[order] + most, "right")
                    runs = np.array([places, np.append(places, np.nan)[over]])
                    pairs.append(runs[:, runs[1] <= runs[0] + (limit.window_mm or math.inf)])
    return [np.hstack(pairs) for pairs in barred]


@kernel
def _best_cuts(
    earliest: Array, needs: Array, shortest: Array, longest: Array, rates: Array, kerf: int
) -> Array:
    """Rows of product, start and end, last piece first.

    `earliest[needs[p], e]` is the earliest start of a piece of product p that ends at e.
    `before[s]` is the most that the wood before a piece starting at s can be worth.
    """
    size = earliest.shape[1]
    for row in earliest:  # what bars one end bars all later ones
        for end in range(1, size):
            row[end] = max(row[end], row[end - 1])
    before, ending = np.zeros(size + kerf), np.zeros(size)
    # No piece ends in the block in which it starts, so each product's pass is a plain sweep.
    block = shortest.min()
    for low in range(1, size, block):
        high = min(low + block, size)
        for p in range(len(rates)):
            start = max(low, shortest[p])
            if start >= high or high - 1 - shortest[p] < earliest[needs[p], start]:
                continue
            if longest[p] > shortest[p]:
                _sweep_range(
                    before,
                    ending,
                    earliest[needs[p]],
                    shortest[p],
                    longest[p],
                    rates[p],
                    start,
                    high,
                )
                continue
            origin, price = start - shortest[p], rates[p] * shortest[p]
            bounds, worth, best = (
                earliest[needs[p], start:high],
                before[origin:],
                ending[start:high],
            )
            for i in range(len(best)):
                value = worth[i] + price if bounds[i] <= origin + i else 0.0
                best[i] = value if value > best[i] else best[i]
        for end in range(low, high):
            before[end + kerf] = max(before[end + kerf - 1], ending[end])
    return _trace_back(before, ending, earliest, needs, shortest, longest, rates, kerf)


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
    """The best start for each end from `low` to `high`, by a sliding-window maximum."""
    next_start = max(earliest[low], low - longest)
    starts, gains = np.empty(high - next_start, np.int64), np.empty(high - next_start)
    head = tail = 0
    for end in range(low, high):
        while next_start <= end - shortest:
            gain = before[next_start] - rate * next_start
            while tail > head and gains[tail - 1] <= gain:
                tail -= 1
            starts[tail], gains[tail] = next_start, gain
            tail, next_start = tail + 1, next_start + 1
        while head < tail and starts[head] < max(earliest[end], end - longest):
            head += 1
        if head < tail:
            ending[end] = max(ending[end], gains[head] + rate * end)


@kernel
def _trace_back(
    before: Array,
    ending: Array,
    earliest: Array,
    needs: Array,
    shortest: Array,
    longest: Array,
    rates: Array,
    kerf: int,
) -> Array:
    cuts, count = np.empty((len(ending) // shortest.min() + 1, 3), np.int64), 0
    end = len(ending) - 1
    while end > 0 and before[end + kerf] > 0:
        # Of equal plans, take the one whose pieces come soonest.
        wanted = before[end + kerf] * (1 - 1e-12)
        while before[end + kerf - 1] >= wanted:
            end -= 1
        best = 0.0
        for p in range(len(rates)):
            for start in range(
                max(earliest[needs[p], end], end - longest[p]), end - shortest[p] + 1
            ):
                value = before[start] + rates[p] * (end - start)
                if value > best * (1 + 1e-12):
                    best, cuts[count, 0], cuts[count, 1], cuts[count, 2] = value, p, start, end
        end = cuts[count, 1] - kerf
        count += 1
    return cuts[:count]
