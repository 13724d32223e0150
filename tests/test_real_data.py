"""What the README and docs/benchmarks.md promise, less the noise of measuring it.

A floor follows the published figure, and not the model: if a change breaks one, mend the change.
"""

import json
import random
import shutil

import cv2
import numpy as np
import pytest
from short_training import MINUTES, counted_steps

from flawscope import boards, parts
from flawscope.core.results import is_knot

pytestmark = pytest.mark.usefixtures("one_thread")

SCALE = (0.275, 0.686)
PART_GROUP = r"^(\d+)_"


@pytest.fixture(scope="module")
def shipped(timber, real_data):
    return boards.evaluate(timber, real_data / "wood", mm_per_px=SCALE).measures


def test_the_shipped_model(shipped):
    """Published: 0.943, 0.935, 0.877 and 0.543. Rounding to 8 bits moves them by about 0.005."""
    assert shipped["knots"]["precision"] > 0.935
    assert shipped["knots"]["recall"] > 0.93
    assert shipped["knots"]["ap50"] > 0.87
    assert shipped["map50"] > 0.52  # some kinds have few labels


@pytest.mark.parametrize(
    ("name", "scale", "least"),
    [
        ("wood-recoloured", SCALE, 0.92),  # published: 0.940, of 432 knots
        ("wood-recoloured", None, 0.91),  # on `wood`, no scale costs 0.005
        ("wood-full", (0.06, 0.15), 0.9),  # published: 0.905
    ],
)
def test_other_colours_and_cameras(timber, real_data, name, scale, least):
    knots = boards.evaluate(timber, real_data / name, mm_per_px=scale).measures["knots"]
    assert knots["f1"] > least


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


def kernels_of(model):
    weights = model.detector.weights
    return np.concatenate([weights[k].ravel() for k in sorted(weights) if "conv.weight" in k])


def test_fine_tuning_on_20_frames_loses_nothing(timber, shipped, real_data, tmp_path):
    pytest.importorskip("torch", reason="needs the train extra")
    with counted_steps(80):
        tuned = boards.train(
            some_frames(real_data, tmp_path, 218), mm_per_px=SCALE, minutes=MINUTES
        )
    assert tuned.kinds == timber.kinds
    # So short a training forgets little anyway, but only one that is held back stays this near.
    first, last = (kernels_of(model) for model in (timber, tuned))
    assert np.linalg.norm(last - first) < 0.002 * np.linalg.norm(first)
    after = boards.evaluate(tuned, real_data / "wood", mm_per_px=SCALE).measures
    for key in ("precision", "recall", "ap50"):
        assert after["knots"][key] > shipped["knots"][key] - 0.015
    assert after["map50"] > shipped["map50"] - 0.03
    large_knot = real_data / "wood" / "images" / "val" / "103500064.jpg"
    assert tuned.inspect(large_knot, mm_per_px=SCALE, rules="appearance").grade == "2"


def test_bow_from_few_frames(real_data, tmp_path):
    """Published: 0.853 from 50 frames."""
    some_frames(real_data, tmp_path, 80)
    model = boards.train(tmp_path, method="bow", mm_per_px=SCALE)
    evaluation = boards.evaluate(model, real_data / "wood-recoloured", mm_per_px=SCALE)
    assert evaluation.measures["knots_loose"]["f1"] > 0.82


def some_parts(data, folder, good, defective):
    """The benchmarks' own draw."""
    for name, count in (("good", good), ("defective", defective)):
        for file in random.Random(0).sample(sorted((data / "train" / name).iterdir()), count):
            (folder / name).mkdir(exist_ok=True)
            shutil.copyfile(file, folder / name / file.name)
    return folder


def test_sfd_on_solder_joints(real_data, tmp_path):
    """Published: AUROC 0.980, with 1% of false rejects asked for."""
    solder = real_data / "parts" / "solder"
    model = parts.train(some_parts(solder, tmp_path, 100, 15), method="sfd", group=PART_GROUP)
    evaluation = parts.evaluate(model, solder)
    assert evaluation.measures["auroc"] > 0.97
    assert evaluation.rates["false_rejects"].value < 0.03


def test_auto_on_solder_joints(real_data, backbone, tmp_path):
    """Published: AUROC 0.998, no false reject, and 4% of escapes. `sfd` alone has 0.967."""
    solder = real_data / "parts" / "solder"
    model = parts.train(some_parts(solder, tmp_path, 100, 0), group=PART_GROUP, backbone=backbone)
    evaluation = parts.evaluate(model, solder)
    assert evaluation.measures["auroc"] > 0.99
    assert evaluation.rates["false_rejects"].value < 0.03
    assert evaluation.rates["escapes"].value < 0.12
