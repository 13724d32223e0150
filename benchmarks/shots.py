"""Pictures that carry their scale and labels, so that they can be altered in millimetres."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator

from flawscope.core.arrays import Array, Pixels, Scale
from flawscope.core.results import Box, is_knot
from flawscope.io.labels.marks import Mark

BELT = (16, 22, 22)
"""The colour of the sawmill's belt."""


@dataclass(frozen=True)
class Shot:
    """One RGB picture."""

    name: str
    pixels: Pixels
    scale: Scale
    marks: list[Mark] = field(default_factory=list)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels."""
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def size_mm(self) -> Array:
        """Width and height in millimetres."""
        return np.multiply(self.size, self.scale)

    @property
    def levels(self) -> Array:
        """The pixels as floats, to calculate with."""
        return self.pixels.astype(np.float32)

    def showing(self, levels: Array) -> Self:
        """The same shot with these levels, clipped and rounded, as its pixels."""
        return replace(self, pixels=(levels.clip(0, 255) + 0.5).astype(np.uint8))

    def grid_mm(self) -> tuple[Array, Array]:
        """A row of each pixel's x and a column of each pixel's y, in millimetres."""
        x, y = (np.arange(count, dtype=np.float32) + 0.5 for count in self.size)
        return x[None, :] * self.scale[0], y[:, None] * self.scale[1]

    def from_point_mm(self, point: Array) -> tuple[Array, Array]:
        """Like `grid_mm`, but measured from a point."""
        x, y = self.grid_mm()
        return x - float(point[0]), y - float(point[1])

    def edges_mm(self) -> tuple[float, float]:
        """The left and right edges of an unaltered sawmill frame's board."""
        wood = np.flatnonzero(self.pixels[..., 0].mean(axis=0) > 70)
        return float(wood[0] * self.scale[0]), float((wood[-1] + 1) * self.scale[0])

    def spot_mm(self, rng: Generator) -> Array:
        """Where harm matters most: the middle of the largest knot, or else anywhere central."""
        knots = [mark.box for mark in self.marks if is_knot(mark.kind)]
        if not knots:
            return rng.uniform(0.3, 0.7, 2) * self.size_mm
        largest = max(knots, key=lambda box: diameter_mm(box, self.scale))
        return np.reshape(largest, (2, 2)).mean(axis=0) * self.scale


Alteration = Callable[[Shot, Generator], Shot]


def altered(shots: Iterable[Shot], alteration: Alteration) -> list[Shot]:
    """Each shot altered, with the same chances every time."""
    return [alteration(shot, np.random.default_rng(seed)) for seed, shot in enumerate(shots)]


def diameter_mm(box: Box, scale: Scale) -> float:
    """The mean of a box's sides."""
    x0, y0, x1, y1 = box
    return ((x1 - x0) * scale[0] + (y1 - y0) * scale[1]) / 2


def blend(under: Array, over: Array | tuple[float, float, float], cover: Array) -> Array:
    """Lay a picture or a colour over a picture, by a `cover` from 0 to 1 for each pixel."""
    return under + (np.asarray(over, np.float32) - under) * cover[..., None]


def ramp(distance_mm: Array, width_mm: float) -> Array:
    """A soft edge: 0 where the distance is well below zero, and 1 where it is well above."""
    return (0.5 + distance_mm / width_mm).clip(0, 1).astype(np.float32)


def mottle(shot: Shot, rng: Generator, across_mm: float, along_mm: float) -> Array:
    """Smooth noise over a shot, of deviation near 1, with blotches of about this size."""
    columns, rows = (shot.size_mm / (across_mm, along_mm)).astype(int) + 2
    coarse = rng.standard_normal((rows, columns), np.float32)
    return cv2.resize(coarse, shot.size, interpolation=cv2.INTER_CUBIC)


def stroke(shot: Shot, points_mm: Array, width_mm: float) -> Array:
    """The cover of a line through these points."""
    fine_mm = 0.2
    canvas = np.zeros((shot.size_mm[::-1] / fine_mm).astype(int), np.uint8)
    points = np.int32(points_mm / fine_mm)
    cv2.polylines(canvas, [points], False, 255, max(1, round(width_mm / fine_mm)))
    return cv2.resize(canvas, shot.size, interpolation=cv2.INTER_AREA) / np.float32(255)
