"""What each format version wrote must open, and mean the same, in every later release."""

import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from helpers import assert_same_knots, latest, logged, waiting, write_yolo_set

import flawscope
from flawscope import boards
from flawscope.core.pictures import picture_hash
from flawscope.core.results import Defect
from flawscope.station.lessons import data_set
from flawscope.station.log.history import Selection
from flawscope.station.log.log import Log
from flawscope.station.log.rows import Correction

STORED = Path(__file__).with_name("stored")
VERSIONS = pytest.mark.parametrize(
    "folder", sorted(STORED.glob("[0-9]*")), ids=lambda path: path.name
)


@pytest.mark.parametrize(
    "file", sorted(STORED.glob("*/*.flaw")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_models(file):
    model, answer = (
        flawscope.load(file),
        json.loads(file.with_name("answers.json").read_text())[file.stem],
    )
    assert model.describe()["method"] == file.stem
    if "verdict" in answer:
        result = model.inspect(file.with_name("part.png"))
        assert (result.verdict, result.label) == (answer["verdict"], answer["label"])
        assert result.score == pytest.approx(answer["score"], rel=0.02, abs=0.02)
    else:
        wanted = [Defect(d["kind"], d["box"], d["score"]) for d in answer["defects"]]
        assert wanted
        assert_same_knots(
            model.inspect(file.with_name("board.png"), mm_per_px=0.6).defects, wanted, 0.8
        )


def test_a_bow_paper_model_of_format_1_keeps_its_grid_when_it_is_saved_again(tmp_path):
    old = flawscope.load(STORED / "1" / "bow-paper.flaw")
    old.save(tmp_path / "again.flaw")
    answer = json.loads((STORED / "1" / "answers.json").read_text())["bow-paper"]
    for model in (old, flawscope.load(tmp_path / "again.flaw")):
        found = model.inspect(STORED / "1" / "board.png", mm_per_px=0.6).defects
        assert [d.score for d in found] == pytest.approx(
            [d["score"] for d in answer["defects"]], abs=0.05
        )


@VERSIONS
def test_a_network_can_be_fine_tuned(folder, tmp_path):
    pytest.importorskip("torch", reason="needs the train extra")
    base, data = flawscope.load(folder / "net.flaw"), write_yolo_set(tmp_path, 8)
    tuned = boards.train(data, base=base, mm_per_px=0.6, minutes=0.01)
    assert tuned.inspect(folder / "board.png", mm_per_px=0.6).defects


def only_the_keys_of(saved, again):
    """Results may gain keys, at any depth."""
    if isinstance(saved, dict):
        return {key: only_the_keys_of(value, again[key]) for key, value in saved.items()}
    if isinstance(saved, list):
        return [only_the_keys_of(*pair) for pair in zip(saved, again, strict=True)]
    return again


@VERSIONS
def test_results(cli, folder):
    saved = json.loads((folder / "results.jsonl").read_text())
    rules = STORED.with_name("released_appearance.toml")
    [again] = cli("boards", "grade", folder, "--rules", rules, "--jsonl").lines
    assert only_the_keys_of(saved, again) == saved


@pytest.mark.parametrize("file", sorted(STORED.glob("*/rig.toml")), ids=lambda p: p.parent.name)
def test_a_rig(timber, file):
    assert boards.read_rig(file).region_x == (8, 272)
    board = timber.inspect(file.with_name("board.png"), rig=file).board
    assert board.width_mm == pytest.approx(141.5, abs=1.5)


@VERSIONS
def test_the_log(folder, tmp_path):
    shutil.copy(folder / "log.sqlite", tmp_path)
    before = [dict(row) for row in logged(tmp_path)]
    for _ in range(2):  # the first opening migrates it
        with closing(Log(tmp_path)) as log:
            entries = latest(log, "sfd")
            assert [one.decision.correction for one in entries] == [Correction(label="pore")] * 2
            assert [total.number for total in log.history.totals(Selection())] == [2]
            assert len(waiting(log, "sfd")) == 1
            assert log.unsent_count("serve") == 2
            pictures = [content for _, content in data_set(log, "sfd")]
            assert pictures == [(folder / "part.png").read_bytes()]
    for old, new in zip(before, logged(tmp_path), strict=True):
        assert old.items() <= dict(new).items()


@pytest.mark.parametrize("file", sorted(STORED.glob("1/*.flaw")), ids=lambda path: path.stem)
def test_a_model_of_format_1_loses_nothing_when_it_is_saved_again(file, tmp_path):
    with zipfile.ZipFile(file) as archive:
        summary = json.loads(archive.read("model.json"))["summary"]
    flawscope.load(file).save(tmp_path / "again.flaw")
    about = json.loads(json.dumps(flawscope.load(tmp_path / "again.flaw").describe()))
    if "fine_tuned" in summary:
        assert about["from_scratch"] != summary.pop("fine_tuned")
    assert {key: about[key] for key in summary} == summary


def test_a_log_of_format_1_gets_outcomes_and_a_queue_that_can_be_cleared(tmp_path):
    shutil.copy(STORED / "1" / "log.sqlite", tmp_path)
    graded = json.loads((STORED / "1" / "results.jsonl").read_text())
    listed = graded | {"grade": None, "grading": None, "defects": []}
    withheld = listed | {"messages": ["No grade or cuts: the board could not be measured."]}
    failed = {"image": "\udcff.png", "status": "error", "error": "is empty", "board_id": None}
    (tmp_path / "still.png").write_bytes(b"picture")
    rows = [
        ("graded", None, "grade 2", 1, graded),
        ("listed", str(tmp_path / "still.png"), "clear", 1, listed),
        ("withheld", str(tmp_path / "gone.png"), "clear", 1, withheld),
        ("failed", None, "error", 0, failed),
    ]
    with closing(sqlite3.connect(tmp_path / "log.sqlite")) as database, database:
        for name, path, outcome, queued, result in rows:
            database.execute(
                "INSERT INTO results VALUES (NULL, ?, 0, 'a', 'timber', 'hash', ?, ?, ?, ?, ?)",
                (name, picture_hash(b"picture"), path, outcome, queued, json.dumps(result)),
            )
    with closing(Log(tmp_path)) as log:
        assert waiting(log, "timber") == ["listed"]
        assert log.pictures.of(log.entry("listed")) == b"picture"
    assert [(row["outcome"], row["headline"]) for row in logged(tmp_path)[2:]] == [
        ("graded", f"grade {graded['grade']}"),
        ("found", "no defects found"),
        ("not_judged", "not judged"),
        ("not_judged", "not judged"),
    ]
