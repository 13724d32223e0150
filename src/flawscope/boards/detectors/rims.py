"""Drawing outlines in to the defect itself. Detectors learn from labels, which leave a margin."""

import numpy as np

from flawscope.boards.geometry.face import Face
from flawscope.boards.geometry.probes import pixels_at
from flawscope.boards.geometry.scale import WORKING_MM
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array
from flawscope.core.outlines import bounds, moved_with_boxes

LABEL_MARGIN_MM = 0.9
"""Labels leave about this much room round a defect."""

_MARGIN = LABEL_MARGIN_MM / WORKING_MM
_STEPS = np.linspace(-1, 0.6, 11, dtype=np.float32)
"""Where each ray is sampled, from the expected rim, in units of its reach."""
_REACH_SHARE, _LEAST_REACH, _MOST_REACH = 0.3, 2.5, 7.0
"""A ray's reach is this share of its length, within these limits in working pixels."""
_BELIEF = np.exp(-((((_STEPS[1:] + _STEPS[:-1]) / 2) / 0.6) ** 2))
"""How likely the rim is to lie between each two samples, before the picture is looked at."""
_PLAIN_STEP = 0.05
"""Of the wood's level. A rim with less contrast than this moves the outline little."""
_LEAST_KEPT = 0.5
"""The margin takes no more of a defect's size than leaves this share."""


def on_their_rims(face: Face, outlines: Array, *, may_be_light: Array) -> Array:
    """Move each corner of these knots' or holes' outlines to where the wood begins."""
    centres = box_ops.centres(bounds(outlines))[:, None]
    radii = np.maximum(np.linalg.norm(outlines - centres, axis=2), 1e-6)
    directions = (outlines - centres) / radii[..., None]
    expected = np.maximum(radii - _MARGIN, _LEAST_KEPT * radii)
    reach = np.clip(_REACH_SHARE * radii, np.minimum(_LEAST_REACH, expected), _MOST_REACH)
    sampled = expected[..., None] + reach[..., None] * _STEPS

    to_detail = np.linalg.inv(face.from_detail[:, :2]).T
    origins = (centres - face.from_detail[:, 2]) @ to_detail
    points = origins[:, :, None] + (directions @ to_detail)[:, :, None] * sampled[..., None]
    colours = pixels_at(face.detail, points)
    levels = colours @ np.full(colours.shape[-1], 1 / colours.shape[-1] / face.colour.mean(), "f4")
    steps = np.diff(levels, axis=2)
    steps = np.where(may_be_light[:, None, None], np.abs(steps), steps)
    # A rim goes on from ray to ray, and the grain does not.
    steps = steps + np.roll(steps, 1, axis=1) + np.roll(steps, -1, axis=1)
    weights = _BELIEF * ((np.maximum(steps, 0) / (3 * _PLAIN_STEP)) ** 3 + 1)
    between = (sampled[..., 1:] + sampled[..., :-1]) / 2
    found = (between * weights).sum(axis=2) / weights.sum(axis=2)
    return centres + directions * found[..., None]


def without_margin(outlines: Array) -> Array:
    """Narrow these streaks and areas, which have no one rim to look for, by the usual margin."""
    boxes = bounds(outlines)
    sides = box_ops.sides(boxes)
    is_shorter = sides < sides[:, ::-1]
    narrowed = np.maximum(sides - 2 * _MARGIN * is_shorter, _LEAST_KEPT * sides)
    return moved_with_boxes(outlines, boxes, box_ops.from_centres(box_ops.centres(boxes), narrowed))
