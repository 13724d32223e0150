"""A grader's spreadsheet: the name of each board, and the grade that it was given."""

from pathlib import Path
from typing import NamedTuple

from flawscope.boards.grading.rules import Rules
from flawscope.core.errors import FlawscopeError
from flawscope.io.spreadsheet import read_sheet, without_decimals

_NAME_COLUMNS = ("board", "board_name", "board_id", "name", "picture", "image", "file")
"""The first of these that a sheet has names the boards."""


class GradedByHand(NamedTuple):
    """One row."""

    name: str
    grade: str | None
    """As the rules spell it; None where the cell is empty."""


def read_grade_sheet(path: Path, rules: Rules) -> list[GradedByHand]:
    """Read a CSV file. A grade that the rules do not have is an error."""
    sheet = read_sheet(
        path,
        lambda names: "grade" in names and not names.isdisjoint(_NAME_COLUMNS),
        columns="board (or name), grade",
    )
    name_column = next(column for column in _NAME_COLUMNS if column in sheet.header)
    sheet.refuse_twice(name_column)
    sheet.refuse_twice("grade")
    grades = {name.casefold(): name for name in rules.names}

    def read(row: dict[str, str]) -> GradedByHand:
        name, given = row[name_column], row["grade"].casefold()
        if not name:
            raise FlawscopeError("the board's name is empty")
        grade = grades.get(given) or grades.get(without_decimals(given))
        if given and grade is None:
            raise FlawscopeError(
                f"the rules have no grade '{row['grade']}'; theirs are {', '.join(rules.names)}"
            )
        return GradedByHand(name, grade)

    if not (rows := sheet.read_rows(read)):
        raise FlawscopeError(f"{path} lists no boards")
    return rows
