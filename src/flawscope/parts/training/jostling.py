"""Showing a part as a running line would: the light drifts, and the part lies a little off.

Training pictures are often taken in one still minute, and show none of that.
"""

import math

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.io.images import is_colour
from flawscope.parts.preparation.light import MOST_CAST, MOST_GAIN

_MOST_SHIFT, _MOST_TURN_DEGREES = 0.035, 4.5
"""The shift is a share of the picture's side."""
_LEFT_BY_ALIGNING = 0.5
"""The share of those that is still to be borne when the part has been aligned."""
_BLUR_CHANCE = 0.35
_MOST_BLUR, _BLUR_RANGE_PX = 1 / 350, (0.6, 1.3)
"""The Gaussian's deviation, as a share of the picture's side, and its limits in pixels."""


def moved(
    pixels: Pixels, mask: Array | None, rng: np.random.Generator, *, is_aligned: bool
) -> tuple[Pixels, Array | None]:
    """Give the picture shifted, turned and maybe softened, and its mask moved with it."""
    size = np.array(pixels.shape[1::-1])
    reach = _LEFT_BY_ALIGNING if is_aligned else 1
    degrees = reach * _MOST_TURN_DEGREES * rng.uniform(-1, 1)
    move = cv2.getRotationMatrix2D((size / 2).tolist(), degrees, 1)
    move[:, 2] += reach * _MOST_SHIFT * size * rng.uniform(-1, 1, 2)
    # What comes into view at the border is unknown, so both guesses at it are learned.
    beyond = int(rng.choice([cv2.BORDER_REFLECT, cv2.BORDER_REPLICATE]))
    pixels = cv2.warpAffine(pixels, move, size.tolist(), borderMode=beyond)
    if mask is not None:
        mask = cv2.warpAffine(mask.view(np.uint8), move, size.tolist()).view(bool)

    if rng.random() < _BLUR_CHANCE:
        pixels = blurred(pixels, rng.uniform(0.3, 1))
    return pixels, mask


def relit(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Give the picture at another exposure and white balance."""
    gain = MOST_GAIN ** rng.uniform(-1, 1)
    if not is_colour(pixels):
        return cv2.convertScaleAbs(pixels, alpha=gain)
    casts = MOST_CAST ** (rng.uniform(-1, 1, 3) * (1, 0, 1))
    return cv2.transform(pixels, np.diag(gain * casts))


def blurred(pixels: Pixels, share: float = 1) -> Pixels:
    """Give the picture with this share of the most blur that models learn to bear."""
    side = math.sqrt(math.prod(pixels.shape[:2]))
    return cv2.GaussianBlur(pixels, (0, 0), share * np.clip(_MOST_BLUR * side, *_BLUR_RANGE_PX))
