"""Telling apart, and putting together, the results for the boards in one picture or run."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from flawscope.core.results import BoardResult, Result


def number_among_several(result: Result) -> int | None:
    """A board's number in its picture; None if the result is for the whole picture."""
    if isinstance(result, BoardResult) and result.boards_in_picture > 1:
        return result.board_number
    return None


def numbered(name: str, result: Result) -> str:
    """`name`, or such as `name#2` if the result is for one of several boards in a picture."""
    number = number_among_several(result)
    return name if number is None else f"{name}#{number}"


def by_picture[ResultT: Result](results: Iterable[ResultT]) -> list[list[ResultT]]:
    """Group results that come in the order in which they were made."""
    pictures: list[list[ResultT]] = []
    for result in results:
        is_a_later_board = (number_among_several(result) or 1) > 1
        if is_a_later_board and pictures and pictures[-1][0].image == result.image:
            pictures[-1].append(result)
        else:
            pictures.append([result])
    return pictures


def places_by_board(results: Iterable[Result]) -> list[list[int]]:
    """Give, for each board, where its faces are among the results. Any other stands alone."""
    boards: dict[str | int, list[int]] = {}
    for place, result in enumerate(results):
        boards.setdefault(getattr(result, "board_id", None) or place, []).append(place)
    return list(boards.values())


def by_board[ResultT: Result](results: Sequence[ResultT]) -> list[list[ResultT]]:
    """Group the faces of each board."""
    return [[results[place] for place in places] for places in places_by_board(results)]


def as_one_result[ResultT: Result](
    results: Sequence[ResultT], messages: list[str]
) -> ResultT | BoardResult:
    """Give a picture's only result, or one that lists all its boards' defects and judges none."""
    boards = [result for result in results if isinstance(result, BoardResult)]
    if len(boards) < 2:
        return results[0]
    return replace(
        boards[0],
        outcome="not_judged",
        defects=[defect for board in boards for defect in board.defects],
        doubtful=[defect for board in boards for defect in board.doubtful],
        unseen=[area for board in boards for area in board.unseen],
        board=None,
        boards_in_picture=1,
        board_id=boards[0].board_id and boards[0].board_id.removesuffix("#1"),
        grade=None,
        grading=None,
        pieces=[],
        value=None,
        yield_share=None,
        messages=messages,
    )
