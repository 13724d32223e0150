"""From a source, through the log, to a PLC: each trigger gets one result, and no fault a pass."""

import shutil
import threading
import time
from contextlib import ExitStack

import numpy as np
import pytest
from helpers import client_of, latest, logged, png, save, wait_for
from plc_clients import connect

import flawscope
from flawscope.core.frames import Frame
from flawscope.demo.belt import Belt, belt_frames, varying_speeds
from flawscope.demo.boards import Flaw, generate_board
from flawscope.demo.parts import generate_weld
from flawscope.parts.inspector import PartInspector
from flawscope.station.errors import Unavailable
from flawscope.station.file import read_station_file
from flawscope.station.line import Line
from flawscope.station.log import database
from flawscope.station.outputs.plc import results_queue
from flawscope.station.sources.cameras import kept_open
from flawscope.station.sources.cameras.recorded import Replay
from flawscope.station.station import Station

PASS, REVIEW, FAIL, NOT_JUDGED, GRADED, FOUND = range(1, 7)
CODES = {"pass": PASS, "review": REVIEW, "fail": FAIL}
MODBUS = "[plc]\nmodbus = 0\n"


class Running:
    def __init__(self, stack, file):
        self.results = []
        self.station = stack.enter_context(Station(read_station_file(file)))
        self.line = stack.enter_context(Line(self.station, self.results.append))
        urls = self.line.plc.urls if self.line.plc else {}
        self.clients = [stack.enter_context(connect(url)) for url in urls.values()]
        self.line.start()

    @property
    def plc(self):
        return self.clients[0]

    def rows(self):
        return logged(self.station.settings.log, "SELECT * FROM results ORDER BY number")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(results_queue, "FAULT_HOLD_S", 0.05)
    monkeypatch.setattr(kept_open, "REOPEN_AFTER_S", 0.02)
    with ExitStack() as stack:

        def begin(text):
            (tmp_path / "station.toml").write_text(text)
            return Running(stack, tmp_path / "station.toml")

        yield begin


@pytest.fixture
def replaying(run, tmp_path, weld_model):
    """A station whose every trigger takes the same good weld, unless more pictures are added."""
    save(generate_weld(3)[0], tmp_path / "pictures" / "1.png")

    def begin(more=""):
        running = run(f"model = '{weld_model}'\n[source]\nreplay = 'pictures'\n{MODBUS}{more}")
        running.plc.wait_for(ready=True)
        return running

    return begin


def test_both_protocols_give_what_inspect_gives(replaying, tmp_path, welds, weld_model):
    shutil.copytree(welds / "val" / "pore", tmp_path / "pictures", dirs_exist_ok=True)
    files = sorted((tmp_path / "pictures").iterdir(), key=lambda file: int(file.stem))
    wanted = [flawscope.load(weld_model).inspect(file) for file in files] * 2
    assert {"pass", "fail"} <= {result.outcome for result in wanted}
    running = replaying("opcua = 0")
    seen = [running.clients[n % 2].cycle(part_number=70_000 + n) for n in range(len(wanted))]
    assert [(s.number, s.part_number, s.outcome, s.passed, s.fault) for s in seen] == [
        (n + 1, 70_000 + n, CODES[result.outcome], result.outcome == "pass", False)
        for n, result in enumerate(wanted)
    ]
    wait_for(lambda: len(running.results) == len(wanted))
    assert running.results == wanted
    assert [row["part_id"] for row in running.rows()] == [str(s.part_number) for s in seen]


def test_an_unreadable_or_vanished_picture_is_not_judged(replaying, tmp_path):
    (tmp_path / "pictures" / "2.png").write_bytes(png(generate_weld(3)[0])[:3000])
    gone = save(generate_weld(3)[0], tmp_path / "pictures" / "3.png")
    running = replaying()
    gone.unlink()
    seen = [running.plc.cycle() for _ in range(4)]
    assert [(s.outcome, s.passed) for s in seen] == [
        (PASS, True),
        *[(NOT_JUDGED, False)] * 2,
        (PASS, True),
    ]
    assert [row["outcome"] for row in running.rows()][1:3] == ["not_judged"] * 2


def test_a_disk_that_fills_during_an_inspection_shows_no_pass(replaying, monkeypatch):
    running, judge = replaying(), PartInspector._judge

    def fill_the_disk(*arguments):
        monkeypatch.setattr(database, "LEAST_FREE_BYTES", 2**70)
        return judge(*arguments)

    monkeypatch.setattr(PartInspector, "_judge", fill_the_disk)
    seen = running.plc.cycle()
    assert (seen.outcome, seen.passed, seen.ready, seen.fault) == (NOT_JUDGED, False, False, True)
    [row] = running.rows()
    assert row["outcome"] == "not_judged"
    assert "is full" in row["result"]
    monkeypatch.undo()
    running.plc.wait_for(ready=True, fault=False)
    assert running.plc.cycle().passed


def test_a_result_that_cannot_be_logged_is_no_pass(replaying, caplog, monkeypatch):
    # Housekeeping must not be first to find the log full: no trigger would then be taken.
    monkeypatch.setattr("flawscope.station.housekeeping._TICK_S", 600)
    running = replaying()
    log = running.station.log
    [(pages,)] = log.read("PRAGMA page_count")
    log.read(f"PRAGMA max_page_count = {pages}")  # SQLite now fails as on a full disk
    seen = [running.plc.cycle()]
    while seen[-1].passed:
        seen.append(running.plc.cycle())
    assert len(running.rows()) == len(seen) - 1
    assert (seen[-1].outcome, seen[-1].ready, seen[-1].fault) == (NOT_JUDGED, False, True)
    assert "has no result" in caplog.text
    log.read("PRAGMA max_page_count = 1000000")
    running.plc.wait_for(ready=True, fault=False)
    assert running.plc.cycle().passed


def test_a_late_result_is_not_judged_in_the_log_too(replaying, monkeypatch):
    running, judge, is_late = replaying("deadline = 0.5"), PartInspector._judge, threading.Event()
    with monkeypatch.context() as slowed:
        slowed.setattr(PartInspector, "_judge", lambda *given: is_late.wait() and judge(*given))
        running.plc.trigger()
        running.plc.trigger()
        assert [running.plc.take().outcome for _ in range(2)] == [NOT_JUDGED] * 2
        is_late.set()
        wait_for(lambda: len(running.results) == 2)
    assert all("deadline" in result.error for result in running.results)
    assert running.plc.cycle().passed


def test_a_picture_is_taken_at_its_trigger_while_another_is_inspected(
    replaying, monkeypatch, tmp_path
):
    second = save(generate_weld(900, "spatter")[0], tmp_path / "pictures" / "2.png")
    running, judge, may_go_on = replaying(), PartInspector._judge, threading.Event()
    taken, take = [], Replay.take
    monkeypatch.setattr(Replay, "take", lambda *given: taken.append(take(*given)) or taken[-1])
    monkeypatch.setattr(PartInspector, "_judge", lambda *given: may_go_on.wait() and judge(*given))
    try:
        running.plc.trigger()
        running.plc.trigger()
        wait_for(lambda: len(taken) == 2, 5)
        save(generate_weld(3)[0], second)  # a good part has come into view meanwhile
    finally:
        may_go_on.set()
    assert [running.plc.take().outcome for _ in range(2)] == [PASS, FAIL]


def test_a_trigger_that_waited_for_a_change_gets_no_late_picture(run, webcam, monkeypatch):
    monkeypatch.setattr("flawscope.station.sources.triggered._LATEST_START_S", 0.2)
    running = run(f"[source]\ncamera = 'usb:0'\ntrigger = 'plc'\n{MODBUS}")
    running.plc.wait_for(ready=True)
    with running.station.paused():
        running.plc.trigger()
        time.sleep(0.3)
    assert running.plc.take().outcome == NOT_JUDGED
    assert "late" in wait_for(lambda: running.results)[0].why_not_judged


def test_a_change_while_the_folder_is_away_does_not_stop_the_source(run, tmp_path, weld_model):
    (tmp_path / "in").mkdir()
    running = run(f"model = '{weld_model}'\n[source]\nfolder = 'in'")
    client = client_of(running.station)
    (tmp_path / "in").rmdir()
    with running.station.paused():
        pass
    save(generate_weld(3)[0], tmp_path / "in" / "1.png")
    assert wait_for(lambda: running.results, 10)[0].outcome == "pass"
    counted = f'flawscope_results_total{{model="{running.station.line_model}",outcome="pass"}} 1'
    assert counted in client.get("/metrics").text


def test_another_version_follows_the_belt_itself(run, tmp_path, own_welds, monkeypatch):
    followed_by, follow = [], PartInspector.follow

    def noted(model, *given, **more):
        followed_by.append(model.digest)
        return follow(model, *given, **more)

    monkeypatch.setattr(PartInspector, "follow", noted)
    flawscope.load(own_welds).with_rates(0.05).save(other := tmp_path / "other.flaw")
    film(tmp_path / "belt", [Frame(generate_weld(3)[0], n) for n in range(20)])
    source = "replay = 'belt'\ntrigger = 'continuous'\nframe_rate = 2"
    station = run(f"model = '{own_welds}'\n[source]\n{source}").station
    station.versions[station.line_model].switch(other, "retrained")
    wait_for(lambda: followed_by[-1] == flawscope.load(other).digest, 5)
    assert followed_by[0] != followed_by[-1]


def test_a_plc_that_never_acknowledges_is_told_everywhere_and_recovers(replaying):
    running = replaying("queue = 2")
    for _ in range(3):
        running.plc.trigger()
    running.plc.wait_for(ready=False, fault=True, busy=False, missed=1)
    assert any("not acknowledged" in problem for problem in running.station.problems())
    assert [running.plc.take().number for _ in range(2)] == [1, 2]
    running.plc.wait_for(ready=True, fault=False, valid=False)
    assert running.plc.cycle().number == 4
    assert running.station.problems() == []


def test_a_lost_camera_is_a_fault_until_it_is_back(run, webcam):
    running = run(f"[source]\ncamera = 'usb:0'\nlatency_ms = 5\n{MODBUS}")
    running.plc.wait_for(ready=True)
    assert running.plc.cycle().number == 1
    webcam.plugged_in = False
    running.plc.trigger()
    assert not running.plc.wait_for(ready=False, fault=True, busy=False).passed
    assert any("usb:0 gives no pictures" in problem for problem in running.station.problems())
    running.plc.acknowledge()
    webcam.plugged_in = True
    running.plc.wait_for(ready=True, fault=False)
    assert running.plc.cycle().number == 3
    wait_for(lambda: running.results[-1].image.endswith("-3"))
    assert running.station.picture(latest(running.station.log, "timber")[0])[:2] == b"\xff\xd8"


def test_the_simulated_genicam_camera_gives_a_result_for_each_trigger(run, viky):
    running = run(f"[source]\ncamera = 'genicam:0'\ncti = '{viky}'\n{MODBUS}")
    running.plc.wait_for(ready=True)
    assert [running.plc.cycle()[5:7] for _ in range(2)] == [(1, NOT_JUDGED), (2, NOT_JUDGED)]
    assert {result.status for result in running.results} == {"ok"}


def test_a_frame_that_a_camera_loses_keeps_its_place_among_the_results(run, triggered):
    source = "camera = 'genicam:42'\ntrigger = 'camera'\ntrigger_line = 'Line2'"
    running = run(f"[source]\n{source}\n{MODBUS}")
    assert running.plc.take().number == 1
    triggered.incomplete = 1
    for arrives in (True, True, False, True):
        triggered.expose(arrives=arrives)
    assert [running.plc.take().number for _ in range(4)] == [2, 3, 4, 5]
    wait_for(lambda: len(running.results) == 5)
    assert [result.status for result in running.results] == ["ok", "error", "ok", "error", "ok"]
    assert "lost on the way" in running.results[3].error


def test_cuts_reach_the_saw_and_two_boards_at_once_are_not_judged(run, tmp_path, timber):
    board = generate_board([Flaw("dead_knot", 200, 70, 12, 14)], margin_mm=(14, 14), seed=1).pixels
    save(board, tmp_path / "boards" / "1.png")
    save(np.hstack([board, board]), tmp_path / "boards" / "2.png")
    (tmp_path / "cuts.csv").write_text("name,length_mm,price\nlong,900,9\nblock,100,1\n")
    options = {"mm_per_px": 0.5, "rules": "appearance", "products": tmp_path / "cuts.csv"}
    wanted = timber.inspect(board, **options)
    keys = "mm_per_px = 0.5\nrules = 'appearance'\nproducts = 'cuts.csv'"
    running = run(f"{keys}\n[source]\nreplay = 'boards'\n{MODBUS}")
    running.plc.wait_for(ready=True)
    one, two = running.plc.cycle(), running.plc.cycle()
    grades = running.station.settings.options.rules.grades
    assert (one.outcome, one.passed, grades[one.grade - 1]) == (GRADED, True, wanted.grade)
    assert len(wanted.pieces) >= 2
    assert one.pieces == [(round(10 * p.start_mm), round(10 * p.end_mm), 2) for p in wanted.pieces]
    assert (two.outcome, two.pieces) == (NOT_JUDGED, [])
    assert "one at a time" in running.rows()[1]["result"]


def test_a_folders_backlog_is_logged_but_kept_from_the_plc(run, tmp_path, weld_model):
    save(generate_weld(3)[0], tmp_path / "in" / "old.png")
    time.sleep(0.02)
    running = run(f"model = '{weld_model}'\n[source]\nfolder = 'in'\n{MODBUS}")
    wait_for(lambda: running.results)
    assert not running.plc.read().valid
    save(generate_weld(900, "spatter")[0], tmp_path / "in" / "new.png")
    assert running.plc.take()[5:7] == (1, FAIL)


def test_a_file_that_is_arriving_during_a_change_does_not_keep_the_plc_waiting(
    run, tmp_path, weld_model
):
    (tmp_path / "in").mkdir()
    running = run(f"model = '{weld_model}'\n[source]\nfolder = 'in'\n{MODBUS}deadline = 60")
    running.plc.wait_for(ready=True)
    time.sleep(0.1)  # what is older than the start is backlog
    (tmp_path / "in" / "1.png").write_bytes(png(generate_weld(3)[0])[:3000])
    running.plc.wait_for(busy=True)
    with running.station.paused():
        seen = running.plc.read()
    assert (seen.busy, seen.number, seen.outcome) == (False, 1, NOT_JUDGED)


def test_a_folders_results_reach_the_plc_in_the_order_of_arrival(run, tmp_path, weld_model):
    folder, good, bad = (
        tmp_path / "in",
        png(generate_weld(3)[0]),
        png(generate_weld(900, "spatter")[0]),
    )
    folder.mkdir()
    running = run(f"model = '{weld_model}'\n[source]\nfolder = 'in'\n{MODBUS}")
    (folder / "1.png").write_bytes(bad[:3000])
    running.plc.wait_for(busy=True)
    (folder / "2.png").write_bytes(good)
    wait_for(lambda: running.results)
    assert not running.plc.read().valid
    (folder / "1.png").write_bytes(bad)
    assert [running.plc.take()[5:7] for _ in range(2)] == [(1, FAIL), (2, PASS)]

    (folder / "3.png").write_bytes(good[:3000])
    running.plc.wait_for(busy=True)
    (folder / "3.png").unlink()
    assert running.plc.take()[5:7] == (3, NOT_JUDGED)
    (folder / "2.png").write_bytes(good)
    assert running.plc.take()[5:7] == (4, NOT_JUDGED)

    away = folder.rename(tmp_path / "away")
    running.plc.wait_for(fault=True)
    (away / "4.png").write_bytes(png(generate_weld(4)[0]))
    time.sleep(0.1)
    away.rename(folder)
    wait_for(lambda: len(running.results) == 3)
    assert not running.plc.wait_for(ready=True).valid


def test_a_folders_result_that_the_plc_did_not_get_is_no_pass_in_the_log(run, tmp_path, weld_model):
    (folder := tmp_path / "in").mkdir()
    running = run(f"model = '{weld_model}'\n[source]\nfolder = 'in'\n{MODBUS}queue = 2")
    running.plc.wait_for(ready=True)
    for count in (1, 2, 3):
        save(generate_weld(3)[0], folder / f"{count}.png")
        wait_for(lambda count=count: len(running.results) == count)
    assert [row["outcome"] for row in running.rows()] == ["pass", "pass", "not_judged"]
    assert "queue was full" in running.results[2].error


@pytest.mark.parametrize(
    ("products", "outcome"), [("", GRADED), ("products = 'p.csv'", NOT_JUDGED)]
)
def test_a_board_with_an_end_out_of_view_is_marked_and_never_sawn(run, tmp_path, products, outcome):
    whole = generate_board([], margin_mm=(14, 30)).pixels
    save(whole, tmp_path / "pictures" / "1.png")
    save(whole[:600], tmp_path / "pictures" / "2.png")
    (tmp_path / "p.csv").write_text("name,length_mm,price\nblock,100,1")
    settings = f"mm_per_px = 0.5\nrules = 'appearance'\n{products}\n[source]\nreplay = 'pictures'"
    running = run(f"{settings}\n{MODBUS}opcua = 'opc.tcp://127.0.0.1:0'")
    running.plc.wait_for(ready=True)

    def cycle():
        running.plc.trigger()
        for client in running.clients:
            client.wait_for_valid()
        marks = [client.end_out_of_view() for client in running.clients]
        seen = running.plc.take()
        for client in running.clients:
            client.wait_for(valid=False)
        return seen.outcome, bool(seen.pieces), marks

    assert cycle() == (GRADED, bool(products), [False, False])
    assert cycle() == (outcome, False, [outcome == GRADED] * 2)
    assert running.rows()[1]["outcome"] == ("not_judged" if products else "graded")


def test_a_recording_that_has_ended_leaves_its_results_for_the_plc(run, tmp_path, weld_model):
    save(generate_weld(3)[0], tmp_path / "pictures" / "1.png")
    source = "replay = 'pictures'\ntrigger = 'camera'\nframe_rate = 100"
    running = run(f"model = '{weld_model}'\n[source]\n{source}\n{MODBUS}")
    running.plc.wait_for(ready=False, valid=True)
    assert running.plc.take().passed
    assert running.station.problems() == ["the recording has ended, so no more pictures come"]


def test_a_crash_of_the_source_answers_its_trigger_and_ends_the_line(tmp_path, monkeypatch):
    save(generate_weld(3)[0], tmp_path / "pictures" / "1.png")
    (tmp_path / "station.toml").write_text(f"[source]\nreplay = 'pictures'\n{MODBUS}")
    monkeypatch.setattr(Station, "record", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError), ExitStack() as stack:
        running = Running(stack, tmp_path / "station.toml")
        running.plc.wait_for(ready=True)
        assert running.plc.cycle().outcome == NOT_JUDGED
        assert running.line.stop.wait(10)
        assert running.plc.read().fault


def test_a_model_that_cannot_be_used_gives_no_pass(replaying, monkeypatch):
    running = replaying()

    def refuse(_):
        raise Unavailable("the version in use is refused here")

    monkeypatch.setattr("flawscope.station.versions.ModelVersions.in_use", refuse)
    assert running.plc.cycle().outcome == NOT_JUDGED
    assert "refused here" in running.rows()[0]["result"]


def film(folder, frames):
    for frame in frames:
        save(frame.pixels, folder / f"{frame.number}.bmp")


def test_each_board_on_a_belt_reaches_the_plc_once(run, tmp_path):
    boards = [
        generate_board(flaws, length_mm=length, mm_per_px=(1, 1), margin_mm=(0, 0)).pixels
        for flaws, length in (([], 500), ([Flaw("dead_knot", 300, 70, 30, 34)], 620))
    ]
    belt = Belt(size=(320, 200), gap=150)
    film(tmp_path / "belt", belt_frames(boards, varying_speeds(30), belt))
    source = "replay = 'belt'\ntrigger = 'continuous'\nframe_rate = 1000"
    running = run(f"mm_per_px = 1\nrules = 'clear'\n[source]\n{source}\n{MODBUS}")
    seen = [running.plc.take() for _ in boards]
    assert [(s.number, s.outcome, s.passed) for s in seen] == [
        (1, GRADED, True),
        (2, GRADED, False),
    ]
    assert [s.length / 10 for s in seen] == pytest.approx([500, 620], rel=0.02)
    assert not running.plc.wait_for(ready=False).valid


def test_a_board_with_an_unreadable_frame_is_not_judged(run, tmp_path):
    board = generate_board([], length_mm=600, mm_per_px=(1, 1), margin_mm=(0, 0)).pixels
    film(tmp_path / "belt", belt_frames([board], varying_speeds(30), Belt(size=(320, 200))))
    (tmp_path / "belt" / "16.bmp").write_text("spoilt")
    source = "replay = 'belt'\ntrigger = 'continuous'\nframe_rate = 1000"
    running = run(f"mm_per_px = 1\nrules = 'clear'\n[source]\n{source}")
    assert running.line.stop.wait(30)
    assert {result.outcome for result in running.results} == {"not_judged"}
    assert any("16.bmp" in result.why_not_judged for result in running.results)


def test_frames_that_cannot_be_followed_are_one_problem(run, tmp_path):
    film(tmp_path / "belt", [Frame(np.full((12, 300), 99, np.uint8), n) for n in range(100)])
    running = run(f"[source]\nreplay = 'belt'\ntrigger = 'continuous'\n{MODBUS}")
    running.plc.wait_for(ready=False, fault=True)
    [problem] = wait_for(running.station.problems)
    assert "line_scan" in problem
    assert running.results == []
