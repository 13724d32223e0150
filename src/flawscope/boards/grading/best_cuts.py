"""The dynamic programme that finds the most valuable cuts. All lengths are whole numbers.

A *state* says how many pieces of each rationed product a plan may have. The last allows the most.

`before[state, s]` is the most that the wood before a piece starting at s can be worth.
`ending[state, e]` is the most that a plan whose last piece ends at e can be worth.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from flawscope.core.arrays import Array

_TIE = 1e-12
"""Values that differ by a smaller share than this are equal but for rounding."""


class Demand(NamedTuple):
    """A product as the planner sees it."""

    shortest: int
    longest: int
    rate: float
    """The price of one unit of length."""
    earliest: Array
    """For each place, the earliest start of a piece that ends there. It never falls."""


class Cut(NamedTuple):
    """A piece of the product with this index."""

    product: int
    start: int
    end: int


def best_cuts(demands: Sequence[Demand], after: Array, kerf: int) -> list[Cut]:
    """Return the most valuable pieces, in order along the board.

    `after[state, p]` is the state that is left once a piece of product p is cut: the same one if p
    is not rationed, an earlier one if it is, and -1 if there may be none.
    """
    return _trace_back(_worth_before(demands, after, kerf), demands, after, kerf)


def _worth_before(demands: Sequence[Demand], after: Array, kerf: int) -> Array:
    """Work out `before` along the board, a stretch at a time, for all states at once."""
    size = len(demands[0].earliest)
    ending = np.zeros((len(after), size))
    before = np.zeros((len(after) + 1, size + kerf))
    before[-1] = -np.inf  # the state -1
    tried_to = [demand.shortest for demand in demands]
    known = 0
    while known < size - 1:
        # `before` is known for every piece that ends less than its own length further on.
        for product, demand in enumerate(demands):
            low, high = tried_to[product], min(known + 1 + kerf + demand.shortest, size)
            if low == known + 1 < high:
                _try_product(before, after[:, product], ending, demand, low, high)
                tried_to[product] = high
        reach = min(*tried_to, size)
        ending[:, known] = before[:-1, known + kerf]
        stretch = ending[:, known:reach]
        np.maximum.accumulate(stretch, axis=1, out=before[:-1, known + kerf : reach + kerf])
        known = reach - 1
    return before


def _try_product(
    before: Array, states_left: Array, ending: Array, demand: Demand, low: int, high: int
) -> None:
    """Raise `ending` from `low` up to `high`, where a piece of this product does better."""
    shortest, longest, rate, earliest = demand
    while low < high:
        first_start = int(earliest[low])
        if low < first_start + shortest:
            low = first_start + shortest
            continue
        # Up to `stop`, all ends have this same earliest start.
        stop = low + int(earliest[low:high].searchsorted(earliest[low], "right"))
        start = max(first_start, low - longest)
        worth = before[states_left, start : stop - shortest]
        if longest == shortest:
            worth += rate * shortest
        else:
            worth -= rate * np.arange(start, stop - shortest, dtype=float)
            worth = _trailing_maxima(worth, width=longest - shortest + 1, count=stop - low)
            worth += rate * np.arange(low, stop, dtype=float)
        np.maximum(ending[:, low:stop], worth, out=ending[:, low:stop])
        low = stop


def _trailing_maxima(values: Array, *, width: int, count: int) -> Array:
    """For each of the last `count` columns, give the maximum of the `width` that end with it."""
    if count < width:  # the columns that are in every window can stand as one
        columns = values.shape[1]
        left, shared, right = np.hsplit(values, [max(columns - width, 0), columns - count + 1])
        values = np.hstack([left, shared.max(axis=1, keepdims=True), right])
        width -= shared.shape[1] - 1
    covered, spare = 1, np.empty_like(values)
    while covered < min(width, values.shape[1]):  # each pass doubles the window
        shift = min(covered, width - covered)
        spare[:, :shift] = values[:, :shift]
        np.maximum(values[:, shift:], values[:, :-shift], out=spare[:, shift:])
        values, spare, covered = spare, values, covered + shift
    return values[:, -count:]


def _trace_back(before: Array, demands: Sequence[Demand], after: Array, kerf: int) -> list[Cut]:
    """Walk back from the board's far end, and find the pieces that gave `before` its values."""
    cuts = []
    state, end = len(after) - 1, len(demands[0].earliest) - 1
    while end > 0 and before[state, end + kerf] > 0:
        # Of equal plans, take the one whose pieces come soonest.
        wanted = before[state, end + kerf] * (1 - _TIE)
        end = int(np.searchsorted(before[state], wanted)) - kerf
        cut = _last_piece(before, demands, after[state], end)
        cuts.append(cut)
        state, end = after[state, cut.product], cut.start - kerf
    return cuts[::-1]


def _last_piece(before: Array, demands: Sequence[Demand], states_left: Array, end: int) -> Cut:
    """Find the best piece that ends at `end`; of equal ones, the first product's longest."""
    best, best_worth = Cut(0, end, end), 0.0
    for product, (shortest, longest, rate, earliest) in enumerate(demands):
        first_start = max(int(earliest[end]), end - longest)
        if first_start > end - shortest:
            continue
        starts = np.arange(first_start, end - shortest + 1)
        worth = before[states_left[product], starts] + rate * (end - starts)
        if (most := worth.max()) > best_worth * (1 + _TIE):
            start = starts[np.argmax(worth * (1 + _TIE) >= most)]
            best, best_worth = Cut(product, int(start), end), most
    return best
