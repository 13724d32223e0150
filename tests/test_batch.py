import json
import multiprocessing
import os
import socket
import subprocess
import sys
import time

from helpers import (
    FLAWSCOPE,
    free_port,
    save,
    wait_for,
    write_many,
)

import flawscope
from flawscope.batch.helper_processes import with_helpers
from flawscope.batch.task import Task
from flawscope.boards.inspector import BoardInspector
from flawscope.boards.options import BoardOptions
from flawscope.core.pictures import Renamed
from flawscope.io.folders import find_pictures
from flawscope.parts.inspector import PartInspector

DASK = (sys.executable, "-m", "dask")
LOCAL = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def is_listening(port):
    """On Windows, a scheduler can take longer to start than a batch waits for one."""
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def test_a_cluster_that_loses_a_worker(start, cli, tmp_path, tiny_weld_model):
    from distributed import Client

    folder, port = write_many(tmp_path / "in", 400), free_port()
    address, quiet = f"tcp://127.0.0.1:{port}", {"stderr": subprocess.DEVNULL}
    start(*DASK, "scheduler", "--port", port, *LOCAL, **quiet)
    workers = [
        start(*DASK, "worker", address, "--nthreads", 1, "--no-nanny", *LOCAL, **quiet)
        for _ in range(2)
    ]
    wait_for(lambda: is_listening(port))
    with Client(address) as client:
        client.wait_for_workers(2, timeout=60)
    inspect = ("parts", "inspect", folder, "--model", tiny_weld_model, "--jsonl")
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
    start, cli, tmp_path, tiny_weld_model, monkeypatch
):
    from distributed import Future, KilledWorker

    folder, port = write_many(tmp_path / "in", 12), free_port()
    address, quiet = f"tcp://127.0.0.1:{port}", {"stderr": subprocess.DEVNULL}
    start(*DASK, "scheduler", "--port", port, *LOCAL, **quiet)
    start(*DASK, "worker", address, "--nthreads", 1, "--no-nanny", *LOCAL, **quiet)
    wait_for(lambda: is_listening(port))
    monkeypatch.chdir(folder)  # which is not the worker's folder
    result = Future.result

    def dying(self):
        if len(outcome := result(self)) == 4:
            raise KilledWorker(self.key, None, 3)
        return outcome

    monkeypatch.setattr(Future, "result", dying)
    ran = cli("parts", "inspect", ".", "--model", tiny_weld_model, "--jsonl", "--cluster", address)
    assert [(line["image"], line["status"]) for line in ran.lines] == [
        (f"{i}.png", "ok" if i < 8 else "error") for i in range(12)
    ]


def test_helper_processes_give_the_same_results_and_may_die(tmp_path, tiny_weld_model, monkeypatch):
    folder = write_many(tmp_path / "in", 200)
    task = Task(flawscope.load(tiny_weld_model), BoardOptions(), draw=False)
    files = [Renamed(str(path), path) for path in find_pictures([folder])]
    workpieces = task.model.group(files, task.options)
    expected = [task(workpiece) for workpiece in workpieces]
    done_here, inspect = [], PartInspector.inspect_workpiece

    def slowly(self, workpiece, options):
        done_here.append(workpiece.files[0].name)
        time.sleep(0.1 * (not helped))
        return inspect(self, workpiece, options)

    monkeypatch.setattr(PartInspector, "inspect_workpiece", slowly)
    monkeypatch.setattr("flawscope.core.threads._chosen", 2)
    results, helped = [], False
    for drawn in with_helpers(task, workpieces):
        results.append(drawn)
        if not helped and drawn[0].result.image not in done_here:
            helped = True
            for helper in multiprocessing.active_children():
                helper.kill()
    assert helped
    assert results == expected


def test_resume_does_only_what_is_left(cli, tmp_path, board, monkeypatch):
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
    whole, inspect, done = cli(*command).lines, BoardInspector.inspect_faces, []

    def counted(self, picture, options):
        if picture.name.endswith(stop_at):
            raise KeyboardInterrupt
        done.append(picture.name[-5])
        return inspect(self, picture, options)

    monkeypatch.setattr(BoardInspector, "inspect_faces", counted)
    stop_at = "2.png"
    assert cli(*command).status != 0
    assert len((tmp_path / "out" / "results.jsonl").read_text().splitlines()) == 4
    time.sleep(0.3)
    stop_at, done[:] = "nothing", []
    os.utime(tmp_path / "in" / "0.png", (1, 1))
    assert cli(*command, "--resume").lines == whole
    assert sorted(done) == ["0", "2", "3"]
