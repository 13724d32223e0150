"""What a base model makes of new boards, which decides how far fine-tuning may move it."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from flawscope.boards.evaluation.matching import LOOSE, Judged, match
from flawscope.core import boxes as box_ops
from flawscope.core.results import BoardResult
from flawscope.io.labels.marks import Mark

_USUAL_MISTAKES, _USUAL_WRONG_KINDS = 0.2, 0.25
"""For each label: a little more than the timber model makes at its own sawmill."""
_CHANCE_DEVIATIONS = 2


class BaseReview(NamedTuple):
    """The base model's findings against the new labels."""

    surprises: float
    """How many more mistakes it makes than chance would give on boards that it knows."""
    look_alikes: dict[str, str]
    """For a new kind, the kind that the base model mostly takes it for."""
    misses_a_new_kind: bool
    """Whether there is a new kind that it mostly does not find at all."""


def review_base(judged: Sequence[Judged], kinds: Sequence[str]) -> BaseReview:
    """Count the misses, the false alarms and the wrong kinds. `kinds` are those to be learned."""
    known_kinds = judged[0][1].kinds
    matching = match(judged, lambda kind: True, LOOSE)
    said, labelled = matching.found.kinds, Counter(matching.labels.kinds)
    taken_for: dict[str, Counter[str]] = defaultdict(Counter)
    false_alarms = 0
    for kind, partner, is_ignored in zip(said, matching.partner, matching.is_ignored, strict=True):
        if partner >= 0:
            taken_for[matching.labels.kinds[partner]][kind] += 1
        elif kind in labelled and not is_ignored:
            false_alarms += 1

    new_kinds = [kind for kind in kinds if kind not in known_kinds]
    look_alikes = {
        kind: taken_for[kind].most_common(1)[0][0]
        for kind in new_kinds
        if 2 * taken_for[kind].total() > labelled[kind]
    }
    visible_kinds = [*known_kinds, *look_alikes]
    to_find = sum(labelled[kind] for kind in visible_kinds)
    misses = to_find - sum(taken_for[kind].total() for kind in visible_kinds)
    to_name = sum(taken_for[kind].total() for kind in known_kinds)
    wrong_kinds = to_name - sum(taken_for[kind][kind] for kind in known_kinds)
    surprises = _beyond_chance(misses + false_alarms, _USUAL_MISTAKES * to_find)
    surprises += _beyond_chance(wrong_kinds, _USUAL_WRONG_KINDS * to_name)
    return BaseReview(surprises, look_alikes, len(look_alikes) < len(new_kinds))


def _beyond_chance(count: int, expected: float) -> float:
    return max(count - expected - _CHANCE_DEVIATIONS * math.sqrt(expected), 0)


def found_besides(
    marks: list[Mark], found: BoardResult, labelled_kinds: Collection[str]
) -> list[Mark]:
    """Give the base model's findings of kinds that nobody labelled, where no label lies.

    Someone who labels only knots has not said that the cracks beside them are clear wood.
    """
    labels = np.array([mark.box for mark in marks]).reshape(-1, 4)
    return [
        Mark(defect.kind, defect.box)
        for defect in found.defects
        if defect.kind not in labelled_kinds
        and not (box_ops.iou(np.array([defect.box]), labels) >= LOOSE).any()
    ]
