"""The handshake as OPC UA variables. docs/plc.md lists them."""

from collections.abc import Awaitable, Callable
from datetime import UTC, timedelta

from asyncua import ua
from asyncua.common.callback import CallbackType, ServerItemCallback
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.address_space import AddressSpace, AttributeService
from asyncua.ua.attribute_ids import AttributeIds

from flawscope.station.outputs.plc.door import Door
from flawscope.station.outputs.plc.handshake import Handshake
from flawscope.station.outputs.plc.opcua_server import GuardedServer
from flawscope.station.outputs.plc.pacing import Pacer
from flawscope.station.outputs.plc.settings import PlcSettings
from flawscope.station.outputs.plc.signals import NOTHING, Report, Signals

NAMESPACE = "urn:flawscope:station"
NAMESPACE_INDEX = 2
"""The first after the standard's own and the server's, so that `ns=2;s=Valid` always holds."""

_BOOLEAN, _UINT16, _UINT32 = ua.VariantType.Boolean, ua.VariantType.UInt16, ua.VariantType.UInt32
_WRITABLE = ("PartNumber", "Acknowledge", "Trigger")
"""In the order in which they act when one request writes several."""
_PART_NUMBERS = range(2**32)
_LEAST_TIME_STEP = timedelta(microseconds=1)
_SERVER_ITSELF = User(UserRole.Admin)

_Values = dict[str, tuple[ua.VariantType, int | list[int]]]


class OpcUa:
    """The variables only mirror the handshake. A client's write goes to it, not to them."""

    def __init__(
        self, door: Door, settings: PlcSettings, handshake: Handshake, pacer: Pacer
    ) -> None:
        self._server = GuardedServer(door, settings)
        self._handshake, self._pacer = handshake, pacer
        self._signals = handshake.signals()._replace(report=NOTHING)
        self._values = _station_values(self._signals) | _result_values(NOTHING) | _flags(NOTHING)
        self._last_stamp = ua.DateTime.now(UTC)

    async def start(self) -> None:
        """Build the variables, and serve until the door is shut."""
        server = self._server
        await server.init()
        await server.register_namespace(NAMESPACE)
        station = await server.nodes.objects.add_object_with_id(*_id_and_name("Flawscope"))
        for name, (kind, value) in self._values.items():
            variable = await station.add_variable_with_id(
                *_id_and_name(name), ua.Variant(value, kind)
            )
            if isinstance(value, list):
                await variable.write_value_rank(ua.ValueRank.OneDimension)
            if name in _WRITABLE:
                await variable.set_writable()
        await station.add_method_with_id(
            *_id_and_name("StartSingleJob"),
            self._start_single_job,
            [_argument("PartNumber", _UINT32)],
            [_argument("ResultNumber", _UINT16)],
        )
        server.iserver.attribute_service = _Writes(server.iserver.aspace, self._on_write)
        server.subscribe_server_callback(CallbackType.PreRead, self._before_read)
        await server.start()

    async def show(self, *, for_client: bool = False) -> None:
        """Bring the variables up to date. No request is served meanwhile, as nothing here waits."""
        before, signals = self._signals, self._handshake.signals(for_client=for_client)
        if signals == before:
            return
        self._signals = signals
        is_new = signals.report != before.report
        if is_new:
            await self._set(_flags(NOTHING))
            await self._set(_result_values(signals.report))
        await self._set(_station_values(signals))
        if is_new:
            await self._set(_flags(signals.report))
        if signals.heartbeat != before.heartbeat:
            await self._server.tell_time()

    async def say_farewell(self) -> None:
        """Show the last state, also to subscribers, who would keep what they were last told."""
        await self.show()
        await self._server.notify_now()
        await self._server.stop()

    async def _set(self, values: _Values) -> None:
        for name, (kind, value) in values.items():
            if self._values[name] == (kind, value):
                continue
            self._values[name] = kind, value
            # Subscribers get the changes in the order of these, so no two may be equal.
            stamp = self._last_stamp = max(
                ua.DateTime.now(UTC), self._last_stamp + _LEAST_TIME_STEP
            )
            data = ua.DataValue(
                ua.Variant(value, kind), SourceTimestamp=stamp, ServerTimestamp=stamp
            )
            await self._server.write_attribute_value(_id_and_name(name)[0], data)

    async def _before_read(self, event: ServerItemCallback, _dispatcher: object) -> None:
        asked = event.request_params.NodesToRead
        if ours := [item for item in asked if item.NodeId.NamespaceIndex == NAMESPACE_INDEX]:
            await self._pacer.hold_back((ours[0].NodeId, ours[0].AttributeId))
            await self.show(for_client=True)

    async def _on_write(self, name: str, value: object) -> ua.StatusCode:
        await self.show(for_client=self._server.has_subscribers)
        if name == "PartNumber" and type(value) is int:
            if value not in _PART_NUMBERS:
                return ua.StatusCode("BadOutOfRange")
            self._handshake.write(part_number=value)
        elif name == "Acknowledge" and isinstance(value, bool):
            self._handshake.write(acknowledge=value)
        elif name == "Trigger" and isinstance(value, bool):
            self._handshake.write(trigger=value)
        else:
            return ua.StatusCode("BadTypeMismatch")
        await self.show()
        return ua.StatusCode()

    async def _start_single_job(
        self, _station: ua.NodeId, part_number: ua.Variant
    ) -> list[ua.Variant] | ua.StatusCode:
        if type(part_number.Value) is not int or part_number.Value not in _PART_NUMBERS:
            return ua.StatusCode("BadInvalidArgument")
        if trigger := self._handshake.start_job(part_number.Value):
            return [ua.Variant(trigger.number, _UINT16)]
        return ua.StatusCode("BadInvalidState")


class _Writes(AttributeService):
    """Passes writes of the PLC's variables on. asyncua refuses a client all the others."""

    def __init__(
        self, space: AddressSpace, on_write: Callable[[str, object], Awaitable[ua.StatusCode]]
    ) -> None:
        super().__init__(space)
        self._on_write = on_write
        self._names = {_id_and_name(name)[0]: name for name in _WRITABLE}

    async def write(
        self, params: ua.WriteParameters, user: User = _SERVER_ITSELF
    ) -> list[ua.StatusCode]:
        statuses = {}
        for place, item in sorted(enumerate(params.NodesToWrite), key=self._turn):
            if item.NodeId in self._names and item.AttributeId == AttributeIds.Value:
                value = item.Value.Value.Value if item.Value.Value else None
                statuses[place] = await self._on_write(self._names[item.NodeId], value)
            else:
                [statuses[place]] = await super().write(ua.WriteParameters([item]), user)
        return [statuses[place] for place in sorted(statuses)]

    def _turn(self, numbered: tuple[int, ua.WriteValue]) -> int:
        name = self._names.get(numbered[1].NodeId)
        return _WRITABLE.index(name) if name else 0


def _station_values(signals: Signals) -> _Values:
    return {
        "Trigger": (_BOOLEAN, signals.trigger),
        "Acknowledge": (_BOOLEAN, signals.acknowledge),
        "PartNumber": (_UINT32, signals.part_number),
        "Ready": (_BOOLEAN, signals.ready),
        "Busy": (_BOOLEAN, signals.busy),
        "Fault": (_BOOLEAN, signals.fault),
        "Heartbeat": (_UINT16, signals.heartbeat),
        "Missed": (_UINT16, signals.missed),
    }


def _result_values(report: Report) -> _Values:
    return {
        "ResultNumber": (_UINT16, report.number),
        "Outcome": (_UINT16, report.outcome),
        "Grade": (_UINT16, report.grade),
        "ResultPartNumber": (_UINT32, report.part_number),
        "BoardLength": (_UINT32, report.length),
        "PieceCount": (_UINT16, len(report.cuts)),
        "PieceStarts": (_UINT32, [cut.start for cut in report.cuts]),
        "PieceEnds": (_UINT32, [cut.end for cut in report.cuts]),
        "PieceProducts": (_UINT16, [cut.product for cut in report.cuts]),
        "EndOutOfView": (_BOOLEAN, report.end_out_of_view),
        "Pass": (_BOOLEAN, report.passed),
    }


def _flags(report: Report) -> _Values:
    """These fall before the result's values change, and rise after."""
    valid = report != NOTHING
    return {"Valid": (_BOOLEAN, valid), "ResultReady": (_BOOLEAN, valid)}


def _id_and_name(name: str) -> tuple[ua.NodeId, ua.QualifiedName]:
    return ua.NodeId(ua.String(name), ua.Int16(NAMESPACE_INDEX)), ua.QualifiedName(
        name, NAMESPACE_INDEX
    )


def _argument(name: str, kind: ua.VariantType) -> ua.Argument:
    return ua.Argument(
        Name=name, DataType=ua.NodeId(ua.Int32(kind.value)), ValueRank=ua.ValueRank.Scalar
    )
