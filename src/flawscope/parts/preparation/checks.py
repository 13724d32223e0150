"""Which pictures are like enough to the training pictures to be judged."""

from dataclasses import dataclass

import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.errors import PictureError
from flawscope.io.images import shrink_to, to_grey
from flawscope.parts.preparation import light
from flawscope.parts.preparation.light import Exposure
from flawscope.parts.preparation.window import Window

_SIZE_LEEWAY = 2
"""A picture may be this many times larger or smaller than any in training."""
_CONTRAST_LEEWAY = 4
"""One with this many times less contrast than the dimmest in training is blank."""
_NO_CONTRAST = 1
"""In levels. With less, a picture shows nothing that more or less light would bring out."""


class NotJudged(PictureError):
    """The picture is sound, but does not show one part well. The message says what to change."""


def contrast(pixels: Pixels) -> float:
    """The deviation of the grey levels, with most sensor noise averaged away."""
    step = max(min(pixels.shape[:2]) // 128, 1)
    sparse = np.ascontiguousarray(pixels[::step, ::step])
    return float(shrink_to(to_grey(sparse), 32, 32).std())


@dataclass(frozen=True)
class Limits:
    """How pictures are read, and the range of them that training saw or allowed for."""

    roi: Window | None
    bit_depth: int | None
    least: tuple[float, float, float]
    most: tuple[float, float, float]
    """Width, height, and width over height."""
    least_contrast: float
    exposure: Exposure | None = None
    casts: tuple[tuple[float, float], tuple[float, float]] | None = None
    """The least and the most `light.colour_cast` of the background, where there is one."""
    least_sharpness: tuple[float, float] = (0, 0)

    def check_size(self, name: str, pixels: Pixels) -> None:
        """Raise `PictureError` if the picture would have to be squeezed into a verdict."""
        height, width = pixels.shape[:2]
        limits = zip(self.least, (width, height, width / height), self.most, strict=True)
        if not all(low / _SIZE_LEEWAY <= own <= high * _SIZE_LEEWAY for low, own, high in limits):
            raise PictureError(
                f"{name} is {width}x{height}, too far in size or shape from the training "
                f"pictures ({self.least[0]:g}x{self.least[1]:g} "
                f"to {self.most[0]:g}x{self.most[1]:g})"
            )

    def check_exposure(self, name: str, pixels: Pixels) -> None:
        """Raise `NotJudged` if the light is too weak or too strong."""
        if self.exposure and (trouble := self.exposure.trouble(pixels)):
            raise blank(name) if contrast(pixels) < _NO_CONTRAST else NotJudged(trouble)

    def check_background(self, colour: Array) -> None:
        """Raise `NotJudged` if the light has changed colour, which the background shows."""
        cast = light.colour_cast(colour)
        if self.casts and cast is not None and (cast != np.clip(cast, *self.casts)).any():
            raise NotJudged(light.WRONG_COLOUR)

    def is_blank(self, pixels: Pixels) -> bool:
        """Say whether the picture has far less in it than any good one."""
        has_little = contrast(pixels) < self.least_contrast / _CONTRAST_LEEWAY
        return has_little or not np.ptp(to_grey(pixels))

    def check_focus(self, pixels: Pixels) -> None:
        """Raise `NotJudged` if the part is blurred, which would hide fine flaws."""
        if any(self.least_sharpness) and (light.sharpness(pixels) < self.least_sharpness).any():
            raise NotJudged(light.OUT_OF_FOCUS)


def blank(name: str) -> PictureError:
    """Give the error for a picture that shows nothing."""
    return PictureError(f"{name} is blank; check the camera and the light")
