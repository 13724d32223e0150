"""The most valuable cross-cut plan for one board, in tenths of a millimetre."""

import math
from collections.abc import Sequence

import numpy as np

from flawscope.boards.grading.best_cuts import Demand, best_cuts
from flawscope.boards.grading.grade import MeasuredFace, wide_faces
from flawscope.boards.grading.products import Product
from flawscope.boards.grading.rules import Rules
from flawscope.boards.grading.saw import Saw
from flawscope.boards.grading.usable_wood import PER_MM, earliest_starts, units
from flawscope.core.arrays import Array
from flawscope.core.results import Piece

_MOST_CELLS = 2_600_000
"""States times places in the planner's table: 64 states on a 4 m board, at 20 MB a copy."""


def plan_cuts(
    faces: Sequence[MeasuredFace], products: Sequence[Product], rules: Rules | None, saw: Saw
) -> list[Piece]:
    """Return the pieces in order along the board, with no more of a product than its quantity.

    No other plan is worth more, unless very many quantities run out on this one board.
    """
    width_mm = min(face.board.width_mm for face in wide_faces(faces))
    products = [p for p in products if p.quantity != 0 and (p.width_mm or 0) <= width_mm]
    if not products:
        return []
    grades = list(dict.fromkeys(product.grade for product in products))
    earliest = np.maximum.accumulate(earliest_starts(faces, grades, rules, saw), axis=1)
    demands = [_demand(product, earliest[grades.index(product.grade)]) for product in products]
    wanted = np.array([product.quantity or math.inf for product in products], float)
    kerf = units(saw.kerf)

    pieces = []
    rationed = np.zeros(len(products), bool)
    while True:
        # Rationing multiplies the work, so it is kept for products that prove to need it.
        cuts = best_cuts(demands, _states(wanted, rationed), kerf)
        too_many = np.bincount([cut.product for cut in cuts], minlength=len(products)) > wanted
        rationed |= too_many
        if too_many.any() and np.prod(wanted[rationed] + 1) * earliest.shape[1] <= _MOST_CELLS:
            continue
        for product, start, end in cuts:
            if not wanted[product]:
                break
            wanted[product] -= 1
            price = round(demands[product].rate * (end - start), 6)
            pieces.append(Piece(products[product].name, start / PER_MM, end / PER_MM, price))
        if not too_many.any():
            return pieces
        # The table would be too large. Keep the pieces up to the first spare one; plan the rest.
        np.maximum(earliest, units(pieces[-1].end_mm) + kerf, out=earliest)
        rationed = wanted == 0


def _demand(product: Product, earliest: Array) -> Demand:
    shortest = units(product.length_mm)
    longest = units(product.max_length_mm or product.length_mm)
    return Demand(shortest, longest, product.price / shortest, earliest)


def _states(wanted: Array, rationed: Array) -> Array:
    """Make the table `after` of `best_cuts`. A state's digits count the rationed products."""
    bases = wanted[rationed].astype(int) + 1
    states = np.arange(bases.prod())
    after = np.repeat(states[:, None], len(wanted), axis=1)
    step = 1
    for product, base in zip(np.flatnonzero(rationed), bases, strict=True):
        after[:, product] = np.where(states // step % base > 0, states - step, -1)
        step *= base
    return after
