"""Where on a board a piece of each grade may lie."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from flawscope.boards.grading.grade import MeasuredFace, Tally, tallies, unnamed, wide_faces
from flawscope.boards.grading.rules import Rules
from flawscope.boards.grading.saw import Saw
from flawscope.core.arrays import Array

PER_MM = 10
"""The planner's units in a millimetre."""


def units(millimetres: float) -> int:
    """A length in the planner's units."""
    return round(millimetres * PER_MM)


def earliest_starts(
    faces: Sequence[MeasuredFace], grades: Sequence[str | None], rules: Rules | None, saw: Saw
) -> Array:
    """Give, for each grade and each place where a piece may end, the earliest that it may start.

    The grade None is clear wood. A start also holds for every later end. Each piece may have
    another face as its better one.
    """
    last = max(units(min(face.board.length_mm for face in faces)) - units(saw.trim), 0)
    earliest = np.full((len(grades), last + 1), units(saw.trim), np.int32)
    counted = [list(tallies(face, rules, face.reported)) if rules else [] for face in faces]
    for row, grade in zip(earliest, grades, strict=True):
        if grade is None or rules is None:
            _bar(row, [_touching(face, face.reported) for face in faces], saw)
            continue
        rank = rules.grades.index(grade)
        barred = [_touching(face, unnamed(face, rules, face.reported)) for face in faces]
        as_the_better = []
        for face, its_tallies in zip(faces, counted, strict=True):
            for_worse = [tally for tally in its_tallies if tally.limit.face == "worse"]
            for_better = [tally for tally in its_tallies if tally.limit.face == "better"]
            barred += _barred(face, for_worse, rank)
            if for_better and any(face is wide for wide in wide_faces(faces)):
                starts = row.copy()
                _bar(starts, list(_barred(face, for_better, rank)), saw)
                as_the_better.append(np.maximum.accumulate(starts))
        if as_the_better:
            row[:] = np.min(as_the_better, axis=0)
        _bar(row, barred, saw)
    return earliest


def _barred(face: MeasuredFace, its_tallies: Sequence[Tally], rank: int) -> Iterator[Array]:
    """Yield pairs (a, b), (2, n): no piece of this grade may both start before a and end after b.

    A defect that breaks a limit by itself bars any piece that touches it. Towards a count or a
    sum, a defect belongs to the piece that holds its centre.
    """
    for limit, which, amounts, allowed in its_tallies:
        most = allowed[rank]
        if most == math.inf or not len(which):
            continue
        yield _touching(face, which[amounts > most])
        if limit.is_total and most >= 0:
            order = np.argsort(face.mm["along"][which], kind="stable")
            centres = face.mm["along"][which[order]]
            totals = np.cumsum(amounts[order])
            # Counting on from each defect, find the one that takes the total too far.
            too_far = np.searchsorted(totals, totals - amounts[order] + most, "right")
            runs = np.array([centres, np.append(centres, np.nan)[too_far]])
            yield runs[:, runs[1] <= runs[0] + (limit.window_mm or math.inf)]


def _touching(face: MeasuredFace, which: Array) -> Array:
    """The pairs that bar any piece which touches one of these defects."""
    return np.array([face.mm["end"][which], face.mm["start"][which]])


def _bar(row: Array, pairs: Sequence[Array], saw: Saw) -> None:
    """Raise the earliest starts in `row`, so that no piece spans one of the pairs."""
    start_before, end_after = np.hstack([np.zeros((2, 0)), *pairs])
    ends = np.maximum(np.round((end_after - saw.margin) * PER_MM).astype(int) + 1, 0)
    starts = np.round((start_before + saw.margin) * PER_MM).astype(np.int32)
    on_board = ends < len(row)
    np.maximum.at(row, ends[on_board], starts[on_board])
