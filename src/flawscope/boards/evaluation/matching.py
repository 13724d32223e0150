"""Found defects against labelled ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from flawscope.core import boxes as geometry
from flawscope.core.arrays import Array, Boxes
from flawscope.core.curves import Curve, Rate, precision_recall
from flawscope.core.results import BoardResult
from flawscope.io.labels.marks import Labelled

STRICT, USUAL, LOOSE = 0.5, 0.3, 0.1
"""The least IoU of a match: for average precision, for precision and recall, and loosely."""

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


@dataclass(frozen=True)
class Matching:
    """Findings paired one to one with labels, best score first."""

    found: Boxed
    labels: Boxed
    scores: Array
    partner: Array
    """For each finding, the index of its label, or -1."""

    def curve(self) -> Curve:
        """Precision against recall."""
        return precision_recall(self.scores, self.partner >= 0, len(self.labels.kinds))

    def missed(self, threshold: float) -> Array:
        """For each label, whether nothing at `threshold` matches it."""
        return ~np.isin(np.arange(len(self.labels.kinds)), self.partner[self.scores >= threshold])

    def false_alarms(self, threshold: float) -> Array:
        """For each finding, whether it is reported at `threshold` and matches nothing."""
        return (self.scores >= threshold) & (self.partner < 0)

    def counts(self, threshold: float, keep: Callable[[Boxes], Array] | None = None) -> Counts:
        """Among the boxes that `keep` picks. A matched finding counts where its label does."""
        missed, alarms = self.missed(threshold), self.false_alarms(threshold)
        if keep:
            missed, alarms = missed[keep(self.labels.boxes)], alarms[keep(self.found.boxes)]
        hits = int((~missed).sum())
        return Counts(Rate(hits, hits + int(alarms.sum())), Rate(hits, len(missed)))

    def best_threshold(self) -> float:
        """The threshold in the middle of those whose F1 is nearly the best.

        Few labels say little, so they can move it only a little from an even chance.
        """
        thresholds = np.arange(0.05, 0.96, 0.01)
        f1 = np.array([self.counts(threshold).f1 for threshold in thresholds])
        f1 -= 30 * (thresholds - 0.5) ** 2 / max(len(self.labels.kinds), 1)
        return round(float(np.median(thresholds[f1 >= f1.max() - 0.003])), 2)


def match(judged: Sequence[Judged], wanted: Callable[[str], bool], least_iou: float) -> Matching:
    """Match the defects whose kind is `wanted`, whichever of those kinds each is."""
    found = [(i, d) for i, (_, r) in enumerate(judged) for d in r.defects if wanted(d.kind)]
    labels = [(i, m) for i, (item, _) in enumerate(judged) for m in item.marks if wanted(m.kind)]
    said, truth = (
        Boxed(
            np.array([i for i, _ in entries], int),
            np.array([entry.box for _, entry in entries], float).reshape(-1, 4),
            [entry.kind for _, entry in entries],
        )
        for entries in (found, labels)
    )
    scores = np.array([defect.score for _, defect in found])
    partner = np.full(len(found), -1)
    for picture in np.intersect1d(said.pictures, truth.pictures):
        a, b = np.searchsorted(said.pictures, (picture, picture + 1))
        c, d = np.searchsorted(truth.pictures, (picture, picture + 1))
        overlaps = geometry.iou(said.boxes[a:b], truth.boxes[c:d])
        for i in np.argsort(-scores[a:b], kind="stable"):
            best = overlaps[i].argmax()
            if overlaps[i, best] >= least_iou:
                partner[a + i] = c + best
                overlaps[:, best] = 0
    return Matching(said, truth, scores, partner)
