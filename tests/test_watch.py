import os
import subprocess
import threading
import time

import numpy as np
import pytest
from helpers import FLAWSCOPE, logged, png, station_of, wait_for, watcher_of, write_many

from flawscope.boards.options import BoardOptions
from flawscope.demo.parts import generate_weld
from flawscope.station.sources import arrivals
from flawscope.station.sources import folder as watch
from flawscope.station.sources.settings import FolderSettings


def test_watch_survives_being_killed(start, tmp_path, tiny_weld_model):
    folder, log = write_many(tmp_path / "in", 2000), tmp_path / "flawscope-log"
    for enough in (300, 1100, 2000):
        process = start(
            *FLAWSCOPE,
            "watch",
            folder,
            "--model",
            tiny_weld_model,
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
    with station_of(
        tmp_path, weld_model, name="watch", source=FolderSettings(tmp_path / "in")
    ) as station:
        watcher = watcher_of(station, results.append)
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
    options = BoardOptions(join=join, faces=faces).changed(mm_per_px=0.5, rules="appearance")
    frames = np.array_split(board.pixels, 2)  # the cut runs through a knot
    with station_of(
        tmp_path, "timber", options=options, name="watch", source=FolderSettings(folder, 1)
    ) as station:
        thread = threading.Thread(target=watcher_of(station, results.append).run, args=[stop])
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
