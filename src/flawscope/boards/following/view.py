"""An area camera's frames as the follower uses them: small to follow, and in strips to keep.

To correct every frame by a rig would take longer than the time between frames. So only the small
copy and the strips are corrected.
"""

from dataclasses import replace

import cv2
import numpy as np

from flawscope.boards.rig import Rig
from flawscope.boards.rig.grid import Grid
from flawscope.core.arrays import Array, Pixels

_MOST_SMALL_PIXELS = 140_000
"""Enough to show the grain, and few enough to be matched in about a millisecond."""


def shrink(pixels: Pixels) -> tuple[Pixels, int]:
    """Give a small copy, and how many pixels each way make one of its own."""
    factor = 1
    while pixels.shape[0] * pixels.shape[1] > _MOST_SMALL_PIXELS and min(pixels.shape[:2]) > 1:
        height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
        even = pixels[: 2 * height, : 2 * width]
        pixels, factor = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA), 2 * factor
    return pixels, factor


class View:
    """The upright rectangle of belt that all frames like `first` show, seen square on."""

    def __init__(self, first: Pixels, rig: Rig | None) -> None:
        size = first.shape[1], first.shape[0]
        self._tables = rig.tables(first) if rig else None
        self._small_places: Array | None = None
        self._region = self._box = np.array([0, 0, *size])
        if rig:
            grid = rig.grid(size)
            self._region, self._box = grid.region, _wholly_seen(grid)
        self.size: list[int] = (self._box[2:] - self._box[:2]).tolist()
        self.factor = shrink(_cut(first, self._region))[1]
        """The view's pixels, each way, in one of the small copy's."""
        if rig and not rig.camera.is_square_on:
            self._plan_small_copy(rig.grid(size))

    def small(self, pixels: Pixels) -> Pixels:
        """Give the whole view of a frame, `factor` times smaller."""
        small, _ = shrink(_cut(pixels, self._region))
        if self._small_places is None:
            return small
        return cv2.remap(
            small, self._small_places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )

    def strip(self, pixels: Pixels, along: int, start: int, stop: int) -> Pixels:
        """Give the view of a frame from `start` to `stop` along x (0) or y (1), in full detail."""
        box, region = self._box.copy(), _cut(pixels, self._region)
        box[[along, along + 2]] = self._box[along] + np.array([start, stop])
        if self._tables is None:
            return _cut(region, box)
        places, gain = self._tables.places, self._tables.gain
        tables = replace(
            self._tables,
            places=places and (_cut(places[0], box), _cut(places[1], box)),
            gain=None if gain is None else _cut(gain, box),
        )
        return tables.apply(region if places else _cut(region, box))

    def _plan_small_copy(self, grid: Grid) -> None:
        shrunk_by = self.factor
        self.factor = max(round(shrunk_by / grid.step.max()), 1)
        columns, rows = ((np.arange(side // self.factor) + 0.5) * self.factor for side in self.size)
        in_camera = grid.to_camera(np.dstack(np.meshgrid(columns, rows)) + self._box[:2])
        self._small_places = ((in_camera - self._region[:2]) / shrunk_by - 0.5).astype(np.float32)


def _wholly_seen(grid: Grid) -> Array:
    """Give x0, y0, x1, y1 of the grid without the corners that a lens or a slant leaves empty."""
    if grid.view is None:
        return np.array([0, 0, *grid.size])
    top, right, bottom, left = np.split(grid.view, 4)
    low = np.ceil([left[:, 0].max(), top[:, 1].max()])
    high = np.floor([right[:, 0].min(), bottom[:, 1].min()])
    return np.concatenate([low, high]).astype(int)


def _cut(pixels: Array, box: Array) -> Array:
    x0, y0, x1, y1 = box
    return pixels[y0:y1, x0:x1]
