"""Grades and cut plans from the model against those from the labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from flawscope.boards.grading.decisions import Decisions
from flawscope.core.curves import Rate
from flawscope.core.results import BoardResult, MeasuredDefect, Piece


@dataclass(frozen=True)
class Agreement:
    """For each board that could be measured, what its labels give and what the model gave."""

    decisions: Decisions
    pairs: list[tuple[BoardResult, BoardResult]]
    undecided: int

    def measures(self) -> dict[str, Any]:
        """On grade, with a confusion table whose rows are the labels' grades; and on value."""
        measures: dict[str, Any] = {"boards": len(self.pairs), "undecided": self.undecided}
        if rules := self.decisions.rules:
            table = np.zeros((len(rules.names),) * 2, int)
            for pair in self.pairs:
                table[*(rules.names.index(str(result.grade)) for result in pair)] += 1
            on_grade = Rate(int(np.trace(table)), len(self.pairs))
            measures |= {
                "on_grade": on_grade.value,
                "grades": rules.names,
                "confusion": table.tolist(),
            }
        if self.decisions.products:
            possible = sum(truth.value or 0 for truth, _ in self.pairs)
            kept = sum(
                p.price for truth, said in self.pairs for p in said.pieces if self._holds(p, truth)
            )
            measures["on_value"] = kept / possible if possible else None
        return measures

    def _holds(self, piece: Piece, truth: BoardResult) -> bool:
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
        [graded] = Decisions(rules).apply([replace(truth, defects=[*inside])])
        assert isinstance(graded, BoardResult)
        return rules.names.index(str(graded.grade)) <= rules.names.index(needed)


def compare(decisions: Decisions, pairs: Sequence[tuple[BoardResult, BoardResult]]) -> Agreement:
    """Decide each pair of a board as labelled and as found."""
    decided = []
    for pair in pairs:
        truth, said = decisions.apply(pair)
        if isinstance(truth, BoardResult) and isinstance(said, BoardResult):
            decided += [(truth, said)] * (truth.grade is not None or truth.value is not None)
    return Agreement(decisions, decided, len(pairs) - len(decided))
