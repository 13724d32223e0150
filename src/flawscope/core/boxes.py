"""Geometry of axis-aligned boxes."""

import numpy as np

from flawscope.core.arrays import Array, Boxes


def sides(boxes: Boxes) -> Array:
    """Width and height, (n, 2)."""
    return boxes[:, 2:] - boxes[:, :2]


def centres(boxes: Boxes) -> Array:
    """x and y of each centre, (n, 2)."""
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def intersections(a: Boxes, b: Boxes) -> Array:
    """The area that each pair shares, (len(a), len(b))."""
    return _shared_area(a[:, None], b[None])


def _shared_area(a: Boxes, b: Boxes) -> Array:
    shared = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    return np.maximum(shared, 0).prod(axis=-1)


def iou(a: Boxes, b: Boxes) -> Array:
    """Intersection over union of each pair, (len(a), len(b))."""
    shared = intersections(a, b)
    union = sides(a).prod(axis=1)[:, None] + sides(b).prod(axis=1)[None] - shared
    return shared / np.maximum(union, 1e-9)


def clip(boxes: Boxes, width: float, height: float) -> Boxes:
    """The part of each box inside a picture."""
    return np.clip(boxes, 0, (width, height, width, height))


def transform(boxes: Boxes, matrix: Array) -> Boxes:
    """Boxes after a 2x3 affine map.

    What is mapped is the ellipse inside each box, so a round knot keeps its size when turned.
    """
    middle = centres(boxes) @ matrix[:, :2].T + matrix[:, 2]
    half = np.sqrt((sides(boxes) / 2) ** 2 @ (matrix[:, :2] ** 2).T)
    return np.hstack([middle - half, middle + half])


def suppress(boxes: Boxes, scores: Array, *, overlap: float, groups: Array | None = None) -> Array:
    """Indices, best first, of boxes that share under `overlap` of the smaller with a better one.

    Given `groups`, a box can only suppress those of its own.
    """
    if len(boxes) < 2:
        return np.arange(len(boxes))
    by_top = np.argsort(boxes[:, 1], kind="stable")
    # Only a box that starts before another ends can overlap it, so a long board takes linear time.
    ends = np.searchsorted(boxes[by_top, 1], boxes[by_top, 3])
    counts = np.maximum(ends - np.arange(len(boxes)) - 1, 0)
    first = np.repeat(np.arange(len(boxes)), counts)
    second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(counts) - counts, counts)
    a, b = by_top[first], by_top[second]
    areas = sides(boxes).prod(axis=1)
    clash = _shared_area(boxes[a], boxes[b]) > overlap * np.minimum(areas[a], areas[b])
    if groups is not None:
        clash &= groups[a] == groups[b]
    order = np.argsort(-scores, kind="stable")
    rank, alive = np.argsort(order), np.ones(len(boxes), bool)
    for better, worse in sorted(np.sort([rank[a[clash]], rank[b[clash]]], axis=0).T.tolist()):
        alive[worse] &= not alive[better]
    return order[alive]


def for_opencv(matrix: Array) -> Array:
    """The same affine map for OpenCV, which puts whole numbers at pixel centres."""
    moved = matrix.astype(float)
    moved[..., 2] += (matrix[..., 0] + matrix[..., 1] - 1) / 2
    return moved
