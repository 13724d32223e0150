"""Small changes to pixels that have been read."""

from collections.abc import Sequence

import cv2
import numpy as np

from flawscope.core.arrays import Pixels


def is_colour(pixels: Pixels) -> bool:
    """Whether the channels differ by more than compression makes a grey picture's differ."""
    return pixels.ndim == 3 and bool(np.ptp(pixels[::4, ::4], axis=2).max() > 8)


def to_grey(pixels: Pixels) -> Pixels:
    """(H, W) from grey or RGB."""
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def to_rgb(pixels: Pixels) -> Pixels:
    """(H, W, 3) from grey or RGB."""
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


def resize(pixels: Pixels, size: Sequence[int]) -> Pixels:
    """To this width and height, averaging where it shrinks."""
    shrinks = size[0] < pixels.shape[1] or size[1] < pixels.shape[0]
    if not shrinks:
        return cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)
    if _is_grey_as_rgb(pixels):  # as many cameras save it; averaging is slow for each channel
        return to_rgb(resize(cv2.extractChannel(pixels, 0), size))
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def _is_grey_as_rgb(pixels: Pixels) -> bool:
    """A glance at one row spares most colour pictures the whole comparison."""
    if pixels.shape[2:] != (3,) or np.ptp(pixels[len(pixels) // 2, ::16], axis=1).any():
        return False
    return np.array_equal(pixels, to_rgb(cv2.extractChannel(pixels, 0)))


def shrink_to(pixels: Pixels, width: int, height: int) -> Pixels:
    """No larger than this, with the shape kept."""
    zoom = min(width / pixels.shape[1], height / pixels.shape[0], 1)
    return resize(pixels, [max(round(side * zoom), 1) for side in pixels.shape[1::-1]])
