"""Giving results their grade and cut plan, whether they are fresh or were saved."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self, cast

from flawscope.boards.frame_gaps import frame_before_a_gap
from flawscope.boards.grading.cutting import plan_cuts
from flawscope.boards.grading.grade import MeasuredFace, grade, unnamed_kinds
from flawscope.boards.grading.orders import count_pieces, order_lines, still_wanted
from flawscope.boards.grading.products import Product
from flawscope.boards.grading.rules import Rules
from flawscope.boards.grading.saw import Saw
from flawscope.core.errors import FlawscopeError
from flawscope.core.results import REJECT, BoardOutcome, BoardResult, Grading, Piece, Result
from flawscope.core.several_boards import places_by_board

_WITHHELD = "No grade or cuts: "
_LENGTH_SLACK_MM, _LENGTH_SLACK_SHARE = 10, 0.02
"""By both of these together, the faces of one board may differ in length."""


@dataclass(frozen=True)
class _Decision:
    """What all the faces of one board are given."""

    withheld: str | None = None
    """Why the board gets no grade or cuts."""
    for_review: bool = False
    """Whether that is for want of a rule, and not of evidence."""
    grade: str | None = None
    grading: Grading | None = None
    pieces: list[Piece] = field(default_factory=list)
    value: float | None = None
    yield_share: float | None = None

    @property
    def outcome(self) -> BoardOutcome:
        if self.withheld:
            return "review" if self.for_review else "not_judged"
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
    weighs_doubts: bool = True
    """Whether to find out if a grade is borderline, which takes most of the time."""

    @classmethod
    def of(cls, rules: Rules | None, products: Sequence[Product], saw: Saw) -> Self:
        """The same, with each product's grade spelled as the rules spell it, or refused."""
        return cls(rules, [_with_known_grade(product, rules) for product in products], saw)

    def decide(self, face: BoardResult) -> BoardResult:
        """Decide a board of which this is the only face."""
        return self._decide([face]).given_to(face)

    def apply[ResultT: Result](self, results: Sequence[ResultT]) -> list[ResultT]:
        """Decide each result afresh. Those that share a `board_id` are decided together.

        Each board is planned as if it were the first of the order; see `keep_to_order`.
        """
        decided = list(results)
        for members in places_by_board(results):
            decision = self._decide([results[index] for index in members])
            for index in members:
                if isinstance(face := results[index], BoardResult):
                    decided[index] = cast(ResultT, decision.given_to(face))
        return decided

    def keep_to_order[ResultT: Result](
        self, decided: Sequence[ResultT], planned: Mapping[str, int] | None = None
    ) -> list[ResultT]:
        """Take the boards in turn, and plan again each that has pieces which are no longer wanted.

        `planned` counts, by product, the pieces that earlier boards gave.
        """
        kept, so_far = list(decided), Counter(planned)
        for members in places_by_board(decided):
            faces = [decided[index] for index in members]
            pieces = count_pieces(faces)
            lines = order_lines(self.products, so_far + pieces)
            if any(pieces[line.product] and line.planned > line.quantity for line in lines):
                faces = replace(self, products=still_wanted(self.products, so_far)).apply(faces)
            so_far += count_pieces(faces)
            for index, face in zip(members, faces, strict=True):
                kept[index] = face
        return kept

    def _decide(self, results: Sequence[Result]) -> _Decision:
        seen = [result for result in results if isinstance(result, BoardResult)]
        if self.rules:
            sought = {kind for face in seen for kind in face.kinds}
            self.rules.check(sought | {defect.kind for face in seen for defect in face.defects})
        if len(seen) < len(results) or any(len(seen) < face.faces for face in seen):
            return _Decision("a face or frame of this board could not be read.")
        if self.rules and len(seen) < self.rules.faces:
            return _Decision(
                f"the rules need {self.rules.faces} faces, but this board has {len(seen)}; "
                "`faces` says which pictures show one board."
            )
        if any(frame_before_a_gap(face.frames) for face in seen):
            return _Decision("the frames of a face must be numbered without a gap.")
        if any(face.unseen for face in seen):
            return _Decision("some of the wood was not seen well enough.")
        if all(face.mm_per_px is None for face in seen):
            return _Decision("there is no scale (`rig`, `mm_per_px` or `board_width`).")
        faces = [face for face in map(MeasuredFace.of, seen) if face]
        if len(faces) < len(seen):
            return _Decision("the board could not be measured.")
        lengths = [face.board.length_mm for face in faces]
        if max(lengths) - min(lengths) > _LENGTH_SLACK_MM + _LENGTH_SLACK_SHARE * max(lengths):
            return _Decision("its faces differ in length; is a frame missing?")

        name, grading = None, None
        if self.rules:
            name, grading = grade(faces, self.rules, weighs_doubts=self.weighs_doubts)
        # No limit that could be added would save a board that is rejected.
        if self.rules and name != REJECT and (kinds := unnamed_kinds(faces, self.rules)):
            return _Decision(_ask_for_rules(kinds), for_review=True)
        if not self.products:
            return _Decision(grade=name, grading=grading)
        pieces = plan_cuts(faces, self.products, self.rules, self.saw)
        used_mm = sum(piece.end_mm - piece.start_mm for piece in pieces)
        return _Decision(
            grade=name,
            grading=grading,
            pieces=pieces,
            value=round(sum(piece.price for piece in pieces), 6),
            yield_share=round(used_mm / min(lengths), 4),
        )


def _ask_for_rules(kinds: Sequence[str]) -> str:
    names = " and ".join(f'"{kind}"' for kind in kinds)
    return (
        f"the rules neither limit nor ignore what was found; in the rule file, add {names} "
        "to the kinds of a [[limit]], or to ignore."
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
