"""How far an aligned part reaches, and the window that holds it."""

import cv2
import numpy as np

from flawscope.core.arrays import Array
from flawscope.parts.preparation.pose.rigid import rotation
from flawscope.parts.preparation.pose.scene import strongest_channel
from flawscope.parts.preparation.pose.view import PART_CELLS

WIDE_CELLS = 3 * PART_CELLS
"""The side of a view that holds all of a part even if only half of it stands out."""
_HULL_COVER = 0.5
_WINDOW_COVER = 0.1
"""The share of good parts that must cover a cell for it to be in the hull, and in the window."""
_DETAIL_CELLS = 1.2
"""Detail is what a blur of this deviation removes: edges, and nothing of a soft shadow."""
_FAINT_SHARE = 0.08
_FAINT_GRAINS = 1.5
"""A faint edge has this share of the strongest one's detail, and this many times the grain."""
_MARGIN_CELLS = 2.5
"""On each side of the window, for burrs and bent parts: 4% of the part's diameter."""
_AXIS_LEEWAY = 1.15
"""Upright, or else along the part's axis, is preferred up to this many times the least area."""


def hull_of(cover: Array, least_share: float = _HULL_COVER) -> Array:
    """Give the convex hull of the cells that are covered, in cells from the middle."""
    covered = cv2.findNonZero((cover >= least_share * cover.max()).astype(np.uint8))
    return cv2.convexHull(covered).reshape(-1, 2) - (len(cover) - 1) / 2


def reach_of(cover: Array, wide_mean: Array, grain: float) -> Array:
    """Give a hull that also holds stretches too close to the background for a silhouette.

    What is outside the window is never judged. Such stretches show in `wide_mean`, the mean of
    the aligned pictures, as faint edges that join the part.
    """
    covered = np.pad(cover >= _WINDOW_COVER * cover.max(), (WIDE_CELLS - len(cover)) // 2)
    blurred = cv2.GaussianBlur(wide_mean, (0, 0), _DETAIL_CELLS)
    detail = strongest_channel(cv2.absdiff(wide_mean, blurred))
    faint = detail > max(_FAINT_SHARE * detail[covered].max(), _FAINT_GRAINS * grain)
    joined = cv2.morphologyEx((faint | covered).view(np.uint8), cv2.MORPH_CLOSE, None)
    _, pieces = cv2.connectedComponents(joined)
    return hull_of(np.isin(pieces, pieces[covered]))


def window_angle(reach: Array, cover: Array) -> float:
    """Give the angle in radians of a tight window, with its long side level if it is turned."""

    def sides(angle: float) -> Array:
        return np.ptp(reach @ rotation(angle), axis=0) + 2 * _MARGIN_CELLS

    level = [a for a in np.radians(np.arange(-90, 90)) if sides(a)[0] >= sides(a)[1]]
    tightest = min(level, key=lambda angle: sides(angle).prod())
    moments = cv2.moments(cover)
    axis = np.arctan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
    most_area = _AXIS_LEEWAY * sides(tightest).prod()
    return next(float(a) for a in (0, axis, tightest) if sides(a).prod() <= most_area)


def window_round(reach: Array, angle: float) -> tuple[Array, Array]:
    """Give the centre and the size, in cells, of the window at this angle."""
    along_window = reach @ rotation(angle)
    low, high = along_window.min(axis=0), along_window.max(axis=0)
    return rotation(angle) @ (low + high) / 2, high - low + 2 * _MARGIN_CELLS
