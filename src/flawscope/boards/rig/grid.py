"""The pixels of a corrected picture, and where each lies in the camera's."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from flawscope.boards.rig.camera import Camera
from flawscope.core.arrays import Array, Scale
from flawscope.core.outlines import rectangle

FINEST_MM = 0.25
"""The detectors use no finer detail, so finer pixels would only cost time."""

_POINTS_A_SIDE = 16
"""Enough to follow a side that a lens has bent, to a fraction of a pixel."""


def round_the_box(box: Array) -> Array:
    """Give points in order along the four sides of x0, y0, x1, y1."""
    corners = rectangle(box)
    sides = np.linspace(
        corners, np.roll(corners, -1, axis=0), _POINTS_A_SIDE, endpoint=False, axis=1
    )
    return sides.reshape(-1, 2)


@dataclass(frozen=True)
class Grid:
    """An upright grid on the wood's face that just holds a region of the camera's picture."""

    camera: Camera
    region: Array
    """x0, y0, x1, y1 in the camera's pixels."""
    origin: Array
    step: Array
    """The camera's pixels, as large as in its middle, to one of the grid's along x and y."""
    size: tuple[int, int]

    @classmethod
    def over(cls, camera: Camera, region: Array) -> Self:
        """Lay the grid."""
        border = camera.flatten(round_the_box(region)).round(6)
        origin, step = border.min(axis=0), _step(camera)
        width, height = np.ceil(np.ptp(border, axis=0) / step).astype(int).tolist()
        return cls(camera, region, origin, step, (width, height))

    @property
    def mm_per_px(self) -> Scale | None:
        """The size of the grid's pixels, if the camera's is known."""
        if self.camera.mm_per_px is None:
            return None
        along_x, along_y = (self.step * self.camera.mm_per_px).round(9).tolist()
        return along_x, along_y

    @property
    def view(self) -> Array | None:
        """The polygon of the grid that the region covers; None if it covers all."""
        if self.camera.is_square_on or self.camera.travel_axis:
            return None
        return self.from_camera(round_the_box(self.region))

    def from_camera(self, points: Array) -> Array:
        """Give the camera's pixels, (..., 2), as the grid's."""
        return (self.camera.flatten(points) - self.origin) / self.step

    def to_camera(self, points: Array) -> Array:
        """Give the grid's pixels, (..., 2), as the camera's."""
        return self.camera.unflatten(points * self.step + self.origin)


def _step(camera: Camera) -> Array:
    if camera.is_square_on or camera.mm_per_px is None:
        return np.ones(2)
    scale = np.array(camera.mm_per_px)
    if camera.travel_axis:
        # Each line stays one line, so that one table serves pictures of any length.
        return np.where(camera.middle > 0, np.maximum(FINEST_MM / scale, 1), 1)
    return max(scale.min(), FINEST_MM) / scale
