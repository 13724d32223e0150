"""Generated cracks, so fine that they only just stand out from the surface's own texture."""

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.io.images import to_grey

_PIXELS_PER_CRACK = 16_000
_STEP_PX, _STEPS = 6, (6, 26)
_WANDER_RADIANS = (0.02, 0.3)
_SOFTNESS_PX = (0.5, 1.6)
_TEXTURE_SIGMA_PX = 2
_OVER_THE_TEXTURE, _LEAST_CONTRAST, _MOST_CONTRAST = 3, 0.04, 0.7
"""The faintest crack has this many times the texture's contrast, and this share of its level."""
_MOST_LOG_STRENGTH = 1.3
_DARK_CHANCE = 0.8
_UNEVENNESS, _UNEVEN_PX = 0.25, 12
_SUBPIXEL_BITS = 3
_FEWEST_PIXELS = 10


def paint_cracks(rng: np.random.Generator, pixels: Pixels) -> tuple[Pixels, Array]:
    """Return an RGB picture with cracks across it, and a mask of where they run."""
    height, width = pixels.shape[:2]
    grey = to_grey(pixels).astype(np.float32)
    texture = np.abs(grey - cv2.GaussianBlur(grey, (0, 0), _TEXTURE_SIGMA_PX))
    gain, mask = np.ones_like(grey), np.zeros((height, width), np.uint8)
    for _ in range(max(height * width // _PIXELS_PER_CRACK, 1)):
        line = _wandering_line(rng, width, height)
        on_line = line > 0.4
        if on_line.sum() < _FEWEST_PIXELS:
            continue
        depth = cv2.GaussianBlur(line, (0, 0), rng.uniform(*_SOFTNESS_PX))
        depth /= np.median(depth[on_line])
        bumps = rng.standard_normal((height // _UNEVEN_PX + 1, width // _UNEVEN_PX + 1), np.float32)
        depth *= 1 + _UNEVENNESS * cv2.resize(bumps, (width, height))

        level = max(grey[on_line].mean(), 10)
        faintest = max(_OVER_THE_TEXTURE * np.median(texture[on_line]) / level, _LEAST_CONTRAST)
        contrast = min(faintest * np.exp(rng.uniform(0, _MOST_LOG_STRENGTH)), _MOST_CONTRAST)
        gain *= 1 + (-contrast if rng.random() < _DARK_CHANCE else contrast) * depth
        mask[on_line] = 1
    cracked = np.clip(pixels * gain[..., None], 0, 255).astype(np.uint8)
    return cracked, cv2.dilate(mask, np.ones((3, 3), np.uint8)).view(bool)


def _wandering_line(rng: np.random.Generator, width: int, height: int) -> Array:
    """Draw a line one pixel wide, as 1 on 0, whose middle lies anywhere in the picture."""
    turns = rng.normal(0, rng.uniform(*_WANDER_RADIANS), rng.integers(*_STEPS))
    headings = rng.uniform(0, 2 * np.pi) + np.cumsum(turns)
    points = np.cumsum(_STEP_PX * np.column_stack([np.cos(headings), np.sin(headings)]), axis=0)
    points += rng.random(2) * (width, height) - points[len(points) // 2]
    corners = (points * 2**_SUBPIXEL_BITS).astype(np.int32)
    canvas = np.zeros((height, width), np.uint8)
    cv2.polylines(canvas, [corners], False, 255, 1, cv2.LINE_AA, _SUBPIXEL_BITS)
    return canvas / np.float32(255)
