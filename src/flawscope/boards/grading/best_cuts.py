"""The dynamic programme that finds the most valuable cuts. All lengths are whole numbers.

`earliest[grade_of[p], e]` is the earliest start of a piece of product p that ends at e.
`rates[p]` is that product's price for one unit of length.

A *state* says how many pieces of each rationed product a plan may have. `after[state, p]` is the
state that is left once a piece of p is cut: the same one if p is not rationed, an earlier one if
it is, and -1 if there may be none. The last state allows the most.

`before[state, s]` is the most that the wood before a piece starting at s can be worth.
`ending[e]` is the most that a plan whose last piece ends at e can be worth.
"""

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.compiled import kernel

_TIE = 1e-12
"""Values that differ by a smaller share than this are equal but for rounding."""


@kernel
def best_cuts(
    earliest: Array,
    grade_of: Array,
    shortest: Array,
    longest: Array,
    rates: Array,
    after: Array,
    kerf: int,
) -> Array:
    """Return rows of product, start and end, last piece first."""
    for row in earliest:  # what bars one end bars all later ones
        for end in range(1, len(row)):
            row[end] = max(row[end], row[end - 1])
    before = np.zeros((len(after), earliest.shape[1] + kerf))
    for state in range(len(after)):
        _fill_state(before, state, earliest, grade_of, shortest, longest, rates, after, kerf)
    return _trace_back(before, earliest, grade_of, shortest, longest, rates, after, kerf)


@kernel
def _fill_state(
    before: Array,
    state: int,
    earliest: Array,
    grade_of: Array,
    shortest: Array,
    longest: Array,
    rates: Array,
    after: Array,
    kerf: int,
) -> None:
    """Work out `before[state]`, once that is done for all earlier states."""
    size = earliest.shape[1]
    ending = np.zeros(size)
    # No piece ends in the block in which it starts, so each product's pass is a plain sweep.
    block = shortest.min()
    for block_start in range(1, size, block):
        high = min(block_start + block, size)
        for product in range(len(rates)):
            if after[state, product] < 0:
                continue
            length, rate = shortest[product], rates[product]
            low = max(block_start, length)
            if low >= high or high - 1 - length < earliest[grade_of[product], low]:
                continue  # no piece of this product can end in this block
            rest = before[after[state, product]]
            if longest[product] > length:
                row = earliest[grade_of[product]]
                _sweep_range(rest, ending, row, length, longest[product], rate, low, high)
                continue
            # With a fixed length, each end has just one start.
            first_start = low - length
            price = rate * length
            earliest_starts = earliest[grade_of[product], low:high]
            worth_before = rest[first_start:]
            best = ending[low:high]
            for i in range(len(best)):
                value = worth_before[i] + price if earliest_starts[i] <= first_start + i else 0.0
                best[i] = value if value > best[i] else best[i]
        worth = before[state]
        for end in range(block_start, high):
            worth[end + kerf] = max(worth[end + kerf - 1], ending[end])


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
    earliest: Array,
    grade_of: Array,
    shortest: Array,
    longest: Array,
    rates: Array,
    after: Array,
    kerf: int,
) -> Array:
    """Walk back from the board's far end, and find the pieces that gave `before` its values."""
    end = earliest.shape[1] - 1
    cuts = np.empty((end // shortest.min() + 1, 3), np.int64)
    count = 0
    state = len(after) - 1
    while end > 0 and before[state, end + kerf] > 0:
        # Of equal plans, take the one whose pieces come soonest.
        wanted = before[state, end + kerf] * (1 - _TIE)
        while before[state, end + kerf - 1] >= wanted:
            end -= 1
        best = 0.0
        for product in range(len(rates)):
            if after[state, product] < 0:
                continue
            first_start = max(earliest[grade_of[product], end], end - longest[product])
            for start in range(first_start, end - shortest[product] + 1):
                value = before[after[state, product], start] + rates[product] * (end - start)
                if value > best * (1 + _TIE):
                    best = value
                    cuts[count, 0], cuts[count, 1], cuts[count, 2] = product, start, end
        state = after[state, cuts[count, 0]]
        end = cuts[count, 1] - kerf
        count += 1
    return cuts[:count]
