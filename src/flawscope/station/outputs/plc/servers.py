"""The thread on which both protocols are served."""

import asyncio
import logging
import threading
from concurrent.futures import Future
from contextlib import AsyncExitStack

from flawscope.core.errors import require_extra
from flawscope.station.event_loop import new_loop
from flawscope.station.health import Health
from flawscope.station.outputs.plc.address import parse_allowed
from flawscope.station.outputs.plc.door import Door
from flawscope.station.outputs.plc.handshake import Handshake
from flawscope.station.outputs.plc.pacing import Pacer
from flawscope.station.outputs.plc.settings import PlcSettings

_LOOK_EVERY_S = 0.05
"""How soon subscribers learn of a missed deadline or a change of health. Reads are never late."""

# Without a handler, Python would print every stray packet that these libraries complain of.
for _library in ("asyncua", "pymodbus"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


class Servers:
    """If they fail, they hang up on every client, so that silence is all that a PLC gets."""

    def __init__(self, settings: PlcSettings, handshake: Handshake) -> None:
        if settings.modbus_address:
            require_extra("plc", "Serving Modbus", "pymodbus")
        if settings.opcua_address:
            require_extra("plc", "Serving OPC UA", "asyncua")
        self.doors: dict[str, Door] = {}
        """By the key that asks for each."""
        self._settings, self._handshake = settings, handshake
        self._started: Future[None] = Future()
        self._failure: BaseException | None = None
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="plc", daemon=True)

    def start(self) -> None:
        """Return once clients are served, or raise what prevents that."""
        settings = self._settings
        addresses = {"modbus": settings.modbus_address, "opcua": settings.opcua_address}
        try:
            for key, address in addresses.items():
                if address:
                    self.doors[key] = Door(key, address, parse_allowed(settings.allow))
            self._thread.start()
            self._started.result()
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        """Withdraw every result, hang up, and give up the ports."""
        self._stopping = True
        self._handshake.stop()
        if self._thread.is_alive():
            self._thread.join()
        for door in self.doors.values():
            door.release()

    def health(self) -> Health:
        """Say whether they have failed, and who was lately turned away."""
        failure = f"the servers for the PLC have failed ({self._failure!r}); restart the station"
        notes = [note for door in self.doors.values() for note in door.notes()]
        return Health([failure] if self._failure else [], notes)

    def _run(self) -> None:
        try:
            asyncio.run(self._serve(), loop_factory=new_loop)
        except BaseException as error:  # whatever it is, serving must not end in silence
            self._failure = error
            self._handshake.stop()
            if not self._started.done():
                self._started.set_exception(error)

    async def _serve(self) -> None:
        pacer = Pacer(self._handshake)
        self._handshake.on_change = pacer.wake
        opcua = None
        async with AsyncExitStack() as on_leaving:
            for door in self.doors.values():
                on_leaving.push_async_callback(door.shut)
            # OPC UA starts first: it takes seconds, in which no Modbus request would be answered.
            if "opcua" in self.doors:
                from flawscope.station.outputs.plc.opcua import OpcUa

                opcua = OpcUa(self.doors["opcua"], self._settings, self._handshake, pacer)
                await opcua.start()
                on_leaving.push_async_callback(opcua.say_farewell)
            if "modbus" in self.doors:
                from flawscope.station.outputs.plc.modbus import serve_modbus

                await serve_modbus(self.doors["modbus"], self._handshake, pacer)
            on_leaving.callback(self._handshake.stop)
            self._started.set_result(None)
            while not self._stopping:
                if opcua:
                    await opcua.show()
                else:
                    self._handshake.signals()  # keeps the heartbeat going between reads
                await pacer.wait_for_change(_LOOK_EVERY_S)
