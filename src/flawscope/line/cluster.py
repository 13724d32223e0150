"""A batch on a Dask cluster, whose workers read the pictures by the same paths."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from flawscope.boards.joining import BoardFiles
from flawscope.core.errors import FlawscopeError, require_extra
from flawscope.core.threads import work_alone
from flawscope.line.batch import Drawn, Executor, Job
from flawscope.line.station import Station
from flawscope.models import load

_CHUNK = 8
_CHUNKS_PER_THREAD = 3
_PATIENCE_S = 60


@contextmanager
def cluster_executor(address: str, model_file: Path) -> Iterator[Executor]:
    """An executor of `Job`s. Work that a lost worker held is done again by another."""
    require_extra("cluster", "--cluster", "distributed")
    from distributed import Client

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FlawscopeError(f"no Dask scheduler answers at {address}: {error}") from error

    def execute(job: Any, units: Iterable[BoardFiles]) -> Iterator[list[Drawn]]:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_S)
        except TimeoutError as error:
            raise FlawscopeError(f"the scheduler at {address} has no workers") from error
        # As a task, and not scattered, the model can be made again if its worker is lost.
        model = client.submit(bytes, model_file.read_bytes(), key=f"model-{uuid4().hex}")
        todo, pending = list(units), deque[Any]()
        room = _CHUNKS_PER_THREAD * sum(client.nthreads().values())
        for start in range(0, len(todo), _CHUNK):
            chunk = _Chunk(todo[start : start + _CHUNK], job.station.options, job.draw)
            pending.append(client.submit(chunk, model, pure=False))
            if len(pending) > room:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()

    with client:
        yield execute


class _Chunk:
    def __init__(self, units: list[BoardFiles], options: dict[str, Any], draw: bool) -> None:
        self._units, self._options, self._draw = units, options, draw

    def __call__(self, model: bytes) -> list[list[Drawn]]:
        work_alone()
        return list(
            map(Job(replace(_station(model), options=self._options), self._draw), self._units)
        )


@lru_cache(maxsize=2)
def _station(model: bytes) -> Station:
    with TemporaryDirectory() as folder:
        Path(folder, "model.flaw").write_bytes(model)
        return Station(load(Path(folder, "model.flaw")))
