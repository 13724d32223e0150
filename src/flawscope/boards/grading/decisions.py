"""Giving results their grade and cut plan, whether they are fresh or were saved."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from flawscope.boards.frame_gaps import frame_before_a_gap
from flawscope.boards.grading.grade import MeasuredFace, grade
from flawscope.boards.grading.products import Product
from flawscope.boards.grading.rules import Rules
from flawscope.boards.grading.saw import Saw
from flawscope.core.errors import FlawscopeError
from flawscope.core.results import BoardOutcome, BoardResult, Failure, Grading, Piece

_WITHHELD = "No grade or cuts: "
_LENGTH_SLACK_MM, _LENGTH_SLACK_SHARE = 10, 0.02
"""By both of these together, the faces of one board may differ in length."""


@dataclass(frozen=True)
class _Decision:
    """What all the faces of one board are given."""

    withheld: str | None = None
    """Why the board is not judged."""
    grade: str | None = None
    grading: Grading | None = None
    pieces: list[Piece] = field(default_factory=list)
    value: float | None = None
    yield_share: float | None = None

    @property
    def outcome(self) -> BoardOutcome:
        if self.withheld:
            return "not_judged"
        return "found" if self.grade is None else "graded"

    def given_to(self, face: BoardResult) -> BoardResult:
        """The face with this decision in place of any earlier one."""
        messages = [message for message in face.messages if not message.startswith(_WITHHELD)]
        if self.withheld:
            messages.append(_WITHHELD + self.withheld)
        return replace(
            face,
            outcome=self.outcome,
            grade=self.grade,
            grading=self.grading,
            pieces=self.pieces,
            value=self.value,
            yield_share=self.yield_share,
            messages=messages,
        )


@dataclass(frozen=True)
class Decisions:
    """The rules to grade by and the products to cut, either of which may be absent."""

    rules: Rules | None = None
    products: Sequence[Product] = ()
    saw: Saw = field(default_factory=Saw)

    @classmethod
    def of(cls, rules: Rules | None, products: Sequence[Product], saw: Saw) -> Self:
        """The same, with each product's grade spelled as the rules spell it, or refused."""
        return cls(rules, [_with_known_grade(product, rules) for product in products], saw)

    def decide(self, face: BoardResult) -> BoardResult:
        """Decide a board of which this is the only face."""
        return self._decide([face]).given_to(face)

    def apply(self, results: Sequence[BoardResult | Failure]) -> list[BoardResult | Failure]:
        """Decide each result afresh. Those that share a `board_id` are decided together."""
        boards = defaultdict(list)
        for index, result in enumerate(results):
            boards[result.board_id or index].append(index)
        decided = list(results)
        for members in boards.values():
            decision = self._decide([results[index] for index in members])
            for index in members:
                if isinstance(face := results[index], BoardResult):
                    decided[index] = decision.given_to(face)
        return decided

    def _decide(self, results: Sequence[BoardResult | Failure]) -> _Decision:
        seen = [result for result in results if isinstance(result, BoardResult)]
        if self.rules:
            sought = {kind for face in seen for kind in face.kinds}
            self.rules.check(sought | {defect.kind for face in seen for defect in face.defects})
        if len(seen) < len(results) or any(len(seen) < face.faces for face in seen):
            return _Decision("a face or frame of this board could not be read.")
        if any(frame_before_a_gap(face.frames) for face in seen):
            return _Decision("the frames of a face must be numbered without a gap.")
        if any(face.unseen for face in seen):
            return _Decision("some of the wood was not seen well enough.")
        if all(face.mm_per_px is None for face in seen):
            return _Decision("there is no scale (`mm_per_px` or `board_width`).")
        faces = [face for face in map(MeasuredFace.of, seen) if face]
        if len(faces) < len(seen):
            return _Decision("the board could not be measured.")
        lengths = [face.board.length_mm for face in faces]
        if max(lengths) - min(lengths) > _LENGTH_SLACK_MM + _LENGTH_SLACK_SHARE * max(lengths):
            return _Decision("its faces differ in length; is a frame missing?")

        name, grading = grade(faces, self.rules) if self.rules else (None, None)
        if not self.products:
            return _Decision(grade=name, grading=grading)
        from flawscope.boards.grading.cutting import plan_cuts  # Numba is slow to load

        pieces = plan_cuts(faces, self.products, self.rules, self.saw)
        used_mm = sum(piece.end_mm - piece.start_mm for piece in pieces)
        return _Decision(
            grade=name,
            grading=grading,
            pieces=pieces,
            value=round(sum(piece.price for piece in pieces), 6),
            yield_share=round(used_mm / min(lengths), 4),
        )


def _with_known_grade(product: Product, rules: Rules | None) -> Product:
    if product.grade is None:
        return product
    grades = {name.casefold(): name for name in rules.grades} if rules else {}
    if product.grade.casefold() in grades:
        return replace(product, grade=grades[product.grade.casefold()])
    if product.grade.casefold() == "clear":
        return replace(product, grade=None)
    known = f"the rules' grades are {', '.join(grades.values())}" if rules else "give `rules` too"
    raise FlawscopeError(f"the product '{product.name}' needs grade '{product.grade}'; {known}")
