"""Close-ups of the knots that a model missed, and of its false alarms."""

import cv2
import numpy as np

from flawscope.boards.evaluation.matching import Boxed
from flawscope.boards.evaluation.measures import BoardEvaluation
from flawscope.boards.geometry import closeups
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, Pixels
from flawscope.core.threads import parallel_map
from flawscope.io.images import read_picture, to_rgb
from flawscope.report.overlay import draw_boxes
from flawscope.report.page import Figure, Gallery, embed
from flawscope.report.tables import sentence

_SHOWN = 48
_CLOSE_UP, _DASH = 176, 5
_LABEL, _FOUND, _WHITE = (0, 60, 200), (215, 30, 30), (255, 255, 255)
_KEY = "Dashed boxes are labels, and solid ones are what the model reported."


def mistake_galleries(evaluation: BoardEvaluation) -> list[Gallery]:
    """The largest misses, and the surest false alarms."""
    knots, threshold = evaluation.knots, evaluation.threshold
    missed = np.flatnonzero(knots.missed(threshold))
    missed = missed[np.argsort(-box_ops.sides(knots.labels.boxes[missed]).prod(axis=1))]
    alarms = np.flatnonzero(knots.false_alarms(threshold))
    alarms = alarms[np.argsort(-knots.scores[alarms])]

    def gallery(title: str, boxed: Boxed, which: Array, note: str) -> Gallery:
        if len(which) > _SHOWN:
            note = f"Only {_SHOWN} are shown. {note}"
        figures = parallel_map(lambda i: _close_up(evaluation, boxed, i), which[:_SHOWN])
        return Gallery(f"{title} ({len(which):,})", list(figures), f"{note} {_KEY}", "small")

    unlabelled = "The surest first; some may be knots that lack a label."
    return [
        gallery("Missed knots", knots.labels, missed, "The largest first."),
        gallery("False alarms", knots.found, alarms, unlabelled),
    ]


def _close_up(evaluation: BoardEvaluation, boxed: Boxed, i: int) -> Figure:
    item, result = evaluation.judged[boxed.pictures[i]]
    scale = np.array(result.mm_per_px or (1, 1))
    box = boxed.boxes[i : i + 1]
    [sides] = box_ops.sides(box) * scale
    zoom = _CLOSE_UP / max(2 * sides.max(), 56 * scale.max()) * scale
    matrix = np.column_stack([np.diag(zoom), _CLOSE_UP / 2 - zoom * box_ops.centres(box)[0]])
    pixels = to_rgb(read_picture(item.path, bit_depth=result.bit_depth).pixels)
    [canvas] = closeups.cut([pixels], matrix[None], side=_CLOSE_UP)

    reported = [defect.box for defect in result.defects if defect.score >= evaluation.threshold]
    moved = box_ops.transform(np.array(reported).reshape(-1, 4), matrix)
    draw_boxes(canvas, [(tuple(one), "", _FOUND) for one in moved])
    for label in box_ops.transform(np.array([m.box for m in item.marks]).reshape(-1, 4), matrix):
        _draw_dashed(canvas, label)
    size = f", {sides.mean():.0f} mm" if result.mm_per_px else ""
    return Figure(embed(canvas), sentence(boxed.kinds[i]) + size, item.path.name)


def _draw_dashed(canvas: Pixels, box: Array) -> None:
    x0, y0, x1, y1 = (np.round(box) + np.array([-2, -2, 2, 2])).astype(int).tolist()
    on_the_line = cv2.rectangle(np.zeros(canvas.shape[:2], np.uint8), (x0, y0), (x1, y1), 1, 2) > 0
    is_dash = np.indices(canvas.shape[:2]).sum(axis=0) // _DASH % 2 == 0
    canvas[on_the_line & is_dash] = _LABEL
    canvas[on_the_line & ~is_dash] = _WHITE
