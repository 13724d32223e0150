"""All that is known of a board before its defects: where it lies, its scale and its edges."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from flawscope.boards.geometry.edges import BoardEdges, find_edges
from flawscope.boards.geometry.locate import Location, locate
from flawscope.boards.geometry.scale import WORKING_MM
from flawscope.boards.geometry.seams import has_a_seam
from flawscope.boards.rig import Corrected
from flawscope.core.arrays import Array, Scale
from flawscope.core.outlines import within_picture
from flawscope.core.pictures import Picture
from flawscope.core.results import Axis

_SMALLEST_MM = 18

NO_BOARD = "No board was found: the picture is blank, overexposed, or shows only the belt."
NO_EDGES = "The board's edges are not in view, so its width is unknown."
ONE_EDGE = "One edge of the board is out of view, so its width is unknown."
SEVERAL = "The picture shows several boards."
TOUCHING = (
    "The board touches another, or is split from end to end, so its width is unknown. "
    "Leave a gap of two fingers between boards."
)
INTERRUPTED = (
    "More wood follows close behind the board, so something may lie across it, or rows of the "
    "picture were lost. Keep the view free, and leave a board's width between boards' ends."
)
UNSURE = (
    "The board cannot be told well from what lies round it. "
    "Use a belt that differs from the wood, and keep shadows and offcuts off it."
)
SOFT_EDGE = (
    "An edge or an end of the board fades out, so its size is unknown. "
    "Remove the shadow on it, or check the focus."
)
SLANT = (
    "The board is seen at a slant, or it tapers, so millimetres would be wrong. "
    "Point the camera squarely at it, or give a `rig` that was set up with the sheet."
)
TOO_SMALL = (
    f"At this scale the board is under {_SMALLEST_MM} mm wide or long, which is too little wood to "
    "judge. Check that the scale or the width is given in millimetres."
)
UNLIKE_WIDTHS = (
    "The boards in the picture differ in width, so `board_width` cannot say which has that width. "
    "Give `mm_per_px` or a `rig` instead."
)
_NO_WIDTH = (
    "`board_width` gave no scale, as it needs one board with parallel edges, seen square on."
)

_LEAST_CONFIDENCE = 0.88
_MOST_TAPER = 0.045
"""Of the width. The scale at each end is then out by half as much."""
_SLANTED_ENDS = (math.tan(math.radians(2)), math.tan(math.radians(25)))
"""Ends that both lean inwards by an angle in this range are perspective. Beyond it, mitres."""
_LEAST_SIDE_MM = 1
_MOST_WIDTH_SPREAD = 0.04
"""Boards that were sawn to one width differ by less than this share of it."""


@dataclass(frozen=True)
class FoundBoard:
    """One board in a picture."""

    location: Location
    outline: Array
    mm_per_px: Scale | None
    edges: BoardEdges
    """Its map to millimetres. Without a scale they are only nominal."""
    out_of_view: str | None
    """What the picture leaves out, so that the board's width is unknown."""
    doubt: str | None
    """Why its outline or its millimetres cannot be trusted."""
    notes: list[str]

    @property
    def can_be_measured(self) -> bool:
        """Whether its own length and width are known."""
        return bool(self.mm_per_px and not self.out_of_view and not self.doubt)

    @property
    def messages(self) -> list[str]:
        """What keeps it from being measured."""
        return [message for message in (self.out_of_view, self.doubt, *self.notes) if message]


def find_boards(
    corrected: Corrected,
    *,
    board_width: float | None = None,
    length_axis: Axis | None = None,
) -> list[FoundBoard]:
    """Find the boards, from the top left on. `board_width`, in millimetres, may give the scale."""
    picture, mm_per_px, view = corrected
    locations = locate(picture.pixels, mm_per_px or (1, 1), length_axis, view)
    if len(locations) > 1:
        middles = np.array([location.rim.mean(axis=0) for location in locations])
        in_a_row = middles[:, np.ptp(middles, axis=0).argmax()]
        locations = [locations[number] for number in np.argsort(in_a_row)]
    boards = [_found(picture, location, mm_per_px, board_width) for location in locations]
    if board_width and _differ_in_scale(boards):
        return [_without_scale(picture, board) if board.mm_per_px else board for board in boards]
    return boards


def _differ_in_scale(boards: list[FoundBoard]) -> bool:
    sides = [board.mm_per_px[0] for board in boards if board.mm_per_px]
    return len(sides) > 1 and max(sides) > (1 + _MOST_WIDTH_SPREAD) * min(sides)


def _without_scale(picture: Picture, board: FoundBoard) -> FoundBoard:
    return replace(_found(picture, board.location, None, None), doubt=UNLIKE_WIDTHS)


def _found(
    picture: Picture, location: Location, scale: Scale | None, board_width: float | None
) -> FoundBoard:
    edges = find_edges(picture.pixels, location, scale or location.nominal_scale())
    sides_in_view = sum(side.in_view for side in edges.long_sides)
    out_of_view = (NO_EDGES, ONE_EDGE, None)[sides_in_view]
    doubt = TOUCHING if location.touches_another else None
    if location.is_interrupted:
        doubt = doubt or INTERRUPTED
    if location.confidence < _LEAST_CONFIDENCE:
        doubt = doubt or UNSURE
    if (scale or board_width) and not out_of_view:
        doubt = doubt or _doubt_of_millimetres(picture, edges)

    notes = []
    if board_width and (out_of_view or doubt or edges.width <= _LEAST_SIDE_MM):
        notes.append(_NO_WIDTH)
    elif board_width:
        side = round(location.nominal_scale()[0] * board_width / edges.width, 6)
        scale = (side, side)
        edges = find_edges(picture.pixels, location, scale)
    if scale and not out_of_view and min(edges.width, edges.length) < _SMALLEST_MM:
        doubt = TOO_SMALL

    outline = location.hull
    if not location.touches_another:
        outline = within_picture(edges.outline(), picture.size)
        half_a_working_pixel = WORKING_MM / 2 / np.abs(edges.from_picture[:, :2]).max()
        outline = cv2.approxPolyDP(outline.astype(np.float32), half_a_working_pixel, True)[:, 0]
    return FoundBoard(location, outline.astype(float), scale, edges, out_of_view, doubt, notes)


def _doubt_of_millimetres(picture: Picture, edges: BoardEdges) -> str | None:
    if any(side.in_view and not side.is_sharp for side in (*edges.long_sides, *edges.ends)):
        return SOFT_EDGE
    if has_a_seam(picture.pixels, edges):
        return TOUCHING
    first, last = edges.end_slopes
    ends_converge = (
        all(end.in_view for end in edges.ends)
        and first * last < 0
        and all(_SLANTED_ENDS[0] < abs(slope) < _SLANTED_ENDS[1] for slope in (first, last))
    )
    return SLANT if ends_converge or edges.taper > _MOST_TAPER else None
