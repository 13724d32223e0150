"""The board is found on any background, and never measured from a wrong outline."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flawscope.boards.geometry.board import NO_BOARD, SLANT, TOO_SMALL, TOUCHING
from flawscope.boards.geometry.scale import WORKING_MM
from flawscope.core.results import MeasuredBoard
from flawscope.demo.boards import Flaw, generate_board

GRADED = {"mm_per_px": 0.5, "rules": "clear"}


def wood(length_mm=400, width_mm=120, seed=0, flaws=()):
    made = generate_board(
        flaws, length_mm=length_mm, width_mm=width_mm, margin_mm=(1, 1), seed=seed
    )
    return made.pixels[3:-3, 3:-3]


def laid(background, *placed):
    pixels = background.copy()
    for board, x, y in placed:
        pixels[y : y + board.shape[0], x : x + board.shape[1]] = board
    return pixels


def belt(height=1000, width=700, colour=(20, 24, 26)):
    noise = np.random.default_rng(0).normal(0, 2, (height, width, 1))
    return (noise + colour).clip(0, 255).astype(np.uint8)


def rollers():
    pixels = belt()
    for top in range(0, 1000, 170):
        pixels[top : top + 60] = (120 + 90 * np.sin(np.linspace(0, np.pi, 60)))[:, None, None]
    return pixels


def machine():
    pixels = belt(colour=(30, 70, 50))
    pixels[:, :90], pixels[:, -60:], pixels[380:560] = (170, 172, 178), (230, 190, 20), 255
    return pixels


BACKGROUNDS = {"belt": belt(), "blue": belt(colour=(40, 90, 170)), "rollers": rollers()}
BACKGROUNDS |= {"machine": machine(), "white": belt(colour=(240, 240, 240))}


@pytest.mark.parametrize("background", BACKGROUNDS.values(), ids=BACKGROUNDS)
def test_the_outline_is_right_to_a_working_pixel(timber, background):
    board = wood()
    result = timber.inspect(laid(background, (board, 213, 97)), **GRADED)
    outline = np.array(result.board.outline)
    wanted = [213, 97, 213 + board.shape[1], 97 + board.shape[0]]
    assert [*outline.min(axis=0), *outline.max(axis=0)] == pytest.approx(
        wanted, abs=WORKING_MM / 0.5
    )
    assert (result.grade, result.board.ends_in_view) == ("clear", True)
    assert result.board.confidence > 0.9


@pytest.mark.parametrize("background", BACKGROUNDS.values(), ids=BACKGROUNDS)
def test_an_empty_machine_is_never_judged(timber, background):
    results = timber.inspect_all(background, mm_per_px=0.5)
    assert {result.outcome for result in results} == {"not_judged"}
    if background is not BACKGROUNDS["rollers"]:  # which pass for grey boards with no grain to see
        assert [result.messages for result in results] == [[NO_BOARD]]


def test_a_strap_across_a_board_does_not_make_it_two(timber):
    pixels = laid(belt(), (wood(), 213, 97), (belt(height=70), 0, 450))
    assert "clear" not in [result.grade for result in timber.inspect_all(pixels, **GRADED)]


def test_a_dim_board_over_a_lit_gap_is_the_board_and_the_gap_is_not(timber):
    pixels = laid(belt(colour=(255, 255, 255)), ((wood(499) * 0.4).astype(np.uint8), 200, 0))
    pixels[:300], pixels[700:] = belt()[:300], belt()[700:]
    board = timber.inspect(pixels, mm_per_px=0.5).board
    assert (board.length_mm, board.width_mm) == pytest.approx((200, 119), abs=1.5)


@given(st.floats(-89, 89))
def test_a_board_at_any_angle(timber, degrees):
    made = generate_board(
        length_mm=360, width_mm=100, mm_per_px=(0.8, 0.8), margin_mm=(30, 30), skew_degrees=degrees
    )
    board = timber.inspect(made.pixels, mm_per_px=0.8).board
    assert (board.length_mm, board.width_mm) == pytest.approx((360, 100), abs=1)


@pytest.mark.parametrize("scale", [{"board_width": 12}, {"board_width": 5}, {"mm_per_px": 0.05}])
def test_centimetres_or_inches_get_no_grade(timber, scale):
    result = timber.inspect(laid(belt(), (wood(), 213, 97)), rules="clear", **scale)
    assert (result.outcome, TOO_SMALL in result.messages) == ("not_judged", True)


def test_a_bowed_board_is_followed(timber):
    straight = laid(belt(2100, 400), (wood(1000), 50, 50))
    x, y = np.meshgrid(np.arange(400, dtype="f4"), np.arange(2100, dtype="f4"))
    bow = 30 * (1 - ((y - 1050) / 1000) ** 2)
    bowed = cv2.remap(straight, x - bow, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    board = timber.inspect(bowed, mm_per_px=0.5).board
    assert board.width_mm == pytest.approx(119, abs=1)
    assert cv2.pointPolygonTest(np.float32(board.outline), (80, 1050), True) == pytest.approx(
        0, abs=2
    )


def test_each_of_several_boards_has_its_own_defects(timber):
    knotty = wood(seed=1, width_mm=100, flaws=[Flaw("dead_knot", 200, 50, 20, 22)])
    pixels = laid(belt(), (wood(), 40, 60), (knotty, 400, 150))
    first, second = timber.inspect_all(pixels, **GRADED)
    assert [(r.board_number, r.grade, round(r.board.width_mm)) for r in (first, second)] == [
        (1, "clear", 119),
        (2, "reject", 99),
    ]
    both = timber.inspect(pixels, **GRADED)
    assert (both.outcome, len(both.defects)) == ("not_judged", 1)


@pytest.mark.parametrize("gap_px", [1, 3, 6])
def test_boards_that_touch_are_not_one_wide_board(timber, gap_px):
    left, right = wood(), wood(seed=1)
    pixels = laid(belt(), (left, 100, 90), (right, 100 + left.shape[1] + gap_px, 90))
    for result in timber.inspect_all(pixels, **GRADED):
        assert (result.outcome, TOUCHING in result.messages) == ("not_judged", True)


@pytest.mark.parametrize("light", [0.6, 0.3, 0.12])
@pytest.mark.parametrize("softness_px", [1, 30])
def test_a_shadow_does_not_make_a_board_narrower(timber, light, softness_px):
    shade = 1 - (1 - light) * np.clip((np.arange(700) - 370) / softness_px, 0, 1)
    pixels = (laid(belt(), (wood(), 213, 97)) * shade[:, None]).astype(np.uint8)
    result = timber.inspect(pixels, **GRADED)
    if result.outcome == "graded" or light == 0.6:
        assert result.board.width_mm == pytest.approx(119, abs=1.5)


@pytest.mark.parametrize("slant", [(0, 2e-4), (4e-4, 0)], ids=["along", "across"])
def test_a_slanted_view_gets_no_millimetres(timber, slant):
    view = np.array([[1, 0, 0], [0, 1, 0], [*slant, 1]])
    middle = np.array([[1, 0, 350], [0, 1, 500], [0, 0, 1]])
    pixels = cv2.warpPerspective(
        laid(belt(), (wood(), 213, 97)), middle @ view @ np.linalg.inv(middle), (700, 1000)
    )
    result = timber.inspect(pixels, mm_per_px=0.5)
    assert (result.outcome, result.messages) == ("not_judged", [SLANT])
    assert not isinstance(result.board, MeasuredBoard)
