import json

import numpy as np
import pytest
from helpers import save
from hypothesis import given
from hypothesis import strategies as st

from flawscope.boards.face_result import face_result
from flawscope.boards.frame_gaps import frame_before_a_gap
from flawscope.boards.geometry.board import find_boards
from flawscope.boards.geometry.scale import WORKING_MM
from flawscope.boards.rig import Corrected
from flawscope.core.results import Defect, MeasuredBoard
from flawscope.demo.boards import Flaw, generate_board
from flawscope.io.images import read_picture

FLAWS = [
    Flaw("dead_knot", 90, 30, 14, 20),
    Flaw("live_knot", 200, 85, 24, 26),
    Flaw("crack", 400, 60, 4, 120),
]


@given(
    st.sampled_from([(0.275, 0.686), (0.258, 0.888), (0.5, 0.5)]),
    st.sampled_from([-2, 2, 0, 9]),
    st.sampled_from([(16, 20, 20), (245, 245, 245)]),
    st.booleans(),
)
def test_known_geometry_is_right_to_a_working_pixel(scale, skew, belt, turned):
    made = generate_board(
        FLAWS,
        length_mm=520,
        width_mm=120,
        mm_per_px=scale,
        skew_degrees=skew,
        margin_mm=(15, 15),
        belt=belt,
    )
    xy = slice(None, None, -1 if turned else 1)
    picture = read_picture(made.pixels.swapaxes(0, 1) if turned else made.pixels)
    [found] = find_boards(Corrected(picture, scale[xy], view=None))
    labels = [
        Defect(kind, box, 1, outline=[corner[xy] for corner in outline])
        for kind, box, outline in made.marks
    ]
    result = face_result(picture, found, labels, min_score=0.5, kinds=[])
    board = result.board
    assert (board.length_mm, board.width_mm) == pytest.approx((520, 120), abs=WORKING_MM)
    assert board.skew_degrees == pytest.approx(-skew if turned else skew, abs=0.1)
    assert board.ends_in_view
    for d, flaw in zip(result.defects, FLAWS, strict=True):
        to_edge = min(flaw.across_mm, 120 - flaw.across_mm) - flaw.width_mm / 2
        measured = (d.along_mm, d.across_mm, d.width_mm, d.length_mm, d.to_edge_mm)
        assert measured == pytest.approx((*flaw[1:], to_edge), abs=WORKING_MM)
    assert board.knottiness.knots_in_worst_metre == 2
    assert board.knottiness.worst_150_mm_share == pytest.approx(38 / 120, abs=0.01)
    assert board.knottiness.area_share == pytest.approx(np.pi / 4 * (280 + 624) / 62_400, rel=0.03)


def test_the_scale_from_the_width(timber):
    pixels = generate_board(mm_per_px=(0.37, 0.37), margin_mm=(20, 20), skew_degrees=2).pixels
    result = timber.inspect(pixels, board_width=140)
    assert result.mm_per_px == pytest.approx((0.37, 0.37), rel=0.005)
    assert result.board.length_mm == pytest.approx(400, abs=2)


def test_a_slanted_photo_gets_no_millimetres(timber, board):
    pixels = board.pixels.copy()
    for row in range(len(pixels)):
        pixels[row, : 28 + row // 20] = pixels[row, 0]
    result = timber.inspect(pixels, board_width=140, rules="clear")
    assert (result.mm_per_px, result.grade) == (None, None)
    assert not isinstance(result.board, MeasuredBoard)


@pytest.fixture
def frames(tmp_path):
    """Two faces of a 600 mm board in three frames each. On the top, a knot lies on a join."""
    knots = {
        "top": [Flaw("dead_knot", 200, 70, 20, 22)],
        "back": [Flaw("dead_knot", 500, 70, 9, 10)],
    }
    for face, flaws in knots.items():
        for i, frame in enumerate(np.split(generate_board(flaws, length_mm=600).pixels, 3), 9):
            save(frame, tmp_path / "in" / f"b7_{face}_{i}.png")
    (tmp_path / "p.csv").write_text("name,length_mm,price\nblock,200,1")
    patterns = ("--join", r"(.*)_\d+", "--faces", r"(b\d+)_")
    return ("boards", "inspect", tmp_path / "in", *patterns, "--mm-per-px", 0.5, "--jsonl",
            "--rules", "appearance", "--products", tmp_path / "p.csv")  # fmt: skip


def test_frames_and_faces_make_one_board(cli, frames, tmp_path):
    back, top = cli(*frames, "--out", tmp_path / "out").lines
    assert [[round(d["along_mm"], -1) for d in face["defects"]] for face in (back, top)] == [
        [500],
        [200],
    ]
    assert (round(top["board"]["length_mm"]), len(top["frames"])) == (600, 3)
    assert back["grade"] == top["grade"] != "0"
    assert back["grading"]["image"] == top["image"]
    [piece] = top["pieces"]
    assert 210 < piece["start_mm"] < piece["end_mm"] < 490
    assert len((tmp_path / "out" / "cuts.csv").read_text(encoding="utf-8").splitlines()) == 2


@pytest.mark.parametrize("damage", ["empty", "missing"])
def test_a_lost_frame_means_no_grade(cli, frames, tmp_path, damage):
    frame = tmp_path / "in" / "b7_top_10.png"
    frame.write_bytes(b"") if damage == "empty" else frame.unlink()
    ran = cli(*frames)
    (tmp_path / "r.jsonl").write_text(ran.out)
    again = cli("boards", "grade", tmp_path / "r.jsonl", "--rules", "clear", "--jsonl")
    assert ran.status == again.status == 1
    assert {line["outcome"] for line in ran.lines + again.lines} == {"not_judged"}
    assert not any(line.get("grade") or line.get("pieces") for line in ran.lines + again.lines)


@pytest.mark.parametrize(
    ("numbers", "is_whole"),
    [
        (["1", "2", "3"], True),
        (["009", "010"], True),
        (["10", "20", "30"], True),
        (["1700000000120", "1700000000655", "1700000001170"], True),
        (["1", "3"], False),
        (["2", "4", "6"], False),
        (["1", "12"], False),
        (["1", "2", "4"], False),
        (["10", "20", "40"], False),
        (["1_cam2", "3_cam2"], False),
    ],
    ids=str,
)
def test_a_gap_in_the_frames_numbers_means_no_grade(cli, tmp_path, board, numbers, is_whole):
    for number, frame in zip(numbers, np.array_split(board.pixels, len(numbers)), strict=True):
        save(frame, tmp_path / f"b7_{number}.png")
    options = ("--join", r"(b\d+)_", "--mm-per-px", 0.5, "--rules", "appearance", "--jsonl")
    ran = cli("boards", "inspect", tmp_path, *options)
    [line] = ran.lines
    assert (line["outcome"], ran.status) == (("graded", 0) if is_whole else ("not_judged", 1))
    assert ("is missing" in " ".join(line["messages"])) != is_whole
    assert len(line["defects"]) == 3


@pytest.mark.parametrize(
    ("names", "before_the_gap"),
    [
        ("120001_001 120001_002 120002_004 120002_005", "120001_002"),
        ("120001_517 120002_518 120003_520", "120002_518"),
        ("120001_001 120002_003", "120001_001"),
        ("120001_001 120003_002 120004_003", None),
        ("001_120001 002_120003 003_120004", None),
        ("120059600_7 120059800_8 120100000_9", None),
        ("125959600 125959800 130000000", None),
        ("125959600 125959800 130000200", "125959800"),
    ],
)
def test_a_time_in_the_names_neither_hides_a_gap_nor_makes_one(names, before_the_gap):
    assert frame_before_a_gap(names.split()) == before_the_gap


def test_saved_results_with_a_gap_get_no_grade(cli, tmp_path, timber, board):
    saved = timber.inspect(board.pixels, mm_per_px=0.5).to_dict() | {"frames": ["b_1", "b_3"]}
    (tmp_path / "r.jsonl").write_text(json.dumps(saved))
    [line] = cli("boards", "grade", tmp_path / "r.jsonl", "--rules", "clear", "--jsonl").lines
    assert (line["outcome"], line["grade"]) == ("not_judged", None)
