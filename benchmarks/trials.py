"""Inspecting shots, and counting what came of it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from shots import Shot

from flawscope.boards import BoardInspector
from flawscope.core.arrays import Array
from flawscope.core.boxes import iou
from flawscope.core.results import BoardResult, Box, Defect, Outline, is_knot

SAME_PLACE = 0.3
"""The IoU from which two boxes show the same defect."""


@dataclass(frozen=True)
class Trial:
    """A shot, and the result for each board that was seen in it."""

    shot: Shot
    results: list[BoardResult]

    @property
    def defects(self) -> list[Defect]:
        return [defect for result in self.results for defect in result.defects]

    @property
    def knots(self) -> list[Defect]:
        return [defect for defect in self.defects if is_knot(defect.kind)]

    @property
    def graded(self) -> list[BoardResult]:
        return [result for result in self.results if result.outcome == "graded"]

    @property
    def grade(self) -> str | None:
        """The grade, if just one board was seen and it got one."""
        return self.results[0].grade if len(self.results) == 1 else None

    @property
    def called_clear(self) -> bool:
        """Of any board, since one that is taken for two may be sold by its better half."""
        return any(result.grade == "clear" for result in self.results)

    @property
    def not_judged(self) -> bool:
        return all(result.outcome == "not_judged" for result in self.results)


def inspected(model: BoardInspector, shots: Iterable[Shot], rules: str = "clear") -> list[Trial]:
    """Inspect each shot with nothing set but its scale and the rules."""
    return [
        Trial(shot, model.inspect_all(shot.pixels, mm_per_px=shot.scale, rules=rules))
        for shot in shots
    ]


def share(outcomes: Iterable[object]) -> str:
    """How many are true: '75.0% (3 of 4)'."""
    truths = [bool(outcome) for outcome in outcomes]
    if not truths:
        return "none to count"
    return f"{sum(truths) / len(truths):.1%} ({sum(truths)} of {len(truths)})"


def commonest(things: Iterable[str], count: int = 4) -> str:
    """The most frequent, each with its count."""
    return ", ".join(f"{thing} {n}" for thing, n in Counter(things).most_common(count)) or "none"


def overlaps(box: Box, others: Sequence[Box], measure: Callable[..., Array] = iou) -> Array:
    """The IoU, or another measure of pairs of boxes, between a box and each of the others."""
    return measure(np.array([box], float), np.array(others, float).reshape(-1, 4))[0]


def matches(box: Box, others: Sequence[Box]) -> bool:
    """Whether one of the others shows the same defect."""
    return bool((overlaps(box, others) >= SAME_PLACE).any())


def filled(outline: Outline, size: tuple[int, int]) -> Array:
    """Which pixels of a picture lie mostly inside an outline."""
    # OpenCV also fills every pixel that the rim touches, so fill finer pixels than those counted.
    fine, points = 8, np.array(outline, float)
    x0, y0 = np.floor(points.min(axis=0)).clip(0, size).astype(int)
    x1, y1 = np.ceil(points.max(axis=0)).clip(0, size).astype(int)
    inside = np.zeros(size[::-1], bool)
    if x1 > x0 and y1 > y0:
        canvas = np.zeros(((y1 - y0) * fine, (x1 - x0) * fine), np.uint8)
        cv2.fillPoly(canvas, [np.int32((points - (x0, y0)) * fine)], 255)
        coarse = cv2.resize(canvas, (x1 - x0, y1 - y0), interpolation=cv2.INTER_AREA)
        inside[y0:y1, x0:x1] = coarse > 127
    return inside


def mask_iou(a: Array, b: Array) -> float:
    """The intersection over union of two masks."""
    return np.count_nonzero(a & b) / max(np.count_nonzero(a | b), 1)
