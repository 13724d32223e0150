"""How boards are inspected, graded and cut."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypedDict, Unpack

from flawscope.boards.grading.products import Product, read_products
from flawscope.boards.grading.saw import Saw
from flawscope.boards.rig import Corrected, Rig, read_rig
from flawscope.core.arrays import Scale
from flawscope.core.errors import FlawscopeError
from flawscope.core.patterns import check_pattern
from flawscope.core.pictures import Picture
from flawscope.core.results import Axis
from flawscope.core.scale import ScaleLike, parse_scale
from flawscope.core.settings import Options

if TYPE_CHECKING:  # grading is imported only when it is asked for, as that takes time
    from flawscope.boards.grading.decisions import Decisions
    from flawscope.boards.grading.rules import Rules


class BoardKeywords(TypedDict, total=False):
    """The options as users give them, with text and files still to be read."""

    mm_per_px: ScaleLike | None
    board_width: float | None
    rig: Rig | str | os.PathLike[str] | None
    min_score: float | None
    length_axis: Axis | None
    bit_depth: int | None
    rules: Rules | str | os.PathLike[str] | None
    products: Sequence[Product] | str | os.PathLike[str] | None
    saw: Saw | None


@dataclass(frozen=True, kw_only=True)
class BoardOptions(Options):
    """Every option, checked once. A model of parts takes only the bit depth from these."""

    mm_per_px: Scale | None = None
    board_width: float | None = None
    """In millimetres. For square pixels, it gives the scale instead."""
    rig: Rig | None = None
    """It corrects each picture first, and may give the scale."""
    min_score: float | None = None
    """By default, the model's own threshold."""
    length_axis: Axis | None = None
    """By default, it is found in each picture."""
    rules: Rules | None = None
    products: Sequence[Product] = ()
    saw: Saw = field(default_factory=Saw)
    join: str | None = None
    """A pattern whose first capture agrees in the names of the frames of one face."""
    faces: str | None = None
    """A pattern whose first capture agrees in the names of the faces of one board."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise FlawscopeError(f"`min_score` must be from 0 to 1, not {self.min_score}")
        check_length_axis(self.length_axis)
        if self.board_width is not None and (self.mm_per_px or not 5 <= self.board_width <= 3000):
            raise FlawscopeError("give either `mm_per_px` or `board_width`, from 5 to 3000 mm")
        if self.rig and self.rig.camera.mm_per_px and (self.mm_per_px or self.board_width):
            raise FlawscopeError(
                "the `rig` has a scale, so leave out `mm_per_px` and `board_width`"
            )
        check_pattern(self.join, setting="join")
        check_pattern(self.faces, setting="faces")
        _ = self.decisions  # which refuses products whose grades the rules do not have

    @cached_property
    def decisions(self) -> Decisions | None:
        """What grades and cuts the boards, if rules or products were given."""
        if self.rules is None and not self.products:
            return None
        from flawscope.boards.grading.decisions import Decisions

        return Decisions.of(self.rules, self.products, self.saw)

    @property
    def grades(self) -> Sequence[str]:
        """Those of the rules, the best first; none without rules."""
        return self.rules.grades if self.rules else ()

    def corrected(self, picture: Picture) -> Corrected:
        """Give the picture in which boards are looked for, and its scale."""
        if self.rig is None:
            return Corrected(picture, self.mm_per_px, view=None)
        corrected = self.rig.correct(picture)
        return corrected._replace(mm_per_px=corrected.mm_per_px or self.mm_per_px)

    @property
    def corrected_scale(self) -> Scale | None:
        """The size of the pixels in which boards are looked for, if it is known."""
        return (self.rig and self.rig.corrected_scale) or self.mm_per_px

    @property
    def has_scale(self) -> bool:
        """Whether boards can be measured in millimetres."""
        return bool(self.corrected_scale or self.board_width)

    def for_built_boards(self) -> Self:
        """Give the options for pictures that were built from frames.

        An area camera's rig has then been applied already, to each frame.
        """
        if self.rig is None or self.rig.camera.travel_axis:
            return self
        return replace(self, rig=None, mm_per_px=self.corrected_scale)

    def changed(self, **given: Unpack[BoardKeywords]) -> Self:
        """Give these options with some replaced. A keyword that is None changes nothing."""
        if unknown := given.keys() - BoardKeywords.__optional_keys__:
            raise TypeError(f"'{min(unknown)}' is no option for boards")
        scale, width = parse_scale(given.get("mm_per_px")), given.get("board_width")
        if scale is None and width is None:
            scale, width = self.mm_per_px, self.board_width
        rules, products = given.get("rules"), given.get("products")
        if isinstance(rules, str | os.PathLike):
            from flawscope.boards.grading.rules import read_rules

            rules = read_rules(rules)
        if isinstance(products, str | os.PathLike):
            products = read_products(products)
        min_score, bit_depth = given.get("min_score"), given.get("bit_depth")
        return replace(
            self,
            mm_per_px=scale,
            board_width=width,
            rig=parse_rig(given.get("rig")) or self.rig,
            min_score=self.min_score if min_score is None else min_score,
            length_axis=given.get("length_axis") or self.length_axis,
            bit_depth=self.bit_depth if bit_depth is None else bit_depth,
            rules=rules or self.rules,
            products=tuple(products or self.products),
            saw=given.get("saw") or self.saw,
        )


def parse_rig(given: Rig | str | os.PathLike[str] | None) -> Rig | None:
    """Give a rig as it is, or read it from its file."""
    return read_rig(given) if isinstance(given, str | os.PathLike) else given


def check_length_axis(length_axis: Axis | None) -> None:
    """Refuse anything but x, y or None."""
    if length_axis not in (None, "x", "y"):
        raise FlawscopeError(f"`length_axis` must be x or y, not {length_axis}")
