"""All that is known of a board before its defects: where it lies, its scale and its edges."""

from dataclasses import dataclass

from flawscope.boards.geometry.edges import BoardEdges, find_edges
from flawscope.boards.geometry.locate import NO_BOARD, Location, locate
from flawscope.core.arrays import Scale
from flawscope.core.pictures import Picture
from flawscope.core.results import Axis

_MOST_TAPER = 0.05
"""Of the width. A board that narrows more from end to end was pictured at a slant."""
_NO_WIDTH = (
    "`board_width` gave no scale, as it needs one board with parallel edges, seen square on."
)


@dataclass(frozen=True)
class FoundBoard:
    """The wood in one picture."""

    location: Location
    mm_per_px: Scale | None
    edges: BoardEdges | None
    """Its map to millimetres; None without a scale."""
    messages: list[str]
    """What keeps it from being measured."""


def find_board(
    picture: Picture,
    *,
    mm_per_px: Scale | None = None,
    board_width: float | None = None,
    length_axis: Axis | None = None,
) -> FoundBoard | None:
    """Find the board, if there is one. `board_width`, in millimetres, may give the scale."""
    location = locate(picture.pixels, mm_per_px or (1, 1), length_axis)
    if location.problem == NO_BOARD:
        return None
    messages = [location.problem] if location.problem else []
    if board_width:
        mm_per_px = _scale_from_width(picture, location, board_width)
        if mm_per_px is None:
            messages.append(_NO_WIDTH)
    edges = find_edges(picture.pixels, location, mm_per_px) if mm_per_px else None
    return FoundBoard(location, mm_per_px, edges, messages)


def _scale_from_width(picture: Picture, location: Location, width_mm: float) -> Scale | None:
    if location.problem:
        return None
    rough_scale = location.nominal_scale()
    edges = find_edges(picture.pixels, location, rough_scale)
    if not (edges.width > 1 and edges.taper <= _MOST_TAPER):
        return None
    side = round(rough_scale[0] * width_mm / edges.width, 6)
    return side, side
