"""What is wrong with the log shows by itself, and clears by itself."""

import os
import threading
from contextlib import closing

import httpx
import pytest
from helpers import client_of, logged, station_of, submit, wait_for

from flawscope.station import health
from flawscope.station.errors import Unavailable
from flawscope.station.log import damage
from flawscope.station.log.log import Log


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    monkeypatch.setattr(health, "LOOK_EVERY_S", 0.05)
    monkeypatch.setattr(health, "_SHARE_EVERY_S", 0.05)
    monkeypatch.setattr(damage, "LEAST_PAUSE_S", 0.05)
    monkeypatch.setattr(damage, "_PAUSE_PER_SECOND", 1)


def test_a_log_that_turns_read_only_while_no_pictures_come(tmp_path, weld_model, caplog):
    with station_of(tmp_path, weld_model) as station:
        station.log.read("PRAGMA query_only = ON")
        [problem] = wait_for(station.problems)
        assert "readonly" in problem and client_of(station).get("/health").status_code == 503
        wait_for(lambda: f"Problem: {problem}" in caplog.text)
        station.log.read("PRAGMA query_only = OFF")
        wait_for(lambda: f"No longer so: {problem}" in caplog.text)
        assert client_of(station).get("/health").status_code == 200
    assert caplog.text.count("Problem:") == 1


def test_zeroed_pages_are_found_without_a_request(tmp_path, weld_model):
    with station_of(tmp_path, weld_model) as station:
        for _ in range(100):
            submit(station, "welds", b"")
    with (tmp_path / "log.sqlite").open("rb+") as file:
        file.seek(-8192, os.SEEK_END)
        sound = file.read()
        file.seek(-8192, os.SEEK_END)
        file.write(bytes(8192))
        file.flush()
        with station_of(tmp_path, weld_model) as station:
            assert "is damaged" in wait_for(station.problems)[0]
            assert client_of(station).get("/health").status_code == 503
            file.seek(-8192, os.SEEK_END)
            file.write(sound)
            file.flush()
            wait_for(lambda: not station.problems())


@pytest.mark.skipif(os.name == "nt", reason="Windows does not let an open file be moved")
def test_nothing_is_written_to_a_log_that_has_been_taken_away(tmp_path, weld_model):
    log = tmp_path / "log"
    with station_of(log, weld_model) as station:
        log.rename(tmp_path / "away")
        with pytest.raises(Unavailable, match="removed or replaced"):
            submit(station, "welds", b"")
        assert "removed or replaced" in client_of(station).get("/health").json()["problems"][0]
        (tmp_path / "away").rename(log)
        submit(station, "welds", b"")
        wait_for(lambda: not station.problems())
    assert len(logged(log)) == 1


def test_the_outbox_is_counted_without_reading_its_messages(tmp_path):
    with closing(Log(tmp_path)) as log:
        queries = []
        log._database.set_trace_callback(queries.append)
        assert not log.has_unsent("serve", 100_000) and log.unsent_count("serve") == 0
    plans = [logged(tmp_path, f"EXPLAIN QUERY PLAN {query}")[0]["detail"] for query in queries]
    assert ["COVERING INDEX" in plan for plan in plans] == [True, True]


@pytest.mark.skipif(os.name == "nt", reason="Windows does not let an open file be moved")
def test_serve_tells_its_terminal_of_a_problem(serve, tmp_path):
    address, process = serve()
    assert httpx.get(f"{address}health", trust_env=False, timeout=60).status_code == 200
    lines = []
    threading.Thread(target=lambda: lines.extend(process.stderr), daemon=True).start()
    (tmp_path / "flawscope-log").rename(tmp_path / "away")
    wait_for(lambda: any(line.startswith("Problem:") for line in lines))
