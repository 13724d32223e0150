"""A result from a corrected picture, in the pixels of the picture that the camera took."""

from dataclasses import replace

import numpy as np

from flawscope.boards.rig.grid import Grid, round_the_box
from flawscope.core.arrays import Array
from flawscope.core.results import BoardResult, Box, Defect, Outline

_LONGEST_SIDE_PX = 50
"""An outline's longer sides are divided, as a lens bends them."""


def map_back(result: BoardResult, grid: Grid, size: tuple[int, int]) -> BoardResult:
    """Move every box and outline. Millimetres stay as they were measured."""
    board = result.board
    return replace(
        result,
        size=size,
        mm_per_px=grid.camera.mm_per_px or result.mm_per_px,
        defects=[_defect(defect, grid) for defect in result.defects],
        doubtful=[_defect(defect, grid) for defect in result.doubtful],
        unseen=[replace(unseen, box=_box(unseen.box, grid)) for unseen in result.unseen],
        board=replace(board, outline=_outline(board.outline, grid)) if board else None,
    )


def _defect(defect: Defect, grid: Grid) -> Defect:
    return replace(defect, box=_box(defect.box, grid), outline=_outline(defect.outline, grid))


def _box(box: Box, grid: Grid) -> Box:
    border = _in_camera(round_the_box(np.array(box)), grid)
    (x0, y0), (x1, y1) = border.min(axis=0).tolist(), border.max(axis=0).tolist()
    return x0, y0, x1, y1


def _outline(outline: Outline, grid: Grid) -> Outline:
    if not outline:
        return []
    corners = np.array(outline, float)
    if not grid.camera.is_square_on:
        corners = _with_short_sides(corners)
    return [(x, y) for x, y in _in_camera(corners, grid).tolist()]


def _with_short_sides(corners: Array) -> Array:
    ring = np.vstack([corners, corners[:1]])
    lengths = np.linalg.norm(np.diff(ring, axis=0), axis=1)
    pieces = (lengths // _LONGEST_SIDE_PX).astype(int) + 1
    first_piece = np.append(0, np.cumsum(pieces))
    every_piece = np.arange(first_piece[-1])
    return np.column_stack([np.interp(every_piece, first_piece, values) for values in ring.T])


def _in_camera(points: Array, grid: Grid) -> Array:
    return grid.to_camera(points).clip(grid.region[:2], grid.region[2:]).round(1)
