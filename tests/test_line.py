import json
import multiprocessing
import os
import subprocess
import sys
import threading
import time

import httpx
import numpy as np
import paho.mqtt.client as paho
import pytest
from helpers import free_port, logged, needs_program, png, save, wait_for

import flawscope
from flawscope.batch.job import Station
from flawscope.batch.processes import with_helpers
from flawscope.batch.run import Job
from flawscope.boards.geometry.joining import Grouping
from flawscope.demo.parts import generate_weld
from flawscope.io.folders import find_pictures
from flawscope.io.images import Encoded
from flawscope.station.outputs import mqtt
from flawscope.station.sources import arrivals
from flawscope.station.sources import folder as watch
from flawscope.station.station import Shift

FLAWSCOPE = (sys.executable, "-m", "flawscope")
DASK = (sys.executable, "-m", "dask")
LOCAL = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def write_many(folder, count):
    folder.mkdir()
    pixels = generate_weld(0, size=(96, 64))[0]
    for i in range(count):
        pixels[0, :2] = divmod(i, 256)
        (folder / f"{i}.png").write_bytes(png(pixels))
    return folder


def test_watch_survives_being_killed(start, tmp_path, weld_model):
    folder, log = write_many(tmp_path / "in", 2000), tmp_path / "flawscope-log"
    for enough in (300, 1100, 2000):
        process = start(
            *FLAWSCOPE,
            "watch",
            folder,
            "--model",
            weld_model,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        process.stderr.readline()
        wait_for(lambda enough=enough: len(logged(log, "SELECT id FROM results")) >= enough, 120)
        process.kill()
        process.wait()
        assert enough == 2000 or len(logged(log)) < 2000
    assert sorted(int(row["part_id"]) for row in logged(log)) == list(range(2000))


@pytest.fixture
def watched(tmp_path, weld_model, monkeypatch):
    monkeypatch.setattr(arrivals, "PATIENCE_S", 2.5)
    monkeypatch.setattr(watch, "RESCAN_S", 0.3)
    (tmp_path / "in").mkdir()
    stop, results = threading.Event(), []
    with Shift([str(weld_model)], {}, folder=tmp_path, sender="watch") as shift:
        watcher = watch.Watcher(shift, tmp_path / "in", results.append)
        thread = threading.Thread(target=watcher.run, args=[stop])
        yield thread, tmp_path / "in", results
        stop.set()
        thread.join()


@pytest.mark.parametrize("events", [True, False])
def test_watch_waits_for_whole_files_and_sees_names_reused(watched, monkeypatch, events):
    thread, folder, results = watched
    if not events:
        monkeypatch.setattr(watch.Watcher, "_is_ours", lambda *_: False)
    thread.start()
    first, second = (png(generate_weld(900, flaw)[0]) for flaw in (None, "spatter"))
    for part in (first[:2000], first[:-10], first):
        assert not results
        (folder / "a.png").write_bytes(part)
        time.sleep(0.7)
    wait_for(lambda: results)
    os.utime(folder / "a.png")
    (folder / "notes.txt").write_text("x")
    (folder / "bad.jpg").write_text("x")
    wait_for(lambda: len(results) == 2)
    (folder / "a.png").write_bytes(second)
    wait_for(lambda: len(results) == 3)
    assert [result.status for result in results] == ["ok", "error", "ok"]
    assert results[2].verdict == "fail"


def test_watch_joins_frames_and_faces(tmp_path, board, cli, monkeypatch):
    monkeypatch.setattr(arrivals, "PATIENCE_S", 1.5)
    folder, stop, results = tmp_path / "in", threading.Event(), []
    folder.mkdir()
    join, faces = r"(.*)_\d+", r"(b\d+)_"
    options = {"mm_per_px": (0.5, 0.5), "rules": "appearance"}
    frames = np.array_split(board.pixels, 2)  # the cut runs through a knot
    with Shift(
        ["timber"], options, folder=tmp_path, sender="watch", grouping=Grouping(join, faces)
    ) as shift:
        thread = threading.Thread(
            target=watch.Watcher(shift, folder, results.append, 1).run, args=[stop]
        )
        thread.start()
        try:
            for face in ("top", "back"):
                for number, frame in enumerate(frames, 1):
                    (folder / f"b1_{face}_{number}.png").write_bytes(png(frame))
                    time.sleep(0.2)
            wait_for(lambda: len(results) == 2)
            flags = ("--join", join, "--faces", faces, "--mm-per-px", 0.5, "--rules", "appearance")
            batch = cli("boards", "inspect", folder, "--jsonl", *flags).lines
            assert [result.to_dict() for result in results] == batch
            assert [(len(r.defects), r.faces, bool(r.grade)) for r in results] == [(3, 2, True)] * 2

            (folder / "b1_top_1.png").write_bytes(png(frames[1]))
            (folder / "other.png").write_bytes(png(frames[1]))
            wait_for(lambda: len(results) == 4)
        finally:
            stop.set()
            thread.join()
    causes = " ".join(result.error for result in results[2:])
    assert "overwritten and older" in causes and "does not match the name" in causes
    assert logged(tmp_path)[0]["part_id"] == "b1"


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
    where = {"folder": tmp_path, "sender": "serve", "broker": f"mqtts://127.0.0.1:{port}"}
    with Shift([str(weld_model)], {}, **where) as shift:
        shift.record("welds", shift.examine_one("welds", Encoded("a.png", b"")))
        assert "SSL_CERT_FILE" in wait_for(shift.problems)[0]
        assert shift.publisher.waiting() == 1
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    with Shift([str(weld_model)], {}, **where) as shift:
        wait_for(lambda: not shift.publisher.waiting())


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
    monkeypatch.setattr(mqtt, "FULL_OUTBOX", 2)
    broker = f"mqtt://127.0.0.1:{free_port()}"
    with Shift([str(weld_model)], {}, folder=tmp_path, sender="serve", broker=broker) as shift:
        for seed in range(3):
            picture = Encoded("a.png", png(generate_weld(seed)[0]))
            shift.record("welds", shift.examine_one("welds", picture))
        assert "outbox is full" in shift.problems()[0]
    assert len(logged(tmp_path, "SELECT * FROM outbox")) == 3


def test_a_cluster_that_loses_a_worker(start, cli, tmp_path, weld_model):
    folder, port = write_many(tmp_path / "in", 400), free_port()
    address, quiet = f"tcp://127.0.0.1:{port}", {"stderr": subprocess.DEVNULL}
    start(*DASK, "scheduler", "--port", port, *LOCAL, **quiet)
    workers = [
        start(*DASK, "worker", address, "--nthreads", 1, "--no-nanny", *LOCAL, **quiet)
        for _ in range(2)
    ]
    inspect = ("parts", "inspect", folder, "--model", weld_model, "--jsonl")
    batch = start(
        *FLAWSCOPE, *inspect, "--cluster", address, "--out", "out", stdout=subprocess.PIPE
    )
    lines = [batch.stdout.readline() for _ in range(100)]
    workers[0].kill()
    lines += batch.stdout.readlines()
    assert batch.wait() == 0
    assert [json.loads(line) for line in lines] == cli(*inspect).lines
    assert len(list(tmp_path.glob("out/overlays/*.jpg"))) == 400


def test_a_cluster_reads_relative_paths_and_reports_pictures_that_kill_workers(
    start, cli, tmp_path, weld_model, monkeypatch
):
    from distributed import Future, KilledWorker

    folder, port = write_many(tmp_path / "in", 12), free_port()
    address, quiet = f"tcp://127.0.0.1:{port}", {"stderr": subprocess.DEVNULL}
    start(*DASK, "scheduler", "--port", port, *LOCAL, **quiet)
    start(*DASK, "worker", address, "--nthreads", 1, "--no-nanny", *LOCAL, **quiet)
    monkeypatch.chdir(folder)  # which is not the worker's folder
    result = Future.result

    def dying(self):
        if len(outcome := result(self)) == 4:
            raise KilledWorker(self.key, None, 3)
        return outcome

    monkeypatch.setattr(Future, "result", dying)
    ran = cli("parts", "inspect", ".", "--model", weld_model, "--jsonl", "--cluster", address)
    assert [(line["image"], line["status"]) for line in ran.lines] == [
        (f"{i}.png", "ok" if i < 8 else "error") for i in range(12)
    ]


def test_helper_processes_give_the_same_results_and_may_die(tmp_path, weld_model, monkeypatch):
    folder = write_many(tmp_path / "in", 200)
    station, units = Station(flawscope.load(weld_model)), Grouping()(find_pictures([folder]))
    expected = [Job(station, draw=False)(unit) for unit in units]
    done_here, inspect = [], Station.inspect

    def slowly(self, source):
        done_here.append(source.name)
        time.sleep(0.1 * (not helped))
        return inspect(self, source)

    monkeypatch.setattr(Station, "inspect", slowly)
    monkeypatch.setattr("flawscope.core.threads._chosen", 2)
    results, helped = [], False
    for drawn in with_helpers(Job(station, draw=False), units):
        results.append(drawn)
        if not helped and drawn[0].result.image not in done_here:
            helped = True
            for helper in multiprocessing.active_children():
                helper.kill()
    assert helped
    assert results == expected


def test_resume_does_only_what_is_left(cli, tmp_path, board, monkeypatch):
    from flawscope.boards.inspector import BoardInspector

    for i in range(4):
        save(board.pixels[50 * i :], tmp_path / "in" / f"{i}.png")
    command = (
        "boards",
        "inspect",
        tmp_path / "in",
        "--jsonl",
        "--mm-per-px",
        0.5,
        "--out",
        tmp_path / "out",
    )
    whole, inspect, done = cli(*command).lines, BoardInspector.inspect, []

    def counted(self, picture, **options):
        if picture.name.endswith(stop_at):
            raise KeyboardInterrupt
        done.append(picture.name[-5])
        return inspect(self, picture, **options)

    monkeypatch.setattr(BoardInspector, "inspect", counted)
    stop_at = "2.png"
    assert cli(*command).status != 0
    assert len((tmp_path / "out" / "results.jsonl").read_text().splitlines()) == 4
    time.sleep(0.3)
    stop_at, done[:] = "nothing", []
    os.utime(tmp_path / "in" / "0.png", (1, 1))
    assert cli(*command, "--resume").lines == whole
    assert sorted(done) == ["0", "2", "3"]
