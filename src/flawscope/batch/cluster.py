"""A batch on a Dask cluster, whose workers see the pictures under the same absolute paths."""

import pickle
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

from flawscope.batch.task import Drawn, Executor, Task, chunks
from flawscope.core.errors import FlawscopeError, require_extra
from flawscope.core.inspector import Workpiece
from flawscope.core.results import Failure
from flawscope.core.threads import work_alone

_CHUNKS_PER_THREAD = 3
_PATIENCE_S = 60


@contextmanager
def cluster_executor(address: str) -> Iterator[Executor]:
    """Work that a lost worker held is done again by another."""
    require_extra("cluster", "Running on a cluster", "distributed")
    from distributed import Client

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FlawscopeError(f"no Dask scheduler answers at {address}: {error}") from error

    def execute(task: Task, workpieces: Iterable[Workpiece]) -> Iterator[list[Drawn]]:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_S)
        except TimeoutError as error:
            raise FlawscopeError(f"the scheduler at {address} has no workers") from error
        # As a task, and not scattered, the model can be made again if its worker is lost.
        packed = pickle.dumps(task)
        sent = client.submit(pickle.loads, packed, pure=False)
        room = _CHUNKS_PER_THREAD * sum(client.nthreads().values())
        pending: deque[tuple[Sequence[Workpiece], Any]] = deque()
        for chunk in chunks(list(workpieces)):
            pending.append((chunk, client.submit(partial(_work, chunk), sent, pure=False)))
            if len(pending) > room:
                yield from _answer(*pending.popleft())
        while pending:
            yield from _answer(*pending.popleft())

    with client:
        yield execute


def _work(chunk: Sequence[Workpiece], task: Task) -> list[list[Drawn]]:
    work_alone()
    return list(map(task, chunk))


def _answer(chunk: Sequence[Workpiece], future: Any) -> list[list[Drawn]]:
    """Dask gives up on a task once several workers have died with it, as for lack of memory."""
    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker:
        return [_not_inspected(workpiece) for workpiece in chunk]
    except (CancelledError, OSError) as error:
        raise FlawscopeError(
            f"the cluster was lost ({type(error).__name__}); with `out`, `resume` goes on from here"
        ) from error


def _not_inspected(workpiece: Workpiece) -> list[Drawn]:
    cause = "was not inspected, as the workers that took it died; try again with `resume`"
    names = [frames[0].name for frames in workpiece.faces]
    return [
        Drawn(Failure(image=name, error=f"{name} {cause}", board_id=workpiece.name))
        for name in names
    ]
