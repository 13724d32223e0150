"""A small map of the edges and colours round a part, which is what poses are compared by.

Edges stay where they are when the light or the part's colour changes, and a soft shadow has none.
"""

from typing import NamedTuple

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.boxes import for_opencv
from flawscope.io.images import to_rgb
from flawscope.parts.preparation.pose.rigid import affine
from flawscope.parts.preparation.pose.scene import Scene, strongest_channel

PART_CELLS = 64
"""A part's diameter on the map: enough to show a gear's teeth or a tablet's print."""
MAP_CELLS = 96
"""The map's side, with room for a damaged part whose middle was guessed wrongly."""
_LARGEST_STEP_PX = 1.8
"""Taking thumbnail pixels further apart than this would miss thin lines."""
_SATURATION = 3.0
"""An edge this many times the mean strength counts half as much as the strongest can."""
_BLUR_CELLS = 0.9
"""Widens the edges, so that those a cell or two apart still pull towards each other."""


class View(NamedTuple):
    """A square of cells round a part."""

    edges: Array
    """From 0 to 1."""
    colours: Array
    """Red, green and blue."""


def view_of(scene: Scene, centre: Array, cell_size: float) -> View:
    """Map what is round `centre`, in cells of `cell_size` picture pixels."""
    fine_step = 2 * cell_size / scene.pixel_size[0]
    thumbnail = scene.fine if fine_step <= _LARGEST_STEP_PX else scene.coarse
    to_picture = affine(cell_size * np.eye(2), centre - cell_size * MAP_CELLS / 2)
    patch = sample(thumbnail, scene.size, to_picture, MAP_CELLS)

    along_x = cv2.Scharr(patch, cv2.CV_32F, 1, 0)
    along_y = cv2.Scharr(patch, cv2.CV_32F, 0, 1)
    strength = np.sqrt(strongest_channel(along_x * along_x + along_y * along_y))
    half_strength = _SATURATION * cv2.mean(strength)[0] + 1
    edges = cv2.GaussianBlur(strength / (strength + half_strength), (5, 5), _BLUR_CELLS)
    return View(edges, to_rgb(patch))


def sample(thumbnail: Pixels, picture_size: Array, to_picture: Array, side: int) -> Array:
    """Read a square from a thumbnail, given the map from the square to the whole picture."""
    to_thumbnail = to_picture * (thumbnail.shape[1::-1] / picture_size)[:, None]
    return cv2.warpAffine(
        thumbnail,
        for_opencv(to_thumbnail),
        (side, side),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
