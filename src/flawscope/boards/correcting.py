"""A board's result as it follows from a person's boxes, or from another threshold."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from flawscope.boards.face_result import DOUBTFUL_SHARE
from flawscope.boards.geometry.board import FoundBoard, find_boards
from flawscope.boards.geometry.measuring import knottiness, measure_defects
from flawscope.boards.options import BoardOptions
from flawscope.core.boxes import iou
from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.core.inspector import Trial
from flawscope.core.pictures import Picture
from flawscope.core.results import BoardResult, Defect, MeasuredBoard, MeasuredDefect, Result
from flawscope.core.several_boards import places_by_board
from flawscope.io.labels.marks import Mark

_SAME_DEFECT = 0.5
"""A box that overlaps a found one by this share of both together is that one, adjusted."""
_SAME_SIZE = 0.02
"""A board that is found again is the same one if its length and width agree within this share."""


def with_marks(
    result: BoardResult, marks: Sequence[Mark], picture: Picture, options: BoardOptions
) -> BoardResult:
    """Give the face with these defects, which is yet to be graded again.

    A box that was not touched keeps its outline and sizes. One that was moved or resized takes its
    outline along, and a new one is taken for an ellipse.
    """
    found = {defect.box: defect for defect in (*result.defects, *result.doubtful)}
    changed = [_with_outline(mark, list(found.values())) for mark in marks if mark.box not in found]
    drawn = _measured(changed, result, picture, options)
    known = found | {defect.box: defect for defect in drawn}
    defects = [replace(known[box], kind=kind, score=1.0, kind_score=1.0) for kind, box, _ in marks]
    board = result.board
    if isinstance(board, MeasuredBoard):
        measured = [defect for defect in defects if isinstance(defect, MeasuredDefect)]
        board = replace(board, knottiness=knottiness(measured, board.length_mm, board.width_mm))
    return replace(_with_defects(result, defects), board=board)


def graded_again(results: Sequence[Result], options: BoardOptions) -> list[Result]:
    """Apply the rules alone: the board has been cut by now. Without rules it has no grade."""
    if options.rules is None:
        return list(results)
    from flawscope.boards.grading.decisions import Decisions

    try:
        return Decisions(options.rules).apply(results)
    except FlawscopeError as doubt:  # a person's new kind is spelled almost like one in the rules
        return [_for_review(result, f"No grade: {doubt}") for result in results]


def _for_review(result: Result, why: str) -> Result:
    if not isinstance(result, BoardResult) or result.outcome == "not_judged":
        return result
    return replace(_with_defects(result, result.defects), outcome="review", messages=[why])


def try_threshold(
    in_use: float, wanted: float, recent: Sequence[Result], options: BoardOptions
) -> Trial:
    """Grade recent boards at both thresholds, from the defects that their results list."""
    before, after = list(recent), list(recent)
    if places := _places_that_may_change(recent, (in_use, wanted)):
        for tried, threshold in ((before, in_use), (after, wanted)):
            faces_then = [_at_threshold(recent[place], threshold) for place in places]
            for place, result in zip(places, _only_graded(faces_then, options), strict=True):
                tried[place] = result
    faces = [result for result in recent if isinstance(result, BoardResult)]
    scores = [defect.score for face in faces for defect in (*face.defects, *face.doubtful)]
    cautions = []
    if wanted > in_use:
        caution = f"Every defect that scores under {wanted:g} will be ignored"
        if found := sum(score >= in_use for score in scores):
            lost = sum(in_use <= score < wanted for score in scores)
            caution += f". That is {lost} of the last {found}"
        cautions.append(f"{caution}. A board with knots could then be sold as clear.")
    if wanted < (lowest := DOUBTFUL_SHARE * in_use):
        cautions.append(
            f"Marks that score under {lowest:.2f} were not logged, so more boards will lose their "
            "grade than this shows."
        )
    return Trial(before, after, [], cautions)


def _places_that_may_change(recent: Sequence[Result], thresholds: tuple[float, float]) -> list[int]:
    """Grading takes time, so only boards with a score between the thresholds are graded again."""

    def may_change(result: Result) -> bool:
        if not isinstance(result, BoardResult):
            return False
        low, *_, high = sorted((*thresholds, result.min_score))
        return any(low <= defect.score < high for defect in (*result.defects, *result.doubtful))

    boards = places_by_board(recent)
    changing = [places for places in boards if any(may_change(recent[place]) for place in places)]
    return sorted(chain.from_iterable(changing))


def _only_graded(results: list[Result], options: BoardOptions) -> list[Result]:
    from flawscope.boards.grading.decisions import Decisions

    return (
        Decisions(options.rules, weighs_doubts=False).apply(results) if options.rules else results
    )


def _at_threshold(result: Result, threshold: float) -> Result:
    if not isinstance(result, BoardResult):
        return result
    defects = [one for one in (*result.defects, *result.doubtful) if one.score >= threshold]
    return _with_defects(result, defects)


def _with_defects(result: BoardResult, defects: list[Defect]) -> BoardResult:
    return replace(
        result,
        outcome="not_judged" if result.outcome == "not_judged" else "found",
        defects=defects,
        doubtful=[],
        grade=None,
        grading=None,
        pieces=[],
        value=None,
        yield_share=None,
    )


def _with_outline(mark: Mark, found: list[Defect]) -> Mark:
    """A model's box has a margin, so without its outline a mere nudge would enlarge a knot."""
    overlaps = iou(np.array([mark.box]), np.array([one.box for one in found]).reshape(-1, 4))[0]
    if overlaps.max(initial=0) < _SAME_DEFECT or not (before := found[overlaps.argmax()]).outline:
        return mark
    (old_corner, old_end), (corner, end) = np.reshape([before.box, mark.box], (2, 2, 2))
    outline = corner + (before.outline - old_corner) * (end - corner) / (old_end - old_corner)
    return mark._replace(outline=tuple(map(tuple, outline.tolist())))


def _as_defects(marks: Sequence[Mark]) -> list[Defect]:
    return [Defect(kind, box, 1.0, outline=list(outline)) for kind, box, outline in marks]


def _measured(
    marks: list[Mark], result: BoardResult, picture: Picture, options: BoardOptions
) -> list[Defect]:
    """Those that cannot be measured stay without sizes, and the board then gets no grade."""
    drawn = _as_defects(marks)
    if not drawn or not isinstance(result.board, MeasuredBoard):
        return drawn
    # Its rig may have been set up since, or been applied already to the frames of a moving board.
    for rig in [options.rig, None] if options.rig else [None]:
        as_then = BoardOptions(rig=rig, length_axis=result.board.length_axis)
        if not as_then.corrected_scale:
            as_then = replace(as_then, mm_per_px=result.mm_per_px)
        if board := _found_again(result, result.board, picture, as_then):
            moved = rig.map_marks(marks, picture) if rig else marks
            if len(moved) == len(marks):
                measured = measure_defects(_as_defects(moved), board)
                pairs = zip(measured, drawn, strict=True)
                return [replace(one, box=given.box, outline=given.outline) for one, given in pairs]
    return drawn


def _found_again(
    result: BoardResult, wanted: MeasuredBoard, picture: Picture, options: BoardOptions
) -> FoundBoard | None:
    try:
        boards = find_boards(options.corrected(picture), length_axis=options.length_axis)
    except PictureError:
        return None
    if len(boards) != result.boards_in_picture:
        return None
    board = boards[result.board_number - 1]
    sizes = (board.edges.length, wanted.length_mm), (board.edges.width, wanted.width_mm)
    return board if all(math.isclose(*pair, rel_tol=_SAME_SIZE) for pair in sizes) else None
