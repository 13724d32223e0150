from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from helpers import assert_same_knots, knot_boxes, save
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

from flawscope import FlawscopeError, PictureError
from flawscope.boards.detectors.net import detector, layout
from flawscope.boards.detectors.net.decode import decode
from flawscope.boards.geometry.board import NO_BOARD
from flawscope.boards.geometry.face import Face
from flawscope.boards.training.net.targets import EDGES, HEAT, encode
from flawscope.core.outlines import rectangle
from flawscope.core.scale import parse_scale
from flawscope.demo.boards import Flaw, generate_board, random_flaws

KNOTS = [Flaw("dead_knot", 80, 45, 16, 18), Flaw("dead_knot", 300, 95, 20, 22)]
BELTS = {"dark": (16, 20, 20), "white": (245, 245, 245), "blue": (40, 90, 170), "grey": (150,) * 3}


@pytest.mark.parametrize("scale", [0.5, None])
def test_knots_are_found(timber, board, scale):
    result = timber.inspect(board.pixels, mm_per_px=scale)
    assert_same_knots(result.defects, board.marks)
    assert (result.board.length_axis, result.messages) == ("y", [])


def test_a_quarter_turn_changes_nothing(timber, board):
    upright = timber.inspect(board.pixels, mm_per_px=0.5)
    turned = timber.inspect(board.pixels.swapaxes(0, 1), mm_per_px=0.5)
    assert turned.board.length_axis == "x"
    assert_same_knots(knot_boxes(turned.defects)[:, [1, 0, 3, 2]], upright.defects, 0.9)
    assert timber.inspect(board.pixels, length_axis="x").board.length_axis == "x"


@pytest.mark.parametrize("scale", [(0.25, 0.9), (0.1, 0.15), (1.0, 1.0)])
@pytest.mark.parametrize("told", [True, False])
def test_any_pixel_shape(timber, scale, told):
    made = generate_board(KNOTS, mm_per_px=scale)
    found = timber.inspect(made.pixels, mm_per_px=scale if told else None)
    assert_same_knots(found.defects, made.marks)


@pytest.mark.parametrize("belt", BELTS.values(), ids=BELTS)
@pytest.mark.parametrize("skew", [0, 3])
def test_the_belt_is_no_defect(timber, belt, skew):
    for flaws in ([], KNOTS):
        made = generate_board(flaws, belt=belt, skew_degrees=skew, margin_mm=(25, 20))
        result = timber.inspect(made.pixels, mm_per_px=0.5)
        assert len(result.defects) == len(flaws)
        assert_same_knots(result.defects, made.marks)
        assert result.messages == []


@pytest.mark.parametrize("belt", [BELTS["dark"], BELTS["white"]])
def test_grey_pictures(timber, belt):
    made = generate_board(KNOTS, belt=belt)
    result = timber.inspect(cv2.cvtColor(made.pixels, cv2.COLOR_RGB2GRAY), mm_per_px=0.5)
    assert_same_knots(result.defects, made.marks)
    assert result.messages == []


def test_a_transparent_border_is_no_defect(timber, board):
    wood = board.pixels[:, 30:-30]
    rgba = np.random.default_rng(0).integers(0, 256, board.pixels.shape, np.uint8)
    rgba = np.dstack([rgba, np.zeros(rgba.shape[:2], np.uint8)])
    rgba[:, 30:-30] = np.dstack([wood, np.full(wood.shape[:2], 255, np.uint8)])
    assert_same_knots(timber.inspect(rgba, mm_per_px=0.5).defects, board.marks)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_flat_frame_is_no_board(timber, level):
    result = timber.inspect(np.full((300, 200, 3), level, np.uint8), mm_per_px=0.5)
    assert (result.defects, result.board, result.messages) == ([], None, [NO_BOARD])


@given(
    st.integers(1, 150), st.integers(1, 150), st.integers(0, 99), st.sampled_from([None, 0.1, 3])
)
def test_any_picture_gets_boxes_inside_it(timber, width, height, seed, scale):
    blobs = np.random.default_rng(seed).integers(0, 256, (2 + seed % 9, 2 + seed // 9, 3), np.uint8)
    pixels = cv2.resize(blobs, (width, height), interpolation=seed % 2)
    for defect in timber.inspect(pixels, mm_per_px=scale, min_score=0).defects:
        x0, y0, x1, y1 = defect.box
        assert 0 <= x0 <= x1 <= width and 0 <= y0 <= y1 <= height


def test_tiles_leave_no_seams(timber, monkeypatch):
    pixels = generate_board(random_flaws(0, 20, 1024), length_mm=1024, margin_mm=(10, 0)).pixels
    face = Face(pixels, np.full(3, 200), np.eye(2, 3), pixels, np.eye(2, 3))
    monkeypatch.setattr(detector, "_TILE_PIXELS", pixels.size)
    whole = detector.finder_maps(timber.detector.finder, face)
    monkeypatch.setattr(detector, "_TILE_PIXELS", 1000)
    tiled = detector.finder_maps(timber.detector.finder, face)
    np.testing.assert_allclose(tiled, whole, atol=1e-4)


@pytest.mark.parametrize("turned", [False, True])
def test_a_very_long_strip(cli, tmp_path, turned):
    piece = generate_board(
        [Flaw("dead_knot", 300, 60, 7, 9)], length_mm=621.6, mm_per_px=(0.258, 0.888)
    )
    strip = np.tile(piece.pixels, (100, 1, 1))
    path = save(strip.swapaxes(0, 1) if turned else strip, tmp_path / "strip.bmp")
    scale = "0.888,0.258" if turned else "0.258,0.888"
    ran = cli("boards", "inspect", path, "--mm-per-px", scale, "--jsonl", "--out", tmp_path / "out")
    assert [d["kind"][-4:] for d in ran.lines[0]["defects"]] == ["knot"] * 100
    assert (tmp_path / "out" / "overlays" / "strip.png").stat().st_size > 10_000


FORMS = np.array([layout.SPOT, layout.STREAK, layout.AREA])


def decoded(outline, form):
    """What is found by a finder that answers exactly as it is taught to."""
    wanted, areas = encode([outline], np.array([form]), FORMS, (704, 144))
    maps = np.zeros((layout.KINDS + 3, *wanted.shape[2:]), np.float32)
    for channel, heat in ((0, wanted[0, HEAT]), (1, wanted[1, HEAT]), (-1, areas[0])):
        heat = np.clip(heat, 1e-4, 0.99)
        maps[channel] = np.log(heat / (1 - heat))
    for edges, target in zip(layout.EDGES, wanted, strict=True):
        maps[edges] = target[EDGES] / layout.BOX_UNIT
    return decode(maps, FORMS, 0.5)


@given(st.integers(30, 90), st.integers(30, 90), st.integers(5, 40), st.integers(20, 600))
@pytest.mark.parametrize(("form", "slack"), [(0, 0.1), (1, 1.1), (2, layout.STRIDE)])
def test_decoding_inverts_the_targets(form, slack, x, y, width, length):
    sides = [(width, length / 15 + 4), (min(width, 12), length), (width + 8, length + 16)][form]
    box = np.array([x, y, x + sides[0], y + sides[1]], float)
    found = decoded(rectangle(box), form)
    np.testing.assert_allclose(found.boxes, [box], atol=slack)
    assert found.kinds.tolist() == [form]


@given(st.floats(-0.15, 0.15))
def test_a_slanting_split_is_followed(slope):
    ends = np.array([[70 - 300 * slope, 40], [70 + 300 * slope, 640]])
    [outline] = decoded(np.vstack([ends - (2, 0), ends[::-1] - (-2, 0)]), layout.STREAK).outlines
    x, y = outline.T
    assert np.abs(x - 70 - slope * (y - 340)).max() < layout.STRIDE
    assert np.ptp(y) == pytest.approx(600, abs=2)


def test_threads_may_share_a_model(timber, board):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(timber.inspect, [board.pixels] * 8))
    assert all(result == results[0] for result in results)


@pytest.mark.parametrize(
    ("given", "scale"), [("0.27", (0.27, 0.27)), ("0.27, 0.69", (0.27, 0.69)), (1, (1, 1))]
)
def test_scales(given, scale):
    assert parse_scale(given) == scale


@pytest.mark.parametrize(
    ("given", "cause"),
    [("0,27", "decimal comma"), ("0,27,0,69", "decimal comma"), ("1,5", "decimal comma"),
     ("-1", "from 0.001"), ("nan", "from 0.001"), ("fine", "one number"), ((1, 2, 3), "or two")],
)  # fmt: skip
def test_wrong_scales(given, cause):
    with pytest.raises(FlawscopeError, match=cause):
        parse_scale(given)


def test_a_scale_that_makes_the_board_huge_is_refused(timber):
    with pytest.raises(PictureError, match="check `mm_per_px`"):
        timber.inspect(generate_board(mm_per_px=(0.2, 0.2)).pixels, mm_per_px=10)


@pytest.mark.parametrize("belt", [0, 50])
def test_an_overexposed_board_is_not_a_clear_one(timber, board, belt):
    white = np.where(board.pixels[..., 0] > 30, 255, belt).astype(np.uint8)
    assert timber.inspect(white, mm_per_px=0.5, rules="clear").grade is None


def test_no_thread_of_blas_spins_beside_a_board(timber, board, monkeypatch):
    counts = []

    def note_the_threads(*_, **__):
        counts.extend(one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas")
        return []

    monkeypatch.setattr("flawscope.boards.inspector.find_boards", note_the_threads)
    with threadpool_limits(2):
        timber.inspect(board.pixels)
    assert set(counts) == {1}
