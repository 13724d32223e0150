"""Results as a COCO data set, which labelling tools and `train` read."""

from collections.abc import Sequence
from typing import Any

from flawscope.core.results import BoardResult


def coco(boards: Sequence[BoardResult]) -> dict[str, Any]:
    """List the pictures, their defects and the kinds, each numbered from 1."""
    kinds = sorted({defect.kind for board in boards for defect in board.defects})
    annotations: list[dict[str, Any]] = []
    for number, board in enumerate(boards, 1):
        for defect in board.defects:
            x0, y0, x1, y1 = defect.box
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": kinds.index(defect.kind) + 1,
                    "bbox": [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)],
                    "area": round((x1 - x0) * (y1 - y0), 2),
                    "iscrowd": 0,
                    "score": defect.score,
                }
            )
    return {
        "info": {"description": "Model-labelled by Flawscope"},
        "images": [
            {
                "id": number,
                "file_name": board.image,
                "width": board.size[0],
                "height": board.size[1],
            }
            for number, board in enumerate(boards, 1)
        ],
        "annotations": annotations,
        "categories": [{"id": number, "name": kind} for number, kind in enumerate(kinds, 1)],
    }
