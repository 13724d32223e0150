"""What stands out from the background of a scene: how much, where, and of what shape."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.parts.preparation.pose.scene import Scene

THRESHOLD_GRAINS = 4.5
"""The background's own noise and texture hardly ever reach this many times its grain."""
_SHARP_STEP_SHARE = 0.35
"""A sharp edge climbs this share of its piece's level within three thumbnail pixels."""
_LEAST_SHARP_SHARE = 0.25
"""A piece with fewer sharp pixels for each of its outline is a shadow or a patch of light."""
_LEAST_PIECE_SHARE = 0.15
"""A piece with less of the largest one's area is dirt."""
LEAST_PIECE_PX = 12
"""A piece with fewer thumbnail pixels is too small to have a pose."""
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Silhouette:
    """The pieces that stand out, together. Lengths and areas are in the picture's pixels."""

    mask: Pixels
    """On the coarse thumbnail: 1 on the pieces and in their holes, else 0."""
    area: float
    centre: Array
    diameter: float
    """Of the smallest circle round the sharp edges."""
    frame_contact: Array
    """The share of the top, bottom, left and right side that the pieces or their shadow cover."""

    def reaches_frame(self) -> bool:
        """Say whether the pieces themselves, and not only their shadow, touch the frame."""
        return bool(self.mask[[0, -1]].any() or self.mask[:, [0, -1]].any())

    def proportions(self) -> Array:
        """Give the spread along both principal axes, which neither size nor angle changes."""
        moments = cv2.moments(self.mask, binaryImage=True)
        xx, xy, yy = moments["nu20"], moments["nu11"], moments["nu02"]
        return np.sqrt(np.linalg.eigvalsh([[xx, xy], [xy, yy]]).clip(0))


def find_silhouette(scene: Scene, threshold: float) -> Silhouette | None:
    """Find what differs from the background by more than its grain, and by `threshold` levels."""
    threshold = max(threshold, THRESHOLD_GRAINS * scene.grain)
    _, differs = cv2.threshold(scene.difference, threshold, 1, cv2.THRESH_BINARY)
    steps = steps_in(scene.difference)
    _, sharp = cv2.threshold(steps, threshold, 1, cv2.THRESH_BINARY)
    pieces = _pieces(
        cv2.morphologyEx(differs, cv2.MORPH_CLOSE, _NEIGHBOURS), scene.difference, steps, threshold
    )
    if not pieces:
        return None

    mask = cv2.drawContours(np.zeros_like(differs), pieces, -1, 1, cv2.FILLED)
    sides = mask[0], mask[-1], mask[:, 0], mask[:, -1]
    frame_contact = np.array([np.count_nonzero(side) / len(side) for side in sides])
    edges = mask & sharp
    edge_outlines, _ = cv2.findContours(edges, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(np.concatenate(edge_outlines))
    mask &= cv2.fillConvexPoly(np.zeros_like(mask), hull, 1)  # beyond the last edge is shadow
    centre, radius = cv2.minEnclosingCircle(hull)
    pixel_size = scene.pixel_size
    pixel_area = float(pixel_size[0] * pixel_size[1])
    return Silhouette(
        mask=mask,
        area=cv2.countNonZero(mask) * pixel_area,
        centre=(np.array(centre) + 0.5) * pixel_size,
        diameter=(2 * radius + 1) * math.sqrt(pixel_area),
        frame_contact=frame_contact,
    )


def _pieces(differs: Pixels, difference: Pixels, steps: Pixels, threshold: float) -> list[Array]:
    """Give the outlines of what is neither dirt nor shadow, largest first."""
    outlines = outlines_of(differs)
    areas = [area_within(outline) for outline in outlines]
    pieces: list[Array] = []
    least_area = float(LEAST_PIECE_PX)
    for index in np.argsort(areas)[::-1]:
        if areas[index] < least_area:
            break
        if has_sharp_edges(outlines[index], difference, steps, threshold):
            pieces.append(outlines[index])
            least_area = max(least_area, _LEAST_PIECE_SHARE * areas[index])
    return pieces


def outlines_of(mask: Pixels) -> list[Array]:
    """Give every pixel of the outline of each piece of a mask."""
    return list(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])


def area_within(outline: Array) -> float:
    """Count a piece's pixels. Its outline runs through their centres, and so halves them."""
    return cv2.contourArea(outline) + len(outline) / 2


def steps_in(difference: Pixels) -> Pixels:
    """Give how much the difference climbs within three pixels of each place."""
    return cv2.morphologyEx(difference, cv2.MORPH_GRADIENT, _NEIGHBOURS)


def has_sharp_edges(outline: Array, difference: Pixels, steps: Pixels, threshold: float) -> bool:
    """Tell a thing from a shadow or a patch of light."""
    piece = cv2.drawContours(np.zeros_like(difference), [outline], 0, 1, cv2.FILLED)
    sharp = steps > max(threshold, _SHARP_STEP_SHARE * cv2.mean(difference, piece)[0])
    return cv2.countNonZero(piece & sharp) >= _LEAST_SHARP_SHARE * len(outline)
