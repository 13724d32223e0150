"""What stands out from the belt in one frame, and how that compares with a good part."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.parts.following import doubts
from flawscope.parts.preparation.pose.silhouette import area_within

MOST_AREA_RATIO = 1.6
"""What has more than this many times a part's area is not one part, even with its shadow."""
_DIRT_SHARE = 0.1
"""Of a part's area. What is smaller is dirt on the belt."""
_NEARLY_WHOLE_SHARE = 0.9
"""Of its area: so much must show of a part that reaches the frame in training too."""
_CUT_PX = 2
"""An outline that is nearer to the frame may be the frame's cut."""
_WIDEST_SEAM_PX = 8
"""A line from one side of the view to another that is no wider belongs to the belt."""


@dataclass(frozen=True, eq=False)
class Blob:
    """One thing on a thumbnail, which may show in several pieces."""

    outlines: Sequence[Array]
    view_size: Array
    """The thumbnail's width and height."""

    def joined(self, other: Blob) -> Blob:
        """Take both as one thing."""
        return Blob([*self.outlines, *other.outlines], self.view_size)

    @cached_property
    def points(self) -> Array:
        """The x and y of each pixel of its outlines."""
        return np.concatenate(self.outlines).reshape(-1, 2)

    @cached_property
    def area(self) -> float:
        """With its holes."""
        return sum(map(area_within, self.outlines))

    @cached_property
    def diameter(self) -> float:
        """Of the smallest circle round it."""
        return 2 * cv2.minEnclosingCircle(self.points)[1] + 1

    @cached_property
    def box(self) -> Array:
        """Its left and top, and in a second row its right and bottom."""
        x, y, width, height = cv2.boundingRect(self.points)
        return np.array([[x, y], [x + width, y + height]], float)

    @cached_property
    def clipped(self) -> Array:
        """Which sides of `box` are the frame's, so that the thing may go on beyond them."""
        return np.array([self.box[0] == 0, self.box[1] == self.view_size])

    @cached_property
    def is_free(self) -> bool:
        """Whether it is clear of the frame."""
        return not self.clipped.any()

    @cached_property
    def own_sides(self) -> Array:
        """Which sides of `box` move with the thing, and are not set by where the frame cuts it."""
        if self.is_free:
            return np.ones((2, 2), bool)
        room = np.minimum(self.points, self.view_size - 1 - self.points).min(axis=1)
        inner = self.points[room >= _CUT_PX]
        sides = self.box - [[0], [1]]
        return (inner[:, None] == sides).any(axis=0)

    @cached_property
    def spans(self) -> Array:
        """Whether it runs right through the view, along x and along y."""
        return self.clipped[0] & self.clipped[1]

    @property
    def contact(self) -> Array | None:
        """The middle of where it meets the frame, if it does."""
        if self.is_free:
            return None
        is_on_frame = (self.points == 0) | (self.points == self.view_size - 1)
        return self.points[is_on_frame.any(axis=1)].mean(axis=0)

    @property
    def is_seam(self) -> bool:
        """Whether it is a thin, straight line from one side of the view to another."""
        return self.clipped.sum() >= 2 and min(cv2.minAreaRect(self.points)[1]) <= _WIDEST_SEAM_PX

    def distance_to(self, point: Array) -> float:
        """Say how far a point is from it, which is nothing for a point inside."""
        inside = max(cv2.pointPolygonTest(line, point.tolist(), True) for line in self.outlines)
        return max(-inside, 0.0)


def mask_of(blobs: Sequence[Blob], shape: Sequence[int]) -> Pixels:
    """Give a thumbnail that is 1 on the blobs and in their holes."""
    outlines = [outline for blob in blobs for outline in blob.outlines]
    return cv2.drawContours(np.zeros(shape[:2], np.uint8), outlines, -1, 1, cv2.FILLED)


class Usual(NamedTuple):
    """How large good parts are, and where they must be to be judged."""

    area: float
    most_area: float
    """More is not one part."""
    place: Array
    leeway: Array
    """How far from `place` a part may be, along x and along y."""
    extent: Array
    """The width and height of a part that is not turned; zero for one that may be."""
    reaches_frame: bool

    def is_dirt(self, blob: Blob) -> bool:
        """Say whether a blob is too small to matter."""
        return blob.area < _DIRT_SHARE * self.area

    def place_of(self, blob: Blob) -> Array:
        """Give the middle of a blob, counting what the frame is likely to hide of it."""
        low, high = blob.box
        if blob.is_free:
            return (low + high) / 2
        hidden = np.maximum(self.extent - (high - low), 0)
        return (low + high) / 2 + hidden / 2 * (1.0 * blob.clipped[1] - blob.clipped[0])

    def doubt_about(self, blob: Blob) -> str | None:
        """Say why a frame that shows this blob cannot be judged, if it cannot."""
        if blob.area > self.most_area:
            return doubts.TOUCHING
        if not (blob.is_free or self.reaches_frame):
            return doubts.CUT_OFF
        if (abs(self.place_of(blob) - self.place) > self.leeway).any():
            return doubts.OUT_OF_PLACE
        is_place_checked = np.isfinite(self.leeway).all()
        if blob.is_free or is_place_checked or blob.area >= _NEARLY_WHOLE_SHARE * self.area:
            return None
        return doubts.CUT_OFF
