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
    pictures: Iterable[Pixels],
    windows: Array,
    *,
    side: int = SIDE,
    beyond: int = cv2.BORDER_CONSTANT,
) -> list[Pixels]:
    """A close-up from each picture. By default, what lies outside it is black."""
    back = np.linalg.inv(windows[:, :, :2])
    middles = (back @ (side / 2 - windows[:, :, 2:]))[..., 0]
    reach = np.abs(back).sum(axis=2) * side / 2 + 2
    lows, highs = np.maximum(middles - reach, 0).astype(int), (middles + reach).astype(int)
    maps = geometry.for_opencv(windows)
    maps[:, :, 2:] += maps[:, :, :2] @ lows[..., None]
    crops = []
    for pixels, matrix, low, high in zip(
        pictures, maps, lows.tolist(), highs.tolist(), strict=False
    ):
        # OpenCV 4 warps nothing with a side over 32,767 pixels, so it gets only what is needed.
        near = pixels[low[1] : max(high[1], 0), low[0] : max(high[0], 0)]
        near = near if near.size else np.zeros_like(pixels[:1, :1])
        crops.append(cv2.warpAffine(near, matrix, (side, side), borderMode=beyond))
    return crops
