"""What a detector finds on a face, as defects in the picture's own pixels."""

import cv2
import numpy as np

from flawscope.boards.detectors.detector import Detections, Detector
from flawscope.boards.detectors.rims import on_their_rims, without_margin
from flawscope.boards.geometry.board import FoundBoard
from flawscope.boards.geometry.face import Face
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array
from flawscope.core.outlines import bounds
from flawscope.core.results import Defect, is_knot

LOWEST_SCORE = 0.02
"""No detector is asked for less. Curves of precision and recall start here."""

_OFF_THE_WOOD, _WANE_OFF_THE_WOOD = 3.0, 8.0
"""Working pixels by which a defect's middle may lie outside the board. Bark can pass for belt."""


def find_defects(
    detector: Detector, face: Face, board: FoundBoard, size: tuple[int, int], min_score: float
) -> list[Defect]:
    """Find the defects that lie on the board, in order along it. `size` is the picture's."""
    found = detector.detect(face, max(min_score, LOWEST_SCORE))
    found = found.take(_is_on_the_board(found, detector.kinds, face.points_on_face(board.outline)))
    if not len(found.scores):
        return []
    outlines = face.points_in_picture(_tightened(found, detector.kinds, face))
    if not (board.out_of_view or board.doubt):
        outlines = board.edges.keep_within(outlines)
    # Turning a long box would give a far larger one, and turning its outline does not.
    if face.is_square_to_picture:
        boxes = face.boxes_in_picture(found.boxes)
    else:
        boxes = bounds(face.points_in_picture(found.outlines))
    found = found._replace(boxes=box_ops.clip(boxes, *size), outlines=np.clip(outlines, 0, size))
    found = found.take(box_ops.sides(found.boxes).min(axis=1) > 0)
    starts = found.boxes[:, "xy".index(board.location.length_axis)]
    found = found.take(np.argsort(starts, kind="stable"))
    return [
        Defect(detector.kinds[kind], tuple(box), score, kind_score, list(zip(*xy, strict=True)))
        for box, score, kind, kind_score, xy in zip(
            found.boxes.round(2).tolist(),
            found.scores.astype(float).round(4).tolist(),
            found.kinds.tolist(),
            found.kind_scores.astype(float).round(3).tolist(),
            found.outlines.round(1).swapaxes(1, 2).tolist(),
            strict=True,
        )
    ]


def _is_on_the_board(found: Detections, kinds: list[str], outline: Array) -> Array:
    corners = outline.astype(np.float32)
    depths = [cv2.pointPolygonTest(corners, c, True) for c in box_ops.centres(found.boxes).tolist()]
    slack = np.array([_WANE_OFF_THE_WOOD if kind == "wane" else _OFF_THE_WOOD for kind in kinds])
    return np.array(depths) >= -slack[found.kinds]


def _tightened(found: Detections, kinds: list[str], face: Face) -> Array:
    is_hole = np.array([kind in ("hole", "missing_knot") for kind in kinds])[found.kinds]
    has_rim = is_hole | np.array(list(map(is_knot, kinds)))[found.kinds]
    outlines = without_margin(found.outlines)
    if has_rim.any():
        loose = found.outlines[has_rim]
        outlines[has_rim] = on_their_rims(face, loose, may_be_light=is_hole[has_rim])
    return outlines
