"""The board as detectors see it: upright, at the working scale, with little belt."""

import math
from dataclasses import dataclass
from itertools import repeat

import cv2
import numpy as np

from flawscope.boards.geometry import closeups
from flawscope.boards.geometry.locate import Location, upright
from flawscope.boards.geometry.scale import WORKING_MM
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, Boxes, Pixels, Scale
from flawscope.core.errors import PictureError
from flawscope.core.pictures import Picture
from flawscope.io.images import to_rgb

MAX_WORKING_PIXELS = 64_000_000
MAX_WORKING_WIDTH = 6000
SIDE_MULTIPLE = 16
"""Both sides of a face are multiples of this, as the network needs."""

_BELT_SHOWN = 8
"""Working pixels of belt that are kept beside the wood."""
_STRAIGHT_ENOUGH = math.radians(4)
"""A board that lies no more askew is only resized, which is faster than turning it."""


@dataclass(frozen=True)
class Face:
    """RGB pixels whose sides are multiples of `SIDE_MULTIPLE`, with the grain running down."""

    pixels: Pixels
    colour: Array
    """The wood's median RGB."""
    from_picture: Array
    """The 2x3 affine map from the picture's pixels to these."""
    detail: Pixels
    """The same wood before it was resampled: up to three times as fine, and maybe grey."""
    from_detail: Array

    def balanced(self, into: Pixels | None = None) -> Pixels:
        """The pixels with each channel scaled so that the wood's colour is 128."""
        return self._balance(self.pixels, into)

    def close_ups(self, boxes: Boxes) -> Pixels:
        """Balanced, and with all the detail that there is: (n, side, side, 3)."""
        windows = closeups.windows(boxes) @ np.vstack([self.from_detail, (0, 0, 1)])
        column = to_rgb(np.concatenate(closeups.cut(repeat(self.detail), windows)))
        return self._balance(column).reshape(-1, closeups.SIDE, closeups.SIDE, 3)

    def rows(self, start: int, count: int) -> Face:
        """A stretch of the board."""
        shift = np.array([[0, 0, 0], [0, 0, start]])
        pixels, from_picture = self.pixels[start : start + count], self.from_picture - shift
        return Face(pixels, self.colour, from_picture, self.detail, self.from_detail - shift)

    def _balance(self, pixels: Pixels, into: Pixels | None = None) -> Pixels:
        return cv2.transform(pixels, np.diag(128 / self.colour), into)

    @property
    def is_square_to_picture(self) -> bool:
        """Whether it was made without turning the picture, or by a quarter turn."""
        return np.count_nonzero(self.from_picture[:, :2]) == 2

    def points_on_face(self, points: Array) -> Array:
        """Points in the picture, as points on this face."""
        return points @ self.from_picture[:, :2].T + self.from_picture[:, 2]

    def points_in_picture(self, points: Array) -> Array:
        """Points on this face, as points in the picture."""
        to_picture = cv2.invertAffineTransform(self.from_picture)
        return points @ to_picture[:, :2].T + to_picture[:, 2]

    def boxes_in_picture(self, boxes: Boxes) -> Boxes:
        """Boxes on this face, as boxes in the picture."""
        return box_ops.transform(boxes, cv2.invertAffineTransform(self.from_picture))


def reduce(pixels: Pixels, zoom: Array) -> Pixels:
    """Halve each axis until it is under three times as fine as `zoom` would make it."""
    wanted = np.array(pixels.shape[1::-1]) * zoom
    while (halve := (size := np.array(pixels.shape[1::-1])) >= np.maximum(3 * wanted, 2)).any():
        pixels = cv2.resize(pixels, np.where(halve, size // 2, size).tolist())
    return pixels


def working_size(extent: Array) -> Array:
    """The nearest width and height that a face may have."""
    return np.maximum(np.round(extent / SIDE_MULTIPLE), 2).astype(int) * SIDE_MULTIPLE


def straighten(picture: Picture, location: Location, scale: Scale) -> Face:
    """Resample the part of `picture` that holds wood."""
    zoom = np.array(scale) / WORKING_MM
    wood = location.hull
    margin = location.cell + _BELT_SHOWN / zoom
    low = np.maximum(wood.min(axis=0) - margin, 0).astype(int)
    high = np.ceil(np.minimum(wood.max(axis=0) + margin, picture.size)).astype(int)

    is_straight = abs(location.skew) <= _STRAIGHT_ENOUGH
    if is_straight:
        linear = upright(location.length_axis, 0) * zoom
        corners, border = np.array([low, high]) @ linear.T, 0
    else:
        linear = upright(location.length_axis, location.skew) * zoom
        corners, border = wood @ linear.T, 2 * _BELT_SHOWN
    origin = corners.min(axis=0) - border
    extent = np.ptp(corners, axis=0) + 2 * border
    size = working_size(extent)
    _check_size(picture.name, size, extent)
    from_picture = np.column_stack([linear, -origin]) * (size / extent)[:, None]

    detail = reduce(picture.pixels[low[1] : high[1], low[0] : high[0]], zoom)
    step = (high - low) / detail.shape[1::-1]
    from_detail = np.column_stack([from_picture[:, :2] * step, from_picture @ (*low, 1)])
    if not is_straight:
        pixels = cv2.warpAffine(detail, box_ops.for_opencv(from_detail), size.tolist())
    elif location.length_axis == "y":
        pixels = cv2.resize(detail, size.tolist())
    else:
        pixels = cv2.transpose(cv2.resize(detail, size[::-1].tolist()))
    return Face(to_rgb(pixels), location.colour, from_picture, detail, from_detail)


def _check_size(name: str, size: Array, extent: Array) -> None:
    if size[0] > MAX_WORKING_WIDTH or math.prod(size.tolist()) > MAX_WORKING_PIXELS:
        wide, long = extent * WORKING_MM / 1000
        raise PictureError(
            f"at this scale {name} shows {wide:.1f} by {long:.1f} m, past the limit "
            f"of {MAX_WORKING_WIDTH * WORKING_MM / 1000:.0f} m across or "
            f"{MAX_WORKING_PIXELS * WORKING_MM**2 / 1e6:.0f} square metres; check `mm_per_px`"
        )
