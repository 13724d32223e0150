"""The boards in a video file, one after another."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from flawscope.boards.grading.orders import count_pieces
from flawscope.boards.options import BoardOptions
from flawscope.core.errors import PictureError
from flawscope.core.inspector import Inspector
from flawscope.core.results import BoardResult, Result
from flawscope.core.streams import inspect_passages
from flawscope.io.video import passages_in


def boards_in_video(
    model: Inspector[BoardOptions], name: str, options: BoardOptions, *, line_scan: bool
) -> Iterator[BoardResult]:
    """Give each board's result as it passes. Together, their cuts keep to the order."""
    passages = passages_in(Path(name), model.follow(name, options, line_scan=line_scan), name=name)
    inspect = partial(model.inspect_passage, options=options)
    planned: Counter[str] = Counter()
    for inspected in inspect_passages(name, passages, inspect):
        boards = [_unless_failed(result) for result, _ in inspected]
        if options.decisions:
            boards = options.decisions.keep_to_order(boards, planned)
            planned += count_pieces(boards)
        yield from boards


def _unless_failed(result: Result) -> BoardResult:
    if not isinstance(result, BoardResult):
        raise PictureError(result.why_not_judged)
    return result
