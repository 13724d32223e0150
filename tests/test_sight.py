"""What was not seen is not judged, and the message says what to change."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flawscope.boards import Product
from flawscope.boards.rig import Camera, Rig
from flawscope.boards.sight import sharpness
from flawscope.demo.boards import Flaw, generate_board

DECIDED = {"rules": "clear", "products": [Product("block", 50, 1)]}
CLEAR = generate_board(margin_mm=(20, 20)).pixels


def scaled(pixels, gain):
    return (pixels * np.asarray(gain, float)).clip(0, 255).astype(np.uint8)


def mosaic(pixels):
    rows, columns = np.indices(pixels.shape[:2])
    return pixels[rows, columns, rows % 2 + columns % 2]


def glare(pixels):
    y, x = np.indices(pixels.shape[:2])
    patch = 220 * np.exp(-(((x - 180) / 70) ** 2 + ((y - 400) / 110) ** 2))
    return (pixels + patch[..., None]).clip(0, 255).astype(np.uint8)


def noisy(pixels):
    noise = np.random.default_rng(0).normal(0, 60, (*pixels.shape[:2], 1))
    return (pixels + noise).clip(0, 255).astype(np.uint8)


def stalled(pixels):
    return pixels[np.where(np.arange(len(pixels)) // 60 == 6, 360, np.arange(len(pixels)))]


SPOILINGS = {
    "mosaic": (mosaic, "Bayer"),
    "glare": (glare, "Shorten the exposure"),
    "dark": (lambda pixels: scaled(pixels, 0.08), "Add light"),
    "shadow": (lambda p: scaled(p, np.where(np.arange(360) > 220, 0.2, 1)[:, None]), "evenly"),
    "blur": (lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 6), "Focus"),
    "noise": (noisy, "gain"),
    "rows": (stalled, "repeated"),
}


@pytest.mark.parametrize("cause", SPOILINGS)
def test_a_spoiled_picture_gets_no_grade_and_no_cuts(timber, cause):
    spoil, advice = SPOILINGS[cause]
    result = timber.inspect(spoil(CLEAR), mm_per_px=0.5, **DECIDED)
    assert (result.outcome, result.grade, result.pieces) == ("not_judged", None, [])
    assert cause in {place.cause for place in result.unseen}
    assert advice in " ".join(result.messages)


@pytest.mark.parametrize(
    ("rows", "sideways"),
    [((400, 403), False), ((400, 403), True), ((400, 460), False), ((720, 790), False)],
)
def test_black_rows_are_not_taken_for_the_end_of_the_board(timber, rows, sideways):
    pixels = CLEAR[:810].copy()
    pixels[slice(*rows)] = 0
    results = timber.inspect_all(pixels.swapaxes(0, 1) if sideways else pixels, mm_per_px=0.5)
    assert {place.cause for result in results for place in result.unseen} == {"rows"}
    assert {result.outcome for result in results} == {"not_judged"}


@pytest.mark.parametrize("fill", [0, 128, 205, 255])
@pytest.mark.parametrize("rows", [np.s_[650:], np.s_[:200]])
def test_a_board_that_runs_into_rows_that_were_never_written(timber, fill, rows):
    pixels = CLEAR.copy()
    pixels[rows] = fill
    result = timber.inspect(pixels, mm_per_px=0.5, rules="clear")
    assert (result.outcome, [place.cause for place in result.unseen]) == ("not_judged", ["rows"])


@pytest.mark.parametrize("lens", [{}, {"distortion": (-0.1, 0), "slant": (0.03, 0.02)}], ids=str)
def test_a_rig_does_not_hide_rows_that_were_never_written(timber, lens):
    height, width = CLEAR.shape[:2]
    camera = Camera(width=width, height=height, mm_per_px=(0.5, 0.5), **lens)
    rig = Rig(camera, region_y=(20, height), light=((85.0, 100.0, 85.0),))
    pixels = CLEAR.copy()
    assert not timber.inspect(pixels, rig=rig).unseen
    pixels[650:] = 128
    [place] = timber.inspect(pixels, rig=rig).unseen
    assert place.cause == "rows"
    assert place.box[1::2] == pytest.approx((650, height), abs=15)


def test_a_belt_that_is_nearly_black_has_lost_no_rows(timber):
    pixels = np.pad(CLEAR[44:-44, 44:-44], ((60, 60), (40, 40), (0, 0)), constant_values=4)
    pixels[55:59] = pixels[:, 36:39] = 0
    assert timber.inspect(pixels, mm_per_px=0.5, rules="clear").grade == "clear"


def test_a_belt_that_is_truly_black_has_lost_no_rows(timber):
    board = np.pad(CLEAR[44:-44, 44:-44], ((200, 200), (40, 40), (0, 0)))
    results = timber.inspect_all(np.vstack([board, board]), mm_per_px=0.5, rules="clear")
    assert [result.grade for result in results] == ["clear", "clear"]


def test_the_unseen_place_is_where_the_glare_is(timber):
    [place] = timber.inspect(glare(CLEAR), mm_per_px=0.5).unseen
    x0, y0, x1, y1 = place.box
    assert 100 < x0 < 180 < x1 < 260 and 280 < y0 < 400 < y1 < 520


def test_pixels_that_are_too_coarse(timber):
    def outcome(mm):
        made = generate_board(mm_per_px=(mm, mm), margin_mm=(20, 20))
        result = timber.inspect(made.pixels, mm_per_px=mm, rules="clear")
        return result.outcome, [place.cause for place in result.unseen]

    assert outcome(1.0) == ("graded", [])
    assert outcome(3.0) == ("not_judged", ["coarse"])


@given(st.floats(0.3, 1.15), st.floats(0.1, 1.2), st.booleans(), st.integers(50, 100))
def test_ordinary_pictures_are_judged(timber, gain, blur_px, grey, quality):
    pixels = cv2.GaussianBlur(scaled(CLEAR, gain), (0, 0), blur_px)
    pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if grey else pixels[..., ::-1]
    file = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
    assert timber.inspect(file, mm_per_px=0.5, rules="clear").grade == "clear"


def test_a_black_knot_hole_is_a_defect_and_not_darkness(timber):
    made = generate_board([Flaw("missing_knot", 200, 70, 40, 44)])
    assert timber.inspect(made.pixels, mm_per_px=0.5, rules="clear").grade == "reject"


def test_grading_again_does_not_forget_what_was_not_seen(cli, timber, tmp_path):
    (tmp_path / "r.jsonl").write_text(timber.inspect(glare(CLEAR), mm_per_px=0.5).to_json())
    ran = cli("boards", "grade", tmp_path / "r.jsonl", "--rules", "clear", "--jsonl")
    assert (ran.status, ran.lines[0]["outcome"], ran.lines[0]["grade"]) == (1, "not_judged", None)


def test_the_spectrum_equals_a_plain_transform():
    patch = np.random.default_rng(0).integers(0, 256, (16, 32, 1), np.uint8).repeat(3, axis=2)
    power = cv2.dct(patch[..., 0].astype(np.float32)) ** 2
    finest, level = sharpness.describe(patch[None])[0, -3:-1]
    assert finest == pytest.approx(np.log(power[12:, 23:].mean()), abs=1e-3)
    assert level == pytest.approx(patch.mean() / 255, abs=1e-4)


@pytest.mark.parametrize("width_mm", [22, 30])
def test_a_batten_is_held_to_the_same_sharpness(timber, width_mm):
    sharp = generate_board(width_mm=width_mm, margin_mm=(20, 20)).pixels
    assert timber.inspect(sharp, mm_per_px=0.5, rules="clear").grade == "clear"
    blurred = sharp.copy()
    wood = np.s_[44:-44, 42:-42]  # so that the edges stay sharp, and tell nothing
    blurred[wood] = cv2.GaussianBlur(sharp[wood], (0, 0), 6)
    assert timber.inspect(blurred, mm_per_px=0.5, rules="clear").unseen
