"""A batch of small pictures on several processes.

Python itself takes half of a small picture's time, and threads can only take turns at that.
The `helpers` benchmark measures what this gains.
"""

import os
import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from flawscope.batch.task import Drawn, Task, chunks
from flawscope.core.errors import PictureError
from flawscope.core.inspector import Workpiece
from flawscope.core.threads import parallel_map, set_threads, threads
from flawscope.io.images import picture_size

_FEWEST_PICTURES = 200
"""Fewer are done before a helper has started."""
_MOST_PIXELS = 250_000
"""Larger pictures spend their time in libraries, where threads do as well."""
_MOST_HELPERS = 31

_task: Task


def with_helpers(task: Task, workpieces: Iterable[Workpiece]) -> Iterator[list[Drawn]]:
    """An executor. It works on by itself while its helpers start, and if they fail."""
    todo, count = list(workpieces), min(threads() - 1, _MOST_HELPERS)
    if not count or not _many_and_small(todo):
        yield from parallel_map(task, todo)
        return
    import multiprocessing  # only now, as small batches would wait for it
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    idle = threading.Semaphore(0)
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start, (task,))

    def call_helpers() -> None:
        with suppress(RuntimeError, OSError):  # the batch has ended, or no process can start
            for _ in range(count):
                pool.submit(_help, []).add_done_callback(lambda _: idle.release())

    def work(chunk: Sequence[Workpiece]) -> list[list[Drawn]]:
        if idle.acquire(blocking=False):
            with suppress(BrokenExecutor):
                done = pool.submit(_help, chunk).result()
                idle.release()
                return done
        return list(map(task, chunk))

    # Handing over the task blocks until the helper has started.
    threading.Thread(target=call_helpers, name="helpers").start()
    try:
        for done in parallel_map(work, chunks(todo)):
            yield from done
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _many_and_small(workpieces: Sequence[Workpiece]) -> bool:
    if len(workpieces) < _FEWEST_PICTURES:
        return False
    frames = workpieces[len(workpieces) // 2].faces[0]
    try:
        width, height = picture_size(Path(frames[0].name))
    except PictureError:
        return False
    return len(frames) * width * height < _MOST_PIXELS


def _start(task: Task) -> None:
    global _task
    _task = task
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    set_threads(1)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    import multiprocessing

    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _help(chunk: Sequence[Workpiece]) -> list[list[Drawn]]:
    return list(map(_task, chunk))
