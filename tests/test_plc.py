"""The PLC's servers, with real clients on loopback. The test itself plays the station's worker."""

import asyncio
import os
import shutil
import socket
import subprocess
import threading
import time
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from asyncua import Client, ua
from made_results import face
from plc_clients import connect

from flawscope.core.errors import FlawscopeError
from flawscope.core.results import PartResult, Piece
from flawscope.station.outputs.plc.certificate import load_or_make
from flawscope.station.outputs.plc.plc import Plc
from flawscope.station.outputs.plc.settings import PlcSettings

PASS = PartResult(image="a", outcome="pass", verdict="pass", score=0.1, label="good")
FAIL = replace(PASS, outcome="fail", verdict="fail")
DEADLINE, QUEUE = 600, 3


class Station(Plc):
    """Its clock can be put forward."""

    def __init__(self, **keys):
        self.skipped, self.is_healthy = 0, True
        super().__init__(
            PlcSettings(deadline=DEADLINE, queue=QUEUE, **keys),
            takes_triggers=True,
            grades=["A", "B"],
            products=["slat", "stile"],
            healthy=lambda: self.is_healthy,
            clock=lambda: time.monotonic() + self.skipped,
        )
        self.ready()

    def inspect(self, result):
        trigger = self.next_trigger(5)
        self.answer(trigger, result)
        return trigger

    def port(self, key):
        return urlsplit(self.urls[key]).port


@pytest.fixture(scope="module")
def running():
    """An OPC UA server takes a second to build, so the tests share one."""
    with Station(modbus=0, opcua=0, allow=("127.0.0.1", "127.0.1.0/24")) as station:
        yield station


@pytest.fixture
def station(running):
    running.skipped += 61  # what earlier tests did is no longer recent
    running.alive()
    yield running
    assert running.next_trigger(0) is None
    assert not running._handshake._queue.triggers


@pytest.fixture
def modbus(station):
    with connect(station.urls["modbus"]) as client:
        yield client


@pytest.fixture
def opcua(station):
    with connect(station.urls["opcua"]) as client:
        yield client


@pytest.fixture(params=["modbus", "opcua"])
def client(request):
    return request.getfixturevalue(request.param)


def assert_shows_no_result(seen):
    assert not (seen.valid or seen.passed or seen.number or seen.outcome or seen.grade)
    assert not (seen.part_number or seen.length or seen.pieces)


def test_one_part_from_trigger_to_acknowledge(station, client):
    seen = client.read()
    assert seen.ready and not (seen.busy or seen.fault)
    client.trigger(part_number=4_000_000_001)
    client.write(part_number=0)
    trigger = station.next_trigger(5)
    assert trigger.part_number == 4_000_000_001
    assert client.read().busy
    assert_shows_no_result(client.read())

    assert station.answer(trigger, PASS)
    seen = client.read()
    assert seen.valid and seen.passed and not seen.busy
    assert (seen.number, seen.outcome, seen.part_number) == (trigger.number, 1, 4_000_000_001)
    client.acknowledge()
    assert_shows_no_result(client.read())
    station.skipped += 1
    assert client.read().heartbeat > seen.heartbeat


def test_a_long_boards_whole_cut_plan_arrives(station, client):
    pieces = [Piece(("slat", "stile")[i % 2], 200 * i + 0.3, 200 * i + 196.8, 1) for i in range(99)]
    client.trigger()
    station.inspect(replace(face(length=20_000, pieces=pieces), outcome="graded", grade="B"))
    seen = client.take()
    assert (seen.outcome, seen.grade, seen.passed, seen.length) == (5, 2, True, 200_000)
    assert seen.pieces == [(2000 * i + 3, 2000 * i + 1968, i % 2 + 1) for i in range(99)]


def test_a_plan_that_does_not_fit_is_not_judged(station, modbus):
    modbus.trigger()
    trigger = station.inspect(face(pieces=[Piece("slat", 0, 10, 1)] * 2001))
    seen = modbus.take()
    assert (seen.outcome, seen.pieces) == (4, [])
    assert "2000 pieces" in trigger.why_undelivered
    assert "2000 pieces" in station.health().problems[0]


def test_a_plc_that_never_acknowledges_and_then_does(station, client):
    missed, triggers = client.read().missed, []
    for result in (FAIL, PASS, FAIL):
        client.trigger()
        triggers.append(station.inspect(result))
    client.trigger()
    seen = client.read()
    assert (seen.ready, seen.fault, seen.passed, seen.missed) == (False, True, False, missed + 1)
    assert "has not acknowledged 3 results" in station.health().problems[0]
    assert not station._handshake._queue.has_room

    taken = [client.take() for _ in triggers]
    assert [seen.number for seen in taken] == [trigger.number for trigger in triggers]
    assert [seen.passed for seen in taken] == [False, True, False]
    client.trigger()
    assert station.inspect(PASS).number == triggers[-1].number + 2
    seen = client.take()
    assert seen.passed and seen.ready and not seen.fault
    assert not station.health().problems


@pytest.mark.parametrize("trouble", ["late", "unhealthy"])
def test_a_pass_that_comes_in_trouble_is_not_judged(station, client, trouble):
    client.trigger()
    trigger = station.next_trigger(5)
    if trouble == "late":
        station.skipped += DEADLINE + 1
    else:
        station.is_healthy = False
    assert client.read().fault and not client.read().ready
    assert not station.answer(trigger, PASS)
    station.is_healthy = True
    seen = client.take()
    assert (seen.outcome, seen.passed, seen.ready, seen.fault) == (4, False, True, False)


def test_one_write_acknowledges_and_then_triggers(station, client):
    for _ in range(QUEUE):
        client.trigger()
        station.inspect(FAIL)
    assert client.read().valid
    client.write(trigger=True, acknowledge=True, part_number=7)
    client.write(trigger=False, acknowledge=False, part_number=0)
    station.inspect(PASS)
    assert [client.take().part_number for _ in range(QUEUE)] == [0, 0, 7]


def test_reconnecting_or_changing_protocol_makes_no_edge(station, opcua):
    for _ in range(2):
        with connect(station.urls["modbus"]) as modbus:
            modbus.write(trigger=True)
            opcua.write(trigger=True)
            assert modbus.raw.read_coils(0, count=2).bits[:2] == [True, False]
    opcua.write(trigger=False)
    station.inspect(PASS)
    assert opcua.take().passed


def test_polling_without_a_pause_is_slowed_but_ends_with_the_result(station, client, monkeypatch):
    monkeypatch.setattr("flawscope.station.outputs.plc.pacing.TOO_SOON_S", 60)
    monkeypatch.setattr("flawscope.station.outputs.plc.pacing.LONGEST_HOLD_S", 60)
    client.trigger()
    assert not client.is_valid()
    worker = threading.Timer(0.05, station.inspect, [PASS])
    worker.start()
    assert client.is_valid()
    worker.join()
    client.acknowledge()


def test_modbus_refuses_what_is_not_in_the_map(modbus):
    assert modbus.raw.write_coil(3, True).isError()
    assert modbus.raw.write_coils(0, [True, False, True]).isError()
    assert modbus.raw.write_registers(1, [1, 1]).isError()
    assert modbus.raw.write_register(2, 1).isError()
    assert modbus.raw.read_input_registers(10_009, count=2).isError()
    assert modbus.raw.read_input_registers(10_009, device_id=255).registers == [0]
    assert not modbus.raw.write_register(1, 9).isError()
    assert modbus.raw.read_holding_registers(0, count=2).registers == [0, 9]
    modbus.write(part_number=0)


@pytest.mark.parametrize(
    ("name", "value", "refusal"),
    [
        ("Pass", True, "BadNotWritable"),
        ("Outcome", ua.Variant(1, ua.VariantType.UInt16), "BadNotWritable"),
        ("Trigger", "yes", "BadTypeMismatch"),
        ("Trigger", [True], "BadTypeMismatch"),
        ("PartNumber", -1, "BadOutOfRange"),
    ],
)
def test_opc_ua_refuses_wrong_writes(opcua, name, value, refusal):
    with pytest.raises(ua.UaStatusCodeError, match=refusal):
        variant = value if isinstance(value, ua.Variant) else ua.Variant.from_python(value)
        opcua.run(opcua.node(name).write_data_value(ua.DataValue(variant)))
    assert not opcua.run(opcua.node(name).read_value())


def test_start_single_job_gives_the_result_number(station, opcua):
    def start():
        method = opcua.node("StartSingleJob").nodeid
        [number] = opcua.run(opcua.node("Flawscope").call_method(method, 42))
        return number

    number = start()
    station.inspect(PASS)
    assert opcua.run(opcua.node("ResultReady").read_value())
    seen = opcua.take()
    assert (seen.number, seen.part_number) == (number, 42)
    station.is_healthy = False
    with pytest.raises(ua.UaStatusCodeError, match="BadInvalidState"):
        start()
    station.is_healthy = True


def test_a_session_cannot_be_taken_over_from_another_connection(station, opcua):
    async def resume():
        second = Client(station.urls["opcua"])
        await second.connect_sessionless()
        second.uaclient.protocol.authentication_token = (
            opcua.raw.uaclient.protocol.authentication_token
        )
        try:
            await second.uaclient.activate_session(ua.ActivateSessionParameters())
        finally:
            await second.disconnect_sessionless()

    with pytest.raises(ua.UaStatusCodeError, match="BadSessionIdInvalid"):
        asyncio.run(resume())


class Subscriber:
    def __init__(self, client, names, interval_ms):
        self.client, self.changes = client, []
        subscription = client.run(client.raw.create_subscription(interval_ms, self))
        client.run(
            subscription.subscribe_data_change_many([*map(client.node, names)], queuesize=10)
        )

    def datachange_notification(self, node, value, data):
        self.changes.append((node.nodeid.Identifier, value))

    def next_changes(self, count):
        end = time.monotonic() + 5
        while len(self.changes) < count and time.monotonic() < end:
            self.client.run(asyncio.sleep(0.005))
        changes, self.changes = self.changes, []
        return changes


def test_a_subscriber_gets_the_values_between_valids_fall_and_rise(station, opcua):
    subscriber = Subscriber(opcua, ["Valid", "Outcome", "Pass"], interval_ms=100)
    assert len(subscriber.next_changes(3)) == 3
    opcua.trigger()
    opcua.trigger()
    station.inspect(PASS)
    station.inspect(FAIL)
    assert subscriber.next_changes(3) == [("Outcome", 1), ("Pass", True), ("Valid", True)]
    opcua.acknowledge()
    withdrawn = [("Valid", False), ("Outcome", 0), ("Pass", False)]
    assert subscriber.next_changes(5) == [*withdrawn, ("Outcome", 3), ("Valid", True)]
    opcua.acknowledge()


def test_mbpoll_runs_a_cycle(station):
    if not shutil.which("mbpoll") and not os.environ.get("CI"):
        pytest.skip("mbpoll is not installed")

    def mbpoll(options, *values):
        command = f"mbpoll -0 -1 -p {station.port('modbus')} {options} 127.0.0.1".split()
        out = subprocess.run([*command, *values], capture_output=True, text=True, check=True).stdout
        return [int(line.split()[1]) for line in out.splitlines() if line.startswith("[")]

    mbpoll("-t 0 -r 0", "1")
    trigger = station.inspect(replace(face(length=20_000), outcome="graded", grade="A"))
    assert mbpoll("-t 1 -r 0 -c 5") == [1, 0, 1, 1, 0]
    assert mbpoll("-t 3 -r 0 -c 3") == [trigger.number, 5, 1]
    assert mbpoll("-t 3:int -B -r 6") == [200_000]
    mbpoll("-t 0 -r 0", "0", "1")
    mbpoll("-t 0 -r 1", "0")
    assert mbpoll("-t 1 -r 0 -c 5") == [1, 0, 0, 0, 0]


OPENINGS = {
    "modbus": bytes.fromhex("0001 0000 0006 01 02 0000 0005"),
    "opcua": b"HELF" + bytes.fromhex("20000000 00000000 00000100 00000100") + bytes(12),
}


@pytest.mark.parametrize("key", OPENINGS)
def test_only_allowed_addresses_are_answered(station, key):
    def is_answered(source):
        try:
            server = ("127.0.0.1", station.port(key))
            with socket.create_connection(server, 5, (source, 0)) as connection:
                connection.sendall(OPENINGS[key])
                return bool(connection.recv(100))
        except ConnectionError:
            return False

    assert is_answered("127.0.1.9")
    assert not is_answered("127.0.0.2")
    note = f"`{key}` refused a connection from 127.0.0.2, which is not in `allow`"
    assert note in station.health().notes


@pytest.mark.parametrize("key", ["modbus", "opcua"])
def test_a_port_in_use_is_named(station, key):
    with (
        pytest.raises(FlawscopeError, match=f"`{key}` cannot listen on .*:{station.port(key)}"),
        Station(**{key: station.port(key)}),
    ):
        pass


def test_a_station_starts_again_on_its_port_and_shows_no_old_result():
    with Station(modbus=0) as first:
        client = connect(first.urls["modbus"])
        client.trigger()
        first.inspect(PASS)
        assert client.read().passed
    client.close()
    with Station(modbus=first.port("modbus")) as second, connect(second.urls["modbus"]) as client:
        assert_shows_no_result(client.read())


def test_servers_that_fail_hang_up_and_say_so(monkeypatch):
    async def fail(*_):
        raise MemoryError

    with Station(modbus=0) as station:
        with socket.create_connection(("127.0.0.1", station.port("modbus")), 5) as connection:
            connection.sendall(OPENINGS["modbus"])
            assert connection.recv(100)
            monkeypatch.setattr("flawscope.station.outputs.plc.pacing.Pacer.wait_for_change", fail)
            assert connection.recv(100) == b""
        assert station.next_trigger(5) is None
    assert "MemoryError" in station.health().problems[0]


@pytest.fixture(scope="module")
def plc_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plc")
    load_or_make(folder / "plc.der", folder / "plc.pem", "127.0.0.1")
    return folder / "plc.der", folder / "plc.pem"


def test_a_secured_server_from_its_first_start_to_its_stop(tmp_path, plc_files, monkeypatch):
    files = {"certificate": tmp_path / "new/station.der", "private_key": tmp_path / "station.pem"}
    security = "Basic256Sha256,SignAndEncrypt,{},{}".format(*plc_files)
    with Station(opcua=0, user="plc", password="right", **files) as station:
        url = station.urls["opcua"]
        assert os.name == "nt" or files["private_key"].stat().st_mode & 0o777 == 0o600
        endpoints = asyncio.run(Client(url).connect_and_get_server_endpoints())
        assert {one.SecurityMode for one in endpoints} == {ua.MessageSecurityMode.SignAndEncrypt}
        for login in ({}, {"user": "plc", "password": "wrong"}, {"user": "x", "password": "right"}):
            with pytest.raises(ua.UaStatusCodeError, match=r"BadUserAccessDenied|BadIdentityToken"):
                connect(url, security=security, **login)
        assert "wrong `user` or password" in station.health().notes[0]
        with monkeypatch.context() as patch:  # a client that does not heed the list of endpoints
            patch.setattr(Client, "find_endpoint", staticmethod(lambda offered, *_: offered[0]))
            patch.setattr(Client, "_encrypt_password", lambda _, text, __: (text.encode(), None))
            with pytest.raises(ua.UaStatusCodeError, match="BadSecurityPolicyRejected"):
                connect(url, user="plc", password="right")

        client = connect(url, security=security, user="plc", password="right")
        client.trigger()
        station.inspect(PASS)
        assert client.read().passed
        subscriber = Subscriber(client, ["Valid", "Pass", "Fault"], interval_ms=60_000)
        client.read()  # by its reply, the client's next request for changes has arrived
    first_values_and_farewell = subscriber.next_changes(6)
    assert first_values_and_farewell[3:] == [("Valid", False), ("Pass", False), ("Fault", True)]
    client.close()


def test_wrong_certificate_files_are_named_and_left_alone(tmp_path, plc_files):
    certificate, key = plc_files
    before = load_or_make(certificate, key, "127.0.0.1").certificate
    load_or_make(tmp_path / "other.pem", tmp_path / "other.key", "line-pc")
    for files, message in [
        ((certificate, tmp_path / "absent.pem"), "absent.pem"),
        ((certificate, tmp_path / "other.key"), "is not the key of"),
        ((key, key), "`certificate` .* is no certificate"),
        ((certificate, certificate), "`private_key` .* must be an RSA key"),
    ]:
        with pytest.raises(FlawscopeError, match=message):
            load_or_make(*files, "127.0.0.1")
    with (
        pytest.raises(FlawscopeError, match="absent"),
        Station(opcua=0, user="a", password="b", certificate=tmp_path / "absent", private_key=key),
    ):
        pass
    assert load_or_make(certificate, key, "127.0.0.1").certificate == before
