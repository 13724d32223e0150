"""What is chosen in Set-up, on a running line and after a restart."""

import shutil
from dataclasses import replace
from functools import partial

import pytest
from browsing import weld
from helpers import client_of, png, station_of, wait_for
from plc_clients import connect

from flawscope.boards.options import BoardOptions
from flawscope.commissioning.choosing import choose
from flawscope.core.errors import FlawscopeError
from flawscope.core.pictures import Encoded
from flawscope.demo.parts import generate_weld
from flawscope.station.choices import Choices, own_model, set_up_folder, with_choices
from flawscope.station.outputs.plc.settings import PlcSettings
from flawscope.station.settings import StationSettings
from flawscope.station.sources.cameras.settings import CameraSettings
from flawscope.station.sources.settings import ReplaySettings

MODBUS = PlcSettings(modbus=0)
PASS = 1


def test_a_camera_that_waits_for_its_plc_can_be_seen_and_collected_from(host, webcam):
    hosted = host("timber", source=CameraSettings(camera="usb:0", trigger="plc"), plc=MODBUS)
    client = client_of(hosted.station)
    assert wait_for(lambda: client.get("/api/camera").json(), 10)["picture"].startswith("data:")
    assert client.post("/api/albums/timber/from-camera", json={"sort": "empty"}).json() == "added"
    with connect(hosted.line.plc.urls["modbus"]) as plc:
        assert plc.cycle().number == 1  # a picture for show is no result
    seen = client.get("/api/camera").json()["seen"]
    with pytest.raises(AssertionError, match="timed out"):  # nor is one taken between triggers
        wait_for(lambda: client.get("/api/camera", params={"after": seen}).json(), 0.5)


def test_a_second_window_that_collects_stops_the_first(tmp_path):
    with station_of(tmp_path, "timber") as station:
        client = client_of(station)

        def collect(sort, step):
            return client.post("/api/albums/timber/collect", json={"sort": sort, "step": step})

        collect("boards", "first")
        collect("empty", "first")
        station.viewfinder.show(Encoded("a.png", png(generate_weld(3)[0])), is_triggered=True)
        assert collect("boards", "next").status_code == 409
        assert collect("empty", "last").json() == 0
    assert [file.parent.name for file in tmp_path.rglob("*.png")] == ["empty"]


def test_the_plc_goes_on_counting_when_another_model_is_put_on_the_line(host, welds, weld_model):
    source = ReplaySettings(replay=welds / "val" / "good", trigger="plc")
    hosted = host("timber", source=source, plc=MODBUS)
    station, client = hosted.station, client_of(hosted.station)
    shutil.copy(weld_model, own_model(station.settings, "welds"))
    choose(station, partial(replace, models=("welds",)))
    with connect(hosted.line.plc.urls["modbus"]) as plc:
        plc.wait_for(ready=True)
        assert plc.cycle().outcome != PASS
        assert client.post("/api/models/welds/put-on-the-line").is_success
        assert plc.cycle()[5:7] == (2, PASS)
    refused = client.post("/api/set-up/boards/rules", json={"rules": "clear"})
    assert refused.status_code == 400 and station.settings.options.rules is None


def test_what_a_station_is_started_with_holds_over_the_page(tmp_path):
    plain = StationSettings(log=tmp_path)
    Choices(models=("welds",), line_model="welds", instead_of="timber", mm_per_px="0.5").save(plain)
    chosen = with_choices(plain)
    assert chosen.models == [tmp_path / "welds.flaw", "timber"]
    assert chosen.options.mm_per_px == (0.5, 0.5)
    given = with_choices(replace(plain, models=["a.flaw"], options=BoardOptions(board_width=100)))
    assert given.models == ["a.flaw", tmp_path / "welds.flaw"] and given.options.mm_per_px is None

    (set_up_folder(plain) / "serve.json").write_text('{"rules": "mine"}')
    with pytest.raises(FlawscopeError, match=r"serve\.json is damaged"):
        with_choices(plain)


def test_bad_input_in_set_up_is_named_and_changes_nothing(host):
    hosted = host()
    client = client_of(hosted.station)
    assert client.post("/api/set-up/parts", json={"text": "../Welds"}).json() == "welds"
    upload = "/api/upload/album/welds?name=../a.png&sort="
    assert client.post(f"{upload}OK", content=weld(1)).json() == "added"
    for path, content, cause in (
        ("/api/set-up/parts", {"json": {"text": "WELDS"}}, "already"),
        ("/api/set-up/parts", {"json": {"text": "timber"}}, "already"),
        (f"{upload}defective", {"content": weld(1)}, "already among 'good'"),
        (f"{upload}good", {"content": weld(2)[:400]}, "cut off"),
        ("/api/albums/welds/remove", {"json": {"sort": "..", "name": "x"}}, "no picture"),
        ("/api/set-up/parts/welds/use", {}, "train the model first"),
        ("/api/set-up/boards/use-scale", {"json": {"mm_per_px": "fine"}}, "“mm per pixel”"),
    ):
        refused = client.post(path, **content)
        assert refused.status_code == 400 and cause in refused.json()["error"], refused.text
    folder = set_up_folder(hosted.station.settings)
    assert [path.parent.name for path in folder.rglob("*.png")] == ["good"]
    assert not list(folder.glob("*.json"))
