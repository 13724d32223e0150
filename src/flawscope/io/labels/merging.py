"""One picture's labels, where several files may hold them."""

from collections.abc import Sequence
from itertools import permutations
from pathlib import Path

import numpy as np

from flawscope.core.errors import FlawscopeError
from flawscope.io.labels.marks import Entry, Ignored, Label, Labelled, Mark, Size

_ROUNDING_PIXELS = 2
"""Converters round a box's sides, and some count pixels from 1."""


def labels_of(picture: Path, size: Size, entries: Sequence[Entry]) -> Labelled:
    """The fullest account of a picture. Files that say different things are an error."""
    accounts = [(entry, entry.read(size)) for entry in entries]
    for (entry, labels), (other, others) in permutations(accounts, 2):
        if other.is_partial and not entry.is_partial:
            continue
        if missing := _first_missing(labels, others):
            raise FlawscopeError(
                f"{entry.file} and {other.file} disagree about {picture}: only the first has a "
                f"{missing.kind} at {missing.box[0]:.0f}, {missing.box[1]:.0f}; remove one of them"
            )
    labels = max((labels for _, labels in accounts), key=_fullness, default=[])
    return Labelled(
        picture,
        [label for label in labels if isinstance(label, Mark)],
        has_label_file=bool(entries),
        ignored=[label for label in labels if isinstance(label, Ignored)],
    )


def _first_missing(labels: list[Label], others: list[Label]) -> Mark | None:
    """A format without ignored regions may have dropped them, so only marks are looked for."""
    boxes = np.array([other.box for other in others]).reshape(-1, 4)
    kinds = np.array([other.kind for other in others], object)
    for label in labels:
        is_same = (kinds == label.kind) & (abs(boxes - label.box) <= _ROUNDING_PIXELS).all(axis=1)
        if isinstance(label, Mark) and not is_same.any():
            return label
    return None


def _fullness(labels: list[Label]) -> tuple[int, int, int]:
    marks = [label for label in labels if isinstance(label, Mark)]
    return len(labels) - len(marks), len(marks), sum(bool(mark.outline) for mark in marks)
