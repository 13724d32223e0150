"""Why a board that has passed is not judged, and what to do about it."""

from dataclasses import replace

from flawscope.core.results import BoardResult, MeasuredBoard
from flawscope.core.several_boards import as_one_result

LONGEST_IN_WIDTHS = 60
"""A board's picture is at most this many times as long as it is wide."""
MOST_PIXELS = 150_000_000

LOST = (
    "The board could not be followed from frame to frame. It must move less than a third of the "
    "view between frames, and its grain must show: slow the belt or raise the frame rate, "
    "shorten the exposure, focus, and compress the video less. "
    "If the frames are from a line camera, give `line_scan`."
)
DROPPED = (
    "Frames were lost while the board passed. "
    "Check the camera's cable, and that the PC is not overloaded; or lower the frame rate."
)
MISSED = (
    "So many frames were lost that a board could have passed unseen. Check whether one did. "
    "Check the camera's cable, and that the PC is not overloaded; or lower the frame rate."
)
BEGAN = (
    "The board's leading end was not seen: the frames began too late, or it came too fast. "
    "Run it through again."
)
ENDED = "The frames ended before the whole board had passed. Run it through again."
TOO_CLOSE = (
    "Two boards follow with almost no gap, or a line in the belt's colour runs across one. "
    "Leave two fingers or more between the ends of boards."
)
TOO_LONG = (
    f"Wood passed without a gap for over {LONGEST_IN_WIDTHS} times the width of the view, or "
    f"{MOST_PIXELS // 10**6} megapixels. Leave gaps across the whole belt between boards."
)
NOT_A_BOARD = (
    "Something passed that was not seen to be a board. "
    "If it was one, check the light, and use a belt that differs from the wood."
)
NO_END = (
    "An end of the board could not be told from the belt, so its length is unknown. "
    "Leave more room between boards, and use a belt that differs from the wood."
)


def withhold(results: list[BoardResult], doubt: str | None) -> list[BoardResult]:
    """Judge only those boards of a built picture that are whole, and free of doubt.

    A picture that is in doubt may show one board as several, so it gets one result.
    """
    if doubt:
        return [_not_judged(as_one_result(results, []), doubt)]
    return [
        _not_judged(result, NO_END)
        if isinstance(result.board, MeasuredBoard) and not result.board.ends_in_view
        else result
        for result in results
    ]


def _not_judged(result: BoardResult, why: str) -> BoardResult:
    """Without its measured `board` it cannot be graded later, from a saved result, either."""
    return replace(result, outcome="not_judged", board=None, messages=[why, *result.messages])
