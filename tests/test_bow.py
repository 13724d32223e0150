import json

import numpy as np
import pytest
from helpers import save, write_yolo_set
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import flawscope
from flawscope import FlawscopeError, boards
from flawscope.boards.detectors.bow.published import stretch_contrast
from flawscope.demo.boards import Flaw, generate_board
from flawscope.features import VisualWords


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_yolo_set(tmp_path_factory.mktemp("boards"), 20, splits=("train", "val"))


@pytest.mark.parametrize(("method", "least"), [("bow", 0.9), ("bow-paper", 0.6)])
def test_learning_from_boards(data, tmp_path, method, least):
    model = boards.train(data, method=method, mm_per_px=0.6)
    model.save(tmp_path / "m.flaw")
    evaluation = boards.evaluate(flawscope.load(tmp_path / "m.flaw"), data, mm_per_px=0.6)
    assert evaluation.measures["knots_loose"]["f1"] > least
    item, result = evaluation.judged[0]
    assert model.inspect(item.path, mm_per_px=0.6, min_score=0.02) == result
    if method == "bow":
        assert not any(
            model.inspect(generate_board(seed=i).pixels, mm_per_px=0.5).defects for i in range(4)
        )
        assert evaluation.measures["by_kind"]["dead_knot"]["f1"] > 0.8


def write_crops(root, count):
    for i in range(count):
        size = 9 + i % 14
        flaws = [Flaw(("live_knot", "dead_knot")[i % 2], 40, 40, size, size)]
        pixels = generate_board(flaws, length_mm=120, width_mm=80, margin_mm=(0, 0), seed=i).pixels
        half = size + 3
        save(pixels[80 - half : 80 + half, 80 - half : 80 + half], root / "knot" / f"{i}.png")
        save(pixels[160:220, 20 + i : 80 + i], root / "Clear" / f"{i}.png")
    return root


@pytest.mark.parametrize("method", ["bow", "bow-paper"])
def test_learning_from_crops(data, tmp_path, method):
    model = boards.train(write_crops(tmp_path, 24), method=method, mm_per_px=0.5)
    assert boards.evaluate(model, data, mm_per_px=0.6).measures["knots_loose"]["recall"] > 0.6


def test_what_cannot_be_learned_says_what_to_do(tmp_path, monkeypatch):
    with pytest.raises(FlawscopeError, match="at least 10 of each"):
        boards.train(write_crops(tmp_path / "few", 3), method="bow")
    save(np.zeros((9, 9), np.uint8), tmp_path / "one" / "knot" / "a.png")
    with pytest.raises(FlawscopeError, match="0 in clear/"):
        boards.train(tmp_path / "one", method="bow")
    monkeypatch.setattr("flawscope.core.errors.find_spec", lambda name: None)
    with pytest.raises(FlawscopeError, match=r"pip install \"\.\[surf\]\""):
        boards.train(tmp_path, method="bow-paper")


def test_equation_1():
    grey = np.array([[0, 50, 200, 150]], np.uint8)
    assert stretch_contrast(grey, slope=2).tolist() == [[0, 51, 204, 177]]


def test_the_dictionary_in_a_pipeline():
    rng = np.random.default_rng(0)
    labels = np.arange(30) % 2
    regions = [rng.normal(3 * label, 1, (5 + i, 4)) for i, label in enumerate(labels)]
    pipeline = make_pipeline(VisualWords(6), LinearSVC()).fit(regions[:20], labels[:20])
    assert pipeline.score(regions[20:], labels[20:]) == 1
    assert pipeline[0].transform([regions[0], np.zeros((0, 4))]).sum(axis=1) == pytest.approx(
        [1, 0]
    )


def test_the_papers_figures(cli, tmp_path, board):
    data = write_yolo_set(tmp_path / "boards", 8, splits=("train", "val"))
    save(board.pixels, tmp_path / "unlabelled" / "a.png")
    others = ("--also", f"{data / 'images' / 'train'}=0.6", "--also", tmp_path / "unlabelled")
    ran = cli(
        "boards",
        "figures",
        data,
        "--mm-per-px",
        0.6,
        "--words",
        10,
        "--words",
        25,
        *others,
        "--out",
        tmp_path / "out",
    )
    assert ran.status == 0
    for row in json.loads((tmp_path / "out" / "figures.json").read_text())["table"]:
        lost = row["lost_as_candidates"] + row["lost_to_classifier"]
        assert lost == round(row["knots"] * (1 - row["recall"]))
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert all(f"Figure {n}" in page for n in (1, 3, 4, 5, 6))
