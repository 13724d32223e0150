"""A bad mask costs an evaluation only the figure that needs it."""

import json
from pathlib import Path

import numpy as np
from helpers import save, write_welds

import flawscope
from flawscope import parts
from flawscope.report.parts.evaluation import evaluation_tables, write_evaluation

WITH_A_HEAT_MAP = Path(__file__).with_name("stored") / "2" / "patch.flaw"


def test_bad_masks_are_named_and_their_pictures_still_count(tmp_path):
    data = write_welds(tmp_path / "data", 0, 4, flaws=("pore",), seed=700, size=(64, 48))
    white = np.full((48, 64), 255, np.uint8)
    save(white, data / "masks" / "700.png")
    save(white[:20, :30], data / "masks" / "701.png")
    (data / "masks" / "702.png").touch()
    save(white, data / "masks" / "703" / "one.png")
    save(white[:20], data / "masks" / "703" / "other.png")

    evaluation = parts.evaluate(flawscope.load(WITH_A_HEAT_MAP), data)
    assert (evaluation.rates["escapes"].total, evaluation.unreadable) == (4, [])
    assert evaluation.rates["hottest_point_in_mask"] == (1, 1)
    report = write_evaluation(evaluation, tmp_path / "out")
    saved = json.loads(report.with_name("evaluation.json").read_text())["bad_masks"]
    assert len(saved) == 3
    for text in (str(saved), str(evaluation_tables(evaluation)), report.read_text("utf-8")):
        assert all(said in text for said in ("701.png is 30x20", "702.png", "703 differ in size"))
