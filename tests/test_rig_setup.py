"""Measuring a rig from rendered pictures, and what is said about it."""

import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import save
from PIL import Image
from rig_scenes import BOARD_MM, TEXTURE_MM, Scene, board_texture, painted_knots, sheet_texture

from flawscope import FlawscopeError
from flawscope.boards.rig import Camera, read_rig
from flawscope.boards.rig.light import brightness_at
from flawscope.boards.rig_setup.calibration import calibrate
from flawscope.boards.rig_setup.corners import find_corners
from flawscope.boards.rig_setup.lighting import cell_brightness, measure_light
from flawscope.boards.rig_setup.region import leave_out
from flawscope.boards.rig_setup.set_up import set_up
from flawscope.boards.rig_setup.survey import SetupOptions, Trial
from flawscope.boards.rig_setup.verdict import judge
from flawscope.core.results import Unseen
from flawscope.io.images import read_picture, to_grey
from flawscope.report.explaining import explain
from flawscope.report.rig_picture import write_rig_picture

SLANTED = Scene(towards=30, dark_corners=0.3)
SQUARE_ON = Scene(tilt=0, lens=(0, 0))
BLANK = Camera(width=1280, height=800)
ALONG_THE_BELT = [(-220, 0), (0, 0), (220, 0)]


def corners_in(pixels, **more):
    return find_corners(read_picture(pixels), **more)


def measured(timber, rig, pixels):
    corrected = rig.correct(read_picture(pixels))
    board = timber.inspect(corrected.picture, mm_per_px=corrected.mm_per_px).board
    return board.length_mm, board.width_mm


def findings(survey, topic):
    return [finding for finding in judge(survey).findings if finding.topic == topic]


@pytest.fixture(scope="module")
def survey(timber):
    return set_up(timber, SLANTED.boards(), sheets=[SLANTED.sheet(at) for at in ALONG_THE_BELT])


@pytest.mark.parametrize(
    ("scene", "place", "degrees"),
    [
        (SLANTED, (0, 0), 10),
        (Scene(lens=(-0.35, 0.12), distance_mm=550, towards=90), (0, 0), 200),
        (Scene(lens=(0.12, 0), towards=225), (-170, 50), 95),
    ],
    ids=["barrel", "wide angle", "pincushion"],
)
def test_sizes_are_right_at_a_slant_through_a_distorting_lens(timber, scene, place, degrees):
    survey = set_up(timber, scene.boards(), sheets=[scene.sheet(place, degrees)])
    board = scene.board((0, 30), 1, seed=5)
    assert measured(timber, survey.rig, board) == pytest.approx(BOARD_MM, rel=0.01)
    assert np.abs(scene.true_length_errors(survey.rig.camera)).max() < 0.005

    corrected = survey.rig.correct(read_picture(board))
    knots = painted_knots(corrected.picture.pixels, corrected.mm_per_px)
    seen_square_on = painted_knots(SQUARE_ON.board(seed=5), SQUARE_ON.mm_per_px)
    assert knots.shape == (3, 2)
    assert knots == pytest.approx(seen_square_on, abs=1)


def test_the_stated_doubt_covers_the_error_and_falls_with_more_sheets():
    def waves(mm):
        return mm + 0.15 * np.sin(mm[..., :1] / 45 + 1) * np.sin(mm[..., 1:] / 60 + 2)

    sheets = [corners_in(SLANTED.sheet(at, warp=waves)) for at in ALONG_THE_BELT]
    in_use = np.argwhere((np.abs(SLANTED.on_belt) < (300, 150)).all(axis=2))[::999, ::-1]
    doubts = []
    for calibration in (calibrate(BLANK, sheets[1:2]), calibrate(BLANK, sheets)):
        doubts.append(calibration.doubt(in_use).max())
        assert np.abs(SLANTED.true_length_errors(calibration.camera)).max() < doubts[-1]
    assert doubts[0] > 0.01 > doubts[1]


@pytest.mark.parametrize("paper", ["a4", "letter", "a3"])
def test_each_paper_gives_the_true_scale_and_nothing_else_square_on(paper):
    camera = calibrate(BLANK, [corners_in(SQUARE_ON.sheet(paper=paper))]).camera
    assert camera.mm_per_px == pytest.approx((0.62, 0.62), rel=0.001)
    assert np.abs(SQUARE_ON.true_length_errors(camera)).max() < 0.005


def test_a_perfect_camera_needs_no_resampling():
    sheets = [corners_in(SQUARE_ON.sheet(at)) for at in ALONG_THE_BELT]
    assert calibrate(BLANK, sheets).camera.is_square_on


def test_a_shrunken_print_is_allowed_for(timber):
    sheets = [SQUARE_ON.sheet(zoom=160 / 170)]
    rig = set_up(timber, [], sheets=sheets, options=SetupOptions(ruler=160)).rig
    assert rig.camera.mm_per_px == pytest.approx((0.62, 0.62), rel=0.002)


def test_a_mirrored_turned_grey_view_with_the_sheet_partly_in_it(timber):
    def as_taken(pixels):
        return np.ascontiguousarray(to_grey(pixels).T)

    boards = list(map(as_taken, SLANTED.boards()))
    survey = set_up(timber, boards, sheets=[as_taken(SLANTED.sheet((0, 215), 0))])
    assert survey.sheets[0].mirrored
    assert len(survey.sheets[0].mm) < 45
    assert measured(timber, survey.rig, boards[1]) == pytest.approx(BOARD_MM, rel=0.01)


def line_scan(texture, margin_mm):
    """Pixels of about 0.3 by 0.9 mm, along y, through a lens that bends and leans."""
    width, lines = 900, round((len(texture) * TEXTURE_MM + 2 * margin_mm) / 0.9)
    across = np.linspace(-1, 1, width)
    x_mm = 135 * (across + 0.05 * across**2 + 0.06 * across**3)
    y_mm = 0.9 * (np.arange(lines) - lines / 2)
    places = np.dstack(np.meshgrid(x_mm, y_mm)) / TEXTURE_MM + np.array(texture.shape[1::-1]) / 2
    soft = cv2.GaussianBlur(texture, (0, 0), 0.6, sigmaY=1.6)
    return cv2.remap(soft, places.astype(np.float32), None, cv2.INTER_LINEAR, borderValue=(16,) * 3)


def test_a_line_camera_is_recognised_and_measured(timber):
    boards = [line_scan(cv2.transpose(board_texture(seed)), 30 + seed) for seed in range(3)]
    rig = set_up(timber, boards, sheets=[line_scan(sheet_texture(), 10)]).rig
    assert (rig.camera.width, rig.camera.height) == (900, None)
    assert rig.camera.mm_per_px == pytest.approx((0.3, 0.9), rel=0.005)
    other = line_scan(cv2.transpose(board_texture(4, (900, 200))), 50)
    assert measured(timber, rig, other) == pytest.approx((900, 200), rel=0.005)


def test_pictures_of_several_cameras_are_refused(timber):
    with pytest.raises(FlawscopeError, match="640 by 400 pixels, but the rig is for 1280 by 800"):
        set_up(timber, [SLANTED.board()], empty=SLANTED.shoot()[::2, ::2])


def test_a_sheet_that_is_not_flat_is_reported(timber):
    curled = SLANTED.sheet(warp=lambda mm: mm + 1.2 * np.sin(mm[..., ::-1] / 25))
    [finding] = findings(set_up(timber, [], sheets=[curled]), "Sheet")
    assert "Tape it flat" in finding.text


def test_a_wrong_height_shows_in_the_boards_width(survey):
    [right] = findings(replace(survey, options=SetupOptions(board_width=140)), "Widths")
    [wrong] = findings(replace(survey, options=SetupOptions(board_width=135)), "Widths")
    assert (right.state, wrong.state) == ("good", "improve")


def test_what_the_inspector_could_not_see_makes_the_rig_not_good_enough(survey, tmp_path):
    assert judge(survey).state == "good"
    spoiled = {"outcome": "not_judged", "unseen": [Unseen("blur", (0, 0, 99, 99))]}
    trials = [
        Trial(replace(picture, name=f"{n}.png"), [replace(one, **spoiled, messages=[f"{n} soft."])])
        for n, (picture, [one]) in enumerate(survey.trials)
    ]
    blurred = replace(survey, trials=trials)
    assert judge(blurred).state == "bad"
    assert findings(blurred, "Boards")[1].text == "In 0.png and 2 more: 0 soft."
    write_rig_picture(tmp_path / "rig.png", blurred, judge(blurred))


def light_errors(lighting, scene):
    y, x = np.mgrid[260:540:40, 200:1080:40]
    ratio = brightness_at(lighting.light, BLANK, np.dstack([x, y])) / scene.light[y, x]
    return np.ptp(ratio)


def test_the_light_is_measured_on_knotty_boards(survey):
    assert survey.lighting.source == "boards"
    assert light_errors(survey.lighting, SLANTED) < 0.05


def test_a_belts_stripes_and_seams_are_not_taken_for_light():
    belt = np.full((800, 1280), 70.0)
    belt[:, 500:760] = 35
    belt[100:180] = 120
    lighting = measure_light([], cell_brightness((belt * SLANTED.light).round(), BLANK))
    assert lighting.source == "belt"
    assert light_errors(lighting, SLANTED) < 0.03


def test_the_boards_overrule_a_belt_that_is_worn_pale_in_the_middle(timber):
    worn = Scene(dark_corners=0.6, belt=(70, 80, 80)).shoot()
    survey = set_up(timber, SQUARE_ON.boards(), empty=worn)
    assert survey.lighting.source == "boards"
    assert survey.lighting.dimmest > 0.9


def test_evening_does_not_drive_pale_boards_into_white(timber):
    scene = replace(SQUARE_ON, dark_corners=0.5)
    boards = [cv2.multiply(board, (1.25,) * 3) for board in scene.boards()]
    survey = set_up(timber, boards)
    evened = survey.rig.correct(read_picture(boards[1])).picture.pixels
    assert (evened == 255).sum() < 1.1 * (boards[1] == 255).sum()
    assert "Shorten the exposure" in findings(survey, "Light")[0].text


def test_the_region_shuts_out_a_wooden_rail(timber):
    def with_rail(pixels):
        pixels[20:110] = cv2.resize(board_texture(9)[200:360], (1280, 90))
        return pixels

    boards = [with_rail(board) for board in SQUARE_ON.boards()]
    options = SetupOptions(mm_per_px=(0.62, 0.62))
    survey = set_up(timber, boards, empty=with_rail(SQUARE_ON.shoot()), options=options)
    assert survey.rig.region_x is None
    assert 110 < survey.rig.region_y[0] < 145
    assert judge(survey).state == "good"


def test_the_region_never_cuts_into_the_boards():
    region, boards = np.array([0, 0, 900, 600]), np.array([[0.0, 200, 900, 400]])
    crossing = np.array([[400.0, 0, 500, 600]])
    assert leave_out(region, crossing, boards, axes=[0, 1]).tolist() == [0, 0, 900, 600]


@pytest.mark.parametrize(("paper", "mm"), [("a4", (210, 297)), ("letter", (215.9, 279.4))])
def test_the_pdf_has_the_papers_size(cli, tmp_path, paper, mm):
    assert cli("rig", "sheet", "--out", tmp_path / "sheet.pdf", "--paper", paper).status == 0
    [box] = re.findall(rb"/MediaBox \[ 0 0 (\S+) (\S+) \]", (tmp_path / "sheet.pdf").read_bytes())
    assert [float(points) * 25.4 / 72 for points in box] == pytest.approx(mm)


def test_all_ink_of_the_a4_sheet_fits_on_letter_too():
    ink = np.argwhere(to_grey(sheet_texture()) < 200) * TEXTURE_MM
    assert (np.abs(ink - (297 / 2, 210 / 2)) < (279.4 / 2 - 10, 210 / 2 - 10)).all()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, board in enumerate(SQUARE_ON.boards()):
        save(board, tmp_path / "boards" / f"{number}.jpg")
    return tmp_path / "boards"


def test_setup_writes_the_rig_and_its_picture_among_its_inputs_and_again(cli, folder):
    save(SQUARE_ON.sheet(), folder / "sheet.png")
    (folder / "broken.png").write_bytes(b"no picture")
    for _ in range(2):
        ran = cli("rig", "setup", folder, "--sheet", "boards/sheet.png", "--out", "boards/rig.toml")
        assert ran.status == 0, ran.err
        assert "in 3 of 3 pictures" in ran.out
        assert "broken.png" in ran.out
    assert read_rig(folder / "rig.toml").camera.mm_per_px == pytest.approx((0.62, 0.62), rel=0.002)
    assert Image.open(folder / "rig.png").width > 1000


@pytest.mark.parametrize(
    ("flags", "scale", "said"),
    [
        (["--mm-per-px", "0.62"], pytest.approx((0.62, 0.62)), "as you gave it"),
        (["--board-width", "140"], pytest.approx((0.62, 0.62), rel=0.005), "the boards' width"),
        ([], None, "no millimetres"),
    ],
)
def test_setup_without_a_sheet(cli, folder, flags, scale, said):
    ran = cli("rig", "setup", folder, "--out", "rig.toml", *flags)
    assert (ran.status, read_rig("rig.toml").camera.mm_per_px) == (0, scale)
    assert said in ran.out


@pytest.mark.parametrize(("stretch", "state"), [(1, "note"), (0.4, "bad")])
def test_a_width_is_not_trusted_where_pixels_are_not_square(timber, stretch, state):
    pictures = [cv2.resize(one, None, fx=stretch, fy=1) for one in SQUARE_ON.boards()]
    survey = set_up(timber, pictures, options=SetupOptions(board_width=BOARD_MM[1]))
    assert [finding.state for finding in findings(survey, "Scale")] == [state]
    result = timber.inspect(pictures[0], rig=survey.rig, rules="appearance")
    assert result.outcome == ("not_judged" if state == "bad" else "graded")


def test_a_board_that_runs_out_of_view_is_said_to_be_judged_in_part(timber):
    whole, options = SQUARE_ON.boards()[:2], SetupOptions(mm_per_px=(0.62, 0.62))
    survey = set_up(timber, [np.ascontiguousarray(one[:, :640]) for one in whole], options=options)
    assert "2 of 2 boards" in findings(survey, "Ends")[0].text
    assert not findings(set_up(timber, whole, options=options), "Ends")
    graded = timber.inspect(whole[0][:, :640], mm_per_px=0.62, rules="appearance")
    assert "An end is out of view" in explain(graded).reasons[-1]


def test_a_region_that_cuts_the_boards_is_not_good_enough(cli, folder):
    flags = ["--mm-per-px", "0.62", "--region", "0,380,1280,800"]
    ran = cli("rig", "setup", folder, "--out", "rig.toml", *flags)
    assert (ran.status, read_rig("rig.toml").region_y) == (1, (380, 800))
    assert "not good enough" in ran.out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--sheet", "boards/0.jpg"], "no calibration sheet was found in boards"),
        (["--sheet", "boards/0.jpg", "--mm-per-px", "1"], "either --sheet or --mm-per-px"),
        (["--sheet", "boards/0.jpg", "--ruler", "16.5"], "length in mm, near 170"),
        (["--ruler", "165"], "--ruler goes only with --sheet"),
        (["--region", "1,2,3"], "--region takes two corners"),
        (["--region", "0,0,2000,800"], "within 0 to 1280"),
        (["--empty", "rig.png"], "would replace rig.png"),
        (["--out", "rig.png"], "must end in .toml"),
    ],
)
def test_a_wrong_call_names_the_cause_and_writes_nothing(cli, folder, flags, cause):
    ran = cli("rig", "setup", folder, "--out", "rig.toml", *flags)
    assert ran.status == 2
    assert cause in ran.err
    assert list(folder.parent.iterdir()) == [folder]


def test_a_picture_that_belongs_to_no_rig_is_not_written_over(cli, folder):
    photo = folder.with_name("rig.png")
    photo.write_bytes(b"the user's own")
    ran = cli("rig", "setup", folder, "--out", "rig.toml")
    assert (ran.status, photo.read_bytes()) == (2, b"the user's own")
    assert "would replace rig.png" in ran.err
    assert not photo.with_suffix(".toml").exists()
