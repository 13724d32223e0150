"""Found defects against labelled ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, Boxes
from flawscope.core.curves import Curve, Rate, precision_recall
from flawscope.core.results import BoardResult, Defect
from flawscope.io.labels.marks import Ignored, Labelled, Mark

STRICT, USUAL, LOOSE = 0.5, 0.3, 0.1
"""The least IoU of a match: for average precision, for precision and recall, and loosely."""

_PULL = 30
"""What a threshold's squared distance from the expected one costs in F1, times the labels."""
_NEARLY_BEST = 0.003
"""In F1."""
_MOST_FINDINGS = 100
"""In one picture. COCO's average precision counts only the best so many."""

Judged = tuple[Labelled, BoardResult]


@dataclass(frozen=True)
class Counts:
    """Precision and recall at one threshold."""

    precision: Rate
    recall: Rate

    @property
    def f1(self) -> float:
        """Their harmonic mean."""
        p, r = self.precision.value or 0, self.recall.value or 0
        return 2 * p * r / (p + r) if p + r else 0.0


@dataclass(frozen=True)
class Boxed:
    """Boxes from many pictures."""

    pictures: Array
    boxes: Boxes
    kinds: list[str]

    def rows_of(self, picture: int) -> slice:
        """Where one picture's boxes are."""
        start, stop = np.searchsorted(self.pictures, (picture, picture + 1))
        return slice(start, stop)


@dataclass(frozen=True)
class Matching:
    """Findings paired one to one with labels, best score first."""

    found: Boxed
    labels: Boxed
    scores: Array
    partner: Array
    """For each finding, the index of its label, or -1."""
    is_ignored: Array
    """For each finding, whether it has no label and lies in an ignored region."""

    def curve(self) -> Curve:
        """Precision against recall, as COCO draws it."""
        best_first = np.lexsort((-self.scores, self.found.pictures))
        rank = np.argsort(best_first) - np.searchsorted(self.found.pictures, self.found.pictures)
        counts = (rank < _MOST_FINDINGS) & ~self.is_ignored
        is_right = self.partner[counts] >= 0
        return precision_recall(self.scores[counts], is_right, len(self.labels.kinds))

    def missed(self, threshold: float) -> Array:
        """For each label, whether nothing at `threshold` matches it."""
        return ~np.isin(np.arange(len(self.labels.kinds)), self.partner[self.scores >= threshold])

    def false_alarms(self, threshold: float) -> Array:
        """For each finding, whether it is reported at `threshold` and matches nothing."""
        return (self.scores >= threshold) & (self.partner < 0) & ~self.is_ignored

    def counts(self, threshold: float, keep: Callable[[Boxed], Array] | None = None) -> Counts:
        """Among the boxes that `keep` picks. A matched finding counts where its label does."""
        missed, alarms = self.missed(threshold), self.false_alarms(threshold)
        if keep:
            missed, alarms = missed[keep(self.labels)], alarms[keep(self.found)]
        hits = int((~missed).sum())
        return Counts(Rate(hits, hits + int(alarms.sum())), Rate(hits, len(missed)))

    def best_threshold(self, expected: float = 0.5, *, firmness: float = 1) -> float:
        """Give the threshold in the middle of those whose F1 is nearly the best.

        Few labels say little, so they can move it only a little from the `expected` one.
        """
        thresholds = np.arange(0.05, 0.96, 0.01)
        f1 = np.array([self.counts(threshold).f1 for threshold in thresholds])
        f1 -= firmness * _PULL * (thresholds - expected) ** 2 / max(len(self.labels.kinds), 1)
        return round(float(np.median(thresholds[f1 >= f1.max() - _NEARLY_BEST])), 2)


def match(judged: Sequence[Judged], wanted: Callable[[str], bool], least_iou: float) -> Matching:
    """Match the defects whose kind is `wanted`, whichever of those kinds each is."""
    defects = [[d for d in result.defects if wanted(d.kind)] for _, result in judged]
    marks = [[m for m in labelled.marks if wanted(m.kind)] for labelled, _ in judged]
    found, labels = _boxed(defects), _boxed(marks)
    scores = np.array([defect.score for some in defects for defect in some])
    partner = np.full(len(scores), -1)
    for picture in np.intersect1d(found.pictures, labels.pictures):
        own_found, own_labels = found.rows_of(picture), labels.rows_of(picture)
        overlaps = box_ops.iou(found.boxes[own_found], labels.boxes[own_labels])
        for finding in np.argsort(-scores[own_found], kind="stable"):
            best = overlaps.shape[1] - 1 - overlaps[finding, ::-1].argmax()  # of equals, COCO's
            if overlaps[finding, best] >= least_iou:
                partner[own_found.start + finding] = own_labels.start + best
                overlaps[:, best] = 0
    is_ignored = np.zeros(len(scores), bool)
    for picture, (labelled, _) in enumerate(judged):
        for region in labelled.ignored:
            if region.kind is None or wanted(region.kind):
                rows = found.rows_of(picture)
                is_ignored[rows] |= _overlaps_with(region, found.boxes[rows]) >= least_iou
    return Matching(found, labels, scores, partner, is_ignored & (partner < 0))


def _overlaps_with(region: Ignored, boxes: Boxes) -> Array:
    """A crowd is much larger than one finding, so the share of the finding inside it counts."""
    own = np.array([region.box])
    if not region.is_crowd:
        return box_ops.iou(boxes, own)[:, 0]
    areas = np.maximum(box_ops.sides(boxes).prod(axis=1), 1e-9)
    return box_ops.intersections(boxes, own)[:, 0] / areas


def _boxed(by_picture: Sequence[Sequence[Defect | Mark]]) -> Boxed:
    every = [entry for entries in by_picture for entry in entries]
    return Boxed(
        np.array([picture for picture, some in enumerate(by_picture) for _ in some], int),
        np.array([entry.box for entry in every], float).reshape(-1, 4),
        [entry.kind for entry in every],
    )
