"""How far the picture moves when a thing runs right through the view and shows no end."""

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.io.images import to_grey

_LEAST_MATCH = 0.2
"""A weaker peak of the phase correlation may be noise."""
_NOISE_LEVELS = 3
"""Two thumbnails of a still scene differ by less than this deviation."""
_RENEW_PX = 4
"""Frames are compared with one that is up to so far back, as tiny shifts are measured too short."""


class Motion:
    """Measures the shift from thumbnail to thumbnail."""

    def __init__(self, first: Pixels) -> None:
        self._reference = to_grey(first).astype(np.float32)
        self._window = cv2.createHanningWindow(first.shape[1::-1], cv2.CV_32F)
        self._offset: Array = np.zeros(2)

    def step_to(self, thumbnail: Pixels) -> Array | None:
        """Give the shift since the last thumbnail; None if it changed but cannot be followed."""
        grey = to_grey(thumbnail).astype(np.float32)
        windowed = [(each - each.mean()) * self._window for each in (self._reference, grey)]
        offset, match = cv2.phaseCorrelate(*windowed)
        if match < _LEAST_MATCH:
            has_changed = (grey - self._reference).std() > _NOISE_LEVELS
            self._reference, self._offset = grey, np.zeros(2)
            return None if has_changed else np.zeros(2)
        step, self._offset = offset - self._offset, np.array(offset)
        if np.hypot(*offset) > _RENEW_PX:
            self._reference, self._offset = grey, np.zeros(2)
        return step
