"""How well a model does on labelled boards."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from flawscope.boards.evaluation.agreement import Agreement, compare
from flawscope.boards.evaluation.matching import (
    LOOSE,
    STRICT,
    USUAL,
    Counts,
    Judged,
    Matching,
    match,
)
from flawscope.boards.geometry.board import survey
from flawscope.boards.grading.decisions import Decisions, ProductsLike, RulesLike
from flawscope.boards.grading.saw import Saw
from flawscope.boards.inspector import LOWEST_SCORE, BoardInspector
from flawscope.core import boxes as geometry
from flawscope.core.arrays import Array, Boxes
from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.core.progress import Progress, silent, track
from flawscope.core.results import BoardResult, Defect, is_knot
from flawscope.core.threads import parallel_map
from flawscope.io.images import read_picture
from flawscope.io.labels.dataset import read_dataset
from flawscope.io.labels.marks import Labelled

_SIZES_MM = {
    "under 5 mm": (0, 5),
    "5 to 10 mm": (5, 10),
    "10 to 20 mm": (10, 20),
    "20 mm or more": (20, math.inf),
    "10 mm or more": (10, math.inf),
}
_ENOUGH_LABELS = 10


@dataclass(frozen=True)
class BoardEvaluation:
    """Results down to the lowest score beside their labels, and the measures of them."""

    judged: list[Judged]
    unreadable: list[str]
    threshold: float
    kinds: list[str]
    """Those that the model knows."""
    agreement: Agreement | None = None

    @cached_property
    def knots(self) -> Matching:
        """All knots as one kind."""
        return match(self.judged, is_knot, USUAL)

    def by_size(self) -> dict[str, Counts]:
        """Knots by the mean of their box's sides; nothing without a scale."""
        scale = self.judged[0][1].mm_per_px
        if scale is None:
            return {}

        def counts(low: float, high: float) -> Counts:
            def keep(boxes: Boxes) -> Array:
                size = (geometry.sides(boxes) * scale).mean(axis=1)
                return (low <= size) & (size < high)

            return self.knots.counts(self.threshold, keep)

        return {name: counts(*limits) for name, limits in _SIZES_MM.items()}

    @cached_property
    def measures(self) -> dict[str, Any]:
        """Every figure, as `evaluation.json` holds them."""
        labels = Counter(mark.kind for item, _ in self.judged for mark in item.marks)
        by_kind = {
            kind: self._figures(match(self.judged, kind.__eq__, USUAL).counts(self.threshold))
            | {"ap50": match(self.judged, kind.__eq__, STRICT).curve().average_precision()}
            for kind in sorted(labels)
        }
        known = [kind for kind in by_kind if kind in self.kinds]
        scored = [kind for kind in known if labels[kind] >= _ENOUGH_LABELS] or known
        loose = match(self.judged, is_knot, LOOSE).counts(self.threshold)
        return {
            "pictures": len(self.judged),
            "without_label_file": sum(not item.has_label_file for item, _ in self.judged),
            "unreadable": self.unreadable,
            "threshold": self.threshold,
            "knots": self._figures(self.knots.counts(self.threshold))
            | {"ap50": match(self.judged, is_knot, STRICT).curve().average_precision()},
            "knots_loose": self._figures(loose),
            "by_size": {name: self._figures(counts) for name, counts in self.by_size().items()},
            "by_kind": by_kind,
            "map50": float(np.mean([by_kind[k]["ap50"] for k in scored])) if scored else None,
            "map50_kinds": scored,
            "decisions": self.agreement.measures() if self.agreement else None,
        }

    @staticmethod
    def _figures(counts: Counts) -> dict[str, Any]:
        recall = counts.recall.value
        return {
            "labels": counts.recall.total,
            "precision": counts.precision.value,
            "recall": recall,
            "fn_rate": None if recall is None else 1 - recall,
            "f1": counts.f1,
        }


def evaluate(
    model: BoardInspector,
    data: str | os.PathLike[str],
    *,
    min_score: float | None = None,
    rules: RulesLike | None = None,
    products: ProductsLike | None = None,
    saw: Saw | None = None,
    progress: Progress = silent,
    **options: Any,
) -> BoardEvaluation:
    """Inspect the `val` split of `data`, with `inspect`'s options, and compare with its labels."""
    decisions = Decisions.read(rules, products, saw)
    decisions.check(model.detector.kinds)
    threshold = model.threshold if min_score is None else min_score
    dataset = read_dataset(Path(data), "val")
    judged, unreadable = judge(model, dataset.pictures, progress, **options)
    unreadable += dataset.unreadable
    if not judged:
        raise FlawscopeError(f"no picture in {data} could be read: {unreadable[0]}")
    agreement = None
    if rules or products:
        pairs = parallel_map(partial(_both_ways, model, threshold, options), judged)
        agreement = compare(decisions, list(track(pairs, len(judged), "Grading", progress)))
        if not agreement.pairs:
            raise FlawscopeError(
                "no board could be graded: each needs a scale and both edges in view"
            )
    return BoardEvaluation(judged, unreadable, threshold, model.detector.kinds, agreement)


def judge(
    model: BoardInspector, items: Sequence[Labelled], progress: Progress, **options: Any
) -> tuple[list[Judged], list[str]]:
    """Each picture's result down to the lowest score, and why others have none."""

    def one(item: Labelled) -> Judged | str:
        try:
            return item, model.inspect(item.path, min_score=LOWEST_SCORE, **options)
        except PictureError as error:
            return str(error)

    outcomes = list(track(parallel_map(one, items), len(items), "Inspecting", progress))
    failures = [outcome for outcome in outcomes if isinstance(outcome, str)]
    return [outcome for outcome in outcomes if not isinstance(outcome, str)], failures


def _both_ways(
    model: BoardInspector, threshold: float, options: dict[str, Any], judged: Judged
) -> tuple[BoardResult, BoardResult]:
    """A board measured from its labels of the kinds that the model knows, and from its result."""
    item, result = judged
    picture = read_picture(item.path, bit_depth=options.get("bit_depth") or model.bit_depth)
    axis = result.board.length_axis if result.board else None
    seen = survey(picture, scale=result.mm_per_px, board_width=None, length_axis=axis)
    labels = [Defect(*mark, score=1) for mark in item.marks if mark.kind in model.detector.kinds]
    return model.conclude(seen, labels, threshold), model.conclude(seen, result.defects, threshold)
