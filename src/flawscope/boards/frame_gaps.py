"""Telling from their names that one of a face's frames is missing."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

_LEAST_POSITION_STEP = 10
"""Numbers that all lie this far apart are taken for positions or times, and not for a count."""
_GAP_IN_STEPS = 1.75
"""A lost frame doubles the step from one number to the next, less what the belt's speed varies."""
_TIME_OF_DAY = re.compile(r"([01][0-9]|2[0-3])([0-5][0-9])([0-5][0-9]{4})")
"""HHMMSSmmm."""


def frame_before_a_gap(names: Sequence[str]) -> str | None:
    """Give the name after which the numbers of a face's frames skip one, if they do."""
    numbers = _frame_numbers(names)
    steps = _steps(numbers)
    if not steps:
        return None
    is_count = numbers[0] == 1 or min(steps) < _LEAST_POSITION_STEP
    usual_step = 1 if is_count else min(steps)
    return names[steps.index(max(steps))] if max(steps) >= _GAP_IN_STEPS * usual_step else None


def _frame_numbers(names: Sequence[str]) -> list[int]:
    """Of the numbers in the names, give the one that is most like a counter.

    A time may stand beside it, which repeats or takes larger steps. If no number rises with each
    frame, give the first that changes, as that orders them.
    """
    in_each_name = [re.findall(r"[0-9]+", Path(name).stem) for name in names]
    series = [_as_numbers(digits) for digits in zip(*in_each_name, strict=False)]
    changing = [numbers for numbers in series if len(set(numbers)) > 1]
    if rising := [numbers for numbers in changing if min(_steps(numbers)) > 0]:
        return min(rising, key=lambda numbers: (numbers[0] != 1, min(_steps(numbers)), numbers[0]))
    return changing[0] if changing else []


def _as_numbers(digits: Sequence[str]) -> list[int]:
    """Times of day become milliseconds, so that a new minute is no leap."""
    times = [time.groups() for one in digits if (time := _TIME_OF_DAY.fullmatch(one))]
    if len(times) < len(digits):
        return [int(one) for one in digits]
    return [(60 * int(hour) + int(minute)) * 60_000 + int(ms) for hour, minute, ms in times]


def _steps(numbers: Sequence[int]) -> list[int]:
    return [later - earlier for earlier, later in pairwise(numbers)]
