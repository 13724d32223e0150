"""Drawing outlines in to the defect itself. Detectors learn from labels, which leave a margin."""

import cv2
import numpy as np

from flawscope.boards.geometry.face import Face
from flawscope.boards.geometry.probes import pixels_along
from flawscope.boards.geometry.scale import WORKING_MM
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array
from flawscope.core.outlines import RAY_COUNT, bounds, moved_with_boxes

LABEL_MARGIN_MM = 0.9
"""Labels leave about this much room round a defect."""

_MARGIN = LABEL_MARGIN_MM / WORKING_MM
_MARGIN_SHARE = 0.05
"""Where no rim shows, the margin takes no more than this share of a ray."""
_PLACES = np.linspace(-1, 0.75, 12, dtype=np.float32)
"""Where each ray is sampled, from the expected rim, in units of its reach."""
_BETWEEN = (_PLACES[1:] + _PLACES[:-1]) / 2
_BELIEF = np.exp(-((_BETWEEN / 1.0) ** 2))
"""How likely the rim is to lie between each two samples, before the picture is looked at."""
_REACH_SHARE, _LEAST_REACH, _MOST_REACH = 0.25, 2.5, 14.0
"""A ray's reach is this share of its length, within these limits in working pixels."""
_PLAIN_STEP = 0.08
"""Of the wood's level. A rim with less contrast than this moves the outline little."""
_WITH_NEIGHBOURS = sum(np.roll(np.eye(RAY_COUNT, dtype="f4"), k, 0) for k in (-1, 0, 1)) / 3
_LEAST_KEPT = 0.5
"""The margin takes no more of a streak's width than leaves this share."""


def on_their_rims(face: Face, outlines: Array, *, may_be_light: Array) -> Array:
    """Move each corner of these knots' or holes' outlines to where the wood begins."""
    centres = box_ops.centres(bounds(outlines)).repeat(RAY_COUNT, axis=0)
    rays = outlines.reshape(-1, 2) - centres
    radii = np.maximum(np.hypot(*rays.T), 1e-6)[:, None]
    expected = radii - np.minimum(_MARGIN, _MARGIN_SHARE * radii)
    reach = np.clip(_REACH_SHARE * radii, np.minimum(_LEAST_REACH, expected), _MOST_REACH)
    middles, outwards = centres + rays * (expected / radii), rays * (reach / radii)

    to_detail = cv2.invertAffineTransform(face.from_detail)
    linear, shift = to_detail[:, :2].T, to_detail[:, 2]
    colours = pixels_along(face.detail, middles @ linear + shift, outwards @ linear, _PLACES)
    to_steps = 1 / (colours.shape[2] * face.colour.mean() * _PLAIN_STEP)
    levels = colours.reshape(-1, colours.shape[2]) @ np.full(colours.shape[2], to_steps, "f4")
    steps = np.diff(levels.reshape(len(outlines), RAY_COUNT, -1))
    steps[may_be_light] = np.abs(steps[may_be_light])
    # A rim goes on from ray to ray, and the grain does not.
    steps = np.maximum(_WITH_NEIGHBOURS @ steps, 0).reshape(len(rays), -1)
    weights = steps * steps * steps + 1
    places = (weights @ (_BELIEF * _BETWEEN)) / (weights @ _BELIEF)
    return (middles + outwards * places[:, None]).reshape(outlines.shape)


def without_margin(outlines: Array) -> Array:
    """Narrow these streaks and areas, which have no one rim to look for, by the usual margin."""
    boxes = bounds(outlines)
    sides = box_ops.sides(boxes)
    is_shorter = sides < sides[:, ::-1]
    narrowed = np.maximum(sides - 2 * _MARGIN * is_shorter, _LEAST_KEPT * sides)
    return moved_with_boxes(outlines, boxes, box_ops.from_centres(box_ops.centres(boxes), narrowed))
