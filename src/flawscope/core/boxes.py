"""Geometry of axis-aligned boxes."""

import numpy as np

from flawscope.core.arrays import Array, Boxes


def sides(boxes: Boxes) -> Array:
    """Return each box's width and height, (n, 2)."""
    return boxes[:, 2:] - boxes[:, :2]


def centres(boxes: Boxes) -> Array:
    """Return the x and y of each centre, (n, 2)."""
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def from_centres(centres: Array, sides: Array) -> Boxes:
    """Make boxes from their centres and their widths and heights, both (n, 2)."""
    half = sides / 2
    return np.hstack([centres - half, centres + half])


def intersections(a: Boxes, b: Boxes) -> Array:
    """Return the area that each pair shares, (len(a), len(b))."""
    return _shared_area(a[:, None], b[None])


def _shared_area(a: Boxes, b: Boxes) -> Array:
    shared = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    return np.maximum(shared, 0).prod(axis=-1)


def iou(a: Boxes, b: Boxes) -> Array:
    """Return the intersection over union of each pair, (len(a), len(b))."""
    shared = intersections(a, b)
    union = sides(a).prod(axis=1)[:, None] + sides(b).prod(axis=1)[None] - shared
    return shared / np.maximum(union, 1e-9)


def clip(boxes: Boxes, width: float, height: float) -> Boxes:
    """Return the part of each box inside a picture."""
    return np.clip(boxes, 0, (width, height, width, height))


def transform(boxes: Boxes, matrix: Array) -> Boxes:
    """Move boxes by a 2x3 affine map.

    What is mapped is the ellipse inside each box, so a round knot keeps its size when turned.
    """
    middle = centres(boxes) @ matrix[:, :2].T + matrix[:, 2]
    half = np.sqrt((sides(boxes) / 2) ** 2 @ (matrix[:, :2] ** 2).T)
    return np.hstack([middle - half, middle + half])


def suppress(boxes: Boxes, scores: Array, *, overlap: float, groups: Array | None = None) -> Array:
    """Return the indices, best first, of the boxes that no better box suppresses.

    A box that is kept suppresses a worse one if they share more than `overlap` of the smaller.
    Given `groups`, a box can only suppress those of its own group.
    """
    if len(boxes) < 2:
        return np.arange(len(boxes))
    a, b = _pairs_sharing_rows(boxes)
    areas = sides(boxes).prod(axis=1)
    clash = _shared_area(boxes[a], boxes[b]) > overlap * np.minimum(areas[a], areas[b])
    if groups is not None:
        clash &= groups[a] == groups[b]

    best_first = np.argsort(-scores, kind="stable")
    rank = np.argsort(best_first)
    clashing_ranks = np.sort([rank[a[clash]], rank[b[clash]]], axis=0).T
    kept = np.ones(len(boxes), bool)
    for better, worse in sorted(clashing_ranks.tolist()):
        if kept[better]:
            kept[worse] = False
    return best_first[kept]


def _pairs_sharing_rows(boxes: Boxes) -> tuple[Array, Array]:
    """Return the indices of each pair in which one box starts before the other ends, along y.

    Only those can overlap, so a long board takes linear time.
    """
    by_top = np.argsort(boxes[:, 1], kind="stable")
    places = np.arange(len(boxes))
    # In that order, a box's partners are those after it and before the first that lies below it.
    first_below = np.searchsorted(boxes[by_top, 1], boxes[by_top, 3])
    partner_counts = np.maximum(first_below - places - 1, 0)
    upper = np.repeat(places, partner_counts)
    earlier_pairs = np.cumsum(partner_counts) - partner_counts
    partner_number = np.arange(len(upper)) - np.repeat(earlier_pairs, partner_counts)
    lower = upper + 1 + partner_number
    return by_top[upper], by_top[lower]


def for_opencv(matrix: Array) -> Array:
    """Restate an affine map for OpenCV, which puts whole numbers at pixel centres."""
    moved = matrix.astype(float)
    moved[..., 2] += (matrix[..., 0] + matrix[..., 1] - 1) / 2
    return moved
