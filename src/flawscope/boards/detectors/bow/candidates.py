"""Dark regions that may be knots, found in a way that grain and uneven light do not upset."""

import cv2
import numpy as np

from flawscope.boards.geometry.face import Face
from flawscope.core import boxes as geometry
from flawscope.core.arrays import Array, Boxes, Pixels

DEPTHS = (0.89, 0.8, 0.66)

_ALONG_GRAIN = 35
"""In half-size pixels; longer than nearly every knot."""
_WIDEST = 110
_BELT_BELOW = 0.35


def component_boxes(mask: Pixels) -> tuple[Boxes, Array]:
    """The box and the area of each connected component."""
    stats = cv2.connectedComponentsWithStats(mask)[2][1:].astype(float)
    return np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]), stats[:, 4]


def darkness(face: Face) -> Pixels:
    """At half size, each pixel over the wood before and after it along the grain, as 0..255.

    Grain lines, shadows and the belt run on along the board, so they come out as 255.
    """
    red = cv2.resize(
        cv2.extractChannel(face.pixels, 0), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA
    )
    red = cv2.GaussianBlur(red, (3, 3), 0)
    background = cv2.morphologyEx(red, cv2.MORPH_CLOSE, np.ones((_ALONG_GRAIN, 1), np.uint8))
    ratio = cv2.divide(red, background, scale=255)
    ratio[background < _BELT_BELOW * face.colour[0]] = 255
    return ratio


def find_candidates(face: Face) -> tuple[Boxes, Array]:
    """Boxes, and for each its depth's index and the share of it that is dark, (n, 2)."""
    ratio = darkness(face)
    boxes, facts = [], []
    for level, depth in enumerate(DEPTHS):
        found, areas = component_boxes((ratio < 255 * depth).view(np.uint8))
        width, length = geometry.sides(found).T
        keep = (areas >= 3) & (2 * width < _WIDEST) & (length < 6 * width + 6)
        boxes.append(2 * found[keep])
        facts.append(np.column_stack([np.full(len(found), level), areas / (width * length)])[keep])
    return np.concatenate(boxes), np.concatenate(facts)
