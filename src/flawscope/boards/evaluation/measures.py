"""The figures of an evaluation on boards. docs/boards.md defines them."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NotRequired, TypedDict

import numpy as np

from flawscope.boards.evaluation.agreement import Agreement, AgreementMeasures
from flawscope.boards.evaluation.matching import (
    LOOSE,
    STRICT,
    USUAL,
    Boxed,
    Counts,
    Judged,
    Matching,
    match,
)
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array
from flawscope.core.results import is_knot
from flawscope.io.splits import SplitUse

_SIZES_MM = {
    "under 5 mm": (0, 5),
    "5 to 10 mm": (5, 10),
    "10 to 20 mm": (10, 20),
    "20 mm or more": (20, math.inf),
    "10 mm or more": (10, math.inf),
}
_ENOUGH_LABELS = 10
"""A kind with fewer is left out of the mean average precision."""


class Figures(TypedDict):
    """How well one sort of defect is found. A share of nothing is None."""

    labels: int
    precision: float | None
    recall: float | None
    fn_rate: float | None
    f1: float | None
    ap50: NotRequired[float]


class BoardMeasures(TypedDict):
    """Every figure, as `evaluation.json` holds them."""

    pictures: int
    split: str | None
    in_other_splits: int
    without_label_file: int
    ignored_regions: int
    unreadable: list[str]
    seen_in_training: list[str]
    passed_over: list[str]
    threshold: float
    knots: Figures
    knots_loose: Figures
    by_size: dict[str, Figures]
    by_kind: dict[str, Figures]
    map50: float | None
    map50_kinds: list[str]
    decisions: AgreementMeasures | None


@dataclass(frozen=True)
class BoardEvaluation:
    """Results down to the lowest score beside their labels, and the measures of them."""

    judged: list[Judged]
    unreadable: list[str]
    threshold: float
    kinds: list[str]
    """Those that the model knows."""
    agreement: Agreement | None = None
    seen_in_training: list[str] = field(default_factory=list)
    """The pictures that count in no figure, as the model was trained on them or on copies."""
    passed_over: list[str] = field(default_factory=list)
    split: SplitUse | None = None

    @cached_property
    def knots(self) -> Matching:
        """All knots as one kind."""
        return match(self.judged, is_knot, USUAL)

    def by_size(self) -> dict[str, Counts]:
        """Count knots by the mean of their box's sides, each at its own picture's scale.

        A picture without a scale counts in no size.
        """
        no_scale = (math.nan, math.nan)
        scales = np.array([result.mm_per_px or no_scale for _, result in self.judged])
        if np.isnan(scales).all():
            return {}

        def counts(low: float, high: float) -> Counts:
            def is_of_this_size(boxed: Boxed) -> Array:
                sizes = (box_ops.sides(boxed.boxes) * scales[boxed.pictures]).mean(axis=1)
                return (low <= sizes) & (sizes < high)

            return self.knots.counts(self.threshold, is_of_this_size)

        return {name: counts(low, high) for name, (low, high) in _SIZES_MM.items()}

    @cached_property
    def measures(self) -> BoardMeasures:
        """Every figure."""
        labels = Counter(mark.kind for item, _ in self.judged for mark in item.marks)
        by_kind = {kind: self._figures_of(kind.__eq__) for kind in sorted(labels)}
        known = [kind for kind in by_kind if kind in self.kinds]
        averaged = [kind for kind in known if labels[kind] >= _ENOUGH_LABELS] or known
        precisions = [by_kind[kind]["ap50"] for kind in averaged]
        return BoardMeasures(
            pictures=len(self.judged),
            split=self.split.name if self.split else None,
            in_other_splits=self.split.left_out if self.split else 0,
            without_label_file=sum(not item.has_label_file for item, _ in self.judged),
            ignored_regions=sum(len(item.ignored) for item, _ in self.judged),
            unreadable=self.unreadable,
            seen_in_training=self.seen_in_training,
            passed_over=self.passed_over,
            threshold=self.threshold,
            knots=self._figures_of(is_knot),
            knots_loose=_figures(match(self.judged, is_knot, LOOSE).counts(self.threshold)),
            by_size={name: _figures(counts) for name, counts in self.by_size().items()},
            by_kind=by_kind,
            map50=float(np.mean(precisions)) if precisions else None,
            map50_kinds=averaged,
            decisions=self.agreement.measures() if self.agreement else None,
        )

    def _figures_of(self, is_wanted: Callable[[str], bool]) -> Figures:
        figures = _figures(match(self.judged, is_wanted, USUAL).counts(self.threshold))
        figures["ap50"] = match(self.judged, is_wanted, STRICT).curve().average_precision()
        return figures


def _figures(counts: Counts) -> Figures:
    recall = counts.recall.value
    return Figures(
        labels=counts.recall.total,
        precision=counts.precision.value,
        recall=recall,
        fn_rate=None if recall is None else 1 - recall,
        f1=None if recall is None else counts.f1,
    )
