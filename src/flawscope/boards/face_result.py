"""The result for one face, before any rules are applied."""

from collections.abc import Sequence

from flawscope.boards.geometry.board import NO_BOARD, FoundBoard
from flawscope.boards.geometry.measuring import measure_board, measure_defects
from flawscope.boards.rig import Corrected
from flawscope.boards.sight.unseen import advice
from flawscope.core.pictures import Picture
from flawscope.core.results import BoardResult, Conditions, Defect, Unseen

DOUBTFUL_SHARE = 0.7
"""Of the threshold. A defect that scores from here up to the threshold is listed as doubtful."""


def face_result(
    picture: Picture,
    board: FoundBoard,
    found: Sequence[Defect],
    *,
    min_score: float,
    kinds: list[str],
    unseen: Sequence[Unseen] = (),
    conditions: Conditions | None = None,
) -> BoardResult:
    """Report, and measure where there is a scale, what was `found` from `min_score` up."""
    measured = measure_defects([d for d in found if d.score >= DOUBTFUL_SHARE * min_score], board)
    defects = [defect for defect in measured if defect.score >= min_score]
    return BoardResult(
        image=picture.name,
        outcome="not_judged" if unseen or board.doubt else "found",
        bit_depth=picture.bit_depth,
        size=picture.size,
        frames=list(picture.frames),
        defects=defects,
        doubtful=[defect for defect in measured if defect.score < min_score],
        min_score=min_score,
        kinds=kinds,
        board=measure_board(board, defects),
        unseen=list(unseen),
        mm_per_px=board.mm_per_px,
        conditions=conditions,
        messages=advice(unseen) + board.messages,
    )


def no_board_result(corrected: Corrected, *, min_score: float, kinds: list[str]) -> BoardResult:
    """Report that nothing could be looked for."""
    picture, mm_per_px, _ = corrected
    return BoardResult(
        image=picture.name,
        outcome="not_judged",
        bit_depth=picture.bit_depth,
        size=picture.size,
        frames=list(picture.frames),
        defects=[],
        min_score=min_score,
        kinds=kinds,
        mm_per_px=mm_per_px,
        messages=[NO_BOARD],
    )
