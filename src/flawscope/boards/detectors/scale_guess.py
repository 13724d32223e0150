"""Choosing a working scale for a picture that came without one."""

import numpy as np

from flawscope.boards.detectors.detector import Detector
from flawscope.boards.geometry.face import SIDE_MULTIPLE, straighten
from flawscope.boards.geometry.locate import Location
from flawscope.boards.geometry.scale import WORKING_MM
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Scale
from flawscope.core.pictures import Picture
from flawscope.core.results import is_knot

_STRETCHES = (1.0, 2.2, 4.0)
"""Line cameras often give pixels that are this many times longer than wide."""
_MOST_ENLARGED = 1.5
"""A scale at which the picture would have to be enlarged more than this is not tried."""
_SAMPLE_ROWS = 1536
"""Working pixels, from the middle of the board, on which the scales are tried."""
_LEAST_SCORE = 0.2
_USUAL_SHAPE, _SHAPE_SPREAD = 0.25, 0.6
"""The log of a knot's length over its width."""


def guess_scale(detector: Detector, picture: Picture, location: Location) -> Scale:
    """The width gives the scale across; along, the one at which knots look most like knots."""
    scales = [location.nominal_scale(stretch) for stretch in _STRETCHES]
    scales = [scale for scale in scales if max(scale) <= _MOST_ENLARGED * WORKING_MM]
    if len(scales) == 1:
        return scales[0]
    knots = np.array([is_knot(kind) for kind in detector.kinds])
    faces = [straighten(picture, location, scale) for scale in scales]
    share = min(_SAMPLE_ROWS / len(faces[-1].pixels), 1)
    evidence = []
    for face in faces:
        rows = max(round(share * len(face.pixels) / SIDE_MULTIPLE), 2) * SIDE_MULTIPLE
        start = (len(face.pixels) - rows) // 2
        found = detector.detect(face.rows(max(start, 0), rows), _LEAST_SCORE)
        found = found.take(knots[found.kinds])
        width, length = np.maximum(box_ops.sides(found.boxes), 1).T
        oddness = (np.log(length / width) - _USUAL_SHAPE) / _SHAPE_SPREAD
        evidence.append((found.scores**2 * np.exp(-(oddness**2) / 2)).sum())
    return scales[int(np.argmax(evidence))]
