"""What Windows does otherwise. On other systems, its refusals are imitated."""

import builtins
import os
import signal
import socket
import struct
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import pytest
from helpers import png, station_of, submit
from plc_clients import connect

import flawscope
from flawscope import FlawscopeError
from flawscope.cli.running import run_station
from flawscope.commissioning.new_model import NewModel
from flawscope.core.pictures import Encoded
from flawscope.demo.parts import generate_weld
from flawscope.io import in_use
from flawscope.io.atomic import write_file
from flawscope.station.exporting import report, write_export
from flawscope.station.jobs import Job
from flawscope.station.log.history import Selection
from flawscope.station.outputs.plc import door
from flawscope.station.outputs.plc.settings import PlcSettings
from flawscope.station.settings import PageSettings, StationSettings
from flawscope.station.sources.settings import ReplaySettings
from flawscope.web import connections

FLAWED = png(generate_weld(900, "pore")[0])


def refusing(function, file):
    def refuse(*arguments, **options):
        if any(str(one).endswith(file.name) for one in arguments):
            raise PermissionError(13, "Access is denied", str(file))
        return function(*arguments, **options)

    return refuse


@contextmanager
def held_open(file):
    """Meanwhile it can be neither replaced nor deleted."""
    with file.open("rb"), pytest.MonkeyPatch.context() as patch:
        if sys.platform != "win32":
            patch.setattr(os, "replace", refusing(os.replace, file))
            patch.setattr(os, "unlink", refusing(os.unlink, file))
        yield


@contextmanager
def held_for_a_moment(file):
    with ExitStack() as holding:
        holding.enter_context(held_open(file))
        (timer := threading.Timer(0.1, holding.close)).start()
        yield
        timer.join()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(in_use, "PATIENCE_S", 0)


@pytest.fixture
def station(tmp_path, own_welds):
    with station_of(tmp_path / "log", own_welds) as running:
        yield running


@pytest.fixture
def newer(own_welds, tmp_path):
    flawscope.load(own_welds).with_rates(0.5).save(tmp_path / "newer.flaw")
    return tmp_path / "newer.flaw"


def test_a_model_is_switched_while_someone_reads_its_file(station, own_welds, newer):
    with held_for_a_moment(own_welds):
        station.versions["welds"].switch(newer, "test")
    assert own_welds.read_bytes() == newer.read_bytes()


def test_a_model_that_was_locked_when_it_came_is_still_taken(station, own_welds, newer):
    versions = station.versions["welds"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "read_bytes", refusing(Path.read_bytes, own_welds))
        write_file(own_welds, newer.read_bytes())
        versions.refresh()
        assert "Access is denied" in versions.warning
    assert (versions.in_use().digest, versions.warning) == (flawscope.load(newer).digest, None)


def test_a_new_file_that_a_scanner_holds_is_named(tmp_path, monkeypatch, impatient):
    monkeypatch.setattr(os, "replace", refusing(os.replace, Path(".tmp")))
    with pytest.raises(FlawscopeError, match=r"cannot replace.* is kept as .*\.tmp"):
        write_file(tmp_path / "a.csv", "new")


def test_a_picture_that_is_open_is_deleted_later_or_named(station, monkeypatch):
    model = NewModel.begin(station, "caps")
    model.album.add("good", Encoded("a.png", FLAWED), bit_depth=None)
    [picture] = model.album.pictures("good")
    with held_open(picture), monkeypatch.context() as patch:
        patch.setattr(in_use, "PATIENCE_S", 0)
        with pytest.raises(FlawscopeError, match=r"cannot delete.*open in another program"):
            model.delete()
    with held_for_a_moment(picture):
        model.album.remove("good", picture.name)
    assert not picture.exists()


def test_a_discarded_job_stays_so_while_one_of_its_files_is_open(tmp_path, impatient):
    for name, content in {"a.flaw": "", "answer.json": "1", "begun": ""}.items():
        write_file(tmp_path / "job" / name, content)
    job = Job(tmp_path / "job", int)
    with held_open(job.folder / "a.flaw"):
        job.discard()
        assert Job(job.folder, int).state.state == "idle"
        with pytest.raises(FlawscopeError, match="open in another program"):
            job.start(lambda: None)


def test_an_export_that_is_open_in_excel_stays_whole(station, tmp_path, monkeypatch):
    def contents():
        return {file: file.read_bytes() for file in out.rglob("*.*")}

    submit(station, "welds", FLAWED)
    write_export(station.log, Selection(), out := tmp_path / "out")
    before = contents()
    monkeypatch.setattr(builtins, "open", refusing(open, out / "results.csv"))
    with pytest.raises(FlawscopeError, match=r"results\.csv.*open in another program"):
        write_export(station.log, Selection(), out)
    assert contents() == before


@pytest.mark.parametrize("since", [0, -1e9])
def test_a_report_since_a_time_that_windows_cannot_show(station, since):
    assert "The start of the log" in report(station.log, Selection(since=since))


@pytest.fixture
def line(host, welds, weld_model):
    source = ReplaySettings(replay=welds / "val" / "good", trigger="plc")
    hosted = host(weld_model, source=source, plc=PlcSettings(modbus=0))
    return hosted.address, hosted.line.plc.urls["modbus"]


def call(address):
    return socket.create_connection(("127.0.0.1", httpx.URL(address).port), timeout=5)


def test_clients_that_hang_up_at_once_do_not_close_the_ports(line):
    page, modbus = line
    for address in 30 * [page, modbus]:
        with call(address) as client:
            two_numbers = "HH" if sys.platform == "win32" else "ii"
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack(two_numbers, 1, 0))
    assert httpx.get(f"{page}health").status_code == 200
    with connect(modbus) as plc:
        plc.wait_for(ready=True)


def test_more_clients_than_windows_can_serve_are_turned_away(line, monkeypatch):
    monkeypatch.setattr(door, "MOST_CONNECTIONS", 2)
    monkeypatch.setattr(connections, "MOST_CONNECTIONS", 2)
    for address in line:
        with call(address), call(address), call(address) as third, suppress(ConnectionError):
            assert third.recv(1) == b""


@pytest.mark.parametrize("name", ["SIGINT", "SIGBREAK"], ids=["Ctrl-C", "Ctrl-Break"])
def test_the_keyboard_stops_a_station_cleanly(weld_model, tmp_path, name):
    if not (number := getattr(signal, name, None)):
        pytest.skip("only Windows has Ctrl-Break")

    def press_once_it_serves(page):
        httpx.get(f"{page}health", timeout=60)
        signal.raise_signal(number)

    def started(addresses):
        threading.Thread(target=press_once_it_serves, args=[addresses.page]).start()

    settings = StationSettings(models=[weld_model], log=tmp_path, page=PageSettings(port=0))
    with ExitStack() as afterwards:
        for one in {number, signal.SIGINT, signal.SIGTERM}:
            afterwards.callback(signal.signal, one, signal.getsignal(one))
        run_station(settings, reword=str, started=started)
    assert not list(tmp_path.glob("*-wal"))
