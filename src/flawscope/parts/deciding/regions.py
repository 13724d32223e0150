"""From a heat map to boxes round the suspect places."""

import cv2
import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.results import Region
from flawscope.parts.preparation.window import Window

_MOST_REGIONS = 10
_LEAST_HEAT = 0.3
_LEAST_SHARE_OF_PEAK = 0.4
"""A cell is warm if its heat is above both of these."""


def suspect_regions(heat: Array, window: Window) -> list[Region]:
    """Give boxes round the warm cells, hottest first. `window` is what the map covers."""
    is_warm = heat > max(_LEAST_HEAT, _LEAST_SHARE_OF_PEAK * heat.max())
    count, labels, cell_boxes, _ = cv2.connectedComponentsWithStats(is_warm.view(np.uint8))
    peaks = np.zeros(count)
    np.maximum.at(peaks, labels[is_warm], heat[is_warm])
    cell_size = (np.array(window[2:]) - window[:2]) / heat.shape[::-1]
    corners = cell_boxes[:, :2] * cell_size + window[:2]
    boxes = np.hstack([corners, corners + cell_boxes[:, 2:4] * cell_size])
    hottest = np.argsort(-peaks)[: min(count - 1, _MOST_REGIONS)]
    return [Region(tuple(boxes[i].round(1).tolist()), round(float(peaks[i]), 2)) for i in hottest]
