"""Giving results their grade and cut plan, whether they are fresh or were saved."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from flawscope.boards.grading.grade import MeasuredFace, grade
from flawscope.boards.grading.products import Product, read_products
from flawscope.boards.grading.rules import Rules, read_rules
from flawscope.boards.grading.saw import Saw
from flawscope.core.errors import FlawscopeError
from flawscope.core.results import BoardResult, Failure

RulesLike = Rules | str | os.PathLike[str]
ProductsLike = Sequence[Product] | str | os.PathLike[str]

_WITHHELD = "No grade or cuts: "


@dataclass(frozen=True)
class Decisions:
    """The rules to grade by and the products to cut, either of which may be absent."""

    rules: Rules | None = None
    products: Sequence[Product] = ()
    saw: Saw = field(default_factory=Saw)

    @classmethod
    def read(
        cls,
        rules: RulesLike | None = None,
        products: ProductsLike | None = None,
        saw: Saw | None = None,
    ) -> Self:
        """From files, a preset's name, or what was read from them before."""
        rules = read_rules(rules) if isinstance(rules, str | os.PathLike) else rules
        listed = read_products(products) if isinstance(products, str | os.PathLike) else products
        return cls(rules, [_with_known_grade(p, rules) for p in listed or ()], saw or Saw())

    def check(self, kinds: Collection[str]) -> None:
        """Refuse rules that leave out one of these kinds."""
        if self.rules:
            self.rules.check(kinds)

    def apply(self, results: Sequence[BoardResult | Failure]) -> list[BoardResult | Failure]:
        """The same results, decided afresh. Those that share a `board_id` are decided together."""
        boards = defaultdict(list)
        for i, result in enumerate(results):
            boards[result.board_id or i].append(i)
        decided = list(results)
        for members in boards.values():
            outcome, message = self._decide([results[i] for i in members])
            for i in members:
                if isinstance(face := results[i], BoardResult):
                    kept = [m for m in face.messages if not m.startswith(_WITHHELD)]
                    decided[i] = replace(face, messages=kept + message, **outcome)
        return decided

    def _decide(self, results: Sequence[BoardResult | Failure]) -> tuple[dict[str, Any], list[str]]:
        outcome: dict[str, Any] = dict.fromkeys(("grade", "grading", "value", "yield_share"))
        outcome["pieces"] = []
        seen = [result for result in results if isinstance(result, BoardResult)]
        self.check({kind for r in seen for kind in (*r.kinds, *(d.kind for d in r.defects))})
        faces = [face for face in map(MeasuredFace.of, seen) if face]
        if len(seen) < len(results) or any(len(seen) < result.faces for result in seen):
            return outcome, [_WITHHELD + "a face or frame of this board could not be read."]
        if all(result.mm_per_px is None for result in seen):
            return outcome, [_WITHHELD + "there is no scale (`mm_per_px` or `board_width`)."]
        if len(faces) < len(seen):
            return outcome, [_WITHHELD + "the board could not be measured."]
        lengths = [face.board.length_mm for face in faces]
        if max(lengths) - min(lengths) > 10 + 0.02 * max(lengths):
            return outcome, [_WITHHELD + "its faces differ in length; is a frame missing?"]
        if self.rules:
            outcome["grade"], outcome["grading"] = grade(faces, self.rules)
        if self.products:
            from flawscope.boards.grading.cutting import plan_cuts

            outcome["pieces"] = pieces = plan_cuts(faces, self.products, self.rules, self.saw)
            outcome["value"] = round(sum(piece.price for piece in pieces), 6)
            outcome["yield_share"] = round(
                sum(p.end_mm - p.start_mm for p in pieces) / min(lengths), 4
            )
        return outcome, []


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
