"""What is known of a picture before its defects: where the board is, its scale and its shape."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from flawscope.boards.geometry.edges import find_edges
from flawscope.boards.geometry.face import judged_scale
from flawscope.boards.geometry.locate import NO_BOARD, Location, locate
from flawscope.boards.geometry.measuring import knottiness, measure
from flawscope.core.arrays import Scale
from flawscope.core.errors import FlawscopeError
from flawscope.core.results import Axis, Board, BoardResult, Defect, MeasuredBoard
from flawscope.io.images import Picture

_MOST_TAPER = 0.05
_NO_WIDTH = (
    "`board_width` gave no scale, as it needs one board with parallel edges, seen square on."
)


@dataclass(frozen=True)
class Survey:
    """One picture, surveyed."""

    picture: Picture
    location: Location
    scale: Scale | None
    messages: list[str]

    def result(self, defects: Sequence[Defect], doubtful: Sequence[Defect] = ()) -> BoardResult:
        """These defects on this board, measured if there is a scale."""
        picture, location, scale = self.picture, self.location, self.scale
        result = BoardResult(
            image=picture.name,
            size=picture.size,
            defects=[*defects],
            doubtful=[*doubtful],
            mm_per_px=scale,
            messages=self.messages,
        )
        if location.problem == NO_BOARD:
            return result
        outline = [(x, y) for x, y in location.outlines[0].round(1).tolist()]
        board = Board(outline, location.length_axis)
        if scale is None:
            return replace(result, board=board)
        shape = find_edges(picture.pixels, location, scale)
        measured = measure([*defects, *doubtful], shape, has_edges=location.problem is None)
        sure = measured[: len(defects)]
        if location.problem is None and min(shape.length, shape.width) > 1:
            board = MeasuredBoard(
                outline,
                location.length_axis,
                length_mm=round(shape.length, 1),
                width_mm=round(shape.width, 1),
                skew_degrees=round(math.degrees(shape.skew), 2),
                ends_in_view=shape.ends_in_view,
                knottiness=knottiness(sure, shape.length, shape.width),
            )
        return replace(result, board=board, defects=[*sure], doubtful=[*measured[len(defects) :]])


def survey(
    picture: Picture, *, scale: Scale | None, board_width: float | None, length_axis: Axis | None
) -> Survey:
    """Find the board, and take the scale from its width in millimetres if that is given."""
    if length_axis not in (None, "x", "y"):
        raise FlawscopeError(f"`length_axis` must be x or y, not {length_axis}")
    if board_width is not None and (scale or not 5 <= board_width <= 3000):
        raise FlawscopeError("give either `mm_per_px` or `board_width`, from 5 to 3000 mm")
    location = locate(picture.pixels, scale or (1, 1), length_axis)
    messages = [location.problem] if location.problem else []
    if board_width:
        rough = judged_scale(location)
        shape = None if location.problem else find_edges(picture.pixels, location, rough)
        if shape and shape.width > 1 and shape.taper <= _MOST_TAPER:
            side = round(rough[0] * board_width / shape.width, 6)
            scale = (side, side)
        else:
            messages.append(_NO_WIDTH)
    return Survey(picture, location, scale, messages)
