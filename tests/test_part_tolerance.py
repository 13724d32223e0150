"""Parts on a running line: ordinary light and pose pass, and what was not seen is not judged."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import save, station_of, submit
from hypothesis import given, settings
from hypothesis import strategies as st
from part_scenes import Part, part_scene
from PIL import Image

import flawscope
from flawscope import FlawscopeError, parts
from flawscope.demo.parts import generate_weld
from flawscope.io.encoding import encode
from flawscope.io.results import parse_result
from flawscope.station.corrections import decide
from flawscope.station.log.rows import Correction

pytestmark = pytest.mark.usefixtures("one_thread")

PLATE = Part("plate", length=0.6)
MM_PER_PX = 0.1


def write_good(folder, pictures):
    (folder / "good").mkdir(parents=True)
    for number, pixels in enumerate(pictures):
        Image.fromarray(pixels).save(folder / "good" / f"{number:03}.png")
    return folder


@pytest.fixture(scope="module")
def plate_file(tmp_path_factory, backbone):
    """Learned in one still minute: the same place, angle and light in every picture."""
    root = tmp_path_factory.mktemp("plates")
    write_good(root, (part_scene(PLATE, seed=seed) for seed in range(40)))
    parts.train(root, backbone=backbone, mm_per_px=MM_PER_PX).save(root / "plates.flaw")
    return root / "plates.flaw"


@pytest.fixture(scope="module")
def plates(plate_file):
    return flawscope.load(plate_file)


def with_speck(pixels, centre, radius):
    return cv2.circle(pixels.copy(), centre, radius, (15, 15, 15), cv2.FILLED)


def test_good_parts_pass_at_any_angle_in_ordinary_light(plates):
    rng, outcomes = np.random.default_rng(0), []
    for seed in range(100, 150):
        part = replace(PLATE, angle=rng.uniform(0, 360), place=tuple(rng.uniform(0.42, 0.58, 2)))
        light = rng.uniform(0.85, 1.15) * rng.uniform(0.97, 1.03, 3)
        outcomes.append(plates.inspect(part_scene(part, seed=seed, light=light)).outcome)
    assert outcomes.count("not_judged") == 0 and outcomes.count("fail") <= 2
    assert outcomes.count("pass") >= 42


TWO = [replace(PLATE, place=(0.25, 0.5), angle=90), replace(PLATE, place=(0.75, 0.5), angle=90)]
UNSEEN = {
    "too dark": lambda: part_scene(PLATE, light=0.5),
    "too bright": lambda: part_scene(PLATE, light=1.7),
    "changed colour": lambda: part_scene(PLATE, light=(1.1, 1, 0.75)),
    "out of focus": lambda: cv2.GaussianBlur(part_scene(PLATE), (0, 0), 3),
    "blurred by movement": lambda: cv2.blur(part_scene(PLATE), (1, 13)),
    "no part": part_scene,
    "cut off": lambda: part_scene(replace(PLATE, place=(0.95, 0.5))),
    "two or more": lambda: part_scene(*TWO),
}


@pytest.mark.parametrize("cause", UNSEEN)
def test_what_was_not_seen_is_neither_passed_nor_called_defective(plates, cause):
    result = plates.inspect(UNSEEN[cause]())
    assert (result.outcome, result.verdict, result.label) == ("not_judged", None, None)
    assert cause in result.why_not_judged
    assert parse_result(result.to_dict()) == result


def test_a_part_that_is_not_judged_shows_in_every_output(cli, plate_file, tmp_path):
    Image.fromarray(UNSEEN["too dark"]()).save(tmp_path / "dark.png")
    out = tmp_path / "out"
    ran = cli("parts", "inspect", tmp_path / "dark.png", "--model", plate_file, "--out", out)
    assert ran.status == 1 and "NOT JUDGED" in ran.out
    for name in ("parts.csv", "report.html", "results.jsonl"):
        assert "too dark" in (out / name).read_text(encoding="utf-8-sig")


def test_an_operator_can_dismiss_or_label_a_part_that_was_not_judged(plate_file, tmp_path):
    with station_of(tmp_path, shutil.copy(plate_file, tmp_path)) as station:
        empty, dark = (
            submit(station, "plates", encode(UNSEEN[cause]()), f"{cause}.jpg")
            for cause in ("no part", "too dark")
        )
        assert empty.needs_review and dark.needs_review
        decide(station, empty, None)
        decide(station, dark, Correction(label="good"))
        assert [entry.id for entry, _ in station.log.decisions.corrected("plates")] == [dark.id]


@pytest.mark.parametrize("colour", [(125, 80, 60), (90, 95, 95), (60, 52, 40), (150, 128, 100)])
def test_a_discoloured_part_fails(plates, colour):
    assert plates.inspect(part_scene(replace(PLATE, colour=colour), seed=99)).outcome == "fail"


@pytest.mark.parametrize("flaw", ["third_missing", "bent", "scratch", "stain"])
def test_a_damaged_part_fails_at_any_angle(plates, flaw):
    damaged = replace(PLATE, flaw=flaw, angle=33)
    assert plates.inspect(part_scene(damaged, seed=99)).outcome == "fail"


@settings(max_examples=15)
@given(st.floats(0, 360), st.floats(0.42, 0.58), st.floats(0.42, 0.58))
def test_a_flaw_is_outlined_and_sized_in_the_pictures_own_pixels(plates, angle, x, y):
    part = replace(PLATE, angle=angle, place=(x, y))
    centre = np.round(part.to_picture(256) @ (0.1, 0.1, 1)).astype(int)
    result = plates.inspect(with_speck(part_scene(part, seed=99), centre.tolist(), 6))
    assert result.outcome == "fail" and result.reasons
    region = result.regions[0]
    assert np.mean(region.outline, axis=0) == pytest.approx(centre + 0.5, abs=2.5)
    assert region.diameter_mm == pytest.approx(13 * MM_PER_PX, rel=0.25)
    x0, y0, x1, y1 = result.heat_box
    row, column = np.unravel_index(result.heat.argmax(), result.heat.shape)
    cell = np.array([x1 - x0, y1 - y0]) / result.heat.shape[::-1]
    assert (x0, y0) + cell * (column + 0.5, row + 0.5) == pytest.approx(centre, abs=20)


def test_defective_parts_that_are_excused_count_as_escapes(tmp_path, backbone):
    write_good(tmp_path, (part_scene(PLATE, seed=seed) for seed in range(14)))
    specked = [with_speck(part_scene(PLATE, seed=seed), (135, 135), 3) for seed in (98, 99)]
    for number, pixels in enumerate(specked):
        save(pixels, tmp_path / "speck" / f"{number}.png")
    model = parts.train(tmp_path, method="patch", backbone=backbone, mm_per_px=0.1, min_flaw=1)
    passed = [model.inspect(pixels).outcome for pixels in specked].count("pass")
    assert model.thresholds.escaped.hits == passed > 0
    assert any("excused" in note for note in model.summary.notes)


def test_specks_under_the_limit_are_excused_and_no_others(plates):
    lenient = replace(plates, recipe=replace(plates.recipe, min_flaw=1.0))
    small = with_speck(part_scene(PLATE, seed=99), (135, 135), 3)
    assert plates.inspect(small).outcome == "fail"
    excused = lenient.inspect(small)
    assert (excused.outcome, excused.messages) == ("pass", ["Specks under 1 mm were excused."])
    assert lenient.inspect(with_speck(small, (100, 125), 8)).outcome == "fail"
    hairline = cv2.line(part_scene(PLATE, seed=99), (110, 120), (150, 138), (15, 15, 15), 1)
    assert lenient.inspect(hairline).outcome == "fail"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"min_flaw": 0.5}, "give `mm_per_px`"),
        ({"min_flaw": -1, "mm_per_px": 0.1}, "above 0"),
        ({"min_flaw": 1, "mm_per_px": 0.1, "method": "sfd"}, "needs outlines"),
        ({"mm_per_px": "0,1"}, "decimal comma"),
    ],
)
def test_wrong_sizes_are_refused(welds, given, cause):
    with pytest.raises(FlawscopeError, match=cause):
        parts.train(welds, **given)


def dated(seed, code, flaw=None):
    return cv2.putText(generate_weld(seed, flaw)[0], code, (6, 22), 0, 0.6, 250, 2)


def test_a_mask_leaves_out_a_date_code(cli, tmp_path, backbone):
    data = write_good(tmp_path / "data", (dated(seed, "1111") for seed in range(30)))
    mask = np.zeros((128, 192), np.uint8)
    mask[:32, :72] = 255
    Image.fromarray(mask).save(tmp_path / "mask.png")
    options = ("--ignore", tmp_path / "mask.png", "--backbone", backbone)
    assert cli("parts", "train", data, "--out", tmp_path / "m.flaw", *options).status == 0
    (tmp_path / "mask.png").unlink()
    model = flawscope.load(tmp_path / "m.flaw")
    assert model.inspect(dated(99, "8W@X")).score == model.inspect(dated(99, "1111")).score
    assert model.inspect(dated(99, "8W@X", "pore")).outcome == "fail"


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (np.eye(50), "mask is 50x50"),
        (np.zeros((128, 192)), "0% white"),
        (1 - np.eye(99), "99% white"),
    ],
)
def test_a_wrong_mask_is_refused(welds, tmp_path, mask, cause):
    Image.fromarray(255 * mask.astype(np.uint8)).save(tmp_path / "mask.png")
    with pytest.raises(FlawscopeError, match=cause):
        parts.train(welds, method="sfd", ignore=tmp_path / "mask.png")


def test_without_aligning_a_turned_part_fails(plates, tmp_path, backbone):
    data = write_good(tmp_path, (part_scene(PLATE, seed=seed) for seed in range(15)))
    turned = part_scene(replace(PLATE, angle=50), seed=99)
    assert plates.inspect(turned).outcome == "pass"
    assert parts.train(data, backbone=backbone, align=False).inspect(turned).outcome == "fail"


def test_an_empty_belt_among_the_good_pictures_is_left_out(tmp_path):
    pictures = [part_scene(PLATE, seed=seed, side=96) for seed in range(30)]
    pictures.append(part_scene(side=96))
    model = parts.train(write_good(tmp_path, pictures), method="sfd")
    assert model.summary.pictures == {"good": 30}
    assert any("030.png" in note and "no part" in note for note in model.summary.notes)
