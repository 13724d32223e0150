"""A station file gives its settings, or a message with the key and what would be right."""

import os
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flawscope import FlawscopeError
from flawscope.station.file import read_station_file
from flawscope.station.settings import StationSettings

WHOLE = """\
mm_per_px = [0.275, 0.686]
rules = "mine.toml"
products = "cuts/products.csv"
kerf = 3

[source]
replay = "pictures"

[plc]
modbus = "127.0.0.1:5020"
opcua = "opc.tcp://127.0.0.1:4840"
allow = ["10.0.0.5"]

[page]
port = 8000

[mqtt]
url = "mqtt://localhost/line1"
"""


def read(folder, text, encoding="utf-8"):
    (folder / "line 1.toml").write_text(text, encoding)
    return read_station_file(folder / "line 1.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_paths_count_from_the_file(tmp_path, cli, encoding):
    cli("boards", "rules", "clear", "--out", tmp_path / "mine.toml")
    (tmp_path / "cuts").mkdir()
    (tmp_path / "cuts" / "products.csv").write_text("name,length_mm,price\nrail,300,4\n")
    station = read(tmp_path, WHOLE.replace("\n", "\r\n"), encoding)
    assert (station.name, station.log) == ("line_1", tmp_path / "flawscope-log")
    assert (station.source.replay, station.source.trigger) == (tmp_path / "pictures", "plc")
    options = station.options
    assert (options.mm_per_px, options.saw.kerf) == ((0.275, 0.686), 3)
    assert (options.rules.grades, options.products[0].name) == (["clear"], "rail")
    assert (station.page.port, station.mqtt) == (8000, "mqtt://localhost/line1")


@pytest.mark.parametrize(
    ("source", "alone", "with_a_plc"),
    [
        ('camera = "usb:0"', "continuous", "plc"),
        ('replay = "."', "camera", "plc"),
        ('video = "belt.mp4"', "continuous", "continuous"),
        ('folder = "."', "camera", "camera"),
    ],
)
def test_the_trigger_follows_from_the_source(tmp_path, source, alone, with_a_plc):
    assert read(tmp_path, f"[source]\n{source}").source.trigger == alone
    assert read(tmp_path, f"[source]\n{source}\n[plc]\nmodbus = 0").source.trigger == with_a_plc


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", r"add a \[source\] table with one of camera, video"),
        ('modle = "a.flaw"\n[page]', "'modle' is no key; did you mean 'model'"),
        ('[source]\ncamra = "usb:0"', r"'camra' is no key of this \[source\].*mean 'camera'"),
        ('[source]\nreplay = "."\nrules = "clear"', "'rules' .* belongs at the top"),
        ('camera = "usb:0"', r"'camera' is no key; it belongs in \[source\]"),
        ('[source]\nreplay = "."\nvideo = "a.mp4"', "exactly one of .* it has video and replay"),
        ('[source]\nreplay = "."\nexposure_ms = 3', "the keys are replay, trigger, frame_rate"),
        ('[source]\nreplay = "."\ntrigger = "PLC!"', "trigger: .*'plc', 'camera' or 'continuous'"),
        ('[source]\nreplay = "."\ntrigger = "plc"', r"needs a \[plc\] table"),
        ('[source]\nfolder = "."\ntrigger = "plc"\n[plc]\nmodbus = 0', "Leave it out"),
        ('[source]\nreplay = "."\nline_scan = true', "'line_scan' is for .* \"continuous\""),
        ('join = "(.*)_"\n[source]\nreplay = "."', "'join' and 'faces' .* watched 'folder'"),
        ('[source]\ncamera = "0"', "'camera' must be like \"usb:0\""),
        ('[source]\ncamera = "genicam:1"\ncti = "x.cti"', "'cti' .*x.cti is not a file"),
        ('[source]\nreplay = "."\n[plc]\nmodbus = "0.0.0.0:5020"', r"in \[plc\], .*needs 'allow'"),
        ('[source]\nreplay = "."\n[plc]\nmodbus = "127.0.0.1;5020"', "'modbus' takes this PC's"),
        ('[source]\nreplay = "."\n[plc]\nmodbus = 8000\n[page]', "each need their own port"),
        ('rules = "clear"\n[source]\nreplay = "."', "need 'mm_per_px', 'board_width' or a 'rig'"),
        ("[source]\ntrigger = plc", "line 2.*Text goes in straight quotes"),
        ("[page]\n[plc]\nmodbus = 0", r"needs a \[source\]"),
        ("[page]\nport = 80000", r"in \[page\], 'port' must be from 0 to 65535"),
        ('[page]\nhost = "0.0.0.0"', "needs 'token' or FLAWSCOPE_TOKEN"),
        ('[page]\n[mqtt]\nurl = "localhost"', r"in \[mqtt\], .*mqtt://"),
        ("[page]\n[mqtt]", r"in \[mqtt\], url: Field required"),
        ('mm_per_px = "0,5"\n[page]', "'mm_per_px' 0,5 looks like a decimal comma"),
        ('rules = "mine.toml"\n[page]', "'rules' mine.toml is no file, nor a preset"),
        ('name = "a/b"\n[page]', "'name' may have"),
        ('source = "usb:0"', "source: .*dictionary"),
        ('model = "C:\\models\\welds.flaw"', r"not valid TOML: .*line 1.* with / in place"),
        ('log = "C:\\temp\\new"\n[page]', "'log' holds a control character; write /"),
        ('model = "gone.flaw"\n[source]\nreplay = "."', "gone.flaw"),
        ('[source]\nreplay = "gone"', "gone does not exist"),
        ('[source]\nfolder = "gone"', "gone is not a folder"),
        ('[source]\nvideo = "gone.mp4"', "gone.mp4"),
    ],
)
def test_a_mistake_is_named(tmp_path, cli, monkeypatch, text, said):
    monkeypatch.delenv("FLAWSCOPE_TOKEN", raising=False)
    (tmp_path / "station.toml").write_text(text)
    ran = cli("run", tmp_path / "station.toml")
    assert ran.status == 2
    assert re.search(said, ran.err), ran.err
    assert " --" not in ran.err


@pytest.mark.parametrize(
    "table",
    [
        '[source]\ncamera = "rtsp:/me:hunter2@127.0.0.1"',
        '[source]\ncamera = ["rtsp://me:hunter2@127.0.0.1"]',
        '[page]\n[mqtt]\nurl = "mqt://me:hunter2@127.0.0.1"',
    ],
)
def test_a_mistake_does_not_show_a_password(tmp_path, table):
    with pytest.raises(FlawscopeError) as raised:
        read(tmp_path, table)
    assert "hunter2" not in str(raised.value)


def test_the_manuals_examples_are_station_files(tmp_path):
    manual = (Path(__file__).parents[1] / "docs" / "station.md").read_text(encoding="utf-8")
    examples = re.findall(r"^```toml\n(.*?)^```", manual, re.DOTALL | re.MULTILINE)
    (tmp_path / "products.csv").write_text("name,length_mm,price\nrail,300,4\n")
    assert len(examples) >= 2
    assert all(read(tmp_path, example).source for example in examples)


NUMBERS = ["0", "-1", "1.5", "nan", "inf", "99999999999999999999"]
TEXTS = ['""', '"x"', '"\\u0000"', '"plc"']
VALUES = st.sampled_from([*NUMBERS, *TEXTS, "true", "[]", "[1, 2]", "{}", "1979-05-27"])
KEYS = {
    "": ["model", "name", "log", "keep_days", "mm_per_px", "board_width", "rig", "rules", "kerf"],
    "[source]": ["replay", "camera", "folder", "trigger", "frame_rate", "line_scan", "features"],
    "[plc]": ["modbus", "opcua", "allow", "deadline", "queue", "certificate"],
    "[page]": ["host", "port", "token"],
}


@settings(max_examples=300)
@given(
    st.fixed_dictionaries(
        {t: st.dictionaries(st.sampled_from(k), VALUES, max_size=2) for t, k in KEYS.items()}
    )
)
def test_any_values_give_settings_or_a_message(tmp_path_factory, tables):
    text = os.linesep.join(
        line
        for table, keys in tables.items()
        for line in (table if keys else "", *(f"{key} = {value}" for key, value in keys.items()))
    )
    try:
        assert isinstance(read(tmp_path_factory.getbasetemp(), text), StationSettings)
    except FlawscopeError as error:
        assert "line 1.toml" in str(error)
