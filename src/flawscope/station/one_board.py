"""One board out of a picture of several.

A correction speaks for its own board only. Learning from the whole picture would teach that the
other boards' knots are clear wood.
"""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.results import BoardResult, Box
from flawscope.io.encoding import encode_lossless
from flawscope.io.images import read_picture, to_rgb


def alone_in_picture(result: BoardResult, picture: bytes) -> bytes:
    """Give the picture as a PNG file, black outside the result's board. Boxes keep their place."""
    pixels = to_rgb(read_picture(picture, bit_depth=result.bit_depth).pixels)
    return encode_lossless(pixels * _board_mask(result)[..., None])


def all_touch_board(result: BoardResult, boxes: Iterable[Box]) -> bool:
    """Whether some of each box, which lies within the picture, is on the result's board."""
    mask = _board_mask(result)
    return all(
        mask[int(y0) : math.ceil(y1), int(x0) : math.ceil(x1)].any() for x0, y0, x1, y1 in boxes
    )


def _board_mask(result: BoardResult) -> Array:
    assert result.board, "without an outline, a correction is not kept"
    corners = np.round(result.board.outline).astype(np.int32)
    return cv2.fillPoly(np.zeros(result.size[::-1], np.uint8), [corners], 1)
