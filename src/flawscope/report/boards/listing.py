"""Inspected boards, the worst first, each with what decided it."""

from collections.abc import Sequence
from typing import NamedTuple

from flawscope.core.counts import Fate
from flawscope.core.results import BoardResult, MeasuredBoard, Result
from flawscope.core.several_boards import by_board
from flawscope.report.explaining import explain
from flawscope.report.fates import WORST_FIRST, fate
from flawscope.report.tables import Table, result_name, sentence, text


class ListedBoard(NamedTuple):
    """A board's faces, of which the first is the one that decided it."""

    faces: list[Result]

    @property
    def deciding(self) -> Result:
        """The face that says most about its outcome."""
        return self.faces[0]

    @property
    def fate(self) -> Fate:
        """What became of it."""
        return fate(self.deciding)

    @property
    def name(self) -> str:
        """That which its faces share, or else its picture's."""
        return getattr(self.deciding, "board_id", None) or result_name(self.deciding)

    @property
    def seen(self) -> list[BoardResult]:
        """The faces whose pictures could be read."""
        return [face for face in self.faces if isinstance(face, BoardResult)]


def badness(result: Result, grades: Sequence[str]) -> tuple[int, int, int]:
    """Sorts the worst first. `grades` are the rules', from best to worst."""
    place = WORST_FIRST.index(fate(result))
    if not isinstance(result, BoardResult):
        return place, 0, 0
    grade = grades.index(result.grade) if result.grade in grades else 0
    return place, -grade, -len(result.defects)


def worst_first(results: Sequence[Result], grades: Sequence[str]) -> list[ListedBoard]:
    """Gather faces into boards, and rank those."""
    boards = [ListedBoard(sorted(faces, key=_says_least)) for faces in by_board(results)]
    return sorted(boards, key=lambda board: badness(board.deciding, grades))


def _says_least(face: Result) -> tuple[int, bool]:
    has_a_cause = bool(face.cause) or not isinstance(face, BoardResult)
    return WORST_FIRST.index(fate(face)), not has_a_cause


def boards_table(boards: Sequence[ListedBoard], folder: str) -> Table:
    """A row for each board. `folder` is left off the names."""
    is_graded = any(face.grade for board in boards for face in board.seen)
    why = ("Deciding defect", "Rule, or reason") if is_graded else ("Defects", "Notes")
    header = ("Result", "Board", "Size, mm", *why, "Value")
    rows = [_row(board, folder) for board in boards]
    note = "The worst first. The files boards.csv and defects.csv list them all."
    if any("+" in row[2] for row in rows):
        note += " A + means that the board runs on beyond its picture."
    fates = [board.fate for board in boards]
    return Table("Boards", header, rows, note, fates).without_empty_columns()


def _row(board: ListedBoard, folder: str) -> tuple[str, ...]:
    face = board.deciding
    flaw, size, reasons = explain(face)
    extent = value = ""
    if isinstance(face, BoardResult):
        value = text(face.value)
        if isinstance(face.board, MeasuredBoard):
            beyond = "" if face.board.ends_in_view else "+"
            length, width = face.board.length_mm, face.board.width_mm
            extent = f"{length:.0f}{beyond} \N{MULTIPLICATION SIGN} {width:.0f}"
        if face.grading and not face.grading.rule:
            flaw, reasons = "", ["No limit is broken.", *reasons]
    defect = "\n".join(filter(None, [flaw, size.replace(" ", "\N{NO-BREAK SPACE}")]))
    name = board.name.removeprefix(folder)
    return sentence(face.headline), name, extent, defect, " ".join(reasons), value
