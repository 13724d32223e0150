"""Telling from their names that one of a face's frames is missing."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

_LEAST_POSITION_STEP = 10
"""Numbers that all lie this far apart are taken for positions or times, and not for a count."""
_GAP_IN_STEPS = 1.75
"""A lost frame doubles the step from one number to the next, less what the belt's speed varies."""


def frame_before_a_gap(names: Sequence[str]) -> str | None:
    """Give the name after which the numbers of a face's frames skip one, if they do."""
    numbers = _frame_numbers(names)
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    if not steps:
        return None
    is_count = numbers[0] == 1 or min(steps) < _LEAST_POSITION_STEP
    usual_step = 1 if is_count else min(steps)
    return names[steps.index(max(steps))] if max(steps) >= _GAP_IN_STEPS * usual_step else None


def _frame_numbers(names: Sequence[str]) -> list[int]:
    """The first number in the names that is not the same in all: it is what orders them."""
    in_each_name = [re.findall(r"[0-9]+", Path(name).stem) for name in names]
    for digits in zip(*in_each_name, strict=False):
        numbers = [int(number) for number in digits]
        if len(set(numbers)) > 1:
            return numbers
    return []
