"""How well the model's grades agree with a grader's."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple, TypedDict, Unpack

import numpy as np

from flawscope.boards.evaluation.board_names import BoardNames, name_of_board
from flawscope.boards.evaluation.grade_sheet import GradedByHand, read_grade_sheet
from flawscope.boards.inspector import BoardInspector
from flawscope.boards.options import BoardKeywords, BoardOptions
from flawscope.core.curves import Rate
from flawscope.core.errors import FlawscopeError
from flawscope.core.inspector import Workpiece
from flawscope.core.pictures import Renamed
from flawscope.core.progress import Progress, silent, track
from flawscope.core.results import BoardResult, Failure, Result
from flawscope.core.several_boards import number_among_several
from flawscope.core.threads import parallel_map
from flawscope.io.folders import find_pictures
from flawscope.io.zipped import unpacked

_Place = tuple[int, int | None]
"""A workpiece's index, and a board's number if its picture shows several."""


class Compared(NamedTuple):
    """A board that the grader graded, and what the model made of it."""

    name: str
    graders_grade: str
    result: Result
    """One of its faces; one that could not be read, if there is such."""


class GraderMeasures(TypedDict):
    """Every figure, as `evaluation.json` holds them. Shares are of the boards that both graded."""

    boards: int
    on_grade: float | None
    within_one_grade: float | None
    graded_better: int
    graded_worse: int
    grades: list[str]
    confusion: list[list[int]]
    """A row for each grade by the grader, and a column for each by the model."""
    not_judged: list[str]
    review: list[str]
    unmatched: dict[str, str]
    not_in_sheet: list[str]


@dataclass(frozen=True)
class GraderEvaluation:
    """Each row of the sheet is either `compared` or `unmatched`."""

    grades: list[str]
    compared: list[Compared]
    unmatched: dict[str, str]
    """Why each of these rows has no board to be compared with."""
    not_in_sheet: list[str]
    """The boards in the pictures that the sheet gives no grade."""

    @cached_property
    def measures(self) -> GraderMeasures:
        """Every figure."""
        confusion = np.zeros((len(self.grades), len(self.grades)), int)
        for _, graders_grade, result in self.compared:
            if isinstance(result, BoardResult) and result.grade is not None:
                confusion[self.grades.index(graders_grade), self.grades.index(result.grade)] += 1
        boards, near = int(confusion.sum()), np.tril(np.triu(confusion, -1), 1)
        return GraderMeasures(
            boards=boards,
            on_grade=Rate(int(np.trace(confusion)), boards).value,
            within_one_grade=Rate(int(near.sum()), boards).value,
            graded_better=int(np.tril(confusion, -1).sum()),
            graded_worse=int(np.triu(confusion, 1).sum()),
            grades=self.grades,
            confusion=confusion.tolist(),
            not_judged=[one.name for one in self.compared if one.result.outcome == "not_judged"],
            review=[one.name for one in self.compared if one.result.outcome == "review"],
            unmatched=self.unmatched,
            not_in_sheet=self.not_in_sheet,
        )

    @property
    def is_complete(self) -> bool:
        """Whether every row had a board whose pictures could be read."""
        unread = any(isinstance(one.result, Failure) for one in self.compared)
        return not (self.unmatched or unread)


def evaluate_grades(
    model: BoardInspector,
    pictures: str | os.PathLike[str],
    grades: str | os.PathLike[str],
    *,
    join: str | None = None,
    faces: str | None = None,
    progress: Progress = silent,
    **keywords: Unpack[BoardKeywords],
) -> GraderEvaluation:
    """Grade a folder of unlabelled pictures, and compare with the CSV file `grades`."""
    options = BoardOptions(join=join, faces=faces).changed(**keywords)
    return evaluate_grades_with(model, Path(pictures), Path(grades), options, progress)


def evaluate_grades_with(
    model: BoardInspector, pictures: Path, sheet: Path, options: BoardOptions, progress: Progress
) -> GraderEvaluation:
    """`evaluate_grades`, with options that have been checked."""
    if options.rules is None or options.products:
        raise FlawscopeError("`grades` needs the `rules` to grade by, and takes no `products`")
    model.check(options)
    rows = read_grade_sheet(sheet, options.rules)
    files = [Renamed(str(path), path) for path in find_pictures([unpacked(pictures)])]
    workpieces = model.group(files, options)
    places, unmatched = _match(rows, workpieces, sheet)
    wanted = sorted({index for index, _ in places})
    inspected = parallel_map(partial(_boards_in, model, options), [workpieces[i] for i in wanted])
    found = dict(zip(wanted, track(inspected, len(wanted), "Inspecting", progress), strict=True))

    compared = []
    for (index, number), (name, grade) in places.items():
        boards = found[index]
        result = boards.get(number)
        if result is None and isinstance(boards.get(None), Failure):
            result = boards[None]
        if result is not None:
            compared.append(Compared(name, grade, result))
        elif None in boards:
            unmatched[name] = "its picture shows one board, or none"
        else:
            unmatched[name] = f"its picture shows {len(boards)} boards; name them NAME#1 and so on"
    not_in_sheet = [
        name_of_board(workpiece) + (f"#{number}" if number else "")
        for index, workpiece in enumerate(workpieces)
        for number in found.get(index, [None])
        if (index, number) not in places and (number or index not in found)
    ]
    return GraderEvaluation(options.rules.names, compared, unmatched, not_in_sheet)


def _match(
    rows: Sequence[GradedByHand], workpieces: Sequence[Workpiece], sheet: Path
) -> tuple[dict[_Place, tuple[str, str]], dict[str, str]]:
    """Give the name and grade for each place that has them, and why other rows have no place."""
    names = BoardNames(workpieces)
    places: dict[_Place, tuple[str, str]] = {}
    unmatched = {}
    for name, grade in rows:
        if (place := names.find(name)) is None:
            unmatched[name] = "no board in the pictures has this name"
        elif grade is None:
            unmatched[name] = "its grade is empty"
        elif place in places:
            raise FlawscopeError(f"{sheet} lists a board twice: '{places[place][0]}' and '{name}'")
        else:
            places[place] = (name, grade)
    if not places:
        raise FlawscopeError(
            f"no graded row of {sheet} names a board in the pictures: it has '{rows[0].name}', and "
            f"they have '{Path(name_of_board(workpieces[0])).name}'. "
            "Boards in several pictures need `join` or `faces`"
        )
    return places, unmatched


def _boards_in(
    model: BoardInspector, options: BoardOptions, workpiece: Workpiece
) -> dict[int | None, Result]:
    """Give one result for each board, by its number if the picture shows several."""
    boards: dict[int | None, Result] = {}
    for result, _ in model.inspect_workpiece(workpiece, options):
        number = number_among_several(result)
        if number not in boards or isinstance(result, Failure):
            boards[number] = result
    return boards
