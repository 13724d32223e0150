"""Flaws into the regions of a result: in the picture's own pixels, and in millimetres."""

from collections.abc import Iterable
from typing import NamedTuple

from flawscope.core.arrays import Array, Scale
from flawscope.core.outlines import within_picture
from flawscope.core.results import Region
from flawscope.parts.deciding.flaws import Flaw
from flawscope.parts.deciding.polygons import width_and_length
from flawscope.parts.preparation.pose.rigid import apply


class Size(NamedTuple):
    """The sides of the tightest turned rectangle round a flaw, and their mean."""

    width_mm: float
    length_mm: float
    diameter_mm: float


def size_mm(flaw: Flaw, to_picture: Array, mm_per_px: Scale) -> Size:
    """Measure a flaw. `mm_per_px` is along the picture's own x and y."""
    width, length = width_and_length(apply(to_picture, flaw.outline) * mm_per_px)
    return Size(width, length, (width + length) / 2)


def as_regions(
    flaws: Iterable[Flaw],
    to_picture: Array,
    picture_size: tuple[int, int],
    mm_per_px: Scale | None,
) -> list[Region]:
    """Give a region for each flaw. `to_picture` is the 2x3 map from the window that was judged."""
    regions = []
    for flaw in flaws:
        corners = within_picture(apply(to_picture, flaw.outline), picture_size).round(1)
        (x0, y0), (x1, y1) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
        outline = [(x, y) for x, y in corners.tolist()]
        sizes = [round(mm, 3) for mm in size_mm(flaw, to_picture, mm_per_px)] if mm_per_px else []
        regions.append(Region((x0, y0, x1, y1), round(flaw.score, 2), outline, *sizes))
    return regions
