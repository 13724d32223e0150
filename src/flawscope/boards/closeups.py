"""Cutting boxes out at a standard size."""

from collections.abc import Iterable

import cv2
import numpy as np

from flawscope.core import boxes as geometry
from flawscope.core.arrays import Array, Boxes, Pixels

SIDE = 48


def windows(boxes: Boxes, *, grow: float = 1.35, border: float = 14) -> Array:
    """For each box, the 2x3 affine map into its close-up, which shows some of its surroundings."""
    zoom = SIDE / (grow * np.abs(geometry.sides(boxes)) + border)
    shift = SIDE / 2 - zoom * geometry.centres(boxes)
    return np.dstack([zoom[:, :, None] * np.eye(2), shift])


def cut(
    pictures: Iterable[Pixels], windows: Array, *, beyond: int = cv2.BORDER_CONSTANT
) -> list[Pixels]:
    """A close-up from each picture. By default, what lies outside it is black."""
    pairs = zip(pictures, geometry.for_opencv(windows), strict=False)
    return [
        cv2.warpAffine(pixels, window, (SIDE, SIDE), borderMode=beyond) for pixels, window in pairs
    ]
