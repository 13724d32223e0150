"""The one setting for how many cores to use, and the pool that uses them."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from typing import Any

from flawscope.core.errors import FlawscopeError

_chosen: int | None = None
_worker = threading.local()
_blas_lock, _blas_users = threading.RLock(), 0
_blas_limit: Any = None


def set_threads(count: int | None) -> None:
    """Use `count` threads in Flawscope and its libraries; None means every core allowed."""
    import cv2
    from threadpoolctl import threadpool_limits

    global _chosen
    if count is not None and count < 1:
        raise FlawscopeError(f"threads must be 1 or more, not {count}")
    _chosen = count
    cv2.setNumThreads(threads())
    threadpool_limits(threads())
    # Libraries that load later read these.
    os.environ.update(OMP_NUM_THREADS=str(threads()), OPENBLAS_NUM_THREADS=str(threads()))


def threads() -> int:
    """How many threads the caller may use: one, if it is itself a worker."""
    if getattr(_worker, "active", False):
        return 1
    if _chosen:
        return _chosen
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def work_alone() -> None:
    """Mark this thread as one of several workers, which start no others."""
    _worker.active = True


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep matrix products on the calling thread. BLAS's own threads spin, and starve the pool."""
    global _blas_users, _blas_limit
    with _blas_lock:
        _blas_users += 1
        if _blas_users == 1:
            _blas_limit = _controller("scipy.linalg" in sys.modules).limit(
                limits=1, user_api="blas"
            )
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if _blas_users == 0:
                _blas_limit.restore_original_limits()


@cache
def _controller(with_scipy: bool) -> Any:
    """Made again once SciPy has loaded its own BLAS."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def parallel_map[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` on all threads, in order, with few items in flight."""
    count, rest = threads(), iter(items)
    head = list(islice(rest, 2))
    if count == 1 or len(head) < 2:
        yield from map(function, chain(head, rest))
        return
    pool = _pool(count, os.getpid())
    pending: deque[Future[R]] = deque()
    try:
        with one_blas_thread():
            for item in chain(head, rest):
                pending.append(pool.submit(function, item))
                if len(pending) > 2 * count:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


@cache
def _pool(count: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process too, because a forked child inherits no threads."""
    return ThreadPoolExecutor(count, "flawscope", work_alone)
