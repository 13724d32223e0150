"""What a detector finds on a face, as defects in the picture's own pixels."""

import cv2
import numpy as np

from flawscope.boards.detectors.detector import Detections, Detector
from flawscope.boards.geometry.face import Face
from flawscope.boards.geometry.locate import Location
from flawscope.core import boxes as box_ops
from flawscope.core.results import Defect

LOWEST_SCORE = 0.02
"""No detector is asked for less. Curves of precision and recall start here."""


def find_defects(
    detector: Detector, face: Face, location: Location, size: tuple[int, int], min_score: float
) -> list[Defect]:
    """Find the defects that lie on the wood, in order along it. `size` is the picture's."""
    found = detector.detect(face, max(min_score, LOWEST_SCORE))
    found = found._replace(boxes=box_ops.clip(face.boxes_in_picture(found.boxes), *size))
    found = _on_the_wood(found, location)
    starts = found.boxes[:, "xy".index(location.length_axis)]
    found = found.take(np.argsort(starts, kind="stable"))
    return [
        Defect(detector.kinds[kind], tuple(box), round(score, 4), round(kind_score, 3))
        for box, score, kind, kind_score in zip(
            found.boxes.round(2).tolist(),
            found.scores.tolist(),
            found.kinds.tolist(),
            found.kind_scores.tolist(),
            strict=True,
        )
    ]


def _on_the_wood(found: Detections, location: Location) -> Detections:
    outlines = [outline.astype(np.float32) for outline in location.outlines]
    on_wood = [
        any(cv2.pointPolygonTest(outline, centre, False) >= 0 for outline in outlines)
        for centre in box_ops.centres(found.boxes).tolist()
    ]
    has_area = box_ops.sides(found.boxes).min(axis=1) > 0
    return found.take(np.array(on_wood, bool) & has_area)
