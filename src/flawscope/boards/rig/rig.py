"""A measured rig: its pictures are corrected, and their results are mapped back."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from flawscope.boards.rig.camera import Camera
from flawscope.boards.rig.grid import Grid
from flawscope.boards.rig.light import Light, check_light
from flawscope.boards.rig.mapping_back import map_back
from flawscope.boards.rig.tables import Tables
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, Pixels, Scale
from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.core.outlines import bounds, from_radii
from flawscope.core.pictures import Picture
from flawscope.core.results import BoardResult
from flawscope.io.labels.marks import Mark

Span = tuple[int, int]

LEAST_REGION_PX = 16

_STRIP_LINES = 256
"""A line camera's picture is corrected in strips, which all use the same tables."""
_MOST_CORRECTED_PIXELS = 100_000_000
"""The tables for these take about a gigabyte."""
_LONGEST_CORRECTED_SIDE_PX = 32_000


class Corrected(NamedTuple):
    """A picture as a perfect camera straight above would have taken it, in even light."""

    picture: Picture
    mm_per_px: Scale | None
    view: Array | None
    """The polygon, (n, 2), of the pixels that the camera really saw; None if it saw them all.

    Outside it the outermost real pixels are drawn out, so that no edge appears there. That is
    neither wood nor belt: a board that reaches the polygon runs out of view.
    """


@dataclass(frozen=True)
class Rig:
    """A camera over a belt, the region of its pictures to look at, and the light there."""

    camera: Camera
    region_x: Span | None = None
    """From and to, in the camera's pixels. By default, all."""
    region_y: Span | None = None
    light: Light | None = None

    def __post_init__(self) -> None:
        self.camera.check()
        _check_span("x", self.region_x, self.camera.width)
        _check_span("y", self.region_y, self.camera.height)
        if self.light is not None:
            check_light(self.light, self.camera)
        size = self.grid(self._table_size).size
        too_large = (
            math.prod(size) > _MOST_CORRECTED_PIXELS or max(size) > _LONGEST_CORRECTED_SIDE_PX
        )
        if too_large and not self.camera.is_square_on:
            raise FlawscopeError(
                f"a corrected picture would have {size[0]} by {size[1]} pixels, which is too many; "
                "choose a smaller region"
            )

    def correct(self, picture: Picture) -> Corrected:
        """Give the region square on and evenly lit, or raise `PictureError` for a wrong size."""
        self.check_size(picture)
        grid = self.grid(picture.size)
        x0, y0, x1, y1 = grid.region
        pixels = picture.pixels[y0:y1, x0:x1]
        if tables := self.tables(pixels):
            if self.camera.travel_axis:
                pixels = _apply_in_strips(tables, pixels, "yx".index(self.camera.travel_axis))
            else:
                pixels = tables.apply(pixels)
        corrected = replace(
            picture, pixels=np.ascontiguousarray(pixels), visible=(0, 0, *grid.size)
        )
        return Corrected(corrected, grid.mm_per_px, grid.view)

    def tables(self, like: Pixels) -> Tables | None:
        """Give what corrects the region of such pictures; None if cutting it out is all."""
        if not self.light and self.camera.is_square_on:
            return None
        return _tables(self, 1 if like.ndim == 2 else 3)

    def map_back(self, result: BoardResult, original: Picture) -> BoardResult:
        """Give a result from `correct(original)` in the pixels of `original`.

        Its `mm_per_px` becomes the camera's own, which holds in the middle of the picture.
        """
        return map_back(result, self.grid(original.size), original.size)

    def map_marks(self, marks: list[Mark], original: Picture) -> list[Mark]:
        """Give labels of `original` in the pixels of `correct(original)`, if they lie in it."""
        grid, mapped = self.grid(original.size), []
        for kind, box, outline in marks:
            rim = grid.from_camera(np.array(outline) if outline else from_radii(np.array([box]))[0])
            [moved] = box_ops.clip(bounds(rim[None]), *grid.size)
            if (moved[2:] > moved[:2]).all():
                corners = tuple(map(tuple, rim.tolist())) if outline else ()
                mapped.append(Mark(kind, tuple(moved.tolist()), corners))
        return mapped

    def grid(self, size: tuple[int, int]) -> Grid:
        """Give the map between a picture of this size and its corrected picture."""
        (x0, x1), (y0, y1) = self.region_x or (0, size[0]), self.region_y or (0, size[1])
        return Grid.over(self.camera, np.array([x0, y0, x1, y1]))

    @property
    def corrected_scale(self) -> Scale | None:
        """The size of a corrected picture's pixels, if the camera's is known."""
        return self.grid(self._table_size).mm_per_px

    def check_size(self, picture: Picture) -> None:
        """Refuse a picture that this rig's camera cannot have taken."""
        if self.camera.takes(picture.size):
            return
        width, height = picture.size
        if (self.camera.height, self.camera.width) == picture.size:
            cause = "It has been turned; save it as the camera took it."
        elif width == self.camera.width or height == self.camera.height:
            cause = "If it is from a line camera, set the rig up again with `line_camera`."
        else:
            cause = "It is from another camera or resolution, or was cropped or resized."
        wanted = f"{self.camera.width or 'any'} by {self.camera.height or 'any'}"
        raise PictureError(
            f"{picture.name} has {width} by {height} pixels, but the rig is for {wanted}. {cause}"
        )

    @property
    def _table_size(self) -> tuple[int, int]:
        return self.camera.width or _STRIP_LINES, self.camera.height or _STRIP_LINES


def _check_span(axis: str, span: Span | None, side: int | None) -> None:
    if span is None:
        return
    if side is None:
        raise FlawscopeError(
            f"the region cannot limit {axis}, along which pictures have any length"
        )
    if not (span[0] >= 0 and span[0] + LEAST_REGION_PX <= span[1] <= side):
        raise FlawscopeError(
            f"the region's {axis} must go up by {LEAST_REGION_PX} pixels or more, "
            f"within 0 to {side}, not from {span[0]} to {span[1]}"
        )


@lru_cache(maxsize=4)
def _tables(rig: Rig, channels: int) -> Tables:
    """They are kept apart from the rig, which so stays small enough to send to other processes."""
    return Tables.build(rig.grid(rig._table_size), rig.light, channels)


def _apply_in_strips(tables: Tables, pixels: Pixels, axis: int) -> Pixels:
    """Correct a line camera's picture, whose lines follow one another along the array's `axis`."""
    length = pixels.shape[axis]
    strips = np.split(pixels, range(_STRIP_LINES, length, _STRIP_LINES), axis)
    last_lines = strips[-1].shape[axis]
    filled_up = strips[-1].take(range(_STRIP_LINES), axis, mode="clip")
    corrected = [tables.apply(strip) for strip in strips[:-1]]
    corrected.append(tables.apply(filled_up).take(range(last_lines), axis))
    return np.concatenate(corrected, axis)
