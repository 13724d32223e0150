"""The part of a picture that is looked at."""

from collections.abc import Sequence

import numpy as np

from flawscope.core.arrays import Pixels
from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.core.pictures import Picture

Window = tuple[int, int, int, int]


def parse_roi(given: str | Sequence[int] | None, *, setting: str = "roi") -> Window | None:
    """x0, y0, x1, y1 in pixels. An error calls it `setting`."""
    if given is None:
        return None
    try:
        x0, y0, x1, y1 = map(int, given.split(",") if isinstance(given, str) else given)
    except ValueError:
        x0 = y0 = x1 = y1 = 0
    if not (0 <= x0 < x1 and 0 <= y0 < y1):
        raise FlawscopeError(
            f"`{setting}` takes two corners in whole pixels, X0,Y0,X1,Y1; not {given}"
        )
    return x0, y0, x1, y1


def crop(picture: Picture, roi: Window | None) -> tuple[Pixels, Window]:
    """The region of interest, or else all that is not transparent, and where that is."""
    x0, y0, x1, y1 = window = roi or picture.visible
    if x1 > picture.size[0] or y1 > picture.size[1]:
        raise PictureError(
            f"{picture.name} is {picture.size[0]}x{picture.size[1]}, "
            f"too small for `roi` {x0},{y0},{x1},{y1}"
        )
    return np.ascontiguousarray(picture.pixels[y0:y1, x0:x1]), window
