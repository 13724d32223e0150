"""Waiting for the handshake to change, and keeping a client's polling from slowing inspection."""

import asyncio
import time
from collections.abc import Hashable
from contextlib import suppress

from flawscope.station.outputs.plc.handshake import Handshake

TOO_SOON_S = 0.005
"""Shorter than a usual PLC's cycle. The servers share Python's lock with the inspection, so each
reply to a client that polls faster would delay the very result that it asks for."""
LONGEST_HOLD_S = 0.025
"""Well within any client's timeout."""


class Pacer:
    """It belongs to the event loop on which it is made."""

    def __init__(self, handshake: Handshake) -> None:
        self._handshake, self._loop = handshake, asyncio.get_running_loop()
        self._waiters: set[asyncio.Future[None]] = set()
        self._answered_at: dict[Hashable, float] = {}

    def wake(self) -> None:
        """End every wait. Any thread may call this."""
        with suppress(RuntimeError):  # the loop has ended, so nobody waits
            self._loop.call_soon_threadsafe(self._end_waits)

    async def wait_for_change(self, timeout_s: float) -> None:
        """Wait until woken, or for the time given."""
        waiter = self._loop.create_future()
        self._waiters.add(waiter)
        try:
            async with asyncio.timeout(timeout_s):
                await waiter
        except TimeoutError:
            pass
        finally:
            self._waiters.discard(waiter)

    async def hold_back(self, question: Hashable) -> None:
        """Hold a read that was just answered with Busy, until there is news, for a while."""
        since_s = time.monotonic() - self._answered_at.get(question, -float("inf"))
        if since_s < TOO_SOON_S and self._is_inspecting():
            await self.wait_for_change(LONGEST_HOLD_S)
        if self._is_inspecting():
            self._answered_at[question] = time.monotonic()
        else:
            self._answered_at.clear()

    def _is_inspecting(self) -> bool:
        signals = self._handshake.signals()
        return signals.busy and not signals.valid

    def _end_waits(self) -> None:
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)
