"""The handshake as Modbus coils and registers. docs/plc.md has the map."""

from collections.abc import Sequence

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from flawscope.station.outputs.plc.door import Door
from flawscope.station.outputs.plc.handshake import Handshake
from flawscope.station.outputs.plc.pacing import Pacer
from flawscope.station.outputs.plc.signals import MOST_PIECES, REGISTER_VALUES, Signals

_COIL_FUNCTIONS = (1, 5, 15)
_READ_DISCRETE_INPUTS = 2
_READ_INPUT_REGISTERS = 4
_TRIGGER, _ACKNOWLEDGE = 0, 1
_HOLDING_REGISTERS = 2
_FIRST_PIECE = 10
_REGISTERS_PER_PIECE = 5
_INPUT_REGISTERS = _FIRST_PIECE + _REGISTERS_PER_PIECE * MOST_PIECES
_ANY_UNIT = 0
"""To pymodbus, a device that answers to every unit number. PLCs use 0, 1 and 255."""


async def serve_modbus(door: Door, handshake: Handshake, pacer: Pacer) -> None:
    """Serve until the door is shut."""

    async def on_request(
        function: int,
        _first_address: int,
        address: int,
        count: int,
        table: list[int],
        written: list[int] | list[bool] | None,
    ) -> ExcCodes | None:
        """Pymodbus calls this before it answers from `table`, in which bits lie 16 to a word."""
        if written and function in _COIL_FUNCTIONS:
            return _write_coils(handshake, address, written)
        if written:
            _write_part_number(handshake, address, written)
        elif function in _COIL_FUNCTIONS:
            signals = handshake.signals()
            table[0] = _word_of([signals.trigger, signals.acknowledge])
        elif function == _READ_DISCRETE_INPUTS:
            await pacer.hold_back((function, address))
            table[0] = _word_of(_discrete_inputs(handshake.signals(for_client=True)))
        elif function == _READ_INPUT_REGISTERS:
            await pacer.hold_back((function, address))
            used = _input_registers(handshake.signals(for_client=True))[address : address + count]
            table[address : address + count] = used + [0] * (count - len(used))
        else:
            table[:_HOLDING_REGISTERS] = _two_words(handshake.signals().part_number)
        return None

    tables = (
        [SimData(0, values=False, datatype=DataType.BITS)],
        [SimData(0, values=False, datatype=DataType.BITS)],
        [SimData(0, count=_HOLDING_REGISTERS, datatype=DataType.REGISTERS)],
        [SimData(0, count=_INPUT_REGISTERS, datatype=DataType.REGISTERS)],
    )
    server = ModbusTcpServer(SimDevice(_ANY_UNIT, tables, action=on_request), address=door.address)
    await door.open(server.handle_new_connection)


def _write_coils(handshake: Handshake, address: int, values: Sequence[int]) -> ExcCodes | None:
    levels = dict(enumerate(map(bool, values), start=address))
    if max(levels) > _ACKNOWLEDGE:
        return ExcCodes.ILLEGAL_ADDRESS
    handshake.write(trigger=levels.get(_TRIGGER), acknowledge=levels.get(_ACKNOWLEDGE))
    return None


def _write_part_number(handshake: Handshake, address: int, values: Sequence[int]) -> None:
    words = _two_words(handshake.signals().part_number)
    words[address : address + len(values)] = values
    high, low = words
    handshake.write(part_number=high * REGISTER_VALUES + low)


def _discrete_inputs(signals: Signals) -> list[bool]:
    report = signals.report
    return [
        signals.ready,
        signals.busy,
        signals.valid,
        report.passed,
        signals.fault,
        report.end_out_of_view,
    ]


def _input_registers(signals: Signals) -> list[int]:
    report = signals.report
    registers = [
        report.number,
        report.outcome,
        report.grade,
        signals.heartbeat,
        *_two_words(report.part_number),
        *_two_words(report.length),
        len(report.cuts),
        signals.missed,
    ]
    for cut in report.cuts:
        registers += [*_two_words(cut.start), *_two_words(cut.end), cut.product]
    return registers


def _two_words(value: int) -> list[int]:
    """Split 32 bits, high word first."""
    return list(divmod(value, REGISTER_VALUES))


def _word_of(bits: Sequence[bool]) -> int:
    return sum(bit << place for place, bit in enumerate(bits))
