import json
import os
import subprocess
import sys
import threading
import time

import httpx
import paho.mqtt.client as paho
import pytest
from helpers import free_port, logged, needs_program, png, save, wait_for

from flawscope.demo.parts import generate_weld
from flawscope.line import mqtt, watch
from flawscope.line.shift import Shift

FLAWSCOPE = (sys.executable, "-m", "flawscope")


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
    monkeypatch.setattr(watch, "PATIENCE_S", 2.5)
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
            shift.inspect("welds", watch.Encoded("a.png", png(generate_weld(seed)[0])))
        assert "outbox is full" in shift.problems()[0]
    assert len(logged(tmp_path, "SELECT * FROM outbox")) == 3


def test_a_cluster_that_loses_a_worker(start, cli, tmp_path, weld_model):
    folder, port = write_many(tmp_path / "in", 400), free_port()
    address, quiet = f"tcp://127.0.0.1:{port}", {"stderr": subprocess.DEVNULL}
    dask = (sys.executable, "-m", "dask")
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    start(*dask, "scheduler", "--port", port, *local, **quiet)
    workers = [
        start(*dask, "worker", address, "--nthreads", 1, "--no-nanny", *local, **quiet)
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
