"""Telling a colour sensor's raw Bayer mosaic from a grey picture."""

import numpy as np

from flawscope.core.arrays import Pixels

_PATCHES, _SIDE = 64, 16
_PLACES = np.arange(_PATCHES)[:, None] * np.array([0.618034, 1 / _PATCHES]) % 1
"""Spread so that even a narrow board has several patches on it, whichever way it runs."""
_LEAST_PATCHES = 3
_CONTRAST = 0.1
"""A mosaic's red and blue pixels differ by more than this share on wood."""


def is_mosaic(pixels: Pixels) -> bool:
    """Whether the picture is grey, with a pattern that repeats every second pixel both ways."""
    if min(pixels.shape[:2]) < _SIDE:
        return False
    xs, ys = (_PLACES * (np.array(pixels.shape[1::-1]) - _SIDE)).astype(int).T
    if pixels.ndim == 3:
        if np.ptp(pixels[ys, xs], axis=1).max() > 2:
            return False
        pixels = pixels[..., 0]
    patches = np.lib.stride_tricks.sliding_window_view(pixels, (_SIDE, _SIDE))[ys, xs]
    means = patches.reshape(_PATCHES, _SIDE // 2, 2, _SIDE // 2, 2).mean(axis=(1, 3))
    # Red, green and blue differ along both x and y. Grain and saw marks differ along one only.
    along_x, along_y = (np.abs(np.diff(means, axis=axis)).sum(axis=(1, 2)) for axis in (2, 1))
    is_patterned = np.minimum(along_x, along_y) > _CONTRAST * means.mean(axis=(1, 2)) + 3
    return int(is_patterned.sum()) >= _LEAST_PATCHES
