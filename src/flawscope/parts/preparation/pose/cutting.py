"""Warping a picture to a window, with background where the picture ends."""

import math

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.boxes import for_opencv
from flawscope.parts.preparation.pose.rigid import affine, apply, chain

_SPARE_PX = 4
"""Kept round the window for the interpolation."""
_FRINGE_SHARE = 0.03
"""Of the part's length: how far round a mirrored part is painted over with it."""
_PAINT_CELLS = 48
"""The paint is smooth, so it is mixed on a map with this many cells along its longer side."""
_PAINT_BLUR_CELLS = 1.5
"""The paint takes its colour from about this far away."""


def cut_window(
    pixels: Pixels, to_window: Array, size: tuple[int, int], hull: Array, background: Array
) -> Pixels:
    """Warp by a map that turns and shifts. `hull` is the part's, in the window.

    Beyond the frame the picture is mirrored, which keeps the background's grain and leaves no
    seam, and the part's mirror image is painted over.
    """
    width, height = size
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]])
    corners = apply(cv2.invertAffineTransform(to_window), corners)
    source, from_source = _under_window(pixels, to_window, corners)
    matrix = for_opencv(from_source)
    window = cv2.warpAffine(source, matrix, size, borderMode=cv2.BORDER_REFLECT)
    if (corners >= 0).all() and (corners <= pixels.shape[1::-1]).all():
        return window

    in_source = apply(cv2.invertAffineTransform(from_source), hull).round().astype(np.int32)
    fringe = math.ceil(_FRINGE_SHARE * np.hypot(*np.ptp(in_source, axis=0)))
    part = cv2.fillConvexPoly(np.zeros(source.shape[:2], np.uint8), in_source, 255)
    cv2.polylines(part, [in_source], True, 255, min(2 * fringe + 1, max(part.shape)))
    nearest = cv2.INTER_NEAREST
    with_mirror = cv2.warpAffine(part, matrix, size, flags=nearest, borderMode=cv2.BORDER_REFLECT)
    mirror = with_mirror & ~cv2.warpAffine(part, matrix, size, flags=nearest)
    if not cv2.countNonZero(mirror):
        return window
    return cv2.copyTo(without_part(window, with_mirror, background), mirror, window)


def without_part(window: Pixels, part: Pixels, background: Array) -> Pixels:
    """Give the window as it might look without the part: what is round it, spread inwards."""
    height, width = part.shape
    size = [math.ceil(_PAINT_CELLS * side / max(width, height)) for side in (width, height)]
    clear = np.atleast_3d(cv2.resize(part, size) == 0).astype(np.float32)
    colours = np.atleast_3d(cv2.resize(window, size))
    weighted = cv2.GaussianBlur(np.dstack([colours * clear, clear]), (0, 0), _PAINT_BLUR_CELLS)
    trace = 1e-3  # of plain background, for where nothing clear is near
    plain = background[: colours.shape[2]]
    paint = (weighted[..., :-1] + trace * plain) / (weighted[..., -1:] + trace)
    return cv2.resize(paint.round().astype(np.uint8), (width, height))


def _under_window(pixels: Pixels, to_window: Array, corners: Array) -> tuple[Pixels, Array]:
    """Give the stretch of the picture under the window, and its map."""
    size = np.array(pixels.shape[1::-1])
    x0, y0 = start = np.clip(corners.min(axis=0) - _SPARE_PX, 0, size - 1).astype(int)
    x1, y1 = np.clip(corners.max(axis=0) + _SPARE_PX, start + 1, size).astype(int)
    return pixels[y0:y1, x0:x1], chain(affine(np.eye(2), start), to_window)
