"""Choosing the region to look at: all of the picture, less what only looks like a board."""

from collections.abc import Sequence

import numpy as np

from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, Boxes
from flawscope.core.results import BoardResult

_SAME_THING_IOU = 0.7
_CLEARANCE_PX = 8
"""What is left out, and the boards, are both kept this far from the region's border."""


def board_boxes(results: Sequence[BoardResult]) -> Boxes:
    """Give the box round each board that was found."""
    outlines = [np.array(result.board.outline) for result in results if result.board]
    return np.array([[*o.min(axis=0), *o.max(axis=0)] for o in outlines]).reshape(-1, 4)


def fixtures_in(empty_belt: Sequence[BoardResult], region: Array) -> Boxes:
    """Give the boxes of what was taken for boards on the empty belt, other than the belt itself."""
    boxes = board_boxes(empty_belt)
    return boxes[box_ops.iou(boxes, region[None])[:, 0] < _SAME_THING_IOU]


def leave_out(region: Array, fixtures: Boxes, found: Boxes, *, axes: Sequence[int]) -> Array:
    """Narrow `region` along `axes` to shut out each fixture that can be, and no board.

    `fixtures` were taken for boards on the empty belt. `found` may hold them again.
    """
    if not len(fixtures) or not len(found):
        return region
    boards = found[box_ops.iou(found, fixtures).max(axis=1) < _SAME_THING_IOU]
    if not len(boards):
        return region
    low, high = boards[:, :2].min(axis=0), boards[:, 2:].max(axis=0)
    region = region.copy()
    for fixture in fixtures:
        for axis in axes:
            after, before = fixture[axis + 2] + _CLEARANCE_PX, fixture[axis] - _CLEARANCE_PX
            if after + _CLEARANCE_PX <= low[axis]:
                region[axis] = max(region[axis], after)
                break
            if before - _CLEARANCE_PX >= high[axis]:
                region[axis + 2] = min(region[axis + 2], before)
                break
    return region
