"""The second look: each proposal is cut out at a standard size, and the checker judges it.

It answers whether there is a defect, where the box's edges should move, and which kind it is.
"""

import numpy as np

from flawscope.boards.detectors.detector import Detections
from flawscope.boards.detectors.net import layout
from flawscope.boards.geometry.closeups import windows
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, Boxes, sigmoid, softmax
from flawscope.core.outlines import RAY_COUNT, from_radii, moved_with_boxes

PRESENT, EDGES, RADII, KINDS = 0, slice(1, 5), slice(5, 5 + RAY_COUNT), 5 + RAY_COUNT
"""The columns of an answer. The kinds' logits run from `KINDS` to the end.

The radii, less 1, give a spot's outline within its box, as `outlines.from_radii` takes them.
"""
EDGE_UNIT = 8.0
"""The checker moves edges in units of this many close-up pixels."""

LARGE_SPOT_POWER = 0.6
"""A large spot's score is taken to this power, which raises it: it is seldom a false alarm, and
missing it spoils a grade."""

_LARGE_SPOT = (22, 50)
"""In working pixels, where that begins and where it is in full."""
_HUGE_SPOT = (50, 70)
"""The checker has met few real knots of this size, so it cannot overrule a finder that is sure."""
_LONGEST = 300
"""In working pixels. A longer streak would be squeezed beyond recognition."""
_RADIUS_RANGE = (0.1, 2**0.5)
"""An outline keeps clear of its middle, and goes no further than its box's corners."""
_FINDERS_SAY_ON_FORM, _FINDERS_SAY_ON_KIND = 3.0, 0.7
"""In logits. The finder has seen more of the surroundings than a close-up shows."""
_KIND_SCORE_POWER = 0.15
"""A score is multiplied by the kind's score to this power, so an unsure kind lowers it a little."""


def fits(boxes: Boxes) -> Array:
    """Say which boxes are short enough for a close-up."""
    return box_ops.sides(boxes).max(axis=1) <= _LONGEST


def best_possible_scores(proposed: Detections, forms: Array) -> Array:
    """Give the scores that proposals would get if the checker were sure of them."""
    return np.sqrt(proposed.scores) ** _leniency(proposed, forms)


def _leniency(proposed: Detections, forms: Array) -> Array:
    return np.interp(_spot_sizes(proposed, forms), _LARGE_SPOT, (1, LARGE_SPOT_POWER))


def _spot_sizes(proposed: Detections, forms: Array) -> Array:
    """Give each spot's mean side, and 0 for a streak or an area."""
    sizes = np.sqrt(np.abs(box_ops.sides(proposed.boxes).prod(axis=1)))
    return sizes * (forms[proposed.kinds] == layout.SPOT)


def revise(proposed: Detections, answers: Array, forms: Array) -> Detections:
    """Apply the checker's answers to proposals."""
    # The diagonal of a window holds its zoom along x and y.
    zoom_xyxy = windows(proposed.boxes)[:, [0, 1, 0, 1], [0, 1, 0, 1]]
    boxes = proposed.boxes + answers[:, EDGES] * EDGE_UNIT / zoom_xyxy
    logits = np.where(forms == layout.AREA, -np.inf, answers[:, KINDS:])
    logits += _FINDERS_SAY_ON_FORM * (forms == forms[proposed.kinds, None])
    logits[np.arange(len(logits)), proposed.kinds] += _FINDERS_SAY_ON_KIND * proposed.kind_scores
    kind_shares = softmax(logits, axis=1)
    kinds = kind_shares.argmax(axis=1)
    kind_scores = kind_shares.max(axis=1)
    least_opinion = np.interp(_spot_sizes(proposed, forms), _HUGE_SPOT, (0, 0.5)) * proposed.scores
    opinion = np.maximum(sigmoid(answers[:, PRESENT]), least_opinion)
    mean_opinion = np.sqrt(proposed.scores * opinion)
    scores = (mean_opinion * kind_scores**_KIND_SCORE_POWER) ** _leniency(proposed, forms)
    outlines = np.where(
        (forms[kinds] == layout.SPOT)[:, None, None],
        from_radii(boxes, np.clip(1 + answers[:, RADII], *_RADIUS_RANGE)),
        moved_with_boxes(proposed.outlines, proposed.boxes, boxes),
    )
    return Detections(boxes, scores, kinds, kind_scores, outlines)
