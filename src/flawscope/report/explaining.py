"""A result in the few words that a person at the line needs: which flaw, how large, and why."""

import re
from pathlib import PureWindowsPath
from typing import NamedTuple

from flawscope.core.results import (
    BoardResult,
    Defect,
    MeasuredBoard,
    MeasuredDefect,
    PartResult,
    Region,
    Result,
)
from flawscope.report.tables import describe_defects, sentence


class Explanation(NamedTuple):
    """Any of these may be empty."""

    flaw: str
    size: str
    reasons: list[str]
    """Whole sentences. Settings are named in backticks."""


def explain(result: Result) -> Explanation:
    """Say what decided a result."""
    if isinstance(result, BoardResult):
        return _of_board(result)
    if isinstance(result, PartResult):
        return _of_part(result)
    error = result.error.replace(result.image, PureWindowsPath(result.image).name or result.image)
    return Explanation("", "", [_as_sentence(error, capital=False)])


def size_of(flaw: Defect | Region) -> str:
    """Such as `12 x 8 mm`, the length first; in pixels where there is no scale."""
    if isinstance(flaw, MeasuredDefect | Region) and flaw.length_mm and flaw.width_mm is not None:
        longer = max(flaw.length_mm, flaw.width_mm)
        decimals = 2 if longer < 1 else 1 if longer < 10 else 0
        return f"{flaw.length_mm:.{decimals}f} × {flaw.width_mm:.{decimals}f} mm"  # noqa: RUF001
    x0, y0, x1, y1 = flaw.box
    return f"{x1 - x0:.0f} × {y1 - y0:.0f} pixels"  # noqa: RUF001


def _of_board(result: BoardResult) -> Explanation:
    grading = result.grading
    said = []
    if grading:
        said = [grading.rule, _as_a_close_call(grading.borderline), _if_cut_off(result)]
    reasons = [_as_sentence(text) for text in (*said, *result.messages) if text]
    if several := re.match(r"(.+?): (count|\w+ sum) (?!1 )", (grading and grading.rule) or ""):
        return Explanation(sentence(several[1]), "", reasons)  # no one defect is to blame
    if deciding := result.deciding_defect:
        return Explanation(sentence(deciding.kind), size_of(deciding), reasons)
    if grading and grading.image not in (None, result.image):
        reasons.insert(0, "The grade was decided on another face of this board.")
    return Explanation(describe_defects(result) if result.defects else "", "", reasons)


def _if_cut_off(result: BoardResult) -> str | None:
    board = result.board
    if isinstance(board, MeasuredBoard) and not board.ends_in_view:
        return f"An end is out of view, so only {board.length_mm:.0f} mm of the board was judged."
    return None


def _as_a_close_call(borderline: str | None) -> str | None:
    """A grade's bare name, as in `It would be 1 if`, is not understood at a glance."""
    with_grades = re.sub(r"(would be |; )(?!sent to review)", r"\1grade ", borderline or "")
    return borderline and f"A close call. {with_grades}"


def _of_part(result: PartResult) -> Explanation:
    reasons = [_as_sentence(text) for text in (*result.reasons, *result.messages)]
    if result.outcome not in ("fail", "review"):
        return Explanation("", "", reasons)
    # A region may be only the warm area round a flaw, and a result does not say if it is.
    size = f"within {size_of(result.regions[0])}" if result.regions else ""
    return Explanation(sentence(result.cause) or "Unlike the good parts", size, reasons)


def _as_sentence(text: str, *, capital: bool = True) -> str:
    """An error may begin with a file's name, which must keep its case."""
    text = text[:1].upper() + text[1:] if capital else text
    return text if text.endswith((".", "?")) else f"{text}."
