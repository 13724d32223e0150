"""The PLC's side of the handshake, over either protocol, with one interface.

They know the map from docs/plc.md, and take nothing from the product.
"""

import asyncio
import time
from typing import NamedTuple
from urllib.parse import urlsplit

from asyncua import Client, ua
from pymodbus.client import ModbusTcpClient


class Seen(NamedTuple):
    """All signals. Lengths are in tenths of a millimetre; a piece is (start, end, product)."""

    ready: bool
    busy: bool
    valid: bool
    passed: bool
    fault: bool
    number: int
    outcome: int
    grade: int
    heartbeat: int
    part_number: int
    length: int
    missed: int
    pieces: list[tuple[int, int, int]]


class PlcClient:
    """A protocol adds `write`, `is_valid`, `read` and `close`."""

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def trigger(self, part_number=None):
        self.write(trigger=True, part_number=part_number)
        self.write(trigger=False)

    def acknowledge(self):
        self.write(acknowledge=True)
        self.write(acknowledge=False)

    def wait_for_valid(self, timeout=10, pause=0.0005):
        """Polls Valid alone, so that the time to this return is the latency."""
        _wait(self.is_valid, "Valid", timeout, pause)

    def wait_for(self, timeout=10, **wanted):
        """Gives the signals once those named have these values: `wait_for(ready=True)`."""

        def look():
            seen = self.read()
            return seen if all(getattr(seen, name) == wanted[name] for name in wanted) else None

        return _wait(look, wanted, timeout, 0.005)

    def take(self, timeout=10):
        """Waits for the next result, reads it and acknowledges it."""
        self.wait_for_valid(timeout)
        seen = self.read()
        self.acknowledge()
        return seen

    def cycle(self, part_number=None, timeout=10):
        self.trigger(part_number)
        return self.take(timeout)


def _wait(look, what, timeout, pause):
    end = time.monotonic() + timeout
    while not (found := look()):
        if time.monotonic() > end:
            raise TimeoutError(f"no {what} within {timeout} s")
        if pause:
            time.sleep(pause)
    return found


class ModbusClient(PlcClient):
    def __init__(self, url, source=None):
        address = urlsplit(url if "//" in url else f"//{url}")
        self.raw = ModbusTcpClient(
            address.hostname, port=address.port, retries=0, source_address=source and (source, 0)
        )
        if not self.raw.connect():
            raise ConnectionError(f"nothing listens at {url}")

    def close(self):
        self.raw.close()

    def write(self, trigger=None, acknowledge=None, part_number=None):
        if part_number is not None:
            _good(self.raw.write_registers(0, list(divmod(part_number, 65536))))
        if trigger is not None and acknowledge is not None:
            _good(self.raw.write_coils(0, [trigger, acknowledge]))
        elif trigger is not None:
            _good(self.raw.write_coil(0, trigger))
        elif acknowledge is not None:
            _good(self.raw.write_coil(1, acknowledge))

    def is_valid(self):
        return _good(self.raw.read_discrete_inputs(2)).bits[0]

    def end_out_of_view(self):
        return _good(self.raw.read_discrete_inputs(5)).bits[0]

    def read(self):
        """This takes several requests, so only what it gives with `valid` belongs together."""
        bits = _good(self.raw.read_discrete_inputs(0, count=5)).bits[:5]
        head = self._registers(0, 10)
        plan = self._registers(10, 5 * head[8])
        pieces = [(_long(plan, i), _long(plan, i + 2), plan[i + 4]) for i in range(0, len(plan), 5)]
        return Seen(*bits, *head[:4], _long(head, 4), _long(head, 6), head[9], pieces)

    def _registers(self, first, count):
        words = []
        while len(words) < count:
            some = min(125, count - len(words))
            words += _good(self.raw.read_input_registers(first + len(words), count=some)).registers
        return words


def _good(response):
    assert not response.isError(), response
    return response


def _long(words, place):
    return words[place] * 65536 + words[place + 1]


class OpcUaClient(PlcClient):
    """Its event loop runs only within its calls; `run` takes any coroutine of `raw`."""

    NAMES = (
        *("Ready", "Busy", "Valid", "Pass", "Fault", "ResultNumber", "Outcome", "Grade"),
        *("Heartbeat", "ResultPartNumber", "BoardLength", "Missed"),
        *("PieceCount", "PieceStarts", "PieceEnds", "PieceProducts"),
    )

    def __init__(self, url, user=None, password=None, security=None):
        """`security` is asyncua's "Policy,Mode,certificate,key"."""
        self._runner = asyncio.Runner()
        self.run = self._runner.get_loop().run_until_complete
        self.raw = Client(url, timeout=10, watchdog_intervall=3600)
        try:
            if user:
                self.raw.set_user(user)
                self.raw.set_password(password)
            if security:
                self.run(self.raw.set_security_string(security))
            self.run(self.raw.connect())
        except BaseException:
            self._runner.close()
            raise

    def close(self):
        with self._runner:
            self.run(self.raw.disconnect())

    def end_out_of_view(self):
        return self.run(self.node("EndOutOfView").read_value())

    def node(self, name):
        return self.raw.get_node(ua.NodeId(name, 2))

    def write(self, trigger=None, acknowledge=None, part_number=None):
        coils = {"Trigger": trigger, "Acknowledge": acknowledge}
        given = {name: ua.DataValue.from_python(on) for name, on in coils.items() if on is not None}
        if part_number is not None:
            given["PartNumber"] = ua.DataValue(ua.Variant(part_number, ua.VariantType.UInt32))
        self.run(self.raw.write_data_values([*map(self.node, given)], [*given.values()]))

    def is_valid(self):
        return self.run(self.node("Valid").read_value())

    def read(self):
        *signals, count, starts, ends, products = self.run(
            self.raw.read_values([*map(self.node, self.NAMES)])
        )
        assert count == len(starts)
        return Seen(*signals, list(zip(starts, ends, products, strict=True)))


def connect(url, **options):
    """Takes one of `Plc.urls`."""
    return (OpcUaClient if url.startswith("opc.tcp") else ModbusClient)(url, **options)
