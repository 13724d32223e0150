"""The shapes that labelling tools draw, as marks. All are in pixels."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from flawscope.core.arrays import Array
from flawscope.core.errors import FlawscopeError
from flawscope.core.outlines import from_radii, rectangle, within_picture
from flawscope.io.labels.marks import Mark, Size, check_inside, mark

_LINE_WIDTH = 10
"""In pixels. A line has no width of its own, and labelme draws it so wide."""


class Shape(NamedTuple):
    """Makes the mark for one label. Each error starts with `where`."""

    kind: str
    size: Size
    where: str

    def box(self, box: Sequence[float], degrees: float = 0) -> Mark:
        """From x0, y0, x1, y1, then turned clockwise about its middle."""
        if 0 < max(box) <= 1 and any(value % 1 for value in box):
            raise self.error("these look like shares of the picture; this format takes pixels")
        if degrees % 180:
            return self._cut_to_picture(self._turned(rectangle(np.array(box)), box, degrees))
        return mark(self.kind, box, self.size, self.where)

    def ellipse(self, box: Sequence[float], degrees: float = 0) -> Mark:
        """From the box that it fills before it is turned."""
        return self._cut_to_picture(self._turned(from_radii(np.array([box]))[0], box, degrees))

    def polygon(self, points: ArrayLike) -> Mark:
        """From its corners."""
        corners = self._points(points, least=3)
        found = self.box([*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist()])
        return with_outline(found, corners)

    def line(self, points: ArrayLike) -> Mark:
        """From the points that it runs through, as a narrow band."""
        middle = self._points(points, least=2)
        along = np.gradient(middle, axis=0)
        lengths = np.maximum(np.hypot(*along.T), 1e-9)[:, None]
        across = along[:, ::-1] * (-1, 1) / lengths * _LINE_WIDTH / 2
        return self._cut_to_picture(np.vstack([middle + across, (middle - across)[::-1]]))

    def mask(self, mask: Array, left: float, top: float) -> Mark:
        """From the pixels that it covers. One in several pieces has a box and no outline."""
        if not mask.any():
            raise self.error("its mask is empty")
        # Contours run through the centres of pixels. At twice the size, they give their rims.
        doubled = (mask > 0).repeat(2, axis=0).repeat(2, axis=1).astype(np.uint8)
        contours = cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        found = self.polygon((np.vstack(contours)[:, 0] + 1) // 2 + (left, top))
        return found if len(contours) == 1 else found._replace(outline=())

    def error(self, cause: str) -> FlawscopeError:
        """The error that refuses this label."""
        return FlawscopeError(f"{self.where}: {cause}")

    def has_no_size(self, shape_type: str) -> FlawscopeError:
        """The error for a point, or for a type of shape that is not known."""
        return self.error(
            f"a '{shape_type}' shape does not say how large the {self.kind} is; "
            "draw a box, polygon, ellipse, line or mask"
        )

    def _points(self, points: ArrayLike, *, least: int) -> Array:
        values = np.asarray(points, float).ravel()
        if len(values) % 2 or len(values) < 2 * least or not np.isfinite(values).all():
            raise self.error(f"its shape takes at least {least} points, each with an x and a y")
        return values.reshape(-1, 2)

    def _turned(self, corners: Array, box: Sequence[float], degrees: float) -> Array:
        x0, y0, x1, y1 = box
        if not (x0 <= x1 and y0 <= y1 and np.isfinite([*box, degrees]).all()):
            raise self.error("its size is negative, or its place or angle is not a number")
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        middle = np.array([x0 + x1, y0 + y1]) / 2
        return (corners - middle) @ np.array([[cos, sin], [-sin, cos]]) + middle

    def _cut_to_picture(self, corners: Array) -> Mark:
        """Tools let round and turned shapes reach far outside, so only the middle is checked."""
        middle = corners.mean(axis=0).tolist()
        check_inside(middle * 2, self.size, self.where)
        return self.polygon(within_picture(corners, self.size))


def with_outline(found: Mark, corners: ArrayLike) -> Mark:
    """The same mark with this polygon."""
    return found._replace(outline=tuple((x, y) for x, y in np.asarray(corners, float).tolist()))


def from_runs(runs: Sequence[int], line_length: int) -> tuple[Array, int]:
    """Decode runs of background and mask, by turns, that fill line after line.

    Returns the lines from the first to the last that hold any of the mask, and the first's number.
    """
    lengths = np.array(runs[: len(runs) // 2 * 2] or [0, 0])
    first_line, lengths[0] = divmod(lengths[0], line_length)
    cells = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
    return np.pad(cells, (0, -len(cells) % line_length)).reshape(-1, line_length), int(first_line)
