"""A rig that has been set up corrects the pictures of every command."""

import numpy as np
import pytest
from helpers import save, write_yolo_set
from rig_scenes import BOARD_MM, KNOTS, Scene

import flawscope
from flawscope import FlawscopeError, boards
from flawscope.boards.rig import Camera, Rig, write_rig
from flawscope.boards.rig_setup.set_up import set_up

SCENE = Scene(towards=60, dark_corners=0.3)


@pytest.fixture(scope="module")
def rig(timber):
    return set_up(timber, SCENE.boards(), sheets=[SCENE.sheet()]).rig


def test_sizes_are_right_at_a_slant_through_a_distorting_lens(timber, rig):
    pixels = SCENE.board((12, -25), 2, seed=5)
    assert timber.inspect(pixels, mm_per_px=0.62, rules="clear").outcome == "not_judged"
    result = timber.inspect(pixels, rig=rig, rules="appearance")
    assert (result.outcome, result.size) == ("graded", SCENE.size)
    assert (result.board.length_mm, result.board.width_mm) == pytest.approx(BOARD_MM, rel=0.01)
    for knot, flaw in zip(result.defects, KNOTS, strict=True):
        assert (knot.width_mm, knot.length_mm) == pytest.approx(flaw[3:], abs=1)
        x, y = np.mean(knot.outline, axis=0).astype(int)
        assert pixels[y, x, 0] < 110  # the outline is in the camera's own pixels


def test_wood_beyond_the_view_is_not_measured(timber, rig):
    board = timber.inspect(SCENE.board((300, 0)), rig=rig).board
    seen_mm = SCENE.on_belt[np.abs(SCENE.on_belt[..., 1]) < 2][:, 0].max()
    assert (board.ends_in_view, board.length_mm) == (False, pytest.approx(seen_mm, abs=8))


def test_the_command_line_gives_the_same(cli, timber, rig, tmp_path):
    write_rig(rig, tmp_path / "rig.toml")
    file = save(SCENE.board(), tmp_path / "board.png")
    [line] = cli("boards", "inspect", file, "--rig", tmp_path / "rig.toml", "--jsonl").lines
    assert line == timber.inspect(file, rig=tmp_path / "rig.toml").to_dict()
    assert line["board"]["width_mm"] == pytest.approx(140, abs=1)


def test_a_second_scale_is_refused(timber, rig):
    with pytest.raises(FlawscopeError, match="has a scale"):
        timber.inspect(SCENE.board(), rig=rig, mm_per_px=0.5)


def test_labels_follow_the_rig_in_training_and_evaluating(tmp_path):
    data = write_yolo_set(tmp_path / "data", 16, splits=("train", "val"))
    rig = Rig(Camera(width=280, height=None, mm_per_px=(0.6, 0.6)), region_x=(12, 272))
    boards.train(data, method="bow", rig=rig).save(tmp_path / "mine.flaw")
    model = flawscope.load(tmp_path / "mine.flaw")
    assert model.recipe.rig == rig
    evaluation = boards.evaluate(model, data, rig=rig, rules="clear")
    assert evaluation.measures["knots"]["f1"] > 0.85
    for labelled, found in evaluation.agreement.pairs:
        assert labelled.board.width_mm == found.board.width_mm == pytest.approx(140, abs=1)
