"""Wood whose grain is blurred, drowned in noise or washed out, told from its spectrum.

A small perceptron reads how the contrast of each patch is spread over coarse and fine detail,
across the grain and along it. `training/sight.py` teaches it.
"""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.classifiers import Perceptron

WEIGHTS = Path(__file__).with_name("sharpness.npz")
CAUSES = ("blur", "noise", "haze")
"""The perceptron's classes, after the first, which is for wood that is seen well."""
PATCH_ROWS, PATCH_COLUMNS = 16, 32
"""In working pixels."""

_ROW_BANDS, _COLUMN_BANDS = (0, 1, 2, 3, 5, 8, 12), (0, 1, 2, 4, 7, 11, 16, 23)
"""The first frequency of each band."""
_ROUNDING_POWER = 0.02


def describe(patches: Pixels) -> Array:
    """Give each RGB patch's log power in each band, and its level; (n, features)."""
    count = len(patches)
    grey = cv2.cvtColor(patches.reshape(count, -1, 3), cv2.COLOR_RGB2GRAY).astype(np.float32)
    rows = grey.reshape(-1, PATCH_COLUMNS) @ _cosines(PATCH_COLUMNS).T
    power = _cosines(PATCH_ROWS) @ rows.reshape(count, PATCH_ROWS, PATCH_COLUMNS)
    power *= power
    by_row_band = _band_means(_ROW_BANDS, PATCH_ROWS).T @ power
    by_band = by_row_band.reshape(-1, PATCH_COLUMNS) @ _band_means(_COLUMN_BANDS, PATCH_COLUMNS)
    bands = np.log(by_band.reshape(count, -1) + _ROUNDING_POWER)
    level = np.sqrt(power[:, 0, :1] / grey.shape[1]) / 255
    return np.hstack([bands, level, level**8])


def evidence(patches: Pixels) -> Array:
    """Give the log odds of each cause against wood that is seen well; (n, causes)."""
    logits = _perceptron()(describe(patches))
    return logits[:, 1:] - logits[:, :1]


@cache
def _perceptron() -> Perceptron:
    with np.load(WEIGHTS) as arrays:
        return Perceptron(**arrays)


@cache
def _cosines(size: int) -> Array:
    """The matrix of the discrete cosine transform."""
    return cv2.dct(np.eye(size, dtype=np.float32), flags=cv2.DCT_ROWS).T.copy()


@cache
def _band_means(firsts: tuple[int, ...], size: int) -> Array:
    """The matrix that averages `size` frequencies within the bands that begin at `firsts`."""
    band = np.searchsorted(firsts, np.arange(size), "right") - 1
    members = band[:, None] == np.arange(len(firsts))
    return (members / members.sum(axis=0)).astype(np.float32)
