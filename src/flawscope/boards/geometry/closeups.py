"""Cutting boxes out at a standard size."""

from collections.abc import Iterable

import cv2
import numpy as np

from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, Boxes, Pixels

SIDE = 48
"""A close-up's width and height in pixels."""


def windows(boxes: Boxes, *, grow: float = 1.35, border: float = 14) -> Array:
    """Return the 2x3 affine map from the picture into each box's close-up.

    A close-up shows `grow` times the box's sides plus `border` pixels, so that it has surroundings.
    """
    zoom = SIDE / (grow * np.abs(box_ops.sides(boxes)) + border)
    shift = SIDE / 2 - zoom * box_ops.centres(boxes)
    return np.dstack([zoom[:, :, None] * np.eye(2), shift])


def cut(
    pictures: Iterable[Pixels],
    windows: Array,
    *,
    side: int = SIDE,
    beyond: int = cv2.BORDER_CONSTANT,
) -> list[Pixels]:
    """Cut a close-up from each picture by its window. By default, what lies outside is black."""
    # OpenCV 4 warps nothing with a side over 32,767 pixels, so it gets only the part that is shown.
    to_picture = np.linalg.inv(windows[:, :, :2])
    centres = (to_picture @ (side / 2 - windows[:, :, 2:]))[..., 0]
    reach = np.abs(to_picture).sum(axis=2) * side / 2 + 2  # with room for interpolation
    top_lefts = np.maximum(centres - reach, 0).astype(int)
    bottom_rights = (centres + reach).astype(int)
    from_parts = box_ops.for_opencv(windows)
    from_parts[:, :, 2:] += from_parts[:, :, :2] @ top_lefts[..., None]

    crops = []
    for pixels, matrix, (left, top), (right, bottom) in zip(
        pictures, from_parts, top_lefts.tolist(), bottom_rights.tolist(), strict=False
    ):
        part = pixels[top : max(bottom, 0), left : max(right, 0)]
        if not part.size:
            part = np.zeros_like(pixels[:1, :1])
        crops.append(cv2.warpAffine(part, matrix, (side, side), borderMode=beyond))
    return crops
