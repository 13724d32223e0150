"""Telling boards from whatever lies round them, by a small network on a thumbnail."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from flawscope.boards.geometry import thumbnail
from flawscope.boards.geometry.scale import NOMINAL_WIDTH_MM, WORKING_MM
from flawscope.core.arrays import Array, Pixels, Scale, median, sigmoid
from flawscope.core.onnx import Session
from flawscope.core.outlines import rectangle
from flawscope.core.results import Axis

BOARD_FINDER = Path(__file__).with_name("board_finder.onnx")

_LEAST_CELLS = 40
"""Of the maps. A smaller piece of wood is a chip."""
_MINOR_SHARE, _MINOR_CONFIDENCE = 0.3, 0.85
"""A region under this share of the largest is taken for a board only with this confidence."""
_NARROW_CELLS, _CLOSER_ZOOM = 8, 3
"""If a board is so narrow on the maps, the network is shown a thumbnail so much larger."""
_NEARBY = np.ones((13, 13), np.uint8)
_NEXT_TO = np.ones((3, 3), np.uint8)
_CLOSE_BEHIND, _SURE_WOOD = 0.5, 0.8
"""Wood within this share of a board's width beyond its end may be the same board."""
_COLOUR_SAMPLES = 800
_SHADOW = 0.6
"""Of the level of the lighter wood."""
_PLAINLY_LONG = 1.6
"""A board this many times longer than wide runs the way of its longer side."""
_LEAST_SIDE_SHARE = 0.4
"""Sides that show less of the board's length than this are only its broken corners."""
_LEAST_CONTRAST = 3
"""In levels. Wood that varies less is a blank picture."""


@dataclass(frozen=True)
class Location:
    """Roughly where one board is, in the picture's pixels."""

    rim: Array
    """Points all round it, a cell of the maps apart."""
    hull: Array
    cell: Array
    """The width and height of a cell. The rim may be out by about one."""
    colour: Array
    length_axis: Axis
    skew: float
    """Radians from the length axis to the board, turning x towards y."""
    width: float
    """In the units of the scale."""
    confidence: float
    """The overlap that the network expects between the hull and the true board."""
    touches_another: bool
    is_interrupted: bool
    """Whether there is more wood just beyond an end."""
    view: Array
    """The polygon that the camera saw. A board that reaches it runs out of view."""

    def nominal_scale(self, stretch: float = 1.0) -> Scale:
        """A scale from the board's width, for pixels `stretch` times as long as they are wide.

        A narrow board is not enlarged to fill the nominal width, as that adds no detail.
        """
        across = min(NOMINAL_WIDTH_MM / self.width, 1.1 * WORKING_MM)
        return (across, across * stretch) if self.length_axis == "y" else (across * stretch, across)


def upright(length_axis: Axis, skew: float) -> Array:
    """The 2x2 map from x and y to across and along a board."""
    turn = np.array([[math.cos(skew), math.sin(skew)], [-math.sin(skew), math.cos(skew)]])
    return turn if length_axis == "y" else turn[::-1]


def locate(
    pixels: Pixels, scale: Scale, length_axis: Axis | None = None, view: Array | None = None
) -> list[Location]:
    """Find each board, largest first, and which way its grain runs.

    `view` is the polygon that the camera saw, if that is not the whole picture.
    """
    if view is None:
        view = rectangle(np.array([0.0, 0, *pixels.shape[1::-1]]))
    maps = _Maps(pixels, view, zoom=1)
    has_detail = min(pixels.shape[:2]) > 2 * thumbnail.SHORT_SIDE
    if has_detail and any(min(cv2.minAreaRect(rim)[1]) < _NARROW_CELLS for rim in maps.rims):
        maps = _Maps(pixels, view, zoom=_CLOSER_ZOOM)
    found = []
    for number, rim in enumerate(maps.rims):
        location = maps.location(number, scale, length_axis)
        is_minor = cv2.contourArea(rim) < _MINOR_SHARE * cv2.contourArea(maps.rims[0])
        if location and (location.confidence >= _MINOR_CONFIDENCE or not is_minor):
            found.append(location)
    return found


def wood_cells(pixels: Pixels) -> Array:
    """Give a coarse mask over the picture that is 1 on boards. It is quicker than `locate`."""
    maps = _Maps(pixels, rectangle(np.array([0.0, 0, *pixels.shape[1::-1]])), zoom=1)
    mask = np.zeros(maps.shape, np.uint8)
    return cv2.fillPoly(mask, maps.rims, 1) if maps.rims else mask


def whole_picture(pixels: Pixels, length_axis: Axis) -> Location:
    """Take all of a picture for one board."""
    height, width = pixels.shape[:2]
    corners = rectangle(np.array([0.0, 0, width, height]))
    colour = np.maximum(median(thumbnail.make_thumbnail(pixels).reshape(-1, 3)), 8).astype(float)
    across = width if length_axis == "y" else height
    return Location(
        corners, corners, np.zeros(2), colour, length_axis, 0.0, across, 0.0, False, False, corners
    )


@cache
def _network() -> Session:
    return Session(BOARD_FINDER.read_bytes(), spread=True)


class _Maps:
    """What the network makes of one thumbnail. `rims` are its regions' contours, in cells."""

    def __init__(self, pixels: Pixels, view: Array, zoom: int) -> None:
        small = thumbnail.make_thumbnail(pixels, zoom)
        self._logits = thumbnail.unfold(_network()(thumbnail.network_input(small)[None])[0])
        self._colours = small[:: thumbnail.STRIDE, :: thumbnail.STRIDE]
        self._size = np.array(pixels.shape[1::-1])
        self._cell = self._size / self._logits.shape[:0:-1]
        self._view = view
        self.shape = self._logits.shape[1:]
        seen = np.zeros(self.shape, np.float32)
        cv2.fillPoly(seen, [(view / self._cell).astype(np.int32)], 1)
        self._wood = sigmoid(self._logits[thumbnail.WOOD]) * seen
        self._is_seam = self._logits[thumbnail.SEAM] > 0
        mask = ((self._wood > 0.5) & ~self._is_seam).view(np.uint8)
        mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, _NEXT_TO)
        rims = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        self.rims = [rim[:, 0] for rim in rims if cv2.contourArea(rim) >= _LEAST_CELLS]
        self.rims.sort(key=cv2.contourArea, reverse=True)

    def location(self, number: int, scale: Scale, length_axis: Axis | None) -> Location | None:
        """Describe one region, unless it is blank."""
        rim = self.rims[number]
        hull = cv2.convexHull(rim)[:, 0]
        inside = cv2.fillConvexPoly(np.zeros(self._wood.shape, np.uint8), hull, 1)
        core = cv2.erode(inside, _NEXT_TO).view(bool)
        rows, columns = np.nonzero(core[::2, ::2])
        some = slice(None, None, len(rows) // _COLOUR_SAMPLES + 1)
        colours = self._colours[2 * rows[some], 2 * columns[some]]
        if not len(colours) or np.ptp(colours.T.copy(), axis=1).max() < _LEAST_CONTRAST:
            return None

        # The cells of the rim itself are always in doubt, and other boards are no doubt at all.
        others = [other for other in self.rims if other is not rim]
        with_rim = cv2.dilate(inside, _NEXT_TO)
        around = cv2.dilate(inside, _NEARBY) - with_rim
        if others:
            around[cv2.dilate(cv2.fillPoly(np.zeros_like(inside), others, 1), _NEXT_TO) > 0] = 0
        confidence = self._wood[core].sum() / (len(self._wood[core]) + (self._wood * around).sum())
        on_a_seam = np.count_nonzero(self._is_seam & with_rim.view(bool))

        corners = (hull[:, None] + np.array([[0, 0], [1, 0], [1, 1], [0, 1]])).reshape(-1, 2)
        outline = cv2.convexHull(corners.astype(np.float32))[:, 0] * self._cell
        grain_along_x = self._logits[thumbnail.RUNS_ALONG_X][core].mean() > 0
        axis = length_axis or _length_axis(outline, scale, self._size, grain_along_x)
        skew = _skew(outline * scale, self._size * scale, along="xy".index(axis))
        to_board = upright(axis, skew) * scale
        width = float(np.ptp(outline @ to_board[0]))
        onward = np.linalg.inv(to_board)[:, 1] * _CLOSE_BEHIND * width / self._cell
        return Location(
            rim=(rim + 0.5) * self._cell,
            hull=outline,
            cell=self._cell,
            colour=_wood_colour(colours),
            length_axis=axis,
            skew=skew,
            width=width,
            confidence=float(confidence),
            touches_another=bool(on_a_seam > len(rim) / 10),
            is_interrupted=self._has_wood_beyond(hull, onward, with_rim),
            view=self._view,
        )

    def _has_wood_beyond(self, hull: Array, onward: Array, board: Array) -> bool:
        """Whether sliding the board by `onward`, either way, runs it into a row of sure wood."""
        swept = cv2.convexHull(np.vstack([hull - onward, hull + onward]).astype(np.int32))
        beyond = cv2.fillConvexPoly(np.zeros_like(board), swept, 1) > board
        cells_across = min(cv2.minAreaRect(hull)[1])
        return bool(np.count_nonzero(self._wood[beyond] > _SURE_WOOD) > 0.7 * cells_across)


def _wood_colour(colours: Array) -> Array:
    """The median of the wood that is not in shadow."""
    levels = colours[:, 1]
    lit = np.partition(levels, rank := 4 * len(levels) // 5)[rank]
    return np.maximum(median(colours[levels >= _SHADOW * lit]), 8).astype(float)


def _length_axis(hull: Array, scale: Scale, size: Array, grain_along_x: bool) -> Axis:
    """From the board's shape where that is plain, and from its grain otherwise."""
    _, sides, degrees = cv2.minAreaRect((hull * scale).astype(np.float32))
    long_side_along_x = (sides[0] > sides[1]) == (abs(math.cos(math.radians(degrees))) > 0.5**0.5)
    long_axis = 0 if long_side_along_x else 1
    # A frame may show less of a board's length than of its width.
    is_cut_off = (hull.min(axis=0) < 1) | (hull.max(axis=0) > size - 1)
    is_plain = max(sides) > _PLAINLY_LONG * min(sides) and not is_cut_off[1 - long_axis]
    return "x" if (long_side_along_x if is_plain else grain_along_x) else "y"


def _skew(outline: Array, extent: Array, along: int) -> float:
    """The slant of the outline's long sides, leaving out those that are the picture's border."""
    start, end = outline, np.roll(outline, -1, axis=0)
    middle = (start + end) / 2
    real = ((middle > 1e-3) & (middle < extent - 1e-3)).all(axis=1)
    run = (end - start)[real]
    run = run[np.abs(run[:, along]) >= np.abs(run[:, 1 - along])]
    if np.abs(run[:, along]).sum() < _LEAST_SIDE_SHARE * np.ptp(outline[:, along]):
        return 0.0
    run *= np.sign(run[:, along : along + 1])
    angles = np.arctan2(run[:, 1 - along], run[:, along]) * (-1 if along else 1)
    order = np.argsort(angles)
    lengths = np.cumsum(np.hypot(*run.T)[order])
    return float(angles[order[np.searchsorted(lengths, lengths[-1] / 2)]])
