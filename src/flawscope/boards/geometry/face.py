"""The board as detectors see it: upright, at the working scale, with little belt."""

import math
from dataclasses import dataclass
from itertools import repeat

import cv2
import numpy as np

from flawscope.boards.geometry import closeups
from flawscope.boards.geometry.locate import Location
from flawscope.core import boxes as geometry
from flawscope.core.arrays import Array, Boxes, Pixels, Scale
from flawscope.core.errors import PictureError
from flawscope.core.results import Axis
from flawscope.io.images import Picture, to_rgb

WORKING_MM = 0.686
"""The side of a working pixel."""
NOMINAL_WIDTH_MM = 143.0
"""What a board is taken to measure across when no scale is given."""
MAX_WORKING_PIXELS = 64_000_000
MAX_WORKING_WIDTH = 6000

_MULTIPLE = 16
_BELT_SHOWN = 8
_STRAIGHT_ENOUGH = math.radians(4)


@dataclass(frozen=True)
class Face:
    """RGB pixels whose sides are multiples of 16, with the grain running down."""

    pixels: Pixels
    colour: Array
    """The wood's median RGB."""
    from_picture: Array
    """The 2x3 affine map from the picture's pixels to these."""
    detail: Pixels
    """The same wood before it was resampled: up to three times as fine, and maybe grey."""
    from_detail: Array

    def balanced(self) -> Pixels:
        """The pixels with each channel scaled so that the wood's colour is 128."""
        return self._balance(self.pixels)

    def close_ups(self, boxes: Boxes) -> Pixels:
        """Balanced, and with all the detail that there is: (n, side, side, 3)."""
        windows = closeups.windows(boxes) @ np.vstack([self.from_detail, (0, 0, 1)])
        column = to_rgb(np.concatenate(closeups.cut(repeat(self.detail), windows)))
        return self._balance(column).reshape(-1, closeups.SIDE, closeups.SIDE, 3)

    def rows(self, start: int, count: int) -> "Face":
        """A stretch of the board."""
        shift = np.array([[0, 0, 0], [0, 0, start]])
        pixels, from_picture = self.pixels[start : start + count], self.from_picture - shift
        return Face(pixels, self.colour, from_picture, self.detail, self.from_detail - shift)

    def _balance(self, pixels: Pixels) -> Pixels:
        return cv2.transform(pixels, np.diag(128 / self.colour))

    def boxes_in_picture(self, boxes: Boxes) -> Boxes:
        """Boxes in this view, as boxes in the picture."""
        return geometry.transform(boxes, cv2.invertAffineTransform(self.from_picture))


def judged_scale(location: Location, stretch: float = 1.0) -> Scale:
    """A scale from the board's width, for pixels `stretch` times as long as they are wide.

    A narrow board is not enlarged to fill the nominal width, as that adds no detail.
    """
    across = min(NOMINAL_WIDTH_MM / location.width, 1.1 * WORKING_MM)
    return (across, across * stretch) if location.length_axis == "y" else (across * stretch, across)


def reduce(pixels: Pixels, zoom: Array) -> Pixels:
    """Halve each axis until it is under three times as fine as `zoom` would make it."""
    wanted = np.array(pixels.shape[1::-1]) * zoom
    while (halve := (size := np.array(pixels.shape[1::-1])) >= np.maximum(3 * wanted, 2)).any():
        pixels = cv2.resize(pixels, np.where(halve, size // 2, size).tolist())
    return pixels


def upright(length_axis: Axis, skew: float) -> Array:
    """The 2x2 map from x and y to across and along a board."""
    turn = np.array([[math.cos(skew), math.sin(skew)], [-math.sin(skew), math.cos(skew)]])
    return turn if length_axis == "y" else turn[::-1]


def working_size(extent: Array) -> Array:
    """The nearest width and height that a view may have."""
    return np.maximum(np.round(extent / _MULTIPLE), 2).astype(int) * _MULTIPLE


def straighten(picture: Picture, location: Location, scale: Scale) -> Face:
    """Resample the part of `picture` that holds wood."""
    zoom = np.array(scale) / WORKING_MM
    wood = np.concatenate(location.outlines)
    margin = location.margin + _BELT_SHOWN / zoom
    low = np.maximum(wood.min(axis=0) - margin, 0).astype(int)
    high = np.ceil(np.minimum(wood.max(axis=0) + margin, picture.size)).astype(int)

    straight = abs(location.skew) <= _STRAIGHT_ENOUGH
    linear = upright(location.length_axis, 0 if straight else location.skew) * zoom
    corners = (np.array([low, high]) if straight else wood) @ linear.T
    border = 0 if straight else 2 * _BELT_SHOWN
    origin, extent = corners.min(axis=0) - border, np.ptp(corners, axis=0) + 2 * border
    size = working_size(extent)
    if size[0] > MAX_WORKING_WIDTH or math.prod(size.tolist()) > MAX_WORKING_PIXELS:
        wide, long = extent * WORKING_MM / 1000
        raise PictureError(
            f"at this scale {picture.name} shows {wide:.1f} by {long:.1f} m, past the limit "
            f"of {MAX_WORKING_WIDTH * WORKING_MM / 1000:.0f} m across or "
            f"{MAX_WORKING_PIXELS * WORKING_MM**2 / 1e6:.0f} square metres; check `mm_per_px`"
        )
    matrix = np.column_stack([linear, -origin]) * (size / extent)[:, None]

    reduced = reduce(picture.pixels[low[1] : high[1], low[0] : high[0]], zoom)
    step = (high - low) / reduced.shape[1::-1]
    onto = np.column_stack([matrix[:, :2] * step, matrix @ (*low, 1)])
    if not straight:
        pixels = cv2.warpAffine(reduced, geometry.for_opencv(onto), size.tolist())
    elif location.length_axis == "y":
        pixels = cv2.resize(reduced, size.tolist())
    else:
        pixels = cv2.transpose(cv2.resize(reduced, size[::-1].tolist()))
    return Face(to_rgb(pixels), location.colour, matrix, reduced, onto)
