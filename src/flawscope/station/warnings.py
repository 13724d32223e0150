"""The warnings that are in force for each of a station's models."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from uuid import uuid4

from flawscope.core.conditions import watched_figures
from flawscope.core.results import Failure, Result
from flawscope.station.drift import Drift
from flawscope.station.log.log import Log
from flawscope.station.log.rows import Message
from flawscope.station.versions import ModelVersions

_FRESH_FIGURES_S = 1.0

logger = logging.getLogger("flawscope")


class Warnings:
    """One model's. A warning is announced when it begins or ends, and its figure is kept fresh."""

    def __init__(
        self,
        log: Log,
        sender: str,
        versions: ModelVersions,
        as_messages: Callable[[str, Mapping[str, object]], list[Message]],
    ) -> None:
        self._log, self._sender, self._versions = log, sender, versions
        self._as_messages = as_messages
        self._drift, self._lock = Drift(versions.model.usual), threading.Lock()
        self._shared: dict[str, str] = {}
        self._shared_at = 0.0
        log.set_warnings(sender, versions.name, [], [])

    def take_in(self, result: Result) -> None:
        """Watch one of the line's results."""
        if not isinstance(result, Failure):
            with self._lock:
                self._drift.add(watched_figures(result))

    def share(self) -> None:
        """Tell the log of any change; and the outputs and the terminal, unless only of a figure."""
        name = self._versions.name
        with self._lock:
            now = self._in_force()
            is_news = now.keys() != self._shared.keys()
            is_stale = now != self._shared and time.monotonic() > self._shared_at + _FRESH_FIGURES_S
            if not (is_news or is_stale):
                return
            texts = list(now.values())
            content = {"id": uuid4().hex, "time": time.time(), "model": name, "warnings": texts}
            messages = self._as_messages("warnings", content) if is_news else []
            self._log.set_warnings(self._sender, name, texts, messages)
            self._shared, self._shared_at = now, time.monotonic()
        for text in texts if is_news else ():
            logger.warning(text)

    def _in_force(self) -> dict[str, str]:
        """By what each is about."""
        usual, refusal = self._versions.model.usual, self._versions.warning
        if self._drift.usual != usual:
            self._drift = Drift(usual)
        return self._drift.warnings | ({refusal: refusal} if refusal else {})
