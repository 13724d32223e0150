"""Floors a little under the figures in docs/benchmarks.md, to catch what breaks them."""

import json
import shutil

import cv2
import numpy as np
import pytest

from flawscope import boards, parts
from flawscope.core.results import is_knot

SCALE = (0.275, 0.686)


def test_the_shipped_model(timber, real_data):
    measures = boards.evaluate(timber, real_data / "wood", mm_per_px=SCALE).measures
    assert min(measures["knots"][key] for key in ("precision", "recall")) > 0.925
    assert measures["knots"]["ap50"] > 0.86


@pytest.mark.parametrize(
    ("name", "scale"),
    [("wood-recoloured", SCALE), ("wood-recoloured", None), ("wood-full", (0.06, 0.15))],
)
def test_other_colours_and_cameras(timber, real_data, name, scale):
    assert boards.evaluate(timber, real_data / name, mm_per_px=scale).measures["knots"]["f1"] > 0.9


def test_another_mills_boards(timber, real_data):
    results = [timber.inspect(path) for path in sorted((real_data / "wood-oulu").iterdir())]
    assert [result.board.length_axis for result in results] == ["x", "x"]
    large, narrow = (sum(is_knot(d.kind) for d in result.defects) for result in results)
    assert large >= 3
    assert narrow == 1


def test_a_webcam_over_another_conveyor(timber, real_data):
    folder, right, graded = real_data / "wood-webcam", [], []
    for entry in map(json.loads, (folder / "marks.jsonl").read_text().splitlines()):
        side = entry["name"].split("_")[0]
        scale = {"top": 0.4, "under": 0.3}[side]
        result = timber.inspect(folder / side / entry["name"], mm_per_px=scale, rules="clear")
        outlines = (result.board.outline if result.board else [(0, 0)], entry["board"])
        found, true = (
            cv2.fillPoly(np.zeros((720, 1280), "u1"), [np.int32(outline)], 1)
            for outline in outlines
        )
        right.append((found & true).sum() >= 0.9 * (found | true).sum())
        graded.append(result.outcome == "graded")
        assert right[-1] or not graded[-1]
        assert result.grade != "clear" or not entry["knots"] + entry["holes"]
    assert np.mean(right) >= 0.9
    assert np.mean(graded) >= 0.7


@pytest.mark.parametrize("scale", [0.3, 0.35, 0.4, 0.45])
def test_a_huge_knot_is_not_overruled(timber, real_data, scale):
    result = timber.inspect(real_data / "wood-webcam" / "top" / "top_47.jpg", mm_per_px=scale)
    assert max(defect.diameter_mm for defect in result.defects) > 60


def some_frames(real_data, folder, every):
    for image in sorted((real_data / "wood" / "images" / "train").iterdir())[::every]:
        shutil.copyfile(image, folder / image.name)
        label = f"{image.stem}.txt"
        shutil.copyfile(real_data / "wood" / "labels" / "train" / label, folder / label)
    shutil.copyfile(real_data / "wood" / "data.yaml", folder / "data.yaml")
    return folder


def test_fine_tuning_on_20_frames_loses_nothing(timber, real_data, tmp_path):
    pytest.importorskip("torch", reason="needs the train extra")
    tuned = boards.train(some_frames(real_data, tmp_path, 218), mm_per_px=SCALE, minutes=0.3)
    assert tuned.kinds == timber.kinds
    before, after = (
        boards.evaluate(model, real_data / "wood", mm_per_px=SCALE).measures
        for model in (timber, tuned)
    )
    for key in ("precision", "recall", "ap50"):
        assert after["knots"][key] > before["knots"][key] - 0.015
    assert after["map50"] > before["map50"] - 0.03
    large_knot = real_data / "wood" / "images" / "val" / "103500064.jpg"
    assert tuned.inspect(large_knot, mm_per_px=SCALE, rules="appearance").grade == "2"


def test_bow_from_few_frames(real_data, tmp_path):
    some_frames(real_data, tmp_path, 80)
    model = boards.train(tmp_path, method="bow", mm_per_px=SCALE)
    evaluation = boards.evaluate(model, real_data / "wood-recoloured", mm_per_px=SCALE)
    assert evaluation.measures["knots_loose"]["f1"] > 0.8


def test_solder_joints(real_data):
    solder = real_data / "parts" / "solder"
    evaluation = parts.evaluate(parts.train(solder, method="sfd", group=r"^(\d+)_"), solder)
    assert evaluation.measures["auroc"] > 0.97
    assert evaluation.rates["false_rejects"].value < 0.03
