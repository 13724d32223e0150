"""What is drawn and exported of a board's outline, its defects' outlines, and unseen wood."""

import numpy as np
import pytest

from flawscope.core.results import Board, BoardResult, Defect, Unseen
from flawscope.report.boards.coco import coco
from flawscope.report.overlay import kind_colour, overlay

GREY = np.full((300, 400, 3), 150, np.uint8)
BOX = (100, 100, 200, 200)
DIAMOND = [(150, 100), (200, 150), (150, 200), (100, 150)]


def result_with(*defects, **more):
    return BoardResult(image="a", outcome="not_judged", size=(400, 300), defects=[*defects], **more)


@pytest.mark.parametrize(
    ("outline", "drawn_at", "bare_at"),
    [(DIAMOND, (175, 175), (202, 202)), ([], (202, 202), (175, 175))],
)
def test_a_defect_is_drawn_by_its_outline_or_else_its_box(outline, drawn_at, bare_at):
    drawn = overlay(GREY, result_with(Defect("hole", BOX, 0.9, outline=outline)))
    assert tuple(drawn[drawn_at]) == kind_colour("hole")
    assert tuple(drawn[bare_at]) == tuple(drawn[150, 150]) == (150, 150, 150)


def test_the_board_is_outlined_and_unseen_wood_is_hatched():
    board = Board([(20, 20), (380, 40), (380, 280), (20, 260)], "x")
    drawn = overlay(GREY, result_with(board=board, unseen=[Unseen("too_dark", BOX)]))
    changed = (drawn != GREY).any(axis=2)
    assert changed[30, 200] and changed[270, 200]
    assert 0.15 < changed[100:200, 100:200].mean() < 0.4
    assert changed[86:95, 100:180].all()  # the caption
    assert not changed[210:250, 30:370].any()


@pytest.mark.parametrize(
    "box", [(-50, -50, 30, 30), (390, 290, 500, 500), (500, 0, 600, 9), (9,) * 4]
)
def test_what_reaches_past_the_picture_is_drawn_as_far_as_it_goes(box):
    result = result_with(Defect("wane", box, 1, outline=[box[:2]]), unseen=[Unseen("glare", box)])
    drawn = overlay(GREY[..., 0], result)
    assert (drawn != GREY).any() and (drawn[100:200, 100:300] == 150).all()


def test_each_of_the_shipped_kinds_has_its_own_colour(timber):
    kinds = {*timber.kinds, "hole", "wane", "stain", "other"}
    assert len(set(map(kind_colour, kinds))) == len(kinds)


def test_coco_carries_outlines():
    defects = (Defect("hole", BOX, 0.9, outline=DIAMOND), Defect("crack", BOX, 0.9))
    outlined, boxed = coco([result_with(*defects)])["annotations"]
    assert outlined["segmentation"] == [[150, 100, 200, 150, 150, 200, 100, 150]]
    assert boxed["segmentation"] == [[100, 100, 200, 100, 200, 200, 100, 200]]
    assert (outlined["area"], boxed["area"]) == (5000, 10_000)
    assert outlined["bbox"] == [100, 100, 100, 100]
