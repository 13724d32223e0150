"""Long work, such as training, in a process of its own, so that it cannot stop the line."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import TypeAdapter

from flawscope.core.errors import FlawscopeError
from flawscope.core.progress import Progress
from flawscope.core.threads import set_threads, threads
from flawscope.io.atomic import write_file
from flawscope.io.in_use import delete
from flawscope.io.output_folders import claim_folder
from flawscope.station.errors import Conflict

type Work[Answer] = Callable[[Progress], Answer]
"""It is sent to the other process, so it must be picklable."""

_INTERRUPTED = "The station was stopped before this had finished. Nothing was changed."


class JobState(NamedTuple):
    """How far a job is."""

    state: Literal["idle", "running", "done", "failed", "cancelled"]
    message: str = ""
    """The stage that it is at, or why it failed."""
    share_done: float = 0.0
    """Of that stage."""


class Job[Answer]:
    """The latest attempt at one piece of work. Its answer is kept in its folder over a restart."""

    def __init__(self, folder: Path, kind: type[Answer]) -> None:
        self.folder, self.state = folder, JobState("idle")
        self.answer: Answer | None = None
        self._as_json = TypeAdapter(kind)
        self._answer_file, self._begun_file = folder / "answer.json", folder / "begun"
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._process: BaseProcess | None = None
        if self._begun_file.exists():
            self.state = JobState("failed", _INTERRUPTED)
        with suppress(OSError, ValueError):
            self.answer = self._as_json.validate_json(self._answer_file.read_bytes())
            self.state = JobState("done")

    @property
    def is_running(self) -> bool:
        """Whether it has begun and not ended."""
        return self.state.state == "running"

    def start(self, prepare: Callable[[], Work[Answer]]) -> None:
        """Begin in the background. `prepare` runs in this process, and may fill the folder."""
        self.discard()
        delete(self.folder)
        claim_folder(self.folder)  # the log may lie in a watched folder
        write_file(self._begun_file, b"")
        self._stopping.clear()
        self.state = JobState("running", "Getting ready")
        self._thread = threading.Thread(target=self._run, args=[prepare], name="job", daemon=True)
        self._thread.start()

    def discard(self) -> None:
        """End the work if it is running, and forget the attempt."""
        was_running = self.is_running
        self.interrupt()
        self.state, self.answer = JobState("cancelled" if was_running else "idle"), None
        with suppress(FlawscopeError):  # what is still open goes when the next attempt starts
            for path in (self._answer_file, self._begun_file, self.folder):
                delete(path)

    def interrupt(self) -> None:
        """End the work, so that the next start of the station tells of it."""
        self._stopping.set()
        while self._thread and self._thread.is_alive():
            if process := self._process:
                process.kill()
            self._thread.join(0.05)

    def _run(self, prepare: Callable[[], Work[Answer]]) -> None:
        try:
            answer = self._in_another_process(prepare())
            write_file(self._answer_file, self._as_json.dump_json(answer))
            self.answer, self.state = answer, JobState("done")
        except Exception as error:  # whatever it is, the page must not wait for ever
            if not self._stopping.is_set():
                self.state = JobState("failed", str(error))
                self._begun_file.unlink(missing_ok=True)

    def _in_another_process(self, work: Work[Answer]) -> Answer:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        spare_threads = max(threads() - 1, 1)
        process = context.Process(target=_work, args=(spare_threads, theirs), daemon=True)
        process.start()
        self._process = process
        theirs.close()
        try:
            # On Windows, a process that ends before it has taken the pipe does not close it.
            if ours not in wait([ours, process.sentinel]):
                raise EOFError
            ours.recv()
            # As an argument, the work would hold up `start`, and so a cancel, until it had loaded.
            ours.send(work)
            while isinstance(answer := ours.recv(), JobState):
                self.state = answer
        except EOFError, ConnectionError:
            raise FlawscopeError("The work was stopped, or ran out of memory.") from None
        finally:
            ours.close()
            process.join()
            self._process = None
        if isinstance(answer, FlawscopeError):
            raise answer
        return answer


class Jobs:
    """All the jobs of a station. One runs at a time, as the line needs the rest of the PC."""

    def __init__(self) -> None:
        self._jobs: dict[Path, Job[Any]] = {}
        self._lock = threading.RLock()

    def at[Answer](self, folder: Path, kind: type[Answer]) -> Job[Answer]:
        """Give the job that works in this folder."""
        if folder not in self._jobs:
            self._jobs.setdefault(folder, Job(folder, kind))
        return self._jobs[folder]

    def start[Answer](self, job: Job[Answer], prepare: Callable[[], Work[Answer]]) -> None:
        """Start a job, unless any is running."""
        with self._lock:
            if any(other.is_running for other in list(self._jobs.values())):
                raise Conflict("Another training or check is running. Wait for it, or cancel it.")
            job.start(prepare)

    def interrupt(self) -> None:
        """End whichever is running."""
        for job in list(self._jobs.values()):
            job.interrupt()


def _work(thread_count: int, station: Connection) -> None:
    """Ask for the work. Send the progress, and last the answer or the error."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_the_station, daemon=True).start()
    set_threads(thread_count)
    last_said = None

    def progress(stage: str, done: float) -> None:
        nonlocal last_said
        if (said := JobState("running", stage, round(done, 2))) != last_said:
            last_said = said
            station.send(said)

    with suppress(ConnectionError):
        station.send("ready")
        try:
            work: Work[object] = station.recv()
            station.send(work(progress))
        except FlawscopeError as error:
            station.send(FlawscopeError(str(error)))
        except Exception as error:
            station.send(FlawscopeError(f"The work failed: {error!r}"))


def _end_with_the_station() -> None:
    """A station that is killed cannot end this process, which would write beside its successor."""
    if station := multiprocessing.parent_process():
        station.join()
        os._exit(1)
