"""Retraining follows the model's recipe, on its first pictures and all corrections."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import (
    client_of,
    png,
    save,
    station_of,
    submit,
    wait_for,
    write_yolo_set,
)

import flawscope
from flawscope import boards, parts
from flawscope.boards.grading.rules import Rules
from flawscope.boards.options import BoardOptions
from flawscope.boards.rig import Camera, Rig
from flawscope.boards.training import retraining
from flawscope.core.progress import silent
from flawscope.core.retraining import CorrectedPicture, Lesson
from flawscope.demo.boards import generate_board, random_flaws
from flawscope.demo.parts import generate_weld
from flawscope.station.corrections import decide
from flawscope.station.lessons import save_pictures
from flawscope.station.log.rows import Correction, LabelledBox


def retrain(client, name, **budget):
    api = f"/api/models/{name}"
    assert client.post(f"{api}/retrain", json=budget).status_code == 200
    wait_for(lambda: client.get(api).json()["retraining"]["state"] != "running", 180)
    return client.get(api).json()["retraining"]


def correct_weld(station, seed, name, label="good"):
    entry = submit(station, "welds", png(generate_weld(seed)[0]), name)
    decide(station, entry, Correction(label=label))


def correct_boards(station, model, rename=None):
    for seed in range(500, 510):
        made = generate_board(random_flaws(seed, 4, 200), length_mm=200, seed=seed)
        marks = [LabelledBox(kind=(rename or {}).get(k, k), box=box) for k, box, _ in made.marks]
        decide(station, submit(station, model, png(made.pixels)), Correction(defects=marks))


@pytest.fixture
def first_folder(tmp_path):
    """Ten parts, with three pictures of each."""
    for seed in range(30):
        save(generate_weld(seed)[0], tmp_path / "first" / "fine" / f"{seed // 3}_{seed}.png")
    model = parts.train(tmp_path / "first", method="sgf", group=r"^(\d+)_", good="fine")
    model.with_rates(0.07).save(tmp_path / "welds.flaw")
    return tmp_path / "first"


def test_a_second_retraining_has_the_first_folder_and_all_corrections(tmp_path, first_folder):
    file = tmp_path / "welds.flaw"
    recipe = flawscope.load(file).recipe
    with station_of(tmp_path / "log", file) as station:
        client = client_of(station)
        # Two more pictures of one new part, and one of a known part.
        for seed, name in ((100, "77_a.png"), (101, "77_b.png"), (102, "3_c.png")):
            correct_weld(station, seed, name)
        assert retrain(client, "welds")["state"] == "done"
        assert client.post("/api/models/welds/switch").status_code == 200
        assert flawscope.load(file).summary.pictures == {"good": 33}

        correct_weld(station, 103, "picture", "OK")  # its name fits no group
        correct_weld(station, 104, "78_a.png")  # the fifth is held out
        correct_weld(station, 0, "0_0.png", "pore")  # this one was filed wrongly
        attempt = retrain(client, "welds")
        assert attempt["comparison"][0][0] == "Good parts that did not pass"
        assert attempt["recommendation"]["advice"] == "too_little"
        assert "rests on 1 picture" in attempt["recommendation"]["why"]
        moved = {"review_above": 1, "fail_above": 9, "version": flawscope.load(file).digest}
        assert client.post("/api/models/welds/thresholds", json=moved).is_success
        attempt = client.get("/api/models/welds").json()["retraining"]
        assert "out of date" in attempt["recommendation"]["title"]
        assert client.post("/api/models/welds/switch").status_code == 200
    model = flawscope.load(file)
    assert model.summary.pictures == {"good": 33, "pore": 1}
    assert model.thresholds.parts == 12
    assert model.recipe == recipe


def test_a_first_folder_that_has_gone_is_named(tmp_path, first_folder):
    shutil.rmtree(first_folder)
    with station_of(tmp_path / "log", tmp_path / "welds.flaw") as station:
        client = client_of(station)
        correct_weld(station, 100, "100_a.png")
        attempt = retrain(client, "welds")
        assert attempt["state"] == "failed" and "at least 5" in attempt["message"]
        for seed in range(101, 108):
            correct_weld(station, seed, f"{seed}_a.png")
        attempt = retrain(client, "welds")
        assert (
            attempt["state"] == "done" and f"no longer in {first_folder}" in attempt["warnings"][0]
        )


def test_boards_keep_their_first_folder_and_a_kind_that_the_rules_misspell_is_refused(tmp_path):
    file, options = tmp_path / "mine.flaw", BoardOptions().changed(mm_per_px=0.5)
    boards.train(write_yolo_set(tmp_path / "first", 15), method="bow", mm_per_px=0.6).save(file)
    old = flawscope.load(file)
    misspelt = Rules(
        grades=["A"], limit=[{"name": "k", "kinds": ["blak_knot"], "measure": "count", "max": [1]}]
    )
    with station_of(tmp_path / "log", file, options=options.changed(rules=misspelt)) as station:
        client = client_of(station)
        correct_boards(station, "mine", {"dead_knot": "black_knot"})
        attempt = retrain(client, "mine")
        assert "Defects missed" in [row[0] for row in attempt["comparison"]]
        refused = client.post("/api/models/mine/switch")
        assert refused.status_code == 400 and "'black_knot'" in refused.json()["error"]
        state = client.get("/api/models/mine").json()
        assert state["retraining"]["state"] == "done"
        assert state["version"] == flawscope.load(file).digest == old.digest
    with station_of(tmp_path / "log", file, options=options.changed(rules="clear")) as station:
        assert client_of(station).post("/api/models/mine/switch").status_code == 200
        assert client_of(station).get("/api/models/mine").json()["retraining"]["state"] == "idle"
    new = flawscope.load(file)
    assert "black_knot" in new.kinds
    assert new.summary.pictures + new.summary.held_out_pictures == 15 + 8
    assert new.recipe == old.recipe


def test_timber_is_fine_tuned_beside_the_log(tmp_path, timber):
    pytest.importorskip("torch", reason="needs the train extra")
    with station_of(tmp_path, "timber", options=BoardOptions(mm_per_px=(0.5, 0.5))) as station:
        client = client_of(station)
        correct_boards(station, "timber")
        assert retrain(client, "timber", minutes=0.02)["state"] == "done"
        client.post("/api/models/timber/switch")
        new = flawscope.load(tmp_path / "timber.flaw")
        assert client.get("/api/models/timber").json()["version"] == new.digest != timber.digest
    assert (new.kinds, new.summary.credit) == (timber.kinds, timber.summary.credit)


def test_without_pytorch_the_kinds_that_are_lost_are_named(tmp_path, timber, monkeypatch):
    monkeypatch.setattr("flawscope.boards.training.retraining.find_spec", lambda name: None)
    with station_of(tmp_path, "timber") as station:
        correct_boards(station, "timber")
        pictures = save_pictures(station.log, "timber", tmp_path / "pictures")
    lesson = Lesson(pictures["train"], pictures["val"], tmp_path / "new.flaw")
    advice, _, why = timber.retrain(lesson, silent).recommendation
    assert advice == "keep" and "does not look for: crack" in why
    assert flawscope.load(lesson.out).describe()["method"] == "bow"


def test_corrections_keep_the_rig_if_they_are_the_cameras_own(tmp_path, timber, board, monkeypatch):
    height, width = board.pixels.shape[:2]
    rig = Rig(Camera(width=2 * width, height=height, mm_per_px=(0.5, 0.5)), region_x=(0, width))
    path = tmp_path / "with_the_next_lane.png"
    save(np.hstack([board.pixels] * 2), path)
    own = timber.inspect(path, rig=rig)
    built, resized = replace(own, image="camera@7"), replace(own, size=(width, height))
    rescaled = replace(own, mm_per_px=(0.6, 0.6))
    pictures = [CorrectedPicture(path, one, None, []) for one in (own, built, resized, rescaled)]
    given = []

    def prepare(specimens, *args, **keywords):
        given.extend(specimen.options for specimen in specimens)
        raise InterruptedError

    monkeypatch.setattr(retraining, "prepare", prepare)
    with pytest.raises(InterruptedError):
        timber.retrain(Lesson(pictures, [], path, options=BoardOptions(rig=rig)), silent)
    assert [options.rig for options in given] == [rig, None, None, None]
    assert timber.inspect_face(path, given[0]).defects == own.defects
