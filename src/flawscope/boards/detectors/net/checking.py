"""The second look: each proposal is cut out at a standard size, and the checker judges it.

It answers whether there is a defect, where the box's edges should move, and which kind it is.
"""

import numpy as np

from flawscope.boards.detectors.detector import Detections
from flawscope.boards.geometry.closeups import windows
from flawscope.core import boxes as geometry
from flawscope.core.arrays import Array, Boxes, sigmoid, softmax

EDGE_UNIT = 8.0
PRESENT, EDGES, KINDS = 0, slice(1, 5), 5

_LONGEST = 300
"""In working pixels. A longer streak would be squeezed beyond recognition."""
_KIND_DOUBT = 0.15


def fits(boxes: Boxes) -> Array:
    """Which boxes can be looked at."""
    return geometry.sides(boxes).max(axis=1) <= _LONGEST


def revise(proposed: Detections, answers: Array) -> Detections:
    """The proposals after the checker's answers. A score is at most the root of the finder's."""
    zoom = windows(proposed.boxes)[:, [0, 1, 0, 1], [0, 1, 0, 1]]
    boxes = proposed.boxes + answers[:, EDGES] * EDGE_UNIT / zoom
    shares = softmax(answers[:, KINDS:], axis=1)
    sure = shares.max(axis=1)
    scores = np.sqrt(proposed.scores * sigmoid(answers[:, PRESENT])) * sure**_KIND_DOUBT
    return Detections(boxes, scores, shares.argmax(axis=1), sure)
