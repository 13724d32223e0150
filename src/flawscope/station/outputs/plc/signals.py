"""What a PLC sees, whichever protocol it speaks, and how a result becomes that."""

from collections.abc import Sequence
from typing import NamedTuple

from flawscope.core.results import REJECT, BoardResult, MeasuredBoard, Outcome, Result

OUTCOME_CODES: dict[Outcome, int] = {
    "pass": 1,
    "review": 2,
    "fail": 3,
    "not_judged": 4,
    "graded": 5,
    "found": 6,
}
REGISTER_VALUES = 2**16
MOST_PIECES = 2000
"""A board of 20 m, cut into the shortest pieces that a product may have."""

_TENTHS_PER_MM = 10


class Cut(NamedTuple):
    """One piece of a cut plan, in tenths of a millimetre from the board's end."""

    start: int
    end: int
    product: int
    """Its place in the list of products, from 1."""


class Report(NamedTuple):
    """One result in a PLC's terms. All is zero while there is none."""

    number: int = 0
    part_number: int = 0
    outcome: int = 0
    passed: bool = False
    grade: int = 0
    length: int = 0
    """The board's, in tenths of a millimetre."""
    cuts: tuple[Cut, ...] = ()
    end_out_of_view: bool = False


NOTHING = Report()
NOT_JUDGED = Report(outcome=OUTCOME_CODES["not_judged"])


class Signals(NamedTuple):
    """Everything that a PLC can read, at one moment."""

    trigger: bool
    acknowledge: bool
    part_number: int
    ready: bool
    busy: bool
    fault: bool
    heartbeat: int
    missed: int
    report: Report

    @property
    def valid(self) -> bool:
        """Whether `report` holds a result."""
        return self.report != NOTHING


class Untellable(Exception):
    """A result that the registers cannot hold in full. The message says why."""


def report_of(result: Result | None, grades: Sequence[str], products: Sequence[str]) -> Report:
    """Put a result in a PLC's terms, as yet without its numbers. Reject follows the last grade."""
    if result is None or result.outcome == "not_judged":
        return NOT_JUDGED
    outcome = OUTCOME_CODES[result.outcome]
    if not isinstance(result, BoardResult):
        return Report(outcome=outcome, passed=result.outcome == "pass")
    if len(result.pieces) > MOST_PIECES:
        raise Untellable(f"its cut plan has more than the {MOST_PIECES} pieces that a PLC can read")
    end_out_of_view = _has_an_end_out_of_view(result)
    if result.pieces and end_out_of_view:
        raise Untellable("an end is out of view, so a saw could not tell where its cuts lie")
    return Report(
        end_out_of_view=end_out_of_view,
        outcome=outcome,
        passed=result.outcome == "graded" and not result.rejected,
        grade=0 if result.grade is None else _place(result.grade, [*grades, REJECT], "grade"),
        length=_tenths(result.board.length_mm) if isinstance(result.board, MeasuredBoard) else 0,
        cuts=tuple(
            Cut(_tenths(p.start_mm), _tenths(p.end_mm), _place(p.product, products, "product"))
            for p in result.pieces
        ),
    )


def _has_an_end_out_of_view(face: BoardResult) -> bool:
    """Only the grading tells of the board's other faces."""
    is_cut_off = isinstance(face.board, MeasuredBoard) and not face.board.ends_in_view
    return is_cut_off or bool(face.grading and face.grading.is_for_a_stretch)


def _place(name: str, names: Sequence[str], what: str) -> int:
    if name not in names:
        raise Untellable(f"the {what} '{name}' has no number, as the station started without it")
    return names.index(name) + 1


def _tenths(millimetres: float) -> int:
    return round(millimetres * _TENTHS_PER_MM)
