"""Which wood was not seen well enough, and what to do about it."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from flawscope.boards.geometry.board import FoundBoard
from flawscope.boards.geometry.face import Face
from flawscope.boards.rig.grid import Grid, round_the_box
from flawscope.boards.sight import exposure
from flawscope.boards.sight.exposure import CELL
from flawscope.boards.sight.grain import without_clear_grain
from flawscope.boards.sight.lost_rows import blank_rows, repeated_rows
from flawscope.boards.sight.mosaic import is_mosaic
from flawscope.core.arrays import Array, Boxes, Pixels
from flawscope.core.outlines import bounds
from flawscope.core.results import Defect, Unseen, is_knot

COARSEST_MM_PER_PX = 2.0
"""With larger pixels, knots of 10 mm begin to be missed."""

_ADVICE = {
    "mosaic": "The picture is a colour camera's raw Bayer mosaic. "
    "Set the camera's pixel format to RGB or BGR, or to Mono.",
    "coarse": f"A pixel covers more than {COARSEST_MM_PER_PX:g} mm, which is too coarse to show a "
    "knot. Move the camera closer, or raise its resolution or line rate.",
    "glare": "Some of the wood is pure white. "
    "Shorten the exposure, or turn the lamp so that it is not mirrored in the wood.",
    "dark": "Some of the wood is too dark. Add light, or lengthen the exposure.",
    "shadow": "Some of the wood lies in deep shadow. Light the whole board evenly.",
    "rows": "Rows of the picture are blank, or repeated. Check the camera's cable and "
    "encoder, and that the file is whole. Crop off rows that the camera always leaves blank.",
    "blur": "Some of the wood is blurred. Focus the lens and clean it, shorten the exposure if the "
    "board moves, and neither enlarge the pictures nor compress them hard.",
    "noise": "The picture is too grainy. Add light, and turn the camera's gain down.",
    "haze": "The wood is washed out, and no grain shows. "
    "Clean the camera's window, and keep dust, steam and stray light out of its view.",
}
_RIM = np.ones((3, 3), np.uint8)
_MOST_BOXES = 12
"""For each cause. More are given as one box round them all."""


def find_unseen(
    as_taken: Pixels, grid: Grid | None, board: FoundBoard, face: Face, defects: Sequence[Defect]
) -> list[Unseen]:
    """List where a knot could hide. A dark knot or a lit hole among `defects` has been seen.

    `as_taken` is the camera's own picture. If a rig corrected it, `board` lies on the `grid`.
    """
    whole = bounds(board.outline[None])
    if is_mosaic(as_taken):
        return _listed("mosaic", whole)
    if board.mm_per_px and max(board.mm_per_px) > COARSEST_MM_PER_PX:
        return _listed("coarse", whole)
    if len(bands := _blank_bands(as_taken, grid, board)):
        return _listed("rows", bands)

    height, width = face.pixels.shape[:2]
    size = (width // CELL, height // CELL)
    cells = cv2.resize(face.pixels, size, interpolation=cv2.INTER_NEAREST)
    wood = cv2.fillPoly(np.zeros(size[::-1], np.uint8), [_in_cells(board.outline, face)], 255)
    wood = cv2.erode(wood, _RIM)
    masks = exposure.badly_exposed(cells, face.colour, wood)
    if masks and (seen := [defect for defect in defects if _explains_a_patch(defect.kind)]):
        rest = wood.copy()
        for defect in seen:
            cv2.fillPoly(rest, [_in_cells(np.array(defect.outline), face)], 0)
        masks = exposure.badly_exposed(cells, face.colour, rest)
    # Bad light spoils the grain too, but it is the light that needs mending.
    masks = masks or without_clear_grain(face.pixels, wood)
    if not masks and (repeats := repeated_rows(cells, wood)).any():
        masks = {"rows": repeats}

    unseen = []
    for cause, mask in masks.items():
        stats = cv2.connectedComponentsWithStats(mask)[2][1:]
        boxes = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]) * CELL
        unseen += _listed(
            cause, face.boxes_in_picture(boxes).clip(*np.tile(whole.reshape(2, 2), 2))
        )
    return unseen


def advice(unseen: Iterable[Unseen]) -> list[str]:
    """Say, once for each cause, what is wrong and what to change."""
    return [_ADVICE[cause] for cause in dict.fromkeys(place.cause for place in unseen)]


def _blank_bands(as_taken: Pixels, grid: Grid | None, board: FoundBoard) -> Boxes:
    """Look in the camera's own pixels, as a rig shades a blank row, and bends it."""
    if grid is None:
        return blank_rows(as_taken, bounds(board.outline[None])[0], reach=board.location.cell)
    x0, y0, x1, y1 = grid.region
    [in_region] = bounds(grid.to_camera(board.outline)[None] - (x0, y0))
    bands = blank_rows(as_taken[y0:y1, x0:x1], in_region, reach=board.location.cell * grid.step)
    rims = [grid.from_camera(round_the_box(band)) for band in bands + np.tile((x0, y0), 2)]
    return bounds(np.array(rims)) if rims else bands


def _explains_a_patch(kind: str) -> bool:
    return is_knot(kind) or kind in ("hole", "wane")


def _in_cells(outline: Array, face: Face) -> Array:
    return (face.points_on_face(outline) / CELL).astype(np.int32)


def _listed(cause: str, boxes: Boxes) -> list[Unseen]:
    if len(boxes) > _MOST_BOXES:
        boxes = bounds(boxes.reshape(1, -1, 2))
    return [Unseen(cause, tuple(box)) for box in boxes.round(1).tolist()]
