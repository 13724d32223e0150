"""Wood that is too light or too dark to show a knot."""

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels

CELL = 8
"""One working pixel in so many is looked at, each way."""

_CLIPPED_LEVEL = 252
_DARKEST_LEVEL = 20
"""Below this, a knot is only a few levels darker than the wood."""
_SHADOW_SHARE, _LIT_SHARE = 0.27, 1.9
"""Of the wood's usual colour. Detectors have learned wood between these."""
_ROOM_FOR_A_KNOT = np.ones((4, 4), np.uint8)
"""In cells. A smaller patch cannot hide a knot and the grain round it, and is taken for a hole."""


def badly_exposed(cells: Pixels, colour: Array, wood: Array) -> dict[str, Array]:
    """Give a mask for each cause that occurs. `wood` is 255 in the cells that are to be judged."""
    ranges = {
        "glare": ((_CLIPPED_LEVEL,) * 3, (255,) * 3),
        "dark": ((0,) * 3, (_DARKEST_LEVEL,) * 3),
    }
    masks = {cause: cv2.inRange(cells, *limits) & wood for cause, limits in ranges.items()}
    masks["shadow"] = wood & (
        cv2.inRange(cells, (0, 0, 0), tuple(_SHADOW_SHARE * colour))
        | cv2.inRange(cells, tuple(_LIT_SHARE * colour), (999,) * 3)
    )
    patches = {
        cause: cv2.morphologyEx(mask, cv2.MORPH_OPEN, _ROOM_FOR_A_KNOT, borderValue=0)
        for cause, mask in masks.items()
        if cv2.countNonZero(mask) >= _ROOM_FOR_A_KNOT.size
    }
    return {cause: mask for cause, mask in patches.items() if cv2.countNonZero(mask)}
