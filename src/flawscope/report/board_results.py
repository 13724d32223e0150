"""Inspected boards as a table, spreadsheets, COCO and the sections of a page."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from flawscope.core.results import BoardResult, Failure, Result, is_knot
from flawscope.report.page import Gallery
from flawscope.report.tables import Table, describe_defects, to_csv, words

_DEFECT_COLUMNS = ("image", "kind", "score", "kind_score", "x0", "y0", "x1", "y1")
_BOARD_COLUMNS = ("image", "status", "knots", "defects", "messages")


def table(results: Sequence[Result]) -> Table:
    """A row for each picture."""
    rows = [
        (r.image, describe_defects(r), " ".join(r.messages))
        if isinstance(r, BoardResult)
        else (r.image, "NOT INSPECTED", r.error)
        for r in results
    ]
    return Table("Boards", ("Picture", "Defects", "Notes"), rows).without_empty_columns()


def headlines(results: Sequence[Result]) -> dict[str, Any]:
    """The batch in a few figures."""
    boards = _boards(results)
    kinds = [defect.kind for board in boards for defect in board.defects]
    knots = sum(map(is_knot, kinds))
    return {"inspected": len(boards), "knots": knots, "other defects": len(kinds) - knots}


def concern(result: BoardResult) -> float:
    """Higher for the boards that a report should show first."""
    return len(result.defects)


def caption(result: BoardResult) -> str:
    """What to write under the picture."""
    return " ".join([f"Defects: {describe_defects(result)}.", *result.messages])


def sections(results: Sequence[Result]) -> list[Table | Gallery]:
    """What the page shows before the pictures."""
    counts = Counter(d.kind for board in _boards(results) for d in board.defects).most_common()
    return [Table("Defects", ("Kind", "Count"), [(words(kind), str(n)) for kind, n in counts])]


def files(results: Sequence[Result]) -> dict[str, str]:
    """The text of each file that `--out` holds for boards."""
    boards = _boards(results)
    defects = (
        {
            "image": board.image,
            **defect.to_dict(),
            **dict(zip(_DEFECT_COLUMNS[4:8], defect.box, strict=True)),
        }
        for board in boards
        for defect in board.defects
    )
    return {
        "defects.csv": to_csv(_DEFECT_COLUMNS, defects),
        "boards.csv": to_csv(_BOARD_COLUMNS, map(_board_row, results)),
        "coco.json": json.dumps(coco(boards)),
    }


def coco(boards: Sequence[BoardResult]) -> dict[str, Any]:
    """Results as a COCO data set, which labelling tools and `train` read."""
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


def _boards(results: Sequence[Result]) -> list[BoardResult]:
    return [result for result in results if isinstance(result, BoardResult)]


def _board_row(result: Result) -> dict[str, Any]:
    if isinstance(result, Failure):
        return {"image": result.image, "status": result.status, "messages": result.error}
    return {
        "image": result.image,
        "status": result.status,
        "knots": sum(is_knot(defect.kind) for defect in result.defects),
        "defects": len(result.defects),
        "messages": " ".join(result.messages),
    }
