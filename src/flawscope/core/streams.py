"""The results for all that passes in one stream of frames."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from flawscope.core.errors import PictureError
from flawscope.core.frames import Passage
from flawscope.core.inspector import Inspected
from flawscope.core.results import BoardResult


def inspect_passages(
    name: str, passages: Iterable[Passage], inspect: Callable[[Passage], list[Inspected]]
) -> Iterator[list[Inspected]]:
    """Give each passage's results as it comes, with the boards numbered through the stream.

    A stream in which nothing passes raises `PictureError`, as silence might be taken for a pass.
    """
    count = 0
    for passage in passages:
        numbered = []
        for result, picture in inspect(passage):
            count += 1
            if isinstance(result, BoardResult):
                result = replace(result, board_number=count)
            numbered.append(Inspected(result, picture))
        yield numbered
    if not count:
        raise PictureError(
            f"nothing was seen to pass in {name}; it must move through the view, and differ from "
            "the belt"
        )
