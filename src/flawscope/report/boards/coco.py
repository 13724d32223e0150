"""Results as a COCO data set, which labelling tools and `train` read."""

from collections.abc import Sequence

import numpy as np

from flawscope.core.results import BoardResult, Defect, Outline
from flawscope.core.several_boards import by_picture


def coco(boards: Sequence[BoardResult]) -> dict[str, object]:
    """List the pictures, the defects of all their boards and the kinds, each numbered from 1."""
    kinds = sorted({defect.kind for board in boards for defect in board.defects})
    images: list[dict[str, object]] = []
    annotations: list[dict[str, object]] = []
    for number, its_boards in enumerate(by_picture(boards), 1):
        name, (width, height) = its_boards[0].image, its_boards[0].size
        images.append({"id": number, "file_name": name, "width": width, "height": height})
        for defect in (defect for board in its_boards for defect in board.defects):
            x0, y0, x1, y1 = defect.box
            polygon = _polygon(defect)
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": kinds.index(defect.kind) + 1,
                    "bbox": [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)],
                    "segmentation": [[value for corner in polygon for value in corner]],
                    "area": round(_area(polygon), 2),
                    "iscrowd": 0,
                    "score": defect.score,
                }
            )
    return {
        "info": {"description": "Model-labelled by Flawscope"},
        "images": images,
        "annotations": annotations,
        "categories": [{"id": number, "name": kind} for number, kind in enumerate(kinds, 1)],
    }


def _polygon(defect: Defect) -> Outline:
    """Its outline, or else its box: COCO's tools fail on a polygon of fewer than three corners."""
    x0, y0, x1, y1 = defect.box
    return defect.outline if len(defect.outline) >= 3 else [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]


def _area(polygon: Outline) -> float:
    x, y = np.array(polygon, float).T
    return abs(float(x @ np.roll(y, 1) - y @ np.roll(x, 1))) / 2
