"""What a batch does to each board or part, wherever that runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from flawscope.boards.options import BoardOptions
from flawscope.core.inspector import Inspected, Workpiece
from flawscope.core.pictures import Picture
from flawscope.core.results import BoardResult, Failure, PartResult, Result
from flawscope.core.several_boards import by_picture
from flawscope.io.encoding import encode, suffix_for
from flawscope.io.images import shrink_to
from flawscope.models import Model
from flawscope.report.overlay import overlay

_CHUNK = 8
_PLAIN_SIDE = 6000
"""In pixels. A report shows the longest board no larger than about this."""


class Drawn(NamedTuple):
    """A result, with its overlay as a file's suffix and bytes.

    The boards in one picture share an overlay, which comes with the first.
    """

    result: Result
    suffix: str = ""
    overlay: bytes = b""
    plain: bytes = b""
    """A copy with nothing drawn on it, for the report, if the picture has no file of its own."""


@dataclass(frozen=True)
class Task:
    """Inspects a workpiece and, if asked to, draws its overlays."""

    model: Model
    options: BoardOptions
    draw: bool
    line_scan: bool = False
    """Whether the frames of videos abut."""

    def __call__(self, workpiece: Workpiece) -> list[Drawn]:
        return self.drawn(self.model.inspect_workpiece(workpiece, self.options))

    def drawn(self, inspected: list[Inspected], *, from_video: bool = False) -> list[Drawn]:
        """Give the results with their overlays, and without their pictures or heat arrays."""
        pictures = {result.image: picture for result, picture in inspected}
        drawn = []
        for first, *others in by_picture(_without_heat(result) for result, _ in inspected):
            picture = pictures[first.image]
            seen = [result for result in (first, *others) if not isinstance(result, Failure)]
            if self.draw and picture and seen:
                file = encode(overlay(picture.pixels, *seen))
                plain = _plain(picture, first) if from_video or picture.frames else b""
                drawn.append(Drawn(first, suffix_for(picture.size), file, plain))
            else:
                drawn.append(Drawn(first))
            drawn += map(Drawn, others)
        return drawn


def _without_heat(result: Result) -> Result:
    """A batch keeps every result until it ends, and all that it draws is drawn from `heat_png`."""
    return replace(result, heat=None) if isinstance(result, PartResult) else result


def _plain(picture: Picture, result: Result) -> bytes:
    """Only a board's result says how large its picture was, so only that may shrink."""
    if isinstance(result, BoardResult):
        return encode(shrink_to(picture.pixels, _PLAIN_SIDE, _PLAIN_SIDE))
    return encode(picture.pixels)


Executor = Callable[[Task, Iterable[Workpiece]], Iterator[list[Drawn]]]
"""`map`, in order."""


def chunks(workpieces: Sequence[Workpiece]) -> list[Sequence[Workpiece]]:
    """Portions that are worth sending to another process."""
    return [workpieces[start : start + _CHUNK] for start in range(0, len(workpieces), _CHUNK)]
