"""Outlines into millimetres, and the figures that say how knotty a face is."""

import math
from collections.abc import Sequence
from itertools import chain

import numpy as np

from flawscope.boards.geometry.board import FoundBoard
from flawscope.core.arrays import Array
from flawscope.core.outlines import from_radii
from flawscope.core.results import Board, Defect, Knottiness, MeasuredBoard, MeasuredDefect, is_knot


def measure_defects(defects: Sequence[Defect], board: FoundBoard) -> list[Defect]:
    """Place each defect in the board's own axes. Without a true scale they stay as they are."""
    if not defects or not board.mm_per_px or board.doubt:
        return list(defects)
    edges = board.edges
    points, firsts = _outline_points(defects)
    on_board = points @ edges.from_picture[:, :2].T + edges.from_picture[:, 2]
    low, high = np.minimum.reduceat(on_board, firsts), np.maximum.reduceat(on_board, firsts)
    (across, along), (width, length) = (low + high).T / 2, (high - low).T
    left, right = edges.edges_at(along)
    to_edge = np.maximum(np.minimum(across - left, right - across) - width / 2, 0)
    start, end = np.clip([along - length / 2, along + length / 2], 0, edges.length)
    diameter = (width + length) / 2
    columns = np.array([start, end, along, across - left, width, length, diameter, to_edge])

    measured: list[Defect] = []
    for defect, row in zip(defects, columns.T.round(1).tolist(), strict=True):
        start_mm, end_mm, along_mm, across_mm, width_mm, length_mm, diameter_mm, to_edge_mm = row
        measured.append(
            MeasuredDefect(
                defect.kind,
                defect.box,
                defect.score,
                defect.kind_score,
                defect.outline,
                start_mm=start_mm,
                end_mm=end_mm,
                along_mm=along_mm,
                across_mm=across_mm,
                width_mm=width_mm,
                length_mm=length_mm,
                diameter_mm=diameter_mm,
                to_edge_mm=None if board.out_of_view else to_edge_mm,
            )
        )
    return measured


def _outline_points(defects: Sequence[Defect]) -> tuple[Array, Array]:
    """Give all outlines' corners in one array, and where each outline's begin.

    A label may have no outline, and is then taken for the ellipse in its box.
    """
    outlines = [d.outline or from_radii(np.array([d.box]))[0].tolist() for d in defects]
    points = np.fromiter(chain.from_iterable(chain.from_iterable(outlines)), float)
    return points.reshape(-1, 2), np.cumsum([0, *map(len, outlines[:-1])])


def measure_board(board: FoundBoard, defects: Sequence[Defect]) -> Board:
    """Give its outline and, where it can be measured, its size and knottiness."""
    location, edges = board.location, board.edges
    outline = [(x, y) for x, y in board.outline.round(1).tolist()]
    confidence = round(location.confidence, 3)
    if not board.can_be_measured:
        return Board(outline, location.length_axis, confidence=confidence)
    measured = [defect for defect in defects if isinstance(defect, MeasuredDefect)]
    return MeasuredBoard(
        outline,
        location.length_axis,
        confidence=confidence,
        length_mm=round(edges.length, 1),
        width_mm=round(edges.width, 1),
        skew_degrees=round(math.degrees(edges.skew), 2),
        ends_in_view=all(end.in_view for end in edges.ends),
        knottiness=knottiness(measured, edges.length, edges.width),
    )


def worst_window(places: Array, amounts: Array, length: float) -> tuple[float, int]:
    """The greatest sum within `length`, and the index of the largest amount in it (-1 if none)."""
    if not len(places):
        return 0.0, -1
    order = np.argsort(places, kind="stable")
    ends = np.searchsorted(places[order], places[order] + length, "right")
    running = np.append(0, np.cumsum(amounts[order]))
    sums = running[ends] - running[:-1]
    first = int(sums.argmax())
    inside = order[first : ends[first]]
    return float(sums[first]), int(inside[amounts[inside].argmax()])


def knottiness(defects: Sequence[MeasuredDefect], length: float, width: float) -> Knottiness:
    """Of a face with these defects."""
    knots = [(d.along_mm, d.width_mm, d.length_mm) for d in defects if is_knot(d.kind)]
    along, widths, lengths = np.array(knots).reshape(-1, 3).T
    return Knottiness(
        knots_per_m=round(1000 * len(knots) / length, 2),
        knots_in_worst_metre=int(worst_window(along, np.ones(len(knots)), 1000)[0]),
        area_share=round(float(widths @ lengths) * math.pi / 4 / (length * width), 5),
        largest_knot_share=round(float(widths.max(initial=0)) / width, 3),
        worst_150_mm_share=round(worst_window(along, widths, 150)[0] / width, 3),
    )
