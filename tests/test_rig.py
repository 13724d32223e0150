"""Correcting pictures by a rig, mapping results back, and the rig's file."""

import pickle
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

from flawscope import FlawscopeError, PictureError
from flawscope.boards.rig import Camera, Rig, read_rig, write_rig
from flawscope.core.results import Board, BoardResult, Defect, Unseen
from flawscope.io.images import read_picture

PLAIN = Camera(width=640, height=400, mm_per_px=(0.5, 0.5))
SLANTED = replace(
    PLAIN,
    mm_per_px=(0.5, 0.55),
    slant=(0.1, -0.2),
    shear=(0.05, 0.0),
    distortion=(-0.12, 0.01),
    lens_offset=(0.01, -0.02),
)
FINE = replace(SLANTED, mm_per_px=(0.06, 0.08))
LINE_Y = Camera(width=640, height=None, mm_per_px=(0.1, 0.7), slant=(0.1, 0), distortion=(-0.1, 0))
LINE_X = Camera(width=None, height=400, mm_per_px=(0.7, 0.3), slant=(0, 0.1), distortion=(-0.1, 0))
FULL = Rig(SLANTED, (20, 600), (10, 390), ((60.0, 100.0, 70.5), (50.0, 90.0, 80.0)))


def flat(level, shape=(400, 640)):
    return read_picture(np.full(shape, level, np.uint8))


def result_with(size, **more):
    return BoardResult(image="a", outcome="not_judged", size=size, **({"defects": []} | more))


@pytest.mark.parametrize("camera", [PLAIN, SLANTED, FINE, LINE_X, LINE_Y])
@pytest.mark.parametrize("spot", [(70, 60), (560, 330)])
def test_a_spot_is_mapped_back_to_where_it_was(camera, spot):
    y, x = np.indices((400, 640)) + 0.5
    blob = 250 * np.exp(-((x - spot[0]) ** 2 + (y - spot[1]) ** 2) / 60)
    picture = read_picture(blob.astype(np.uint8))
    rig = Rig(camera, camera.width and (15, 620), camera.height and (7, 395))
    corrected = rig.correct(picture).picture
    moments = cv2.moments(corrected.pixels)
    x, y = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    outline, box = [(x - 1, y), (x + 1, y)], (x - 1, y - 1, x + 1, y + 1)
    defect = Defect("dead_knot", box, 0.9, outline=outline)
    found = result_with(
        corrected.size,
        defects=[defect],
        doubtful=[defect],
        unseen=[Unseen("glare", box)],
        board=Board(outline, "x"),
    )

    back = rig.map_back(found, picture)

    assert (back.size, back.mm_per_px) == ((640, 400), camera.mm_per_px)
    boxes = [back.defects[0].box, back.doubtful[0].box, back.unseen[0].box]
    for shape in (*boxes, back.defects[0].outline, back.doubtful[0].outline, back.board.outline):
        assert np.reshape(shape, (-1, 2)).mean(axis=0) == pytest.approx(spot, abs=0.3)


def test_a_straight_edge_is_bent_again_in_the_cameras_picture():
    rig = Rig(SLANTED)
    corners = [(120, 100), (600, 100), (600, 330), (120, 330)]
    back = rig.map_back(result_with((1, 1), board=Board(corners, "x")), flat(0))
    halfway = rig.grid((640, 400)).to_camera(np.array([360.0, 100.0]))
    outline = np.array(back.board.outline, np.float32)
    assert abs(cv2.pointPolygonTest(outline, halfway.tolist(), True)) < 0.2


def test_a_scale_alone_copies_nothing():
    picture = flat(100)
    corrected, scale, view = Rig(replace(PLAIN, mm_per_px=(0.1, 0.3))).correct(picture)
    assert np.shares_memory(corrected.pixels, picture.pixels)
    assert (scale, view) == ((0.1, 0.3), None)


def test_fine_pixels_are_averaged_down_to_a_quarter_of_a_millimetre():
    stripes = np.tile(np.uint8([0, 200]), (400, 320))
    corrected, scale, _ = Rig(FINE).correct(read_picture(stripes))
    assert scale == pytest.approx((0.25, 0.25))
    assert np.ptp(corrected.pixels) < 5


def test_the_view_tells_real_pixels_and_nothing_beyond_it_looks_like_belt():
    pixels = np.zeros((400, 640), np.uint8)
    pixels[10:390, 20:600] = 200
    corrected, _, view = replace(FULL, light=None).correct(read_picture(pixels))
    assert (corrected.pixels == 200).all()

    pixels[12:388, 22:598] = 0
    corrected, _, view = replace(FULL, light=None).correct(read_picture(pixels))
    inside = cv2.fillPoly(np.zeros_like(corrected.pixels), [view.astype(np.int32)], 1)
    assert 0.6 < inside.mean() < 0.95
    assert (corrected.pixels[inside == 0] > 100).all()
    assert (corrected.pixels[cv2.erode(inside, np.ones((13, 13)), borderValue=0) > 0] == 0).all()


@pytest.mark.parametrize("shape", [(400, 640), (400, 640, 3)])
def test_evening_keeps_white_and_does_not_make_darkness_bright(shape):
    rig = Rig(PLAIN, light=((2.0, 50.0, 100.0),))
    assert (rig.correct(flat(255, shape)).picture.pixels == 255).all()
    evened = rig.correct(flat(40, shape)).picture.pixels
    assert evened.shape == shape
    assert evened.reshape(400, 640, -1)[200, [0, 320, -1], 0].tolist() == [100, 80, 40]


@pytest.mark.parametrize("lines", [1, 256, 700, 40_000])
def test_a_line_cameras_picture_may_have_any_length(lines):
    levels = np.arange(lines) % 100
    pixels = np.repeat(levels.astype(np.uint8)[:, None], 640, axis=1)
    corrected, scale, view = Rig(LINE_Y, light=((50.0,),)).correct(read_picture(pixels))
    assert (corrected.pixels == 2 * levels[:, None]).all()
    assert (scale, view) == ((0.25, 0.7), None)


@pytest.mark.parametrize(
    ("camera", "shape", "cause"),
    [
        (PLAIN, (640, 400), "400 by 640 pixels, but the rig is for 640 by 400. It has been turned"),
        (PLAIN, (200, 320), "resized"),
        (PLAIN, (900, 640), "line camera"),
        (LINE_Y, (900, 600), "640 by any"),
    ],
)
def test_a_picture_of_another_size_is_refused(camera, shape, cause):
    with pytest.raises(PictureError, match=cause):
        Rig(camera).correct(flat(9, shape))


@pytest.mark.parametrize("rig", [FULL, Rig(LINE_X), Rig(Camera(width=64, height=48))])
def test_a_rig_comes_back_from_its_file_and_from_a_pickle(rig, tmp_path):
    write_rig(rig, tmp_path / "rig.toml")
    assert read_rig(tmp_path / "rig.toml") == rig == pickle.loads(pickle.dumps(rig))


WRITTEN_BY_HAND = "format = 1\n[picture]\nwidth = 640\nheight = 400\n"


def test_a_short_file_written_by_hand_is_read(tmp_path):
    (tmp_path / "rig.toml").write_text(f"{WRITTEN_BY_HAND}[scale]\nmm_per_px = 0.5")
    assert read_rig(tmp_path / "rig.toml") == Rig(PLAIN)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format = ", "not valid TOML"),
        ("grades = ['A']", "starts with format = 1"),
        ("format = 2", "newer"),
        ("format = 1", "picture.width must be given"),
        ("format = 1\n[picture]\nwidth = 'any'\nheight = 'any'", "only one"),
        ("format = 1\n[picture]\nwidth = 'any'\nheight = 99\n[region]\nx = [0, 50]", "any length"),
        (WRITTEN_BY_HAND + "[lense]", "'lense' is no section"),
        (WRITTEN_BY_HAND + "[scale]\nmm = 1", "'mm' is no key of .scale.; its keys are mm_per_px"),
        (WRITTEN_BY_HAND + "[scale]\nmm_per_px = '0,5'", "two numbers"),
        (WRITTEN_BY_HAND + "[scale]\nmm_per_px = [nan, 1]", "two numbers"),
        (WRITTEN_BY_HAND + "[scale]\nmm_per_px = 0", "from 0.001 to 10"),
        (WRITTEN_BY_HAND + "[region]\ny = [0, 500]", "within 0 to 400"),
        (WRITTEN_BY_HAND + "[perspective]\nslant = [2, 0]", "horizon"),
        (WRITTEN_BY_HAND + "[lens]\ndistortion = [3, 0]", "folds"),
        (WRITTEN_BY_HAND + "[light]\npercent = [[90, 100], [80]]", "equally long"),
        (WRITTEN_BY_HAND + "[light]\npercent = [[0, 100]]", "above 0"),
        (WRITTEN_BY_HAND + "[light]\npercent = [90, 100]", "rows of numbers"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(text, cause, tmp_path):
    (tmp_path / "rig.toml").write_text(text)
    with pytest.raises(FlawscopeError, match=f"rig.toml.*{cause}"):
        read_rig(tmp_path / "rig.toml")


def test_using_a_rig_imports_nothing_slow():
    code = "import sys, flawscope.boards.rig; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "matplotlib", "pydantic", "onnxruntime"} & set(loaded)
