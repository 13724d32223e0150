"""Grades and cut plans from the model against those from the labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NotRequired, TypedDict

import numpy as np

from flawscope.boards.grading.decisions import Decisions
from flawscope.core.curves import Rate
from flawscope.core.results import BoardResult, MeasuredDefect, Piece


class AgreementMeasures(TypedDict):
    """The figures for grades are there with rules, and that for value with products."""

    boards: int
    undecided: int
    on_grade: NotRequired[float | None]
    grades: NotRequired[list[str]]
    confusion: NotRequired[list[list[int]]]
    """A row for each grade by the labels, and a column for each by the model."""
    on_value: NotRequired[float | None]


@dataclass(frozen=True)
class Agreement:
    """For each board that was decided both ways, what its labels give and what the model gave."""

    decisions: Decisions
    pairs: list[tuple[BoardResult, BoardResult]]
    undecided: int
    """How many were not judged, or went to review, by their labels or by the model."""

    def measures(self) -> AgreementMeasures:
        """Say how many boards are on grade, and how much of their value is kept."""
        measures = AgreementMeasures(boards=len(self.pairs), undecided=self.undecided)
        if rules := self.decisions.rules:
            names = rules.names
            confusion = np.zeros((len(names), len(names)), int)
            for truth, said in self.pairs:
                confusion[names.index(str(truth.grade)), names.index(str(said.grade))] += 1
            measures["on_grade"] = Rate(int(np.trace(confusion)), len(self.pairs)).value
            measures["grades"] = names
            measures["confusion"] = confusion.tolist()
        if self.decisions.products:
            possible = sum(truth.value or 0 for truth, _ in self.pairs)
            kept = sum(
                piece.price
                for truth, said in self.pairs
                for piece in said.pieces
                if self._can_be_sold(piece, truth)
            )
            measures["on_value"] = kept / possible if possible else None
        return measures

    def _can_be_sold(self, piece: Piece, truth: BoardResult) -> bool:
        """Whether the labelled defects in a piece let it be sold as its product."""
        inside = [
            defect
            for defect in truth.defects
            if isinstance(defect, MeasuredDefect)
            and defect.start_mm < piece.end_mm
            and defect.end_mm > piece.start_mm
        ]
        needed = next(p.grade for p in self.decisions.products if p.name == piece.product)
        rules = self.decisions.rules
        if not inside or needed is None or rules is None:
            return not inside
        graded = Decisions(rules).decide(replace(truth, defects=[*inside]))
        return graded.grade in rules.grades[: rules.grades.index(needed) + 1]


def compare(decisions: Decisions, pairs: Sequence[tuple[BoardResult, BoardResult]]) -> Agreement:
    """Decide each board twice: as it was labelled, and as it was found."""
    decided = [(decisions.decide(truth), decisions.decide(said)) for truth, said in pairs]
    judged = [pair for pair in decided if all(one.outcome in ("graded", "found") for one in pair)]
    return Agreement(decisions, judged, len(pairs) - len(judged))
