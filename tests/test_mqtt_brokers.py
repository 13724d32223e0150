"""Brokers that refuse or restrict. Each result is delivered, or kept and reported."""

import json
import select
import signal
import socket
import socketserver
import sqlite3
import subprocess
import threading
from contextlib import ExitStack, closing, suppress

import paho.mqtt.client as paho
import pytest
from helpers import client_of, free_port, logged, needs_program, station_of, wait_for

from flawscope.core.errors import FlawscopeError
from flawscope.core.pictures import Encoded
from flawscope.station.log import database
from flawscope.station.outputs.mqtt import heartbeat, publisher, session

reloads_its_rules = pytest.mark.skipif(
    not hasattr(signal, "SIGHUP"), reason="Mosquitto reads its rules again on a signal"
)


class Broker:
    """Mosquitto, with a listener that hears all that it passes on."""

    def __init__(self, start, folder, cleanup):
        self.port, self.heard, self.process = free_port(), [], None
        self._start, self._folder, self._cleanup = start, folder, cleanup

    def run(self, *settings):
        if self.process:
            self.process.terminate()
            self.process.wait()
        lines = (f"listener {self.port} 127.0.0.1", "allow_anonymous true", "user root", *settings)
        (self._folder / "m.conf").write_text("\n".join(lines) + "\n")
        command = (needs_program("mosquitto"), "-c", "m.conf")
        self.process = self._start(*command, stderr=subprocess.DEVNULL)
        wait_for(self._listens)
        return f"mqtt://127.0.0.1:{self.port}/mill"

    def listen(self):
        subscribed = threading.Event()
        listener = paho.Client(paho.CallbackAPIVersion.VERSION2)
        listener.on_connect = lambda client, *_: client.subscribe("mill/#")
        listener.on_subscribe = lambda *_: subscribed.set()
        listener.on_message = lambda _, __, one: self.heard.append((one.topic, one.payload))
        listener.connect("127.0.0.1", self.port)
        listener.loop_start()
        self._cleanup.callback(listener.loop_stop)
        self._cleanup.callback(listener.disconnect)
        assert subscribed.wait(60)

    def allow(self, *topics):
        rules = ["topic read mill/#", *(f"topic write mill/{topic}" for topic in topics)]
        (self._folder / "acl").write_text("\n".join(rules) + "\n")
        if self.process:
            self.process.send_signal(signal.SIGHUP)

    def on(self, topic):
        return [payload for name, payload in self.heard if name == f"mill/{topic}"]

    def ids(self):
        return [json.loads(payload)["id"] for payload in self.on("results")]

    def problems(self):
        beats = self.on("heartbeat/serve")
        return json.loads(beats[-1])["problems"] if beats else None

    def only_3_1_1(self, answer):
        """The address of a front that gives MQTT 5 this answer, and hangs up."""
        port, in_turn = self.port, threading.Lock()

        class Front(socketserver.BaseRequestHandler):
            def handle(self):
                # If a new session overtook the last one's goodbye, that one's will would be sent.
                with in_turn:
                    self.pass_on()

            def pass_on(self):
                if b"MQTT\x05" in (first := self.request.recv(4096)):
                    self.request.sendall(answer)
                    return
                with socket.create_connection(("127.0.0.1", port)) as back, suppress(OSError):
                    back.sendall(first)
                    other = {back: self.request, self.request: back}
                    while data := (side := select.select(other, [], [])[0][0]).recv(65536):
                        other[side].sendall(data)

        front = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Front)
        front.daemon_threads = True
        threading.Thread(target=front.serve_forever, args=[0.02]).start()
        self._cleanup.callback(front.server_close)
        self._cleanup.callback(front.shutdown)
        return f"mqtt://127.0.0.1:{front.server_address[1]}/mill"

    def _listens(self):
        with socket.socket() as trial:
            return trial.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture
def broker(start, tmp_path, monkeypatch):
    monkeypatch.setattr(publisher, "RETRY_S", (0.2, 0.2))
    monkeypatch.setattr(publisher, "RECONNECT_S", (0.1, 0.1))
    with ExitStack() as cleanup:
        yield Broker(start, tmp_path, cleanup)


def send(station, size=1):
    inspections = station.inspect("welds", [Encoded("a.png", b"")])
    return station.record("welds", inspections, part_id="x" * size)[0].id


def kept(folder):
    return [json.loads(row["payload"])["id"] for row in logged(folder, "SELECT * FROM outbox")]


OLD_VERSION = b"\x20\x02\x00\x01"


@pytest.mark.parametrize(
    ("settings", "answer_to_5", "notes"),
    [
        (["max_qos 1"], None, []),
        (["max_inflight_messages 1"], None, []),
        (["max_qos 0"], None, ["QoS 0"]),
        (["retain_available false"], None, ["retains nothing"]),
        ([], OLD_VERSION, ["no MQTT 5"]),
        (["max_qos 0", "retain_available false"], b"", ["no MQTT 5", "QoS 0", "retains nothing"]),
    ],
)
def test_a_restricted_broker_gets_every_result(
    broker, tmp_path, weld_model, settings, answer_to_5, notes
):
    url = broker.run(*settings)
    broker.listen()
    url = url if answer_to_5 is None else broker.only_3_1_1(answer_to_5)
    with station_of(tmp_path, weld_model, mqtt=url) as station:
        sent = [send(station) for _ in range(30)]
        wait_for(lambda: broker.ids() == sent and not kept(tmp_path))
        health = station.health()
        assert not health.problems
        assert all(part in note for part, note in zip(notes, health.notes, strict=True))
    wait_for(lambda: broker.on("status/serve") == [b"online", b"offline"])


@reloads_its_rules
def test_denied_results_are_kept_and_reported_until_allowed(broker, tmp_path, weld_model, caplog):
    broker.allow("status/#", "heartbeat/#")
    url = broker.run("acl_file acl")
    broker.listen()
    with station_of(tmp_path, weld_model, mqtt=url) as station:
        sent = [send(station) for _ in range(5)]
        [problem] = wait_for(broker.problems)
        assert "mill/results: Not authorized" in problem
        assert client_of(station).get("/health").json()["problems"] == [problem]
        wait_for(lambda: f"Problem: {problem}" in caplog.text)
        assert kept(tmp_path) == sent
        broker.allow("#")
        wait_for(lambda: sorted(broker.ids()) == sorted(sent) and not kept(tmp_path))
        wait_for(lambda: broker.problems() == [] and f"No longer so: {problem}" in caplog.text)


@reloads_its_rules
def test_a_denied_status_and_heartbeat_hold_up_no_result(broker, tmp_path, weld_model, monkeypatch):
    monkeypatch.setattr(heartbeat, "HEARTBEAT_S", 0.1)
    broker.allow("results")
    url = broker.run("acl_file acl")
    broker.listen()
    with station_of(tmp_path, weld_model, mqtt=url) as station:
        sent = [send(station)]
        wait_for(lambda: broker.ids() == sent)
        status, beat = station.problems()
        assert "mill/status/serve: Not authorized" in status
        assert "mill/heartbeat/serve: Not authorized" in beat
        broker.allow("#")
        wait_for(lambda: broker.on("status/serve") == [b"online"] and not station.problems())


@pytest.mark.parametrize(
    ("limit", "old"),
    [("max_packet_size", False), ("message_size_limit", False), ("max_packet_size", True)],
)
def test_a_message_that_is_too_large_steps_aside(broker, tmp_path, weld_model, limit, old):
    url = broker.run(f"{limit} 2000")
    broker.listen()
    url = broker.only_3_1_1(OLD_VERSION) if old else url
    with station_of(tmp_path, weld_model, mqtt=url) as station:
        with station.log.transaction():  # so that they go out together
            first, large, last = (send(station, size) for size in (1, 3000, 1))
        wait_for(lambda: set(broker.ids()) == {first, last} and kept(tmp_path) == [large])
        wait_for(lambda: "refuses messages on mill/results" in str(broker.problems()))
        later = send(station)
        wait_for(lambda: later in broker.ids())
        broker.run()
        wait_for(lambda: not kept(tmp_path) and not station.problems())


def test_a_heartbeat_that_is_too_large_is_shortened(broker, tmp_path, weld_model):
    url = broker.run("max_packet_size 200")
    broker.listen()
    with station_of(tmp_path, weld_model, mqtt=url) as station:
        send(station)
        assert wait_for(broker.problems) == ["see the terminal"]


def test_a_refused_login_is_reported_until_it_is_taken(broker, tmp_path, weld_model):
    with station_of(tmp_path, weld_model, mqtt=broker.run("allow_anonymous false")) as station:
        sent = [send(station)]
        assert "refuses the connection: Not authorized" in wait_for(station.problems)[0]
        assert kept(tmp_path) == sent
        broker.run()
        wait_for(lambda: not kept(tmp_path) and not station.problems())


def test_tls_to_a_plain_port(broker, tmp_path, weld_model):
    with station_of(tmp_path, weld_model, mqtt=broker.run().replace("mqtt", "mqtts")) as station:
        assert "needs mqtt:// and not mqtts://" in wait_for(station.problems)[0]


def test_a_port_that_gives_no_answer(tmp_path, weld_model, monkeypatch):
    monkeypatch.setattr(session, "ANSWER_S", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"mqtt://127.0.0.1:{silent.getsockname()[1]}"
        with station_of(tmp_path, weld_model, mqtt=url) as station:
            assert "gives no MQTT answer" in wait_for(station.problems)[0]


def test_an_outage_is_told_but_is_no_fault(broker, tmp_path, weld_model, caplog):
    with station_of(tmp_path, weld_model, mqtt=f"mqtt://127.0.0.1:{broker.port}") as station:
        wait_for(lambda: "out of reach" in caplog.text)
        answer = client_of(station).get("/health")
        assert answer.status_code == 200 and "out of reach" in answer.json()["notes"][0]
        broker.run()
        wait_for(lambda: not station.health().notes)


def test_the_heartbeat_tells_of_a_locked_log(broker, tmp_path, weld_model, monkeypatch):
    monkeypatch.setattr(database, "LOCKED_S", 0.2)
    url = broker.run()
    broker.listen()
    with station_of(tmp_path, weld_model, mqtt=url) as station:
        with closing(sqlite3.connect(tmp_path / "log.sqlite")) as other:
            other.execute("BEGIN IMMEDIATE")
            waiting = threading.Thread(target=send, args=[station])
            waiting.start()
            assert "locked by another program" in wait_for(broker.problems)[0]
            assert client_of(station).get("/health").status_code == 503
        waiting.join()
        wait_for(lambda: broker.problems() == [] and broker.ids())


@pytest.mark.parametrize(
    "url", ["http://127.0.0.1", "mqtt://", "mqtt://127.0.0.1:x", "mqtt://127.0.0.1/a/%23"]
)
def test_a_wrong_address(tmp_path, weld_model, url):
    with pytest.raises(FlawscopeError, match="takes mqtt://"):
        station_of(tmp_path, weld_model, mqtt=url)
