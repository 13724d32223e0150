"""Finding the lines of a view that cannot hold a board.

The board finder takes faint texture for grain. So it may see wood on a plain belt, in the blotches
that video compression makes of the sensor's noise. But belt shows on both sides of a board, and so
a line that crosses the whole view without meeting an edge holds no board, whatever its shade.
"""

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels

_SMOOTHING = (3, 3)
"""In the pixels of a copy of half the size, which is enough and four times as quick."""
_EDGE_PX = 3
"""A board's side, once smoothed, is about so wide. Uneven light changes little over it."""
_EDGE_LEVELS = 12
"""Of any one colour. Once smoothed, noise of 8 levels and its compression make no such step."""


def bare_lines(small: Pixels, along: int) -> Array:
    """Give for each line across a travel along x (0) or y (1) whether it has no edge."""
    height, width = small.shape[0] // 2, small.shape[1] // 2
    if min(height, width) <= _EDGE_PX:
        return np.zeros(small.shape[1 - along], bool)
    halved = cv2.resize(
        small[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA
    )
    smooth = cv2.blur(halved if along else cv2.transpose(halved), _SMOOTHING)
    steps = cv2.absdiff(smooth[:, _EDGE_PX:], smooth[:, :-_EDGE_PX])
    has_no_edge = steps.reshape(len(steps), -1).max(axis=1) < _EDGE_LEVELS
    return has_no_edge.take(np.arange(small.shape[1 - along]) // 2, mode="clip")


def is_bare(small: Pixels) -> bool:
    """Whether a view has no edge either way."""
    return all(bare_lines(small, along).all() for along in (0, 1))
