"""Inspected boards as a table for the terminal, and as spreadsheets."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import fields

from flawscope.core.results import (
    BoardResult,
    Knottiness,
    MeasuredBoard,
    MeasuredDefect,
    Result,
    is_knot,
)
from flawscope.core.several_boards import by_board
from flawscope.report.boards.coco import coco
from flawscope.report.tables import (
    Table,
    describe_defects,
    result_name,
    text,
    to_csv,
)

_CORNERS = ("x0", "y0", "x1", "y1")
_MILLIMETRES = [field.name for field in fields(MeasuredDefect) if field.name.endswith("_mm")]
_DEFECT_COLUMNS = ("image", "kind", "score", "kind_score", *_CORNERS, *_MILLIMETRES, "board_number")
_BOARD_COLUMNS = (
    *("image", "board_id", "status", "grade", "rule", "borderline", "value", "yield_share"),
    *("length_mm", "width_mm", "knots", "defects", *(field.name for field in fields(Knottiness))),
    *("messages", "outcome", "board_number"),
)
_CUT_COLUMNS = ("board", "piece", "product", "start_mm", "end_mm", "length_mm", "price")
_UNDECIDED = ("not_judged", "review")


def table(results: Sequence[Result]) -> Table:
    """A row for each face."""
    header = ("Picture", "Outcome", "Size, mm", "Defects", "Pieces", "Value", "Notes")
    return Table("Boards", header, [_table_row(r) for r in results]).without_empty_columns()


def _table_row(result: Result) -> tuple[str, ...]:
    outcome = result.headline.upper() if result.outcome in _UNDECIDED else result.headline
    if not isinstance(result, BoardResult):
        return result.image, outcome, "", "", "", "", result.why_not_judged or ""
    board, grading = result.board, result.grading
    size = ""
    if isinstance(board, MeasuredBoard):
        beyond = "" if board.ends_in_view else "+"
        size = f"{board.length_mm:.0f}{beyond} x {board.width_mm:.0f}"
    if grading and grading.borderline:
        outcome += " (borderline)"
    defects = "" if result.shows_nothing else describe_defects(result)
    pieces = "" if result.value is None else str(len(result.pieces))
    remarks = " ".join(filter(None, [grading.rule if grading else None, *result.messages]))
    return result_name(result), outcome, size, defects, pieces, text(result.value), remarks


def headlines(results: Sequence[Result]) -> dict[str, int | str]:
    """The batch in a few figures."""
    faces = _faces(results)
    kinds = [defect.kind for face in faces for defect in face.defects]
    knots = sum(map(is_knot, kinds))
    figures: dict[str, int | str] = {
        "knots": knots,
        "other defects": len(kinds) - knots,
    }
    if for_review := sum(face.outcome == "review" for face in faces):
        figures["for review"] = for_review
    if cut := [first for first, *_ in _boards(results) if first.value is not None]:
        lengths = [getattr(board.board, "length_mm", 0) for board in cut]
        used = sum((board.yield_share or 0) * n for board, n in zip(cut, lengths, strict=True))
        figures["value"] = f"{sum(board.value or 0 for board in cut):.2f}"
        figures["yield"] = f"{used / sum(lengths):.1%}"
    return figures


def files(results: Sequence[Result]) -> dict[str, str]:
    """The text of each file that an output folder holds for boards."""
    faces = _faces(results)
    defects = (
        {"image": face.image, "board_number": face.board_number}
        | vars(defect)
        | dict(zip(_CORNERS, defect.box, strict=True))
        for face in faces
        for defect in face.defects
    )
    return {
        "defects.csv": to_csv(_DEFECT_COLUMNS, defects),
        "boards.csv": to_csv(_BOARD_COLUMNS, map(_board_row, results)),
        # Written even when empty, so that a saw never gets an earlier run's list.
        "cuts.csv": to_csv(_CUT_COLUMNS, _cut_rows(results)),
        "coco.json": json.dumps(
            coco([face for face in faces if not (face.frames or face.shows_nothing)])
        ),
    }


def _faces(results: Sequence[Result]) -> list[BoardResult]:
    return [result for result in results if isinstance(result, BoardResult)]


def _boards(results: Sequence[Result]) -> list[list[BoardResult]]:
    return by_board(_faces(results))


def _name(face: BoardResult) -> str:
    return face.board_id or result_name(face)


def _board_row(result: Result) -> dict[str, object]:
    if not isinstance(result, BoardResult):
        return vars(result) | {"messages": result.why_not_judged}
    board = result.board if isinstance(result.board, MeasuredBoard) else None
    return {
        **(vars(board) | vars(board.knottiness) if board else {}),
        **(vars(result.grading) if result.grading else {}),
        **vars(result),
        "knots": sum(is_knot(defect.kind) for defect in result.defects),
        "defects": len(result.defects),
        "messages": " ".join(result.messages),
    }


def _cut_rows(results: Sequence[Result]) -> Iterator[dict[str, object]]:
    for first, *_ in _boards(results):
        for number, piece in enumerate(first.pieces, 1):
            length = round(piece.end_mm - piece.start_mm, 1)
            yield {"board": _name(first), "piece": number, "length_mm": length, **vars(piece)}
