"""Which pictures are like enough to the training pictures to be judged."""

from dataclasses import dataclass

import numpy as np

from flawscope.core.arrays import Pixels
from flawscope.core.errors import PictureError
from flawscope.core.pictures import Picture
from flawscope.io.images import shrink_to, to_grey
from flawscope.parts.preparation.window import Window, crop

_SIZE_LEEWAY = 2
"""A picture may be this many times larger or smaller than any in training."""
_CONTRAST_LEEWAY = 4
"""One with this many times less contrast than the dimmest in training is blank."""


def contrast(pixels: Pixels) -> float:
    """The deviation of the grey levels, with most sensor noise averaged away."""
    step = max(min(pixels.shape[:2]) // 128, 1)
    sparse = np.ascontiguousarray(pixels[::step, ::step])
    return float(shrink_to(to_grey(sparse), 32, 32).std())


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
        """Give the pixels to judge and where they lie, or raise `PictureError`."""
        pixels, window = crop(picture, self.roi)
        height, width = pixels.shape[:2]
        limits = zip(self.least, (width, height, width / height), self.most, strict=True)
        if not all(low / _SIZE_LEEWAY <= own <= high * _SIZE_LEEWAY for low, own, high in limits):
            raise PictureError(
                f"{picture.name} is {width}x{height}, too far in size or shape from the training "
                f"pictures ({self.least[0]:g}x{self.least[1]:g} "
                f"to {self.most[0]:g}x{self.most[1]:g})"
            )
        if contrast(pixels) < self.least_contrast / _CONTRAST_LEEWAY or not np.ptp(to_grey(pixels)):
            raise PictureError(f"{picture.name} is blank; check the camera and the light")
        return pixels, window
