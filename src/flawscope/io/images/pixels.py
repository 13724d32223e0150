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
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def shrink_to(pixels: Pixels, width: int, height: int) -> Pixels:
    """No larger than this, with the shape kept."""
    zoom = min(width / pixels.shape[1], height / pixels.shape[0], 1)
    return resize(pixels, [max(round(side * zoom), 1) for side in pixels.shape[1::-1]])
