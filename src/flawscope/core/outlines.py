"""Geometry of outlines: polygons as arrays of x and y, (corners, 2)."""

import numpy as np

from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, Boxes

RAY_COUNT = 24
"""A compact defect's outline has so many corners, on rays at equal angles from its middle."""
RAY_ANGLES = np.arange(RAY_COUNT) * (2 * np.pi / RAY_COUNT)
RAYS = np.column_stack([np.cos(RAY_ANGLES), np.sin(RAY_ANGLES)])


def from_radii(boxes: Boxes, radii: Array | float = 1.0) -> Array:
    """Give an outline for each box, (n, rays, 2). Radii of 1 give the ellipse that fills it."""
    half_sides = box_ops.sides(boxes)[:, None] / 2
    return box_ops.centres(boxes)[:, None] + half_sides * RAYS * np.asarray(radii)[..., None]


def to_radii(outline: Array, box: Array) -> Array:
    """Give the radii from which `from_radii` draws this outline, or its outermost parts."""
    corners = (outline - (box[:2] + box[2:]) / 2) / np.maximum((box[2:] - box[:2]) / 2, 1e-6)
    return ray_lengths(np.zeros((1, 2)), RAYS, corners)


def ray_lengths(origins: Array, steps: Array, outline: Array) -> Array:
    """Give after how many steps each ray last crosses an outline; 0 if it never does."""
    starts, runs = outline - origins[:, None], np.diff(outline, axis=0, append=outline[:1])
    # Where each ray meets the line of each side: how far out, and how far along the side.
    with np.errstate(divide="ignore", invalid="ignore"):
        facing = _cross(steps[:, None], runs)
        out, along = _cross(starts, runs) / facing, _cross(starts, steps[:, None]) / facing
    return np.where((along >= -1e-6) & (along <= 1 + 1e-6), out, 0).max(axis=1, initial=0)


def bounds(outlines: Array) -> Boxes:
    """Give the box round each of these outlines, (n, corners, 2)."""
    by_axis = outlines.swapaxes(1, 2).copy()  # NumPy reduces a last axis much faster
    return np.hstack([by_axis.min(axis=2), by_axis.max(axis=2)])


def moved_with_boxes(outlines: Array, old: Boxes, new: Boxes) -> Array:
    """Shift and stretch each outline as its `old` box was, to become the `new` one."""
    stretch = box_ops.sides(new) / np.maximum(box_ops.sides(old), 1e-6)
    return (outlines - old[:, None, :2]) * stretch[:, None] + new[:, None, :2]


def within_picture(outline: Array, size: tuple[int, int]) -> Array:
    """Cut off what lies outside a picture of this width and height."""
    for axis, sign, limit in ((0, -1, 0), (1, -1, 0), (0, 1, size[0]), (1, 1, size[1])):
        beyond = sign * (outline[:, axis] - limit)
        if 0 < np.count_nonzero(beyond > 0) < len(outline):
            following = np.roll(beyond, -1)
            crosses = (beyond > 0) != (following > 0)
            share = beyond / np.where(crosses, beyond - following, 1)
            crossings = outline + (np.roll(outline, -1, axis=0) - outline) * share[:, None]
            outline = np.stack([outline, crossings], 1)[np.column_stack([beyond <= 0, crosses])]
    return np.clip(outline, 0, size)


def rectangle(box: Array) -> Array:
    """Give a box's four corners."""
    return box[[[0, 1], [2, 1], [2, 3], [0, 3]]]


def _cross(a: Array, b: Array) -> Array:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
