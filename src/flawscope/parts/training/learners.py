"""Which pictures are learned from, when there are more than fit in memory."""

from collections.abc import Sequence

import numpy as np

from flawscope.core.arrays import Array
from flawscope.parts.methods.method import Method
from flawscope.parts.methods.patch.method import PatchMethod
from flawscope.parts.training.training_set import TrainingSet

_FEWEST_PICTURES, _MOST_PICTURES = 40, 1000
_MOST_PATCHES = 1_200_000
_FEWEST_PARTS = 20
"""No part may take so much room that there are fewer than this to make folds of."""


def choose_learners(parts: TrainingSet, methods: Sequence[Method]) -> Array:
    """Give the indices of as many as fit, by whole groups.

    Good parts get half the room, and the other classes share the rest evenly. What one class does
    not fill goes to the others.
    """
    room = _room(parts, methods)
    numbers, groups = parts.labels.numbers, parts.labels.groups
    shuffled_groups = np.random.default_rng(0).permutation(groups.max() + 1)[groups]
    by_group = np.argsort(shuffled_groups, kind="stable")
    place_in_class = np.zeros(len(groups))
    for number in np.unique(numbers):
        members = by_group[numbers[by_group] == number]
        # A part's pictures past its share wait until every other part has had its turn.
        turn = _place_in_run(groups[members]) // (room // _FEWEST_PARTS)
        place_in_class[members] = _ranks(turn)
    if parts.labels.has_good:  # all the defects queue as one class
        place_in_class[numbers > 0] = _ranks(place_in_class[numbers > 0])
    return np.sort(np.argsort(place_in_class, kind="stable")[:room])


def _room(parts: TrainingSet, methods: Sequence[Method]) -> int:
    patches = [m.cells(parts.usual_size) for m in methods if isinstance(m, PatchMethod)]
    fitting = int(_MOST_PATCHES / max([1, *patches]) / (2.5 if parts.is_jostled else 1))
    return max(min(_MOST_PICTURES, fitting), _FEWEST_PICTURES)


def _ranks(values: Array) -> Array:
    """For each value, its place if they were sorted."""
    return np.argsort(np.argsort(values, kind="stable"))


def _place_in_run(values: Array) -> Array:
    """For each value, how many equal ones come straight before it."""
    places = np.arange(len(values))
    starts_a_run = np.diff(values, prepend=-1) != 0
    return places - np.maximum.accumulate(np.where(starts_a_run, places, 0))
