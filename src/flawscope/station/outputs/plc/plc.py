"""The PLC as the station sees it: triggers come from it, and results go to it."""

import time
from collections.abc import Callable, Sequence
from typing import Self

from flawscope.core.results import Result
from flawscope.station.health import Health
from flawscope.station.outputs.plc.handshake import Handshake
from flawscope.station.outputs.plc.results_queue import NO_ROOM, Trigger
from flawscope.station.outputs.plc.servers import Servers
from flawscope.station.outputs.plc.settings import PlcSettings
from flawscope.station.outputs.plc.signals import NOT_JUDGED, Untellable, report_of

__all__ = ["Plc", "Trigger"]

_UNDELIVERED_SHOWN_S = 10.0
"""Long enough to be seen on the page, and to be told only once while it keeps happening."""


class Plc:
    """A context manager, within which Modbus and OPC UA are served from their own thread.

    `healthy` gives the station's own health, without the PLC's. It is called often, from any
    thread, and must not wait. `troubled` is the same for a problem that raises Fault but does not
    keep parts from being judged. `grades` and `products` give the PLC's numbers for them, from 1.
    """

    def __init__(
        self,
        settings: PlcSettings,
        *,
        takes_triggers: bool,
        grades: Sequence[str],
        products: Sequence[str],
        healthy: Callable[[], bool],
        troubled: Callable[[], bool] = lambda: False,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._grades, self._products = tuple(grades), tuple(products)
        self._clock = clock
        self._handshake = Handshake(
            settings, takes_triggers=takes_triggers, healthy=healthy, troubled=troubled, clock=clock
        )
        self._servers = Servers(settings, self._handshake)
        self._undelivered, self._undelivered_until = "", -float("inf")

    def __enter__(self) -> Self:
        self._servers.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self._servers.stop()

    @property
    def urls(self) -> dict[str, str]:
        """Where clients connect, with the real ports, under the keys `modbus` and `opcua`."""
        schemes = {"modbus": "modbus", "opcua": "opc.tcp"}
        return {key: f"{schemes[key]}://{d.address}" for key, d in self._servers.doors.items()}

    @property
    def addresses(self) -> list[str]:
        """The same, to announce."""
        names = {"modbus": "Modbus TCP", "opcua": "OPC UA"}
        return [f"{names[key]} at {url}" for key, url in self.urls.items()]

    @property
    def is_connected(self) -> bool:
        """Whether a client is there."""
        return any(door.has_a_client for door in self._servers.doors.values())

    def health(self) -> Health:
        """Say what keeps results from the PLC."""
        lately = [self._undelivered] if self._clock() < self._undelivered_until else []
        return Health.of(Health([*self._handshake.problems(), *lately]), self._servers.health())

    def ready(self) -> None:
        """Say that the station has warmed up. Until then Ready is low."""
        self._handshake.ready()

    def next_trigger(self, timeout_s: float) -> Trigger | None:
        """Wait for the PLC's next trigger. Each must be answered once, even if it is overdue.

        The heartbeat stops if the worker stays away from here for longer than the deadline.
        """
        return self._handshake.next_trigger(timeout_s)

    def expect(self) -> Trigger:
        """Reserve the next result number, for a source that triggers itself.

        If the queue is full, the trigger is overdue at once and the PLC sees a gap in the numbers.
        """
        return self._handshake.expect()

    def alive(self) -> None:
        """Say that a worker which does not wait for triggers is running, though no parts come.

        After the first call, the heartbeat stops unless one follows within the deadline.
        """
        self._handshake.alive()

    def objection_to(self, result: Result) -> str | None:
        """Say why the registers cannot hold a result, if they cannot."""
        try:
            report_of(result, self._grades, self._products)
        except Untellable as error:
            return str(error)
        return None

    def answer(self, trigger: Trigger, result: Result | None) -> bool:
        """Give a trigger its result; None is not judged.

        Returns False if the PLC gets outcome 4 or nothing in its place, and then
        `trigger.why_undelivered` says why.
        """
        try:
            report, objection = report_of(result, self._grades, self._products), None
        except Untellable as error:
            report, objection = NOT_JUDGED, str(error)
        delivered = self._handshake.answer(trigger, report, objection=objection)
        if not delivered and trigger.why_undelivered != NO_ROOM:  # the handshake tells of that
            self._undelivered = f"the PLC did not get a part's result: {trigger.why_undelivered}"
            self._undelivered_until = self._clock() + _UNDELIVERED_SHOWN_S
        return delivered
