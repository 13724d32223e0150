"""Hearing from the operating system which files have changed."""

import threading
import time
from queue import Empty, SimpleQueue

RESTART_S = 2.0
"""The least time from one start to the next."""

_PAUSE_PER_SECOND = 20
"""Starting goes through the whole folder, so it gets a twentieth of the time."""


class Events:
    """They may be lost, or end without a word, as when the folder is swapped for another."""

    def __init__(self, folder: str) -> None:
        self.problem = ""
        self._folder = folder
        self._heard: SimpleQueue[list[str]] = SimpleQueue()
        self._stale, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="events", daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def take(self, seconds: float) -> set[str]:
        """Give the paths heard of since the last call, waiting so long for the first."""
        try:
            paths = set(self._heard.get(timeout=seconds))
        except Empty:
            return set()
        while not self._heard.empty():
            paths.update(self._heard.get())
        return paths

    def restart(self) -> None:
        """Listen anew, to whatever the folder's path leads to now."""
        self._stale.set()

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._listen()
            except Exception as error:  # Watchfiles passes on many kinds from the system
                if not isinstance(error, FileNotFoundError):  # the search reports that
                    self.problem = (
                        f"changes in {self._folder} cannot be followed ({error}); "
                        "it is searched instead, which is slower"
                    )
                self._stopping.wait(RESTART_S)

    def _listen(self) -> None:
        import watchfiles

        self._stale.clear()
        started, may_restart = time.monotonic(), None
        for changes in watchfiles.watch(
            self._folder,
            watch_filter=None,
            ignore_permission_denied=True,
            debounce=100,
            step=20,
            rust_timeout=100,
            yield_on_timeout=True,
            stop_event=self._stopping,
        ):
            now, self.problem = time.monotonic(), ""
            may_restart = may_restart or now + max(RESTART_S, _PAUSE_PER_SECOND * (now - started))
            if changes:
                self._heard.put([path for _, path in changes])
            if self._stale.is_set() and now >= may_restart:
                return
