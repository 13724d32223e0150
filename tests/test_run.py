"""`flawscope run` as a process: killed, checked, and with nothing but its demonstration."""

import json
import signal
import socket
import subprocess
import sys

import httpx
import pytest
from helpers import (
    FLAWSCOPE,
    free_port,
    logged,
    png,
    save,
    wait_for,
)
from plc_clients import connect
from pymodbus.exceptions import ModbusException

from flawscope.demo.parts import generate_weld

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture
def station_file(tmp_path, weld_model):
    save(generate_weld(3)[0], tmp_path / "line" / "pictures" / "1.png")

    def write(more):
        file = tmp_path / "line" / "station.toml"
        file.write_text(f"model = '{weld_model}'\n[source]\nreplay = 'pictures'\n{more}")
        return file

    return write


def address_after(words, process):
    while words not in (line := process.stderr.readline()):
        assert line, "it has ended"
    return line.split(" at ")[1].strip()


def test_a_killed_station_shows_nothing_and_starts_clean(station_file, start, tmp_path):
    file = station_file(f"[plc]\nmodbus = {free_port()}\n[page]\nport = 0")
    process = start(*FLAWSCOPE, "run", file, **PIPES)
    with connect(address_after("Modbus", process)) as plc:
        plc.wait_for(ready=True)
        plc.trigger()
        assert plc.wait_for(valid=True).passed
        process.kill()
        process.wait()
        with pytest.raises((ModbusException, OSError)):
            plc.read()

    process = start(*FLAWSCOPE, "run", file, "--jsonl", **PIPES)
    page = address_after("Serving", process)
    with connect(address_after("Modbus", process)) as plc:
        seen = plc.wait_for(ready=True)
        assert not (seen.valid or seen.passed or seen.fault)
        assert plc.cycle()[5:7] == (1, 1)
    assert httpx.get(f"{page}health").status_code == 200
    assert len(httpx.get(f"{page}results").json()) == 2
    process.terminate()
    out, err = process.communicate(timeout=30)
    assert [json.loads(line)["outcome"] for line in out.splitlines()] == ["pass"]
    assert (process.returncode, err) == (0, "") or sys.platform == "win32"
    assert [row["sender"] for row in logged(file.with_name("flawscope-log"))] == ["station"] * 2


def test_a_recording_that_nobody_can_ask_about_ends_the_command(station_file, cli, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    ran = cli("run", station_file(""), "--jsonl")
    assert (ran.status, [line["outcome"] for line in ran.lines]) == (0, ["pass"])


def test_the_check_tries_everything_and_logs_nothing(station_file, cli):
    file = station_file("[plc]\nmodbus = 0\n[page]\nport = 0")
    ran = cli("run", file, "--check")
    assert ran.status == 0
    parts = [line.split(":")[0].split() for line in ran.out.splitlines()]
    assert parts == [["ok", part] for part in ("Model", "Log", "Source", "PLC", "Page")]
    assert "192x128" in ran.out
    assert "as a trial: pass" in ran.out
    assert logged(file.with_name("flawscope-log")) == []


def test_the_check_names_all_that_is_wrong(station_file, cli, tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        port, other, nobody = one.getsockname()[1], two.getsockname()[1], free_port()
        tables = f"[plc]\nmodbus = {port}\n[page]\nport = {other}\n"
        file = station_file(f"{tables}[mqtt]\nurl = 'mqtt://127.0.0.1:{nobody}'")
        (tmp_path / "line" / "pictures" / "1.png").write_bytes(
            png(generate_weld(3, size=(900, 128))[0])
        )
        ran = cli("run", file, "--check")
    wrong = [line.split()[1] for line in ran.out.splitlines() if line.startswith("WRONG")]
    assert (ran.status, wrong) == (2, ["Source:", "PLC:", "MQTT:", "Page:"])


def test_the_demonstration_of_a_line(start):
    process = start(*FLAWSCOPE, "demo", "--line", **PIPES)
    page = address_after("Serving", process)
    while "PLC, result" not in (line := process.stderr.readline()):
        assert line, "it has ended"
    assert "result 1: the gate lets it through; the saw cuts out" in line
    feed = wait_for(lambda: httpx.get(f"{page}results").json())
    assert httpx.get(f"{page}results/{feed[-1]['id']}/picture").status_code == 200
    assert "grade 0" in process.stdout.readline()
