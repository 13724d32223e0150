"""Boxes into millimetres, and the figures that say how knotty a face is."""

import math
from collections.abc import Sequence

import numpy as np

from flawscope.boards.geometry.board import FoundBoard
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array
from flawscope.core.results import Board, Defect, Knottiness, MeasuredBoard, MeasuredDefect, is_knot


def measure_defects(defects: Sequence[Defect], board: FoundBoard) -> list[Defect]:
    """Place each defect in the board's own axes. Without a scale they stay as they are."""
    edges = board.edges
    if edges is None:
        return list(defects)
    boxes = np.array([defect.box for defect in defects], float).reshape(-1, 4)
    across, along = box_ops.centres(box_ops.transform(boxes, edges.from_picture)).T
    width, length = _true_sides(box_ops.sides(boxes), edges.from_picture[:, :2]).T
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
                start_mm=start_mm,
                end_mm=end_mm,
                along_mm=along_mm,
                across_mm=across_mm,
                width_mm=width_mm,
                length_mm=length_mm,
                diameter_mm=diameter_mm,
                to_edge_mm=None if board.location.problem else to_edge_mm,
            )
        )
    return measured


def measure_board(board: FoundBoard, defects: Sequence[Defect]) -> Board:
    """Give its outline and, with a scale and both edges in view, its size and knottiness."""
    location, edges = board.location, board.edges
    outline = [(x, y) for x, y in location.outlines[0].round(1).tolist()]
    if edges is None or location.problem or not min(edges.length, edges.width) > 1:
        return Board(outline, location.length_axis)
    measured = [defect for defect in defects if isinstance(defect, MeasuredDefect)]
    return MeasuredBoard(
        outline,
        location.length_axis,
        length_mm=round(edges.length, 1),
        width_mm=round(edges.width, 1),
        skew_degrees=round(math.degrees(edges.skew), 2),
        ends_in_view=edges.ends_in_view,
        knottiness=knottiness(measured, edges.length, edges.width),
    )


def _true_sides(sides: Array, linear: Array) -> Array:
    """The axes of the ellipse that lies along the board and has this box in the picture."""
    squares = sides**2
    direct = squares @ (linear**2).T
    turn = (linear / np.linalg.norm(linear, axis=0)) ** 2
    if abs(np.linalg.det(turn)) < 0.5:  # near 45 degrees, a box no longer tells the two apart
        return np.sqrt(direct)
    solved = squares @ np.linalg.inv(np.linalg.inv(linear) ** 2).T
    return np.sqrt(np.maximum(solved, np.minimum(direct, 1)))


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
