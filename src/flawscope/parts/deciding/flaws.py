"""From a coarse heat map to the outlines of the flaws that made it."""

import math
from dataclasses import dataclass, replace
from itertools import islice

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.boxes import for_opencv
from flawscope.parts.deciding.polygons import (
    corner_distances,
    hull_of,
    joined,
    outline_of,
    width_and_length,
)
from flawscope.parts.deciding.tracing import sides_touched, trace_mark
from flawscope.parts.deciding.warm_areas import HOT_SHARE, label_pieces, warm_areas

_MOST_FLAWS = 10
"""More are no help to an operator."""
_MOST_MARKS = 4
"""In one warm area. With more, it is the area that is flawed."""
_SPOT_SHARE = 0.1
"""Of a spot's warmth. Its mark is looked for in the cells round it that are warmer than this."""
_MARGIN_CELLS = 1.5
"""Round those cells, to show what the sound surface is like."""
_CUT_OUT_PX = 192
"""A larger cut-out is shrunk to at most the area of a square of this side, to bound the time."""
_AVERAGED_PX = 4
"""In shrinking, no more than so many rows and columns are read for each that is kept."""
_REACH_CELLS = 1.5
"""A mark warms the cells whose middles are this near to it."""
_MOST_UNEXPLAINED, _MOST_UNEXPLAINED_IF_TRACED = 0.5, 0.3
"""The share of an area's warmth that may be out of its marks' reach."""
_BLUR_CELLS = 2
"""Within so many cells of one that is twice as warm, warmth is only that cell's blur."""
_FRINGE_WARMTH = 0.15
"""Cooler cells hold an area together, but are left out of its outline."""


@dataclass(frozen=True)
class Flaw:
    """One flaw, in the window that was judged."""

    outline: Array
    """(corners, 2), where pixel (0, 0) covers 0..1."""
    score: float
    """The heat of its hottest cell."""
    cells: Array
    """The mask of the heat map's cells that it accounts for."""
    is_traced: bool
    """Whether its rim was seen all round. If not, it may be larger than its outline."""


def find_flaws(pixels: Pixels, heat: Array) -> list[Flaw]:
    """Outline the flaws, worst first. `heat` is a coarse map over exactly these pixels."""
    areas = islice(warm_areas(heat), _MOST_FLAWS)
    flaws = [flaw for warmth in areas for flaw in _flaws_in(pixels, heat, warmth)]
    return sorted(flaws, key=lambda flaw: -flaw.score)[:_MOST_FLAWS]


def _flaws_in(pixels: Pixels, heat: Array, warmth: Array) -> list[Flaw]:
    """Give the marks that explain a warm area, or else the area itself."""
    marks: list[Flaw] = []
    unexplained = warmth
    for _ in range(_MOST_MARKS):
        mark = _trace_hottest(pixels, heat, unexplained)
        if mark is None:
            break
        marks = _with_piece(marks, mark)
        unexplained = unexplained * ~mark.cells
        share_left = unexplained.sum() / warmth.sum()
        if unexplained.max() < HOT_SHARE and share_left <= _MOST_UNEXPLAINED:
            is_all = share_left <= _MOST_UNEXPLAINED_IF_TRACED
            return marks if is_all else [replace(mark, is_traced=False) for mark in marks]
    return [_whole_area(pixels, heat, warmth)]


def _whole_area(pixels: Pixels, heat: Array, warmth: Array) -> Flaw:
    cells = warmth > 0
    warmest_near = cv2.dilate(warmth, np.ones((2 * _BLUR_CELLS + 1,) * 2, np.uint8))
    is_outlined = warmth >= np.maximum(HOT_SHARE * warmest_near, _FRINGE_WARMTH)
    outline = hull_of(is_outlined) * _cell_size(pixels, heat)
    return Flaw(outline, float(heat[cells].max()), cells, is_traced=False)


def _trace_hottest(pixels: Pixels, heat: Array, warmth: Array) -> Flaw | None:
    """Trace the mark at the warmest cell, if there is one that reaches it."""
    hottest = warmth.argmax()
    labels = label_pieces(warmth > _SPOT_SHARE * warmth.max(), gap=0)
    spot = labels == labels.flat[hottest]

    size, cell_size = np.array(pixels.shape[1::-1]), _cell_size(pixels, heat)
    box = np.array(cv2.boundingRect(spot.view(np.uint8)))
    start = np.maximum((box[:2] - _MARGIN_CELLS) * cell_size, 0).astype(int)
    end = np.minimum(np.ceil((box[:2] + box[2:] + _MARGIN_CELLS) * cell_size), size).astype(int)
    cut_out = _shrunk(pixels[start[1] : end[1], start[0] : end[0]])
    step = (end - start) / cut_out.shape[1::-1]
    to_cells = np.column_stack([np.diag(step), start]) / cell_size[:, None]
    fine_warmth = _laid_over(cut_out, spot * warmth / warmth.max(), to_cells)

    mark = trace_mark(cut_out, fine_warmth, is_cut=np.hstack([start > 0, end < size]))
    if mark is None:
        return None
    outline = outline_of(mark) * step + start
    cells = _within_reach(outline / cell_size, warmth > 0)
    if not cells.flat[hottest]:
        return None
    leaves_the_window = sides_touched(mark).any()
    return Flaw(outline, float(heat[cells].max()), cells, is_traced=not leaves_the_window)


def _cell_size(pixels: Pixels, heat: Array) -> Array:
    return np.array(pixels.shape[1::-1]) / heat.shape[::-1]


def _shrunk(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    step = math.ceil(math.sqrt(height * width) / _CUT_OUT_PX)
    size = math.ceil(width / step), math.ceil(height / step)
    if step > _AVERAGED_PX:
        sampled_size = size[0] * _AVERAGED_PX, size[1] * _AVERAGED_PX
        pixels = cv2.resize(pixels, sampled_size, interpolation=cv2.INTER_NEAREST)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def _laid_over(cut_out: Pixels, warmth: Array, to_cells: Array) -> Array:
    """Give the warmth at each of the cut-out's pixels."""
    return cv2.warpAffine(
        warmth,
        for_opencv(to_cells),
        cut_out.shape[1::-1],
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )


def _within_reach(outline_in_cells: Array, cells: Array) -> Array:
    """Give those of the cells that a mark with this outline warms."""
    polygon = outline_in_cells.astype(np.float32)
    middles = np.argwhere(cells)[:, ::-1] + 0.5
    low, high = polygon.min(axis=0) - _REACH_CELLS, polygon.max(axis=0) + _REACH_CELLS
    is_reached = np.zeros_like(cells)
    for x, y in middles[((low <= middles) & (middles <= high)).all(axis=1)].tolist():
        inside_by = cv2.pointPolygonTest(polygon, (x, y), measureDist=True)
        is_reached[int(y), int(x)] = inside_by >= -_REACH_CELLS
    return is_reached


def _with_piece(flaws: list[Flaw], piece: Flaw) -> list[Flaw]:
    """Add a piece, as one flaw with any that is nearer to it than the longer of the two is long."""
    apart = []
    for flaw in flaws:
        length = max(width_and_length(flaw.outline)[1], width_and_length(piece.outline)[1])
        if corner_distances(flaw.outline, piece.outline).min() > length:
            apart.append(flaw)
        else:
            piece = Flaw(
                joined(flaw.outline, piece.outline),
                max(flaw.score, piece.score),
                flaw.cells | piece.cells,
                flaw.is_traced and piece.is_traced,
            )
    return [*apart, piece]
