"""A batch on a Dask cluster, whose workers see the pictures under the same absolute paths."""

import logging
import pickle
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, wait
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
_LOOK_EVERY_S = 2
_GOING_ON = "with `out`, `resume` goes on from here"

logger = logging.getLogger("flawscope")


@contextmanager
def cluster_executor(address: str) -> Iterator[Executor]:
    """Work that a lost worker held is done again by another."""
    require_extra("cluster", "Running on a cluster", "distributed")
    from distributed import Client

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FlawscopeError(f"no Dask scheduler answers at {address}: {error}") from error

    need_a_worker = partial(_need_a_worker, client, address)

    def execute(task: Task, workpieces: Iterable[Workpiece]) -> Iterator[list[Drawn]]:
        need_a_worker()
        # As a task, and not scattered, the model can be made again if its worker is lost.
        packed = pickle.dumps(task)
        sent = client.submit(pickle.loads, packed, pure=False)
        room = _CHUNKS_PER_THREAD * max(sum(client.nthreads().values()), 1)
        pending: deque[tuple[Sequence[Workpiece], Any]] = deque()
        for chunk in chunks(list(workpieces)):
            pending.append((chunk, client.submit(partial(_work, chunk), sent, pure=False)))
            if len(pending) > room:
                yield from _answer(*pending.popleft(), need_a_worker)
        while pending:
            yield from _answer(*pending.popleft(), need_a_worker)

    with client:
        yield execute


def _work(chunk: Sequence[Workpiece], task: Task) -> list[list[Drawn]]:
    work_alone()
    return list(map(task, chunk))


def _need_a_worker(client: Any, address: str) -> None:
    """Dask itself would wait for one for ever, and in silence."""

    def has_one_within(seconds: float) -> bool:
        try:
            client.wait_for_workers(1, timeout=seconds)
        except TimeoutError:
            return False
        except (OSError, AttributeError) as error:  # Dask sets a lost scheduler to None
            raise FlawscopeError(f"the cluster at {address} was lost; {_GOING_ON}") from error
        return True

    if has_one_within(_LOOK_EVERY_S):
        return
    logger.warning("The scheduler at %s has no workers; waiting %d s.", address, _PATIENCE_S)
    if not has_one_within(_PATIENCE_S):
        raise FlawscopeError(f"the scheduler at {address} has no workers; {_GOING_ON}")
    logger.warning("A worker has come; going on.")


def _answer(
    chunk: Sequence[Workpiece], future: Any, meanwhile: Callable[[], None]
) -> list[list[Drawn]]:
    """Dask gives up on a task once several workers have died with it, as for lack of memory."""
    from distributed import KilledWorker

    fetched = _fetch(future)
    while not wait([fetched], _LOOK_EVERY_S).done:
        meanwhile()
    try:
        return fetched.result()
    except KilledWorker:
        return [_not_inspected(workpiece) for workpiece in chunk]
    except (CancelledError, OSError) as error:
        cause = type(error).__name__
        raise FlawscopeError(f"the cluster was lost ({cause}); {_GOING_ON}") from error


def _fetch(future: Any) -> Future[list[list[Drawn]]]:
    """On a thread, as a time limit on Dask's own call would also break off a slow transfer."""
    fetched: Future[list[list[Drawn]]] = Future()

    def fetch() -> None:
        try:
            fetched.set_result(future.result())
        except BaseException as error:
            fetched.set_exception(error)

    threading.Thread(target=fetch, name="fetch", daemon=True).start()
    return fetched


def _not_inspected(workpiece: Workpiece) -> list[Drawn]:
    cause = "was not inspected, as the workers that took it died; try again with `resume`"
    names = [frames[0].name for frames in workpiece.faces]
    return [
        Drawn(Failure(image=name, error=f"{name} {cause}", board_id=workpiece.name))
        for name in names
    ]
