"""A batch's videos, whose results come one board or part at a time."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from flawscope.batch.task import Drawn, Executor, Task
from flawscope.core.errors import PictureError
from flawscope.core.inspector import Workpiece
from flawscope.core.pictures import Renamed
from flawscope.core.results import Failure
from flawscope.io.folders import is_video

Portions = Iterator[list[Drawn]]
"""What one workpiece gives: a single list for pictures, and one for each passage of a video."""


def in_portions(
    task: Task, workpieces: Sequence[Workpiece], executor: Executor
) -> Iterator[Portions]:
    """Leave the pictures to the executor, and read each video here when its turn comes."""
    pictures = executor(task, [one for one in workpieces if not video_of(one)])
    for workpiece in workpieces:
        video = video_of(workpiece)
        yield _passages(task, video) if video else iter([next(pictures)])


def video_of(workpiece: Workpiece) -> Renamed | None:
    """Its file, if that is a video."""
    file = workpiece.faces[0][0]
    return file if isinstance(file, Renamed) and is_video(Path(file.name)) else None


def _passages(task: Task, video: Renamed) -> Portions:
    from flawscope.core.streams import inspect_passages
    from flawscope.io.video import passages_in

    follower = task.model.follow(video.name, task.options, line_scan=task.line_scan)
    passages = passages_in(video.path, follower, name=video.name)
    inspect = partial(task.model.inspect_passage, options=task.options)
    try:
        for inspected in inspect_passages(video.name, passages, inspect):
            yield task.drawn(inspected, from_video=True)
    except PictureError as error:
        yield [Drawn(Failure(image=video.name, error=str(error)))]
