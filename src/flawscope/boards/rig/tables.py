"""Fixed-point tables that correct a picture in one resampling and one multiplication."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from flawscope.boards.rig.grid import Grid
from flawscope.boards.rig.light import Light, gain_at
from flawscope.core.arrays import Array, Pixels

_NODE_PX = 8
"""The maps are so smooth that they are worked out only this far apart, and interpolated."""
_UNIT_GAIN = 100
"""A gain is kept in a byte, as hundredths."""


@dataclass(frozen=True)
class Tables:
    """What turns the region of a camera's picture into the pixels of a `Grid`."""

    binning: tuple[int, int]
    """How many pixels along x and y are averaged first, as resampling alone would skip some."""
    places: tuple[Array, Array] | None
    gain: Array | None

    @classmethod
    def build(cls, grid: Grid, light: Light | None, channels: int) -> Self:
        """Work out the tables for pictures with one channel or three."""
        columns, rows = (np.arange(-0.5, side / _NODE_PX + 2) * _NODE_PX for side in grid.size)
        nodes = grid.to_camera(np.stack(np.meshgrid(columns, rows), axis=-1))
        low, high = grid.region[:2], grid.region[2:]
        binning = np.clip((grid.step + 1e-6).astype(int), 1, high - low)

        places = gain = None
        if not grid.camera.is_square_on:
            exact = _at_each_pixel((nodes - low) / binning - 0.5, grid.size)
            places = cv2.convertMaps(np.clip(exact, -1, 2**15 - 2), None, cv2.CV_16SC2)
        if light:
            factors = _at_each_pixel(gain_at(light, grid.camera, nodes.clip(low, high)), grid.size)
            gain = cv2.merge([(factors * _UNIT_GAIN).round().astype(np.uint8)] * channels)
        return cls((int(binning[0]), int(binning[1])), places, gain)

    def apply(self, region: Pixels) -> Pixels:
        """Correct the region's pixels. Beyond them, the outermost ones are drawn out."""
        pixels = region
        if self.binning != (1, 1):
            width, height = region.shape[1] // self.binning[0], region.shape[0] // self.binning[1]
            whole_bins = region[: height * self.binning[1], : width * self.binning[0]]
            pixels = cv2.resize(whole_bins, (width, height), interpolation=cv2.INTER_AREA)
        if self.places is not None:
            pixels = cv2.remap(
                pixels, *self.places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
            )
        if self.gain is not None:
            pixels = cv2.multiply(pixels, self.gain, scale=1 / _UNIT_GAIN)
        return pixels


def _at_each_pixel(at_nodes: Array, size: tuple[int, int]) -> Array:
    fine = cv2.resize(at_nodes.astype(np.float32), None, fx=_NODE_PX, fy=_NODE_PX)
    return fine[_NODE_PX : _NODE_PX + size[1], _NODE_PX : _NODE_PX + size[0]]
