"""Outlining a part's flaws from a coarse heat map, measuring them, and drawing them."""

import cv2
import numpy as np
import pytest
from pydantic import TypeAdapter

from flawscope.core.results import PartResult, Region
from flawscope.io.encoding import encode_heat
from flawscope.parts.deciding.flaws import Flaw, find_flaws
from flawscope.parts.deciding.regions import as_regions, size_mm
from flawscope.report.overlay import overlay

SIDE, CELL = 320, 16
UNMOVED = np.eye(2, 3)


def blank():
    return np.zeros((SIDE, SIDE), np.float32)


def disc(diameter, x=150, y=170):
    rows, columns = np.indices((SIDE, SIDE)) + 0.5
    return (np.hypot(columns - x, rows - y) <= diameter / 2).astype(np.float32)


def line(*points):
    return cv2.polylines(blank(), [np.array(points, np.int32)], False, 1, 2)


def photo(change, seed=0):
    """A sloping, noisy grey surface with this added."""
    sharp = np.atleast_3d(change) + np.linspace(110, 140, SIDE)[:, None]
    soft = cv2.GaussianBlur(sharp, (0, 0), 0.6)
    return np.random.default_rng(seed).normal(soft, 3).clip(0, 255).astype(np.uint8)


def heat_of(mask):
    cover = cv2.resize(mask, (SIDE // CELL,) * 2, interpolation=cv2.INTER_AREA)
    spread = cv2.GaussianBlur(np.sqrt(cover), (0, 0), 0.7)
    return 2 * spread / spread.max() - 0.3


def size_px(flaw):
    return size_mm(flaw, UNMOVED, (1, 1))


@pytest.mark.parametrize("diameter", [8, 16, 32, 64])
@pytest.mark.parametrize("contrast", [-50, 50, (40, -20, 0)], ids=["dark", "light", "coloured"])
def test_a_speck_is_sized(diameter, contrast):
    speck = disc(diameter)
    [flaw] = find_flaws(photo(speck[..., None] * contrast), heat_of(speck))
    assert flaw.is_traced
    assert size_px(flaw).diameter_mm == pytest.approx(diameter, rel=0.15)
    assert (flaw.outline.min(0) + flaw.outline.max(0)) / 2 == pytest.approx((150, 170), abs=1)
    assert flaw.score == pytest.approx(1.7)


@pytest.mark.parametrize(
    "own",
    [line((0, 100), (300, 250)), disc(200, 150, 275) - disc(192, 150, 275), disc(400, 150, 372)],
    ids=["line", "ring", "edge"],
)
def test_the_parts_own_lines_are_not_taken_for_the_flaw(own):
    [flaw] = find_flaws(photo(-50 * disc(14) - 50 * own), heat_of(disc(14)))
    assert flaw.is_traced
    assert size_px(flaw).length_mm == pytest.approx(14, rel=0.25)


def test_the_pieces_of_a_crack_are_one_flaw_that_follows_it():
    crack = line((60, 80), (110, 130)) + line((118, 136), (170, 150), (240, 140))
    [flaw] = find_flaws(photo(-60 * crack), heat_of(crack))
    assert flaw.is_traced
    assert size_px(flaw).length_mm == pytest.approx(190, rel=0.05)
    assert cv2.contourArea(flaw.outline.astype(np.float32)) < 2 * crack.sum()


def test_specks_apart_are_flaws_apart_and_the_worst_is_first():
    near, far = disc(10, 100, 100), disc(10, 170, 100)
    heat = np.maximum(0.8 * heat_of(near), heat_of(far))
    first, second = find_flaws(photo(-60 * (near + far)), heat)
    assert first.outline[:, 0].min() > 160 > second.outline[:, 0].max()
    assert first.is_traced and second.is_traced
    assert not (first.cells & second.cells).any()
    assert heat[~(first.cells | second.cells)].max() < 0.3


@pytest.mark.parametrize(
    ("change", "warm"),
    [
        (-80 * disc(8) - 15 * line((90, 130), (150, 170), (220, 160)), disc(8)),
        (-80 * disc(8) - 28 * disc(40), disc(8)),
        (-80 * disc(8), disc(120)),
        (-80 * disc(30, x=-8), disc(30, x=-8)),
        (-80 * disc(8, x=185), disc(8)),
    ],
    ids=["pore on a crack", "speck in a stain", "speck in a warm area", "cut off", "not there"],
)
def test_what_may_be_larger_is_not_traced_as_a_speck(change, warm):
    [flaw] = find_flaws(photo(change), heat_of(warm))
    assert not flaw.is_traced or size_px(flaw).length_mm > 35


def test_a_change_of_finish_gets_its_area():
    rough = disc(140) * np.random.default_rng(1).normal(0, 12, (SIDE, SIDE))
    [flaw] = find_flaws(photo(rough), heat_of(disc(140)))
    assert size_px(flaw).diameter_mm == pytest.approx(140, rel=0.2)


def test_a_lukewarm_map_still_gives_its_warmest_place():
    [flaw] = find_flaws(photo(blank()), heat_of(disc(8)) / 10 - 0.5)
    assert not flaw.is_traced
    assert cv2.pointPolygonTest(flaw.outline.astype(np.float32), (150, 170), False) > 0


@pytest.mark.parametrize("seed", range(60))
def test_any_picture_and_map_give_sound_flaws(seed):
    rng = np.random.default_rng(seed)
    height, width = np.exp(rng.uniform(0, 7, 2)).astype(int)
    noise = rng.integers(0, 256, (height, width, 3) if seed % 2 else (height, width), np.uint8)
    pixels = [noise, noise * 0, (noise > 253) * noise, cv2.blur(noise, (7, 7))][rng.integers(4)]
    heat = rng.normal(size=rng.integers(1, 30, 2)) ** rng.choice([1, 5]) + rng.uniform(-1, 3)
    heat.flat[0] = max(heat.flat[0], 0.1)

    flaws = find_flaws(pixels, heat)

    assert 1 <= len(flaws) <= 10
    scores = [flaw.score for flaw in flaws]
    assert scores == sorted(scores, reverse=True) and scores[0] == pytest.approx(heat.max())
    assert np.sum([flaw.cells for flaw in flaws], axis=0).max() == 1
    for flaw in flaws:
        assert len(flaw.outline) >= 3
        assert (flaw.outline >= 0).all() and (flaw.outline <= (width + 1e-6, height + 1e-6)).all()
        assert flaw.score == heat[flaw.cells].max()


def test_regions_are_in_the_pictures_pixels_and_in_millimetres():
    flaw = Flaw(np.array([(0, 0), (40, 0), (40, 10), (0, 10)], float), 1.234, np.ones(1), True)
    quarter_turn = np.array([[0, -1, 100], [1, 0, 20]])
    [region] = as_regions([flaw], quarter_turn, (200, 200), (0.5, 0.1))
    assert region.outline == [(100, 20), (100, 60), (90, 60), (90, 20)]
    assert (region.box, region.score) == ((90, 20, 100, 60), 1.23)
    assert (region.width_mm, region.length_mm, region.diameter_mm) == (4, 5, 4.5)
    assert TypeAdapter(Region).validate_json(region.to_json()) == region

    [cut] = as_regions([flaw], quarter_turn, (200, 50), None)
    assert (cut.box, cut.diameter_mm) == ((90, 20, 100, 50), None)


def test_an_older_region_opens():
    region = TypeAdapter(Region).validate_json('{"box": [1, 2, 3, 4], "score": 1}')
    assert (region.outline, region.length_mm) == ([], None)


def test_the_overlay_leaves_the_flaw_as_it_is_and_gives_its_size():
    speck = disc(8)
    pixels, heat = photo(-60 * speck), heat_of(speck)

    def drawn(regions):
        shown = {"regions": regions, "heat_png": encode_heat(heat), "heat_box": (0, 0, SIDE, SIDE)}
        result = PartResult(image="a", outcome="fail", verdict="fail", score=9, label="", **shown)
        return overlay(pixels, result)

    def red_count(canvas):
        return (canvas[100:240, 100:240] == (215, 30, 30)).all(axis=2).sum()

    flaws = find_flaws(pixels, heat)
    without_size = drawn(as_regions(flaws, UNMOVED, (SIDE, SIDE), None))
    with_size = drawn(as_regions(flaws, UNMOVED, (SIDE, SIDE), (0.1, 0.1)))
    box_only = drawn([Region((146, 166, 154, 174), 1)])
    for canvas in (without_size, with_size, box_only):
        assert (canvas[speck > 0] == pixels[speck > 0, None]).all()
        assert red_count(canvas) > 40
    assert red_count(with_size) > 3 * red_count(without_size)
