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
    shared = np.minimum(a[:, None, 2:], b[None, :, 2:]) - np.maximum(a[:, None, :2], b[None, :, :2])
    return np.maximum(shared, 0).prod(axis=2)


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


def suppress(boxes: Boxes, scores: Array, *, overlap: float) -> Array:
    """Indices, best first, of boxes that share under `overlap` of the smaller with a better one."""
    areas = sides(boxes).prod(axis=1)
    by_top = np.argsort(boxes[:, 1])
    tops = boxes[by_top, 1]
    # Only boxes that start nearby can overlap, which keeps a long board linear in time.
    first = np.searchsorted(tops, boxes[:, 1] - sides(boxes)[:, 1].max(initial=0))
    last = np.searchsorted(tops, boxes[:, 3])
    alive = np.ones(len(boxes), bool)
    kept = []
    for i in np.argsort(-scores, kind="stable"):
        if not alive[i]:
            continue
        kept.append(i)
        if last[i] - first[i] > 1:
            near = by_top[first[i] : last[i]]
            shared = intersections(boxes[i : i + 1], boxes[near])[0]
            alive[near[shared > overlap * np.minimum(areas[near], areas[i])]] = False
    return np.array(kept, int)


def for_opencv(matrix: Array) -> Array:
    """The same affine map for OpenCV, which puts whole numbers at pixel centres."""
    return np.column_stack([matrix[:, :2], matrix[:, 2] + (matrix[:, :2].sum(axis=1) - 1) / 2])
