"""Every result has one outcome, which the log, the queue and the pictures follow."""

import json
import time
from dataclasses import replace

import httpx
import numpy as np
import pytest
from helpers import (
    client_of,
    logged,
    png,
    save,
    send_decision,
    station_of,
    submit,
    wait_for,
    waiting,
    write_welds,
)
from hypothesis import given
from hypothesis import strategies as st

import flawscope
from flawscope import parts
from flawscope.boards.options import BoardOptions
from flawscope.core.errors import FlawscopeError
from flawscope.demo.boards import generate_board
from flawscope.demo.parts import generate_weld
from flawscope.io.encoding import decode_heat, encode_heat
from flawscope.io.results import parse_result
from flawscope.parts.inspector import PartInspector
from flawscope.report.overlay import overlay
from flawscope.report.parts.evaluation import write_evaluation
from flawscope.station.corrections import decide
from flawscope.station.errors import Unavailable
from flawscope.station.log.rows import Correction

CLEAR = generate_board([]).pixels
BLACK = np.zeros((200, 200), np.uint8)


@pytest.mark.parametrize(
    ("picture", "query", "outcome", "headline", "queued", "kept"),
    [
        ("clear", "", "found", "no defects found", False, False),
        ("knotty", "mm_per_px=0.5", "found", "defects found", False, False),
        ("clear", "mm_per_px=0.5&rules=clear", "graded", "grade clear", False, False),
        ("knotty", "mm_per_px=0.5&rules=clear", "graded", "grade reject", False, True),
        ("clear", "rules=clear", "not_judged", "not judged", True, True),
        ("one edge", "mm_per_px=0.5&rules=clear", "not_judged", "not judged", True, True),
        ("two boards", "mm_per_px=0.5", "not_judged", "not judged", True, True),
        ("black", "", "not_judged", "not judged", True, True),
        ("no picture", "review=1", "not_judged", "not judged", False, False),
    ],
)
def test_what_becomes_of_a_board(tmp_path, board, picture, query, outcome, headline, queued, kept):
    pixels = {
        "clear": CLEAR,
        "knotty": board.pixels,
        "one edge": CLEAR[:, 40:],
        "two boards": np.hstack([CLEAR, CLEAR]),
        "black": BLACK,
    }.get(picture)
    data = b"notes" if pixels is None else png(pixels)
    with station_of(tmp_path, "timber") as station:
        answer = client_of(station, max_upload_mb=4).post(f"/inspect/timber?{query}", content=data)
    [row] = logged(tmp_path)
    assert answer.json()["outcome"] == row["outcome"] == outcome
    assert (row["headline"], row["needs_review"]) == (headline, queued)
    assert [p["data"] for p in logged(tmp_path, "SELECT data FROM pictures")] == [data]
    is_one_of_the_latest = bool(logged(tmp_path, "SELECT * FROM passes"))
    assert is_one_of_the_latest != (kept or outcome == "not_judged")


def test_the_terminal_and_the_report_say_what_was_not_judged(cli, tmp_path):
    save(CLEAR, tmp_path / "in" / "clear.png")
    command = ("boards", "inspect", tmp_path / "in", "--rules", "clear", "--out", tmp_path / "out")
    assert cli(*command, "--mm-per-px", 0.5).status == 0
    ran = cli(*command)
    assert ran.status == 1
    assert "NOT JUDGED" in ran.out and "--mm-per-px" in ran.out
    assert "Judged: 0," in ran.out and "not judged: 1" in ran.out
    assert "--mm-per-px" in cli(*command, "--jsonl").err
    assert "not_judged" in (tmp_path / "out" / "boards.csv").read_text(encoding="utf-8")
    assert "<h2>Not judged" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_a_picture_without_a_board_is_not_exported_as_clear_wood(cli, tmp_path):
    for name, pixels in (("clear", CLEAR), ("black", BLACK)):
        save(pixels, tmp_path / "in" / f"{name}.png")
    cli("boards", "inspect", tmp_path / "in", "--out", tmp_path / "out")
    [image] = json.loads((tmp_path / "out" / "coco.json").read_text())["images"]
    assert image["file_name"].endswith("clear.png")


def test_a_result_cannot_have_a_grade_without_being_graded(timber):
    graded = timber.inspect(CLEAR, mm_per_px=0.5, rules="clear")
    with pytest.raises(ValueError, match="cannot have the grade"):
        replace(graded, outcome="not_judged")


def test_a_gap_in_the_frames_is_queued_with_a_picture_and_can_be_cleared(tmp_path, board):
    files = [("f", (f"b_{n}.png", png(board.pixels[400 * (n > 1) :][:400]))) for n in (1, 3)]
    options = BoardOptions(join="(.*)_").changed(mm_per_px=0.5, rules="appearance")
    with station_of(tmp_path, "timber", options=options) as station:
        client = client_of(station, max_upload_mb=4)
        [result] = client.post("/inspect/timber/batch", files=files).json()
        assert (result["outcome"], result.get("grade")) == ("not_judged", None)
        [result_id] = waiting(station.log, "timber")
        assert client.get(f"/api/results/{result_id}/view").status_code == 200
        assert send_decision(client, result_id, defects=[]).is_success
        assert not waiting(station.log, "timber")
        assert station.log.entry(result_id).decision.result.outcome == "not_judged"


def test_an_empty_belt_cannot_be_learned_as_clear_wood(tmp_path):
    with station_of(tmp_path, "timber") as station:
        entry = submit(station, "timber", png(BLACK))
        with pytest.raises(FlawscopeError, match="set it aside"):
            decide(station, entry, Correction(defects=[]))
        decide(station, entry, None)
        assert not waiting(station.log, "timber") and not station.log.decisions.corrected("timber")


def test_a_station_lets_only_its_own_pictures_go_early(tmp_path, monkeypatch):
    with station_of(tmp_path, "timber", keep_days=2) as server:
        submit(server, "timber", png(BLACK))
        server.log.pictures.expire("watch", 0)
        assert len(waiting(server.log, "timber")) == 1
        later = time.time() + 3 * 86_400
        monkeypatch.setattr("time.time", lambda: later)
        server.log.pictures.expire("watch", 30)
        assert not waiting(server.log, "timber")


def test_a_killed_server_leaves_no_queued_result_without_its_picture(serve, tmp_path):
    address, server = serve()
    with httpx.Client(base_url=address, trust_env=False) as client:
        for _ in range(5):
            client.post("/inspect/timber?review=1", content=png(CLEAR))
        server.kill()
    server.wait()
    query = "SELECT data FROM results LEFT JOIN pictures USING (id) WHERE needs_review"
    assert [row["data"] for row in logged(tmp_path / "flawscope-log", query)] == [png(CLEAR)] * 5


def test_a_result_is_not_queued_if_its_picture_cannot_be_stored(tmp_path):
    with station_of(tmp_path, "timber") as station:
        pages = station.log._database.execute("PRAGMA page_count").fetchone()[0]
        station.log._database.execute(f"PRAGMA max_page_count = {pages + 5}")
        submit(station, "timber", png(CLEAR))
        with pytest.raises(Unavailable, match="full"):
            submit(station, "timber", png(CLEAR), review=True)
    assert [row["needs_review"] for row in logged(tmp_path)] == [0]


def test_nothing_is_queued_when_no_pictures_are_kept(tmp_path):
    with station_of(tmp_path, "timber") as station:
        submit(station, "timber", png(BLACK))
    with station_of(tmp_path, "timber", keep_days=0) as station:
        assert not submit(station, "timber", png(BLACK), review=True).needs_review
        wait_for(lambda: not waiting(station.log, "timber"))
        assert "none wait for review" in station.notices[0]
    assert not logged(tmp_path, "SELECT * FROM pictures")


@pytest.mark.usefixtures("brief_patch_training")
def test_a_saved_result_is_drawn_as_the_fresh_one_was(tmp_path, backbone):
    pixels = generate_weld(900, "pore")[0]
    fresh = parts.train(write_welds(tmp_path, 8, 0), method="patch", backbone=backbone).inspect(
        pixels
    )
    saved = parse_result(json.loads(fresh.to_json()))
    assert saved.heat is None and np.array_equal(overlay(pixels, saved), overlay(pixels, fresh))
    assert not np.array_equal(
        overlay(pixels, replace(saved, heat_png=None)), overlay(pixels, saved)
    )


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 99))
def test_heat_is_saved_to_a_hundredth(rows, columns, seed):
    heat = np.random.default_rng(seed).normal(0.5, 1, (rows, columns))
    assert decode_heat(encode_heat(heat)) * (2 / 255) == pytest.approx(heat.clip(0, 2), abs=0.01)


def test_an_old_result_is_shown_with_its_own_verdict(tmp_path, weld_model, welds):
    model = flawscope.load(weld_model)
    model.save(tmp_path / "welds.flaw")
    strict = model.with_rates(0.5)
    good = (path.read_bytes() for path in sorted(welds.glob("val/good/*")))
    data = next(
        d for d in good if (model.inspect(d).verdict, strict.inspect(d).verdict) == ("pass", "fail")
    )
    with station_of(tmp_path / "log", tmp_path / "welds.flaw") as station:
        client, old = client_of(station), submit(station, "welds", data)
        shown = client.get(f"/api/results/{old.id}").json()
        strict.save(tmp_path / "welds.flaw")
        new = submit(station, "welds", data)
        assert client.get(f"/api/results/{old.id}").json() == shown
        assert shown["headline"] == "pass"
        assert client.get(f"/api/results/{new.id}").json()["headline"] == "fail"
        assert client.get(f"/api/results/{old.id}/example").status_code == 200


def test_a_report_does_not_run_the_model_again(tmp_path, weld_model, welds, monkeypatch):
    evaluation = parts.evaluate(flawscope.load(weld_model).with_rates(0.5), welds)
    monkeypatch.delattr(PartInspector, "_judge")
    assert "said fail" in write_evaluation(evaluation, tmp_path).read_text(encoding="utf-8")


def test_a_twelve_bit_upload_is_shown_at_the_depth_that_it_was_judged_at(tmp_path, weld_model):
    data = png(generate_weld(900, "pore")[0][..., 1].astype(np.uint16) * 16)
    with station_of(tmp_path, weld_model) as station:
        client = client_of(station)
        result_id = client.post("/inspect/welds?bit_depth=12", content=data).headers["X-Result-Id"]
        assert client.get(f"/api/results/{result_id}/view").status_code == 200
