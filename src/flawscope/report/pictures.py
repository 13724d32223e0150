"""A picture as a report shows it: true to shape, of a size to read, with its results drawn on."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, Pixels, Scale
from flawscope.core.results import BoardResult, Box, Defect, Outline, PartResult
from flawscope.io.images import read_picture, resize, to_rgb
from flawscope.report.overlay import overlay

# Lengths are in the pixels of the page.
_FRAME_SIDE, _PART_SIDE, _STRIP_WIDTH = 400, 280, 960
_LONG_FROM = 2.5
"""A picture so many times as long as wide is laid across the page."""
_STRIP_SHAPE, _MOST_STRIPS = 7, 8
"""A longer board is cut into strips of about this length over width, one under the other."""
_GAP = 10
_FONT_SIZE = 0.52
_RING_ROOM = 9


class Preview(NamedTuple):
    """A picture to show, and whether it needs the page's whole width."""

    pixels: Pixels
    wide: bool


def board_preview(pixels: Pixels, boards: Sequence[BoardResult]) -> Preview:
    """Show the boards of one picture. `pixels` may have been shrunk since they were inspected."""
    size = np.array(boards[0].size)
    true_size = size * (boards[0].mm_per_px or (1, 1))
    shape = true_size.max() / true_size.min()
    is_long = bool(shape > _LONG_FROM)
    strips = min(math.ceil(shape / _STRIP_SHAPE), _MOST_STRIPS)
    width, height = _fitted(true_size, strips * _STRIP_WIDTH if is_long else _FRAME_SIDE)
    pixels = _resized(pixels, width, height)
    matrix = np.array([[width / size[0], 0, 0], [0, height / size[1], 0]])
    if is_long and height > width:
        pixels = np.ascontiguousarray(np.rot90(pixels))
        matrix = np.array([matrix[1], (0, 0, width) - matrix[0]])

    drawn = []
    for number, strip in enumerate(np.hsplit(pixels, strips)):
        onto_strip = matrix - [[0, 0, number * strip.shape[1]], [0, 0, 0]]
        drawn.append(_drawn(strip, boards, onto_strip))
        drawn.append(np.full((_GAP, strip.shape[1], 3), 255, np.uint8))
    return Preview(np.vstack(drawn[:-1]), is_long)


def part_preview(pixels: Pixels, part: PartResult, scale: Scale | None) -> Pixels:
    """Show a part, whose model knows the `scale`."""
    size = np.array(pixels.shape[1::-1])
    width, height = _fitted(size * (scale or (1, 1)), _PART_SIDE)
    matrix = np.array([[width / size[0], 0, 0], [0, height / size[1], 0]])
    regions = [
        replace(one, box=_box(one.box, matrix), outline=_outline(one.outline, matrix))
        for one in part.regions
    ]
    heat_box = None
    if part.heat_box:
        x0, y0, x1, y1 = map(round, _box(part.heat_box, matrix))
        heat_box = (x0, y0, x1, y1) if x0 < x1 <= width and y0 < y1 <= height else None
    moved = replace(part, regions=regions, heat_box=heat_box)
    return overlay(_resized(pixels, width, height), moved, font_size=_FONT_SIZE)


def part_beside_good(
    pixels: Pixels, part: PartResult, example: bytes | None, scale: Scale | None
) -> Pixels:
    """`part_preview`, and on its right the picture of a good part, if there is one."""
    shown = part_preview(pixels, part, scale)
    if example is None:
        return shown
    good = to_rgb(true_to_shape(read_picture(example).pixels, scale))
    good = resize(good, (max(good.shape[1] * len(shown) // len(good), 1), len(shown)))
    return np.hstack([shown, np.full((len(shown), _GAP, 3), 255, np.uint8), good])


def true_to_shape(pixels: Pixels, scale: Scale | None) -> Pixels:
    """Show a picture with nothing drawn on it."""
    return _resized(pixels, *_fitted(np.multiply(pixels.shape[1::-1], scale or 1), _FRAME_SIDE))


def _fitted(true_size: Array, longer_side: int) -> tuple[int, int]:
    width, height = np.maximum(np.round(true_size * longer_side / true_size.max()), 1)
    return int(width), int(height)


def _resized(pixels: Pixels, width: int, height: int) -> Pixels:
    """One axis at a time, as one may shrink while the other grows."""
    return resize(resize(pixels, (width, len(pixels))), (width, height))


def _drawn(strip: Pixels, boards: Sequence[BoardResult], matrix: Array) -> Pixels:
    moved = [_on_strip(board, matrix, strip.shape[1]) for board in boards]
    canvas = to_rgb(strip).copy()
    for board in boards:
        if deciding := board.deciding_defect:
            x0, y0, x1, y1 = _box(deciding.box, matrix)
            centre = round((x0 + x1) / 2), round((y0 + y1) / 2)
            radii = round((x1 - x0) / 2) + _RING_ROOM, round((y1 - y0) / 2) + _RING_ROOM
            for grey, weight in ((0, 3), (255, 1)):
                cv2.ellipse(canvas, centre, radii, 0, 0, 360, (grey,) * 3, weight, cv2.LINE_AA)
    return overlay(canvas, *moved, font_size=_FONT_SIZE)


def _on_strip(result: BoardResult, matrix: Array, width: int) -> BoardResult:
    """Move all that is drawn, and drop what lies on other strips."""

    def moved(defect: Defect) -> Defect:
        box, outline = _box(defect.box, matrix), _outline(defect.outline, matrix)
        return replace(defect, box=box, outline=outline)

    def shows(box: Box) -> bool:
        return box[2] > 0 and box[0] < width

    board = result.board
    unseen = [replace(area, box=_box(area.box, matrix)) for area in result.unseen]
    return replace(
        result,
        defects=[defect for defect in map(moved, result.defects) if shows(defect.box)],
        unseen=[area for area in unseen if shows(area.box)],
        board=replace(board, outline=_outline(board.outline, matrix)) if board else None,
    )


def _box(box: Box, matrix: Array) -> Box:
    x0, y0, x1, y1 = box_ops.transform(np.array([box], float), matrix)[0].tolist()
    return x0, y0, x1, y1


def _outline(outline: Outline, matrix: Array) -> Outline:
    corners = np.array(outline).reshape(-1, 2) @ matrix[:, :2].T + matrix[:, 2]
    return [(x, y) for x, y in corners.tolist()]
