"""Dark regions that may be knots, found in a way that grain and uneven light do not upset."""

import cv2
import numpy as np

from flawscope.boards.geometry.face import Face
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, Boxes, Pixels

DEPTHS = (0.89, 0.8, 0.66)
"""Candidates are sought below each of these shares of the wood's lightness."""

_ALONG_GRAIN = 35
"""In half-size pixels; longer than nearly every knot."""
_BELT_BELOW = 0.35
"""Background darker than this share of the wood's red is taken for the belt."""
_WIDEST = 110
"""In working pixels. A candidate is narrower than this."""
_LEAST_AREA = 3
"""In half-size pixels."""
_MOST_ELONGATION = 6
"""A region this many times as long as its width plus a pixel is too thin for a knot."""


def component_boxes(mask: Pixels) -> tuple[Boxes, Array]:
    """Return the box and the area of each connected component."""
    _, _, stats, _ = cv2.connectedComponentsWithStats(mask)
    stats = stats[1:].astype(float)  # the first component is the background
    corners, sides, areas = stats[:, :2], stats[:, 2:4], stats[:, 4]
    return np.hstack([corners, corners + sides]), areas


def darkness(face: Face) -> Pixels:
    """Divide each pixel by the wood before and after it along the grain, at half size, as 0..255.

    Grain lines, shadows and the belt run on along the board, so they come out as 255.
    """
    red = cv2.extractChannel(face.pixels, 0)
    red = cv2.resize(red, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    red = cv2.GaussianBlur(red, (3, 3), 0)
    background = cv2.morphologyEx(red, cv2.MORPH_CLOSE, np.ones((_ALONG_GRAIN, 1), np.uint8))
    ratio = cv2.divide(red, background, scale=255)
    ratio[background < _BELT_BELOW * face.colour[0]] = 255
    return ratio


def find_candidates(face: Face) -> tuple[Boxes, Array]:
    """Return boxes, and for each its depth's index and the share of it that is dark, (n, 2)."""
    ratio = darkness(face)
    boxes, depth_and_fill = [], []
    for level, depth in enumerate(DEPTHS):
        regions, areas = component_boxes((ratio < 255 * depth).view(np.uint8))
        width, length = box_ops.sides(regions).T
        is_compact = length < _MOST_ELONGATION * (width + 1)
        keep = (areas >= _LEAST_AREA) & (2 * width < _WIDEST) & is_compact
        fill = areas / (width * length)
        boxes.append(2 * regions[keep])
        depth_and_fill.append(np.column_stack([np.full(len(regions), level), fill])[keep])
    return np.concatenate(boxes), np.concatenate(depth_and_fill)
