"""Whether a picture is lit and focused like the good ones, within what training allowed for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.io.images import to_grey

MOST_GAIN = 1.25
"""Models learn to bear light that is this many times weaker or stronger than in training."""
MOST_CAST = 1.06
"""And red or blue that is this many times weaker or stronger against green."""

TOO_DARK = "The picture is too dark. Check the lamp and the exposure."
TOO_BRIGHT = "The picture is too bright. Check the lamp and the exposure, and keep daylight out."
WRONG_COLOUR = "The light has changed colour. Check the lamp and the camera's white balance."
OUT_OF_FOCUS = (
    "The picture is out of focus, or blurred by movement. "
    "Focus and clean the lens, or shorten the exposure."
)

_SHARES = (0.1, 0.3, 0.5, 0.7, 0.9)
"""A picture's levels are those below which these shares of it lie."""
_TELLING_LEVELS = (12, 245)
"""A level outside this range is held by the sensor's floor or ceiling, and not set by the light."""
_LEVEL_SAMPLES, _FOCUS_SIDE = 48, 400
"""Along the shorter and the longer side."""


def light_levels(pixels: Pixels) -> Array:
    """Give the grey levels of the darker, middle and lighter parts of a picture."""
    step = max(min(pixels.shape[:2]) // _LEVEL_SAMPLES, 1)
    ordered = np.sort(to_grey(np.ascontiguousarray(pixels[::step, ::step])), axis=None)
    return ordered[np.multiply(_SHARES, len(ordered)).astype(int)].astype(float)


@dataclass(frozen=True)
class Exposure:
    """The least and the most that each level may be.

    Light moves all the levels, and a flaw only some. So a picture is refused only if all are out.
    """

    least: list[float]
    most: list[float]

    def __post_init__(self) -> None:
        if not len(self.least) == len(self.most) == len(_SHARES):
            raise ValueError("its limits of light are damaged")

    @classmethod
    def fit(cls, good: Sequence[Array]) -> Self:
        """Learn from the good pictures' `light_levels`."""
        least, most = np.min(good, axis=0) / MOST_GAIN, np.max(good, axis=0) * MOST_GAIN
        return cls(least.round(1).tolist(), most.round(1).tolist())

    def trouble(self, pixels: Pixels) -> str | None:
        """Say what is wrong with the light, if anything is."""
        return self._trouble_with(light_levels(pixels))

    def grave_trouble(self, levels: Array) -> str | None:
        """Say what is wrong with these levels, if `MOST_GAIN` would not put it right either."""
        if self._trouble_with(levels * MOST_GAIN) == TOO_DARK:
            return TOO_DARK
        dimmed = np.where(levels > _TELLING_LEVELS[1], levels, levels / MOST_GAIN)
        return TOO_BRIGHT if self._trouble_with(dimmed) == TOO_BRIGHT else None

    def _trouble_with(self, levels: Array) -> str | None:
        least, most = np.array(self.least), np.array(self.most)
        floor, ceiling = _TELLING_LEVELS
        can_fall = least > floor
        can_rise = (most > floor) & (most < ceiling)
        if can_fall.any() and (levels < least)[can_fall].all():
            return TOO_DARK
        if can_rise.any() and (levels > most)[can_rise].all():
            return TOO_BRIGHT
        return None


def colour_cast(background: Array) -> Array | None:
    """Give red and blue over green, unless the background is too dark or light to show them."""
    floor, ceiling = _TELLING_LEVELS
    if background.min() < 3 * floor or background.max() > ceiling:
        return None
    return background[[0, 2]] / background[1]


def sharpness(pixels: Pixels) -> Array:
    """Give, along x and along y, the contrast of the finest detail over that of edges."""
    grey = to_grey(pixels)
    while max(grey.shape) >= 2 * _FOCUS_SIDE and min(grey.shape) >= 4:
        grey = cv2.resize(grey, (grey.shape[1] // 2, grey.shape[0] // 2))
    ratios = []
    for dx, dy in ((1, 0), (0, 1)):
        fine, edges = (cv2.norm(cv2.Sobel(grey, cv2.CV_16S, n * dx, n * dy)) for n in (2, 1))
        ratios.append(fine / edges if edges else 1.0)
    return np.array(ratios)
