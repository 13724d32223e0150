"""Outlines, the sizes that come from them, and all that is not clear wood."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flawscope.core import outlines
from flawscope.core.results import is_knot
from flawscope.demo.boards import Flaw, generate_board

CLEAR = generate_board(length_mm=600, margin_mm=(20, 20)).pixels
"""At 0.5 mm a pixel, with wood from x = 40 to 320."""
Y, X = np.indices(CLEAR.shape[:2])


def painted(mask, colour, opacity=1.0, texture=0.0):
    grain = cv2.resize(np.random.default_rng(0).normal(1, texture, (200, 120)), (360, 1280))
    over = np.asarray(colour) * grain[..., None]
    share = opacity * cv2.GaussianBlur(mask.astype(float), (0, 0), 1)[..., None]
    return (CLEAR + share * (over - CLEAR)).clip(0, 255).astype(np.uint8)


@given(st.lists(st.floats(0.3, 1.3), min_size=24, max_size=24))
def test_radii_come_back_from_their_outline(radii):
    box = np.array([10.0, 20, 50, 90])
    [outline] = outlines.from_radii(box[None], np.array([radii]))
    np.testing.assert_allclose(outlines.to_radii(outline, box), radii, atol=1e-6)


@given(st.floats(-20, 120), st.floats(-20, 80), st.floats(45, 200), st.floats(0, 180))
def test_what_is_within_the_picture_agrees_with_opencv(x, y, side, degrees):
    corners = cv2.boxPoints(((x, y), (side, 90), degrees))
    picture = outlines.rectangle(np.float32([0, 0, 100, 60]))
    area = cv2.contourArea(outlines.within_picture(corners, (100, 60)).astype(np.float32))
    assert area == pytest.approx(cv2.intersectConvexConvex(corners, picture)[0], abs=0.5)


@pytest.mark.parametrize("width_mm", [8, 14, 22, 35, 60, 100])
@pytest.mark.parametrize("scale", [(0.5, 0.5), (0.275, 0.686)])
def test_a_knot_is_one_knot_of_its_true_size(timber, width_mm, scale):
    flaw = Flaw("dead_knot", 200, 70, width_mm, 1.15 * width_mm)
    made = generate_board([flaw], mm_per_px=scale)
    [knot] = timber.inspect(made.pixels, mm_per_px=scale).defects
    assert is_knot(knot.kind)
    assert (knot.width_mm, knot.length_mm) == pytest.approx(
        flaw[3:], abs=1, rel=0.04 if width_mm > 50 else 0
    )
    assert np.ptp(knot.outline, axis=0) * scale == pytest.approx(
        (knot.width_mm, knot.length_mm), abs=0.2
    )


@pytest.mark.parametrize("diameter_mm", [12, 25, 50])
@pytest.mark.parametrize("behind", [(16, 20, 20), (255, 255, 255), (40, 90, 170)])
def test_a_hole(timber, diameter_mm, behind):
    pixels = painted(np.hypot(X - 170, Y - 600) < diameter_mm, behind)
    result = timber.inspect(pixels, mm_per_px=0.5, rules="clear")
    [hole] = result.defects
    assert (result.grade, hole.kind in ("hole", "missing_knot")) == ("reject", True)
    assert hole.diameter_mm == pytest.approx(diameter_mm, abs=1.5)


AREAS = {
    "wane": painted((X >= 40) & (X < 90 - ((Y - 600) / 40) ** 2), (80, 55, 35), texture=0.25),
    "stain": painted(np.hypot((X - 250) / 35, (Y - 600) / 280) < 1, (120, 130, 140), 0.55),
    "other": painted(np.hypot((X - 180) / 50, (Y - 600) / 80) < 1, (30, 150, 70), texture=0.3),
}


@pytest.mark.parametrize("kind", AREAS)
def test_what_is_not_clear_wood_is_named_and_placed(timber, kind):
    defects = timber.inspect(AREAS[kind], mm_per_px=0.5).defects
    largest = max(defects, key=lambda defect: defect.length_mm * defect.width_mm)
    assert (largest.kind, largest.along_mm) == (kind, pytest.approx(280, abs=25))


@pytest.mark.parametrize("slope", [0, 0.08])
def test_a_split_is_found_along_its_whole_length(timber, slope):
    split = (np.abs(X - 170 - slope * (Y - 600) - 2 * np.sin(Y / 50)) < 1.5) & (abs(Y - 600) < 450)
    [crack] = timber.inspect(painted(split, (40, 30, 22)), mm_per_px=0.5).defects
    assert (crack.kind, crack.length_mm) == ("crack", pytest.approx(450, abs=20))


def marked(pixels):
    sawn = (pixels * (1 - 0.15 * (np.sin((Y + X**2 / 2000) / 2.5) > 0))[..., None]).astype(np.uint8)
    pencilled = cv2.line(pixels.copy(), (70, 520), (290, 650), (95, 95, 100), 2, cv2.LINE_AA)
    stamped = cv2.putText(pixels.copy(), "C24 KD", (90, 560), 0, 1.5, (50, 50, 90), 3, cv2.LINE_AA)
    return sawn, pencilled, stamped


def test_saw_marks_pencil_and_stamps_neither_become_knots_nor_hide_them(timber):
    knotty = generate_board([Flaw("dead_knot", 275, 70, 16, 18)], length_mm=600, margin_mm=(20, 20))
    for pixels, count in ((CLEAR, 0), (knotty.pixels, 1)):
        results = [timber.inspect(one, mm_per_px=0.5) for one in marked(pixels)]
        assert [(r.outcome, len(r.defects)) for r in results] == [("found", count)] * 3
