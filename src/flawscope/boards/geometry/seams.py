"""Noticing that a board is really two, pressed so close that no gap shows on a thumbnail."""

import cv2
import numpy as np

from flawscope.boards.geometry.edges import BoardEdges
from flawscope.boards.geometry.probes import pixels_along
from flawscope.core.arrays import Pixels

_SHORTEST_MM = 350
"""Over less than this, a line of the grain can be as straight as a sawn edge."""
_NARROWEST_MM = 25
_FAINTEST = 4
"""In levels, summed over the channels."""
_LINES, _STEP_MM, _MOST_STEPS = 18, 0.45, 1500
_SEAM_STEPS = 9
"""A seam and its two sides lie within so many steps of its middle."""
_STANDS_OUT = 2.2
"""A seam has this many times the contrast of any other line along the board."""


def has_a_seam(pixels: Pixels, edges: BoardEdges) -> bool:
    """Whether one thin line stands out, and keeps its place from end to end."""
    steps = min(int((edges.width - 2 * _NARROWEST_MM) / _STEP_MM), _MOST_STEPS)
    if edges.length < _SHORTEST_MM or steps < 4 * _SEAM_STEPS:
        return False
    along = edges.length * (np.arange(_LINES) + 0.5) / _LINES
    left, right = edges.edges_at(along)
    ends = np.array([[left + _NARROWEST_MM, along], [right - _NARROWEST_MM, along]]).swapaxes(1, 2)
    first, last = (ends - edges.from_picture[:, 2]) @ np.linalg.inv(edges.from_picture[:, :2]).T
    colours = pixels_along(pixels, first, (last - first) / steps, np.arange(steps))

    # A line differs from both of its sides, and the border of a shadow from only one.
    levels = colours @ np.ones(colours.shape[2], np.float32)
    before, middle, after = levels[:, :-6], levels[:, 3:-3], levels[:, 6:]
    depths = np.abs(middle - middle.clip(np.minimum(before, after), np.maximum(before, after)))
    changes = cv2.dilate(depths, np.ones((1, 5), np.uint8))
    # A knot or a crack is on some of the lines only, so the weaker half of them is what counts.
    contrasts = np.sort(changes, axis=0)[_LINES // 6 : _LINES // 2].mean(axis=0)
    strongest = int(contrasts.argmax())
    elsewhere = contrasts[np.abs(np.arange(len(contrasts)) - strongest) > _SEAM_STEPS]
    return bool(contrasts[strongest] > _STANDS_OUT * (elsewhere.max() + _FAINTEST))
