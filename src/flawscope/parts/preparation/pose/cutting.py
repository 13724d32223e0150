"""Warping a picture to a window, smoothly, with background where the picture ends."""

import math

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.boxes import for_opencv
from flawscope.parts.preparation.pose.rigid import affine, apply, chain
from flawscope.parts.preparation.pose.scene import strongest_channel

_HALVING_ZOOM = 0.35
"""Below this zoom the picture is halved first, which is much quicker than a wide blur."""
_SMOOTHING_PX = 0.5
"""The deviation of the blur against aliasing, in the window's pixels."""
_SPARE_PX = 4
"""Kept round the window for the blur and the interpolation, in the window's pixels."""
_FRINGE = np.ones((7, 7), np.uint8)
"""The brush that widens a mirrored part, to take its soft edge with it."""


def cut_window(
    pixels: Pixels, to_window: Array, size: tuple[int, int], background: Array, threshold: float
) -> Pixels:
    """Warp by a map that turns, shifts and zooms.

    Beyond the frame the picture is mirrored, which keeps the background's grain and leaves no
    seam. What is more than `threshold` levels from `background` there is painted over.
    """
    width, height = size
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]])
    corners = apply(cv2.invertAffineTransform(to_window), corners)
    source, from_source = _smoothed_source(pixels, to_window, corners)
    matrix = for_opencv(from_source)
    window = cv2.warpAffine(source, matrix, size, borderMode=cv2.BORDER_REFLECT)
    if (corners >= 0).all() and (corners <= pixels.shape[1::-1]).all():
        return window

    seen = cv2.warpAffine(
        np.ones(source.shape[:2], np.uint8), matrix, size, flags=cv2.INTER_NEAREST
    )
    colour = background if pixels.ndim == 3 else background[0]
    plain = np.tile(np.round(colour).astype(np.uint8), (height, width, 1)).reshape(window.shape)
    differs = strongest_channel(cv2.absdiff(window, plain)) > threshold
    mirrored_part = cv2.dilate(differs.view(np.uint8), _FRINGE) & (1 - seen)
    return cv2.copyTo(plain, mirrored_part, window)


def _smoothed_source(pixels: Pixels, to_window: Array, corners: Array) -> tuple[Pixels, Array]:
    """Give the stretch of the picture under the window, ready to sample, and its map."""
    zoom = math.hypot(*to_window[0, :2])
    spare = _SPARE_PX / min(zoom, 1)
    size = np.array(pixels.shape[1::-1])
    x0, y0 = start = np.clip(corners.min(axis=0) - spare, 0, size - 1).astype(int)
    x1, y1 = np.clip(corners.max(axis=0) + spare, start + 1, size).astype(int)
    source = pixels[y0:y1, x0:x1]
    shrink = 1
    while zoom * shrink < _HALVING_ZOOM and min(source.shape[:2]) > 1:
        rows, columns = source.shape[0] // 2, source.shape[1] // 2
        even = source[: 2 * rows, : 2 * columns]
        source = cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA)
        shrink *= 2
    if zoom * shrink < 1:
        deviation = _SMOOTHING_PX * math.sqrt((zoom * shrink) ** -2 - 1)
        source = cv2.GaussianBlur(source, (0, 0), deviation)
    return source, chain(affine(shrink * np.eye(2), start), to_window)
