import json
import subprocess

import httpx
import paho.mqtt.client as paho
from helpers import (
    free_port,
    logged,
    needs_program,
    png,
    station_of,
    submit,
    wait_for,
)

from flawscope.demo.parts import generate_weld
from flawscope.station.outputs.mqtt import publisher


def test_a_broker_with_a_private_certificate(start, tmp_path, weld_model, monkeypatch):
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=mill"
    names = ("-addext", "subjectAltName=IP:127.0.0.1")
    start(needs_program("openssl"), *request.split(), *names, stderr=subprocess.DEVNULL).wait()
    port = free_port()
    (tmp_path / "m.conf").write_text(
        f"listener {port} 127.0.0.1\nallow_anonymous true\nuser root\n"
        "certfile cert.pem\nkeyfile key.pem\n"
    )
    start(needs_program("mosquitto"), "-c", "m.conf", stderr=subprocess.DEVNULL)
    broker = f"mqtts://127.0.0.1:{port}"
    with station_of(tmp_path, weld_model, mqtt=broker) as station:
        submit(station, "welds", b"")
        assert "SSL_CERT_FILE" in wait_for(station.problems)[0]
        assert station.mqtt.waiting() == 1
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    with station_of(tmp_path, weld_model, mqtt=broker) as station:
        wait_for(lambda: not station.mqtt.waiting())


def test_results_outlast_a_broker_restart(start, serve, tmp_path, weld_model):
    port, heard = free_port(), []
    # Under root Mosquitto would change to a user who cannot write here.
    (tmp_path / "m.conf").write_text(
        f"listener {port} 127.0.0.1\nallow_anonymous true\nuser root\n"
        f"persistence true\npersistence_location {tmp_path}/\n"
    )
    command = (needs_program("mosquitto"), "-c", "m.conf")
    broker = start(*command, stderr=subprocess.DEVNULL)
    listener = paho.Client(paho.CallbackAPIVersion.VERSION2, "listener", clean_session=False)
    listener.on_connect = lambda client, *_: client.subscribe("mill/#", qos=1)
    listener.on_message = lambda _, __, message: heard.append((message.topic, message.payload))
    listener.reconnect_delay_set(1, 1)
    listener.connect_async("127.0.0.1", port)
    listener.loop_start()
    arguments = ("--model", weld_model, "--mqtt", f"mqtt://127.0.0.1:{port}/mill")
    address, server = serve(*arguments)

    def send(count):
        dark = png(generate_weld(0)[0] // 2)
        with httpx.Client(base_url=address, trust_env=False) as client:
            return {
                client.post("/inspect/welds", content=dark).headers["X-Result-Id"]
                for _ in range(count)
            }

    def on(topic):
        return [payload for name, payload in heard if name == f"mill/{topic}"]

    wait_for(lambda: on("status/serve") == [b"online"])
    sent = send(20)
    broker.terminate()
    broker.wait()
    sent |= send(130)
    start(*command, stderr=subprocess.DEVNULL)
    wait_for(lambda: {json.loads(payload)["id"] for payload in on("results")} == sent)
    wait_for(lambda: on("heartbeat/serve") and b"Brightness" in b"".join(on("warnings")))
    wait_for(lambda: not logged(tmp_path / "flawscope-log", "SELECT * FROM outbox"))
    assert on("status/serve")[-1] == b"online"
    server.kill()
    wait_for(lambda: on("status/serve")[-1] == b"offline")
    listener.loop_stop()


def test_a_full_outbox_is_a_problem_and_is_kept(tmp_path, weld_model, monkeypatch):
    monkeypatch.setattr(publisher, "FULL_OUTBOX", 2)
    broker = f"mqtt://127.0.0.1:{free_port()}"
    with station_of(tmp_path, weld_model, mqtt=broker) as station:
        for seed in range(3):
            submit(station, "welds", png(generate_weld(seed)[0]))
        assert "outbox is full" in station.problems()[0]
    assert len(logged(tmp_path, "SELECT * FROM outbox")) == 3
