"""A view's heat map, laid over the picture's own pixels."""

import cv2
import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.boxes import for_opencv
from flawscope.core.outlines import rectangle
from flawscope.parts.preparation.pose.rigid import apply
from flawscope.parts.preparation.views import View
from flawscope.parts.preparation.window import Window

_FINER = 2
"""A turned map is given so many times finer, so that its peaks are not stepped over."""
_COOL = -1.0
"""The heat round the part, where nothing was judged."""


def heat_in_picture(heat: Array | None, view: View) -> tuple[Array | None, Window]:
    """Give an upright map, and the box in the picture that it covers."""
    size = np.array(view.pixels.shape[1::-1])
    corners = apply(view.to_picture, rectangle(np.append((0, 0), size)))
    if heat is None or np.allclose(corners, rectangle(np.array(view.window))):
        return heat, view.window
    low = np.maximum(corners.min(axis=0), view.window[:2]).astype(int)
    high = np.ceil(np.minimum(corners.max(axis=0), view.window[2:])).astype(int)
    cell = size / heat.shape[::-1]
    cells = np.ceil(_FINER * (high - low) / cell.mean()).astype(int)
    from_cells = np.column_stack([view.to_picture[:, :2] * cell, view.to_picture[:, 2] - low])
    to_upright = for_opencv(from_cells * (cells / (high - low))[:, None])
    upright = cv2.warpAffine(heat, to_upright, cells.tolist(), borderValue=_COOL)
    return upright, (low.item(0), low.item(1), high.item(0), high.item(1))
