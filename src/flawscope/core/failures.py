"""Going on when one picture cannot be used."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Protocol

from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.core.progress import Progress, track
from flawscope.core.results import Failure
from flawscope.core.threads import parallel_map


class HasPath(Protocol):
    """Anything that stands for one picture file."""

    @property
    def path(self) -> Path: ...


def attempt[T](name: str, work: Callable[[], T]) -> T | Failure:
    """Do `work` on the picture called `name`. What concerns only that picture is not raised."""
    try:
        return work()
    except PictureError as error:
        return Failure(image=name, error=str(error))
    except FlawscopeError:
        raise
    except Exception as error:  # such as too little memory; one picture must not stop a line
        return Failure(image=name, error=f"{name} could not be inspected: {error!r}")


def attempt_each[Item: HasPath, T](
    work: Callable[[Item], T],
    items: Sequence[Item],
    stage: str,
    progress: Progress,
    *,
    keep: Callable[[T], T] = lambda done: done,
) -> tuple[list[T], list[str]]:
    """Do `work` on all threads. Returns what it gave, in order, and why other items gave nothing.

    `keep` sees each answer as it comes, and may return a smaller one to hold instead.
    """

    def attempt_one(item: Item) -> T | Failure:
        return attempt(str(item.path), partial(work, item))

    done, causes = [], []
    for answer in track(parallel_map(attempt_one, items), len(items), stage, progress):
        if isinstance(answer, Failure):
            causes.append(answer.error)
        else:
            done.append(keep(answer))
    return done, causes
