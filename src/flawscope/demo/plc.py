"""A PLC's side of the handshake, over Modbus, that says what its gate and saw would do."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

_SCAN_S = 0.02

# The addresses of docs/plc.md.
_ACKNOWLEDGE = 1
_VALID, _PASS = 2, 3
_RESULT_NUMBER, _PIECE_COUNT, _FIRST_PIECE = 0, 8, 10
_REGISTERS_A_PIECE = 5


class SimulatedPlc(threading.Thread):
    """It takes each result in turn, until the station goes away."""

    def __init__(self, url: str, *, say: Callable[[str], None]) -> None:
        super().__init__(name="simulated PLC", daemon=True)
        address = urlsplit(url)
        assert address.hostname and address.port
        self._client = ModbusTcpClient(address.hostname, port=address.port, retries=0)
        self._say = say

    def run(self) -> None:
        with suppress(ModbusException, OSError), self._client as client:
            while True:
                inputs = client.read_discrete_inputs(0, count=_PASS + 1).bits
                if inputs[_VALID]:
                    action = self._read_action(passes=inputs[_PASS])
                    # A station that stops withdraws its result, perhaps between two reads.
                    if client.read_discrete_inputs(_VALID).bits[0]:
                        self._say(action)
                    client.write_coil(_ACKNOWLEDGE, True)
                    client.write_coil(_ACKNOWLEDGE, False)
                time.sleep(_SCAN_S)

    def _read_action(self, *, passes: bool) -> str:
        head = self._client.read_input_registers(0, count=_FIRST_PIECE).registers
        pieces = ", ".join(map(self._piece, range(head[_PIECE_COUNT])))
        gate = "lets it through" if passes else "rejects it"
        saw = f"; the saw cuts out {pieces} mm" if pieces else ""
        return f"  PLC, result {head[_RESULT_NUMBER]}: the gate {gate}{saw}"

    def _piece(self, index: int) -> str:
        first = _FIRST_PIECE + index * _REGISTERS_A_PIECE
        words = self._client.read_input_registers(first, count=4).registers
        start, end = ((high << 16 | low) / 10 for high, low in (words[:2], words[2:]))
        return f"{start:.0f}-{end:.0f}"
