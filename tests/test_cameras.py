"""Cameras: their settings, fresh and missing frames, and being lost and found again."""

import gc
import signal
import subprocess
import sys
import threading
import time
import tomllib
import weakref
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from camera_rigs import NetworkCamera, now, number_in, until

from flawscope.cli.cameras import cameras
from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.station.sources.cameras import capture, inbox, kept_open, timing, usb
from flawscope.station.sources.cameras.camera import CameraLost
from flawscope.station.sources.cameras.connection import Shot
from flawscope.station.sources.cameras.opening import open_camera, wait_until_open
from flawscope.station.sources.cameras.producers import PATH_VARIABLE, import_harvesters
from flawscope.station.sources.cameras.rtsp import OPEN_TIMEOUT_S, WholeFrames
from flawscope.station.sources.cameras.settings import CameraSettings

PATIENCE_S = 5


@pytest.fixture
def opened(monkeypatch):
    """Enters a camera, in a world where everything is quicker, and waits for its first try."""
    monkeypatch.setattr(kept_open, "REOPEN_AFTER_S", 0.03)
    monkeypatch.setattr(kept_open, "_WATCH_EVERY_S", 0.005)
    monkeypatch.setattr(timing, "SETTLE_S", 0.05)
    monkeypatch.setattr(timing, "CATCHING_UP", 0.3)
    with ExitStack() as stack:

        def enter(camera, **keys):
            entered = stack.enter_context(open_camera(CameraSettings(camera=camera, **keys)))
            wait_until_open(entered)
            return entered

        yield enter


def problem(camera):
    return "".join(camera.health().problems)


def frames(camera, count):
    return [camera.next_frame(PATIENCE_S) for _ in range(count)]


def steps(numbers):
    return [later - earlier for earlier, later in pairwise(numbers)]


@pytest.mark.parametrize(
    ("camera", "keys", "said"),
    [
        ("0", {}, '`camera` must be like "usb:0"'),
        ("genicam:", {}, "`camera` must be like"),
        ("usb:0", {"trigger": "edge"}, '`trigger` must be "plc"'),
        ("usb:0", {"trigger": "camera"}, "only for GenICam"),
        ("usb:0", {"cti": Path("a.cti")}, "`cti` is only for GenICam"),
        ("usb:0", {"features": {"Gamma": 1}}, "`features` is only for GenICam"),
        ("usb:0", {"width": 640}, "`width` and `height` together"),
        ("usb:0", {"pixel_format": "Mono8"}, '"MJPG"'),
        ("usb:0", {"exposure_ms": 0}, "`exposure_ms` must be more than 0"),
        ("usb:0", {"frame_rate": float("nan")}, "`frame_rate` must be more than 0"),
        ("usb:0", {"latency_ms": -1}, "`latency_ms` must be 0 or more"),
        ("usb:0", {"latency_ms": 9, "trigger": "continuous"}, 'only for `trigger` "plc"'),
        ("rtsp://127.0.0.1/a", {"gain": 0}, "`gain` is only for USB and GenICam"),
        ("genicam:1", {"cti": Path("missing.cti")}, "`cti` missing.cti is not a file"),
        ("genicam:1", {"trigger_line": "Line1"}, 'only for `trigger` "camera"'),
        ("genicam:1", {"frame_rate": 5}, 'only for `trigger` "continuous"'),
        ("genicam:1", {"features": {"TriggerMode": "Off"}}, "use `trigger`"),
        ("genicam:1", {"features": {"Gamma": [1]}}, "Gamma in `features` must be"),
    ],
)
def test_a_wrong_key_is_named(camera, keys, said):
    with pytest.raises(FlawscopeError, match=said):
        CameraSettings(camera=camera, **keys)


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://me:s3cret@127.0.0.1:554/a",
        "rtsp://me:s3cret@s3cret@127.0.0.1/a",
        "rtsp://127.0.0.1/user=me&password=s3cret",
        "rtsp://127.0.0.1?password=s3cret",
    ],
)
def test_a_password_is_not_in_the_name(url):
    settings = CameraSettings(camera=url)
    assert settings.name.startswith("rtsp://127.0.0.1")
    assert "s3cret" not in f"{settings} {settings.name}"


@pytest.mark.parametrize(
    "url",
    ["rtps://me:s3cret@127.0.0.1", "rtsp://me:s3cret/1@127.0.0.1", "rtsp://s3cret:1#@127.0.0.1"],
)
def test_a_mistyped_address_is_not_repeated(url):
    with pytest.raises(FlawscopeError, match="`camera` must be") as raised:
        CameraSettings(camera=url)
    assert "s3cret" not in str(raised.value)
    assert raised.value.__context__ is None


def test_frames_stored_while_a_stream_opens_are_not_taken_for_live():
    clock = timing.StreamClock()
    for number in range(200):  # Two seconds behind, and decoded at twice the pace.
        exposed = number / 25
        arrived = max(2 + exposed / 2, exposed)
        waited_s = clock.waited_s(exposed + 77, arrived)
        assert not clock.has_caught_up or arrived - waited_s <= exposed + 0.001
    assert clock.has_caught_up
    assert clock.waited_s(8 + 77, 8.7) == pytest.approx(0.7, abs=0.001)


def test_a_slow_clock_is_no_backlog():
    clock = timing.StreamClock()
    assert max(clock.waited_s(at * 0.9999, at) for at in range(0, 86400, 10)) < 0.001


@pytest.mark.parametrize(("jitter", "missing"), [(0.05, 1), (0.05, 7), (0.4, 0)])
def test_gaps_in_timestamps_are_counted_and_jitter_is_not(jitter, missing):
    numbers = np.delete(np.arange(100.0), range(60, 60 + missing))
    stamps = (numbers + np.resize([0, jitter, -jitter, jitter, 0], len(numbers))) / 25
    gaps = timing.StampGaps()
    lost = [gaps.lost_before(stamp) for stamp in stamps]
    assert sum(lost) == lost[60] == missing


@pytest.mark.parametrize(
    ("last", "this", "lost"),
    [(4, 5, 0), (4, 8, 3), (65535, 1, 0), (65534, 2, 2), (900, 1, 1), (0, 0, 0), (None, 7, 0)],
)
def test_gaps_in_frame_ids_are_counted(last, this, lost):
    assert timing.lost_between(last, this) == lost


@pytest.mark.parametrize("on_windows", [False, True])
def test_a_frame_that_waited_in_the_driver_is_not_taken(webcam, opened, monkeypatch, on_windows):
    monkeypatch.setattr(usb, "ON_WINDOWS", on_windows)
    camera = opened("usb:0", latency_ms=0)
    for stall_s in (0, 0.08, 0, 0.08):
        webcam.reads.clear()
        time.sleep(stall_s)
        threading.Timer(0.005, webcam.reads.set).start()
        asked = now()
        pixels = camera.take(PATIENCE_S).pixels
        assert webcam.exposed_at(number_in(pixels)) >= asked
    assert tuple(pixels[-1, 0]) == (255, 0, 0)


def test_frames_that_the_driver_dropped_leave_a_gap(webcam, opened):
    camera = opened("usb:0", trigger="continuous")
    time.sleep(0.1)
    webcam.reads.clear()
    time.sleep(0.1)
    webcam.reads.set()
    got = frames(camera, 25)
    true_steps = steps(number_in(frame.pixels) for frame in got)
    assert steps(frame.number for frame in got) == true_steps
    assert max(true_steps) > 1


def test_frames_without_room_leave_a_gap(webcam, opened, monkeypatch):
    monkeypatch.setattr(inbox, "QUEUE_BYTES", 3 * 48 * 192 * 3)
    camera = opened("usb:0", trigger="continuous")
    first = camera.next_frame(PATIENCE_S)
    time.sleep(0.15)
    assert camera.next_frame(PATIENCE_S).number > first.number + 2


def test_an_unplugged_webcam_is_reopened_with_its_settings(webcam, opened):
    camera = opened("usb:0", trigger="continuous", exposure_ms=2.5, width=640, height=480, gain=7)
    assert not problem(camera)
    webcam.plugged_in = False
    told = until(lambda: problem(camera))
    assert told.startswith("usb:0 gives no pictures; check its cable")
    numbers = []
    with pytest.raises(CameraLost, match="gives no pictures"):
        while True:
            numbers.append(camera.next_frame(0.01).number)
    until(lambda: len(webcam.captures) > 2)
    assert problem(camera) == told
    webcam.plugged_in = True
    until(lambda: not problem(camera))
    assert camera.next_frame(PATIENCE_S).number > numbers[-1] + 1
    assert not webcam.captures[0].opened
    values = webcam.captures[-1].values
    assert (values[cv2.CAP_PROP_EXPOSURE], values[cv2.CAP_PROP_GAIN]) == (25, 7)
    assert values[cv2.CAP_PROP_FRAME_WIDTH] == 640


def test_a_hung_read_is_a_lost_camera_and_does_not_hold_up_leaving(webcam, opened, monkeypatch):
    for name, value in {"SILENT_S": 0.1, "OPEN_S": 0.1, "CLOSE_S": 0.01, "MOST_HUNG": 2}.items():
        monkeypatch.setattr(kept_open, name, value)
    with open_camera(CameraSettings(camera="usb:0")) as camera:
        until(lambda: not problem(camera))
        webcam.reads.clear()
        with pytest.raises(CameraLost, match="gives no pictures"):
            camera.take(PATIENCE_S)
        until(lambda: "hangs; restart" in problem(camera))
        webcam.reads.set()
        until(lambda: not problem(camera))
        webcam.reads.clear()
        time.sleep(0.03)
        leaving = now()
    assert now() - leaving < 1
    assert problem(camera) == "usb:0 is closed"


def test_a_frozen_stream_is_a_lost_camera(webcam, opened, monkeypatch):
    monkeypatch.setattr(capture, "MOST_BACKLOG_S", 0.2)
    camera = opened("usb:0")
    stuck_at = webcam.exposed_at(webcam.newest())
    monkeypatch.setattr(webcam, "exposed_at", lambda number: stuck_at)
    with pytest.raises(CameraLost, match="do not keep pace"):
        camera.take(PATIENCE_S)


@pytest.mark.parametrize(
    ("on_windows", "keys", "said"),
    [
        (False, {"exposure_ms": 900}, "`exposure_ms` 900; it takes 0.1 to 500"),
        (False, {"gain": 101}, "`gain` 101; it takes 0 to 100"),
        (False, {"width": 1920, "height": 720}, "`height` 720; it offers 1280 and 720"),
        (False, {"frame_rate": 60}, "`frame_rate` 60; it offers 30"),
        (False, {"pixel_format": "MJPG"}, '`pixel_format` "MJPG"'),
        (True, {"exposure_ms": 5}, "`exposure_ms` 5; the nearest that it takes is 3.91"),
        (True, {"exposure_ms": 3.91}, ""),
    ],
)
def test_what_a_webcam_does_not_take_is_told(webcam, opened, monkeypatch, on_windows, keys, said):
    monkeypatch.setattr(usb, "ON_WINDOWS", on_windows)
    told = problem(opened("usb:0", **keys))
    assert said in told
    assert bool(said) == bool(told)


def test_an_unforeseen_error_is_a_problem_without_its_words(opened, monkeypatch):
    def fail(address, *_):
        raise cv2.error(address)

    monkeypatch.setattr(cv2, "VideoCapture", fail)
    told = problem(opened("rtsp://me:s3cret@127.0.0.1/a"))
    assert told == "the driver of rtsp://127.0.0.1 failed with error"


def test_the_simulated_camera_runs_freely(viky, opened):
    keys = {"width": 200, "height": 120, "frame_rate": 100, "features": {"BouncingBallSize": 9}}
    camera = opened("genicam:0", cti=viky, trigger="continuous", **keys)
    got = frames(camera, 5)
    assert steps(frame.number for frame in got) == [1] * 4
    assert got[0].pixels.shape == (120, 200, 3)
    assert got[0].pixels.mean(axis=(0, 1)).argmax() == 0, "this one's ball is red"
    assert not np.array_equal(got[0].pixels, got[-1].pixels)


def test_a_camera_without_a_software_trigger_skips_the_frames_under_way(viky, opened, monkeypatch):
    monkeypatch.setenv(PATH_VARIABLE, str(viky.parent))
    camera = opened("genicam:1", pixel_format="Mono8", features={"ChunkModeActive": False})
    first, second = camera.take(PATIENCE_S), camera.take(PATIENCE_S)
    assert first.pixels.shape == (400, 400)
    assert second.number > first.number + timing.FRAMES_UNDER_WAY


@pytest.mark.parametrize(
    ("serial", "keys", "said"),
    [
        (9, {}, "genicam:9 gives no pictures; check its power"),
        (0, {"width": 5000}, "`width`; it takes 100 to 800 in steps of 1"),
        (0, {"pixel_format": "BayerRG8"}, "`pixel_format`; it takes RGBa8, Mono8"),
        (0, {"exposure_ms": 2}, "`exposure_ms`; it has no feature ExposureTime"),
        (0, {"features": {"AspectRatio": 2}}, "its AspectRatio cannot be changed"),
        (0, {"features": {"BouncingBallSize": 2.5}}, "in `features`; it takes 1 to 40"),
        (0, {"features": {"FancyBallOperation": 1}}, "it is a command"),
        (0, {"trigger": "camera"}, "has no trigger input"),
    ],
)
def test_what_the_simulated_camera_does_not_take_is_told(viky, opened, serial, keys, said):
    assert said in problem(opened(f"genicam:{serial}", cti=viky, **keys))


def test_the_simulated_camera_is_reopened_after_a_silence(viky, opened, monkeypatch):
    import_harvesters()
    with monkeypatch.context() as hasty:
        hasty.setattr("flawscope.station.sources.cameras.gentl.SILENT_S", 0.001)
        camera = opened("genicam:0", cti=viky, trigger="continuous", width=320)
        assert "gives no pictures" in problem(camera)
    assert camera.next_frame(PATIENCE_S).pixels.shape == (400, 320, 3)


def test_reopening_keeps_no_node_map(viky):
    import_harvesters()
    from flawscope.station.sources.cameras.gentl import connect_genicam

    with connect_genicam(CameraSettings(camera="genicam:0", cti=viky)) as connection:
        node_map = weakref.ref(connection._nodes)
    del connection
    gc.collect()
    assert node_map() is None


def test_a_missing_or_wrong_driver_is_told(viky, opened, monkeypatch):
    monkeypatch.delenv(PATH_VARIABLE, raising=False)
    with pytest.raises(FlawscopeError, match="with `cti`"):
        opened("genicam:0")
    assert "cannot be loaded" in problem(opened("genicam:0", cti=Path(__file__)))


def test_a_late_answer_is_not_taken_for_the_next_trigger(triggered, opened):
    camera = opened("genicam:42")
    triggered.delay_s = 0.15
    with pytest.raises(CameraLost, match="no new picture"):
        camera.take(0.05)
    for _ in range(3):
        asked = now()
        assert triggered.exposed_at[number_in(camera.take(PATIENCE_S).pixels)] >= asked
        triggered.delay_s = 0.005
    assert len(triggered.exposed_at) == 6, "one left over, one as a test, and one for each take"


def test_a_camera_that_ignores_its_trigger_or_runs_on_is_lost(triggered, opened, monkeypatch):
    monkeypatch.setattr("flawscope.station.sources.cameras.gentl.SILENT_S", 0.2)
    camera = opened("genicam:42")
    triggered.nodes.TriggerMode.value = "Off"
    with pytest.raises(CameraLost, match="gives no pictures"):
        camera.take(PATIENCE_S)
    until(lambda: not problem(camera))
    triggered.expose()
    assert "not asked for" in until(lambda: problem(camera))


def test_incomplete_frames_are_no_pictures_and_many_are_a_fault(triggered, opened):
    camera = opened("genicam:42")
    triggered.incomplete = 1000
    for _ in range(kept_open.MOST_SPOILT):
        assert not problem(camera)
        with pytest.raises(FlawscopeError, match="only part of a picture"):
            camera.take(PATIENCE_S)
    assert "packet size" in problem(camera)
    triggered.incomplete = 0
    until(lambda: not problem(camera))


def test_a_camera_waits_for_its_own_trigger_and_is_missed_meanwhile(triggered, opened, monkeypatch):
    monkeypatch.setattr("flawscope.station.sources.cameras.gentl.SILENT_S", 0.02)
    keys = {"exposure_ms": 1.5, "gain": 30.0, "width": 192, "features": {"OffsetX": 48}}
    camera = opened("genicam:42", trigger="camera", trigger_line="Line2", **keys)
    assert camera.next_frame(PATIENCE_S).number == 1
    assert camera.next_frame(0.1) is None
    triggered.incomplete = 1
    for arrives in (True, True, False, True):
        triggered.expose(arrives=arrives)
    with pytest.raises(PictureError, match="only part"):
        camera.next_frame(PATIENCE_S)
    assert [(f.number, number_in(f.pixels)) for f in frames(camera, 2)] == [(3, 3), (5, 5)]
    triggered.plugged_in = False
    assert "gives no pictures" in until(lambda: problem(camera))
    triggered.plugged_in = True
    assert camera.next_frame(PATIENCE_S).number > 6
    wanted = {
        "TriggerSelector": "FrameStart",
        "TriggerSource": "Line2",
        "TriggerMode": "On",
        "ExposureAuto": "Off",
        "ExposureTime": 1500,
        "GainRaw": 30,
        "OffsetX": 48,
    }
    assert {name: triggered.nodes.get_node(name).value for name in wanted} == wanted


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"exposure_ms": 500}, "`exposure_ms`; it takes 0.02 to 100"),
        ({"width": 100}, "`width`; it takes 16 to 240 in steps of 16"),
        ({"width": 224}, "does not take `width`"),
        ({"trigger": "camera"}, "needs `trigger_line`; it takes Software, Line1, Line2"),
        ({"trigger": "camera", "trigger_line": "Line7"}, "`trigger_line`; it takes"),
    ],
)
def test_what_a_triggered_camera_does_not_take_is_told(triggered, opened, keys, said):
    triggered.widest = 208
    assert said in problem(opened("genicam:42", **keys))


def test_frames_that_a_decoder_may_have_filled_in_are_held_back():
    decoder = SimpleNamespace()
    stream, given = WholeFrames(decoder, decoder), []
    for number, kind in enumerate("PPIPPPPIPP"):
        shot = Shot(np.array(number), 0, lost_before=int(number == 5))
        decoder.read, decoder.get = lambda _, shot=shot: shot, lambda _, kind=kind: ord(kind)
        given.append(stream.read(0))
    assert given.pop(0) is None
    assert [int(shot.pixels) for shot in given if shot.pixels is not None] == [2, 3, 7, 8]
    assert [number for number, shot in enumerate(given) if shot.spoilt] == [4, 5, 6]


@pytest.fixture(scope="module")
def network_camera(tmp_path_factory):
    with NetworkCamera(tmp_path_factory.mktemp("rtsp")) as rig:
        yield rig


@pytest.mark.skipif(sys.platform == "win32", reason="the server is paused by a signal")
def test_a_stream_gives_fresh_frames_even_from_behind_a_backlog(network_camera, opened):
    camera = opened(network_camera.url, latency_ms=100)
    until(lambda: not problem(camera))
    server = network_camera.server
    for stall_s in (0, 0.5):
        server.send_signal(signal.SIGSTOP)
        time.sleep(stall_s)
        asked = now()
        # The backlog comes out later than the latency alone would cover.
        threading.Timer(stall_s / 2, server.send_signal, [signal.SIGCONT]).start()
        assert network_camera.exposed_at[number_in(camera.take(PATIENCE_S).pixels)] >= asked


def test_a_stream_is_reopened_when_its_server_is_back(network_camera, opened, capfd):
    camera = opened(network_camera.url, trigger="continuous")
    until(lambda: not problem(camera))
    before = frames(camera, 10)
    assert steps(frame.number for frame in before) == [1] * 9
    assert steps(number_in(frame.pixels) for frame in before) == [1] * 9
    network_camera.kill()
    with pytest.raises(CameraLost, match=f"^rtsp://127.0.0.1:{network_camera.port} gives no"):
        while True:
            before.append(camera.next_frame(0.1) or before[-1])
    network_camera.start()
    # Under Wine, FFmpeg does not notice that a connection is refused, and waits its whole time.
    until(lambda: not problem(camera), 2 * OPEN_TIMEOUT_S)
    after = camera.next_frame(PATIENCE_S)
    assert after.number > before[-1].number + 1
    assert number_in(after.pixels) > number_in(before[-1].pixels)
    assert network_camera.PASSWORD not in "".join(capfd.readouterr())


def test_the_list_can_be_pasted_into_a_station_file(webcam, viky, capsys):
    cameras(viky)
    listed = [tomllib.loads(block) for block in capsys.readouterr().out.strip().split("\n\n")]
    assert listed == [
        {"camera": "usb:0"},
        *({"camera": f"genicam:{serial}", "cti": viky.as_posix()} for serial in range(3)),
    ]


def test_an_empty_list_says_what_to_do(webcam, viky, capsys, monkeypatch):
    monkeypatch.delenv(PATH_VARIABLE, raising=False)
    webcam.plugged_in = False
    cameras()
    out, err = capsys.readouterr()
    assert not out
    assert "No camera was found" in err
    assert "name its .cti file with --cti" in err
    with pytest.raises(FlawscopeError, match="cannot be loaded"):
        cameras(Path(__file__))


def test_settings_and_help_import_no_driver():
    code = (
        "import sys, flawscope.cli.cameras, flawscope.station.sources.cameras.settings;"
        "sys.exit(bool({'cv2', 'harvesters', 'genicam'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
