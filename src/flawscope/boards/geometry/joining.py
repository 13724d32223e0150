"""Laying the frames of one face end to end."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from flawscope.boards.geometry.locate import locate
from flawscope.core.arrays import Pixels, Scale
from flawscope.core.errors import PictureError
from flawscope.core.pictures import Picture
from flawscope.core.results import Axis
from flawscope.io.images import MAX_PIXELS, to_rgb

_LEAST_POSITION_STEP = 10
"""Numbers that all lie this far apart are taken for positions or times, and not for a count."""
_GAP_IN_STEPS = 1.75
"""A lost frame doubles the step from one number to the next, less what the belt's speed varies."""
_NARROWEST_SHARE = 0.95
"""Of the widest frame. One that is narrower is from another camera or another face."""


def join_frames(
    frames: Sequence[Picture], scale: Scale | None, axis: Axis | None
) -> tuple[Picture, Axis]:
    """Make one picture of consecutive frames, named as the first, and say which way they lie."""
    first, names = frames[0], tuple(frame.name for frame in frames)
    _check_none_is_missing(names)
    if sum(frame.size[0] * frame.size[1] for frame in frames) > MAX_PIXELS:
        raise PictureError(
            f"the frames from {first.name} on pass the limit of {MAX_PIXELS // 10**6} megapixels"
        )
    axis = axis or _usual_length_axis(frames, scale)
    along, across = (0, 1) if axis == "y" else (1, 0)
    widths = [frame.pixels.shape[across] for frame in frames]
    if min(widths) < _NARROWEST_SHARE * max(widths):
        raise PictureError(
            f"the frames from {first.name} on are {min(widths)} to {max(widths)} pixels across"
        )
    widened = [_widen(to_rgb(frame.pixels), max(widths), across) for frame in frames]
    pixels = np.concatenate(widened, axis=along)
    whole = (0, 0, pixels.shape[1], pixels.shape[0])
    return Picture(first.name, pixels, whole, first.bit_depth, names), axis


def _check_none_is_missing(names: Sequence[str]) -> None:
    """Refuse frames whose numbers skip one."""
    numbers = _frame_numbers(names)
    steps = np.diff(np.array(numbers, object))
    if not len(steps):
        return
    is_count = numbers[0] == 1 or steps.min() < _LEAST_POSITION_STEP
    usual_step = 1 if is_count else steps.min()
    if steps.max() >= _GAP_IN_STEPS * usual_step:
        raise PictureError(
            f"the frame after {names[int(steps.argmax())]} is missing; "
            "a board's frames must be numbered without a gap"
        )


def _frame_numbers(names: Sequence[str]) -> list[int]:
    """The first number in the names that is not the same in all: it is what orders them."""
    in_each_name = [re.findall(r"[0-9]+", Path(name).stem) for name in names]
    for digits in zip(*in_each_name, strict=False):
        numbers = [int(number) for number in digits]
        if len(set(numbers)) > 1:
            return numbers
    return []


def _usual_length_axis(frames: Sequence[Picture], scale: Scale | None) -> Axis:
    """About five frames vote, from past the board's first end."""
    voters = frames[len(frames) // 8 :: max(len(frames) // 5, 1)]
    votes = Counter(locate(frame.pixels, scale or (1, 1)).length_axis for frame in voters)
    return votes.most_common(1)[0][0]


def _widen(rgb: Pixels, width: int, axis: int) -> Pixels:
    if rgb.shape[axis] == width:
        return rgb
    padding = [(0, 0)] * 3
    padding[axis] = (0, width - rgb.shape[axis])
    return np.pad(rgb, padding, "edge")
