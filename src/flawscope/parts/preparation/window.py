"""What is done to a picture before any method sees it, and which pictures are not judged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flawscope.core.arrays import Pixels
from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.io.images import Picture, shrink_to, to_grey

Window = tuple[int, int, int, int]


def parse_roi(given: str | Sequence[int] | None) -> Window | None:
    """x0, y0, x1, y1 in pixels."""
    if given is None:
        return None
    try:
        x0, y0, x1, y1 = map(int, given.split(",") if isinstance(given, str) else given)
    except ValueError:
        x0 = y0 = x1 = y1 = 0
    if not (0 <= x0 < x1 and 0 <= y0 < y1):
        raise FlawscopeError(f"`roi` takes two corners in whole pixels, X0,Y0,X1,Y1; not {given}")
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


def contrast(pixels: Pixels) -> float:
    """The deviation of the grey levels, with most sensor noise averaged away."""
    step = max(min(pixels.shape[:2]) // 128, 1)
    return float(shrink_to(to_grey(np.ascontiguousarray(pixels[::step, ::step])), 32, 32).std())


@dataclass(frozen=True)
class Preparation:
    """The steps, and the range of pictures that training saw."""

    roi: Window | None
    bit_depth: int | None
    least: tuple[float, float, float]
    most: tuple[float, float, float]
    """Width, height, and width over height."""
    least_contrast: float

    def __call__(self, picture: Picture) -> tuple[Pixels, Window]:
        """The pixels to judge and where they lie, or `PictureError`."""
        pixels, window = crop(picture, self.roi)
        height, width = pixels.shape[:2]
        limits = zip(self.least, (width, height, width / height), self.most, strict=True)
        if not all(low / 2 <= value <= high * 2 for low, value, high in limits):
            raise PictureError(
                f"{picture.name} is {width}x{height}, too far in size or shape from the training "
                f"pictures ({self.least[0]:g}x{self.least[1]:g} "
                f"to {self.most[0]:g}x{self.most[1]:g})"
            )
        if contrast(pixels) < self.least_contrast / 4 or not np.ptp(to_grey(pixels)):
            raise PictureError(f"{picture.name} is blank; check the camera and the light")
        return pixels, window
