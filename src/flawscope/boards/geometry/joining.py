"""Laying the frames of one face end to end."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from flawscope.boards.geometry.locate import locate
from flawscope.core.arrays import Pixels, Scale
from flawscope.core.errors import PictureError
from flawscope.core.pictures import NamedFile, Picture
from flawscope.core.results import Axis
from flawscope.io.images import MAX_PIXELS, picture_size, to_rgb

_NARROWEST_SHARE = 0.95
"""Of the widest frame. One that is narrower is from another camera or another face."""


def check_joined_size(files: Sequence[NamedFile]) -> None:
    """Refuse frames that are too large together, from their headers and before any is decoded."""
    pixels = 0
    for file in files:
        with suppress(PictureError):  # whoever reads the frame reports it
            pixels += math.prod(picture_size(file))
    if pixels > MAX_PIXELS:
        raise PictureError(
            f"the frames from {files[0].name} on pass the limit of {MAX_PIXELS // 10**6} megapixels"
        )


def join_frames(
    frames: Sequence[Picture], scale: Scale | None, axis: Axis | None
) -> tuple[Picture, Axis]:
    """Make one picture of consecutive frames, named as the first, and say which way they lie."""
    first, names = frames[0], tuple(frame.name for frame in frames)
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


def _usual_length_axis(frames: Sequence[Picture], scale: Scale | None) -> Axis:
    """About five frames vote, from past the board's first end."""
    voters = frames[len(frames) // 8 :: max(len(frames) // 5, 1)]
    boards = (board for frame in voters for board in locate(frame.pixels, scale or (1, 1))[:1])
    votes = Counter(board.length_axis for board in boards)
    return votes.most_common(1)[0][0] if votes else "y"


def _widen(rgb: Pixels, width: int, axis: int) -> Pixels:
    if rgb.shape[axis] == width:
        return rgb
    padding = [(0, 0)] * 3
    padding[axis] = (0, width - rgb.shape[axis])
    return np.pad(rgb, padding, "edge")
