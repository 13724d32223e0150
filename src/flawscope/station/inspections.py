"""Inspecting for a station: each result comes with the picture file that the log may keep."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import NamedTuple
from uuid import uuid4

from flawscope.boards.options import BoardOptions
from flawscope.core.inspector import Inspected
from flawscope.core.pictures import Encoded, Picture
from flawscope.core.results import Result
from flawscope.core.several_boards import as_one_result, by_picture
from flawscope.io.encoding import encode
from flawscope.models import Model

_KEPT_QUALITY = 95
"""Of the JPEG that stands for a picture without a file of its own."""
_SEVERAL_BOARDS = "The picture shows several boards."


class Inspection(NamedTuple):
    """A result on its way to the log."""

    id: str
    result: Result
    model_hash: str
    workpiece: str | None
    """The name of the board, if it came in several pictures."""
    data: bytes
    """The picture file that the result refers to."""
    readable: bool
    joined: bool = False
    """Whether `data` was made here, of several files or of a camera's frames."""


def inspect_files(
    model: Model, files: Sequence[Encoded], options: BoardOptions, *, if_several: str | None
) -> list[Inspection]:
    """Inspect as a batch would. With advice `if_several`, such boards get one result together."""
    model.check(options)
    contents, inspections = dict(files), []
    for workpiece in model.group(files, options):
        inspected = model.inspect_workpiece(workpiece, options)
        pictures = {result.image: picture for result, picture in inspected}
        for results in by_picture(result for result, _ in inspected):
            data, picture = contents[results[0].image], pictures[results[0].image]
            joined = bool(picture and picture.frames)
            if picture and joined:
                data = encode(picture.pixels, quality=_KEPT_QUALITY)
            about = (model.digest, workpiece.name, data, picture is not None, joined)
            given = _together(results, if_several)
            inspections += [Inspection(uuid4().hex, result, *about) for result in given]
    return inspections


def inspect_unfiled(
    model: Model,
    picture: Picture,
    inspect: Callable[[], list[Inspected]],
    encoder: Executor,
    *,
    if_several: str | None,
) -> list[Inspection]:
    """Inspect a picture that has no file, while `encoder` makes one."""
    encoding = encoder.submit(encode, picture.pixels, quality=_KEPT_QUALITY)
    results = _together([result for result, _ in inspect()], if_several)
    data = encoding.result()
    return [
        Inspection(uuid4().hex, result, model.digest, None, data, readable=True, joined=True)
        for result in results
    ]


def _together(results: list[Result], advice: str | None) -> list[Result]:
    return [as_one_result(results, [_SEVERAL_BOARDS, advice])] if advice else results
