"""What each format version wrote must open, and mean the same, in every later release."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import assert_same_knots, write_yolo_set

import flawscope
from flawscope import boards
from flawscope.core.results import Defect
from flawscope.station.corrections import data_set
from flawscope.station.log.log import Log

STORED = Path(__file__).with_name("stored")
VERSIONS = pytest.mark.parametrize(
    "folder", sorted(STORED.glob("[0-9]*")), ids=lambda path: path.name
)


@pytest.mark.parametrize("file", sorted(STORED.glob("*/*.flaw")), ids=lambda path: path.stem)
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


@VERSIONS
def test_a_network_can_be_fine_tuned(folder, tmp_path):
    pytest.importorskip("torch", reason="needs the train extra")
    base, data = flawscope.load(folder / "net.flaw"), write_yolo_set(tmp_path, 8)
    tuned = boards.train(data, base=base, mm_per_px=0.6, minutes=0.01)
    assert tuned.inspect(folder / "board.png", mm_per_px=0.6).defects


@VERSIONS
def test_results(cli, folder):
    saved = json.loads((folder / "results.jsonl").read_text())
    [again] = cli("boards", "grade", folder, "--rules", "appearance", "--jsonl").lines
    assert all(again[key] == value for key, value in saved.items() if key != "grading")


@VERSIONS
def test_the_log(folder, tmp_path):
    shutil.copy(folder / "log.sqlite", tmp_path)
    log = Log(tmp_path)
    assert [entry["correction"] for entry in log.entries("sfd")] == [None, {"label": "pore"}]
    assert len(log.entries("sfd", to_review=True)) == 1
    assert len(log.read("SELECT * FROM outbox")) == 2
    assert [content for _, content in data_set(log, "sfd")] == [(folder / "part.png").read_bytes()]
    log.close()
