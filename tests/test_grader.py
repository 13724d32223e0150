"""Comparing with a grader's spreadsheet."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import save

from flawscope import FlawscopeError, boards
from flawscope.boards.evaluation.board_names import BoardNames
from flawscope.boards.evaluation.grade_sheet import read_grade_sheet
from flawscope.boards.grading.rules import read_rules
from flawscope.core.inspector import Workpiece
from flawscope.core.pictures import Renamed
from flawscope.demo.boards import generate_board

CLEAR = generate_board([]).pixels


@pytest.mark.parametrize(
    "content",
    [
        b"board,grade\nb1,2\nb2,reject\nb3,\n",
        "\ufeffMon;;\r\n;;\r\nBy;Board name;GRADE\r\nA;b1;2,0\r\nA;b2;Reject\r\nA;b3".encode(),
        b'sep=,\r"Grade","Name"\r"2.0"," b1 "\rREJECT,b2\r,b3\r,\r',
        "File\tGrade\r\nb1\t2\r\nb2\treject\r\nb3\t\r\n".encode("utf-16"),
    ],
    ids=["plain", "semicolons", "quoted", "unicode text"],
)
def test_sheets_as_spreadsheets_save_them(tmp_path, content):
    (tmp_path / "g.csv").write_bytes(content)
    rows = read_grade_sheet(tmp_path / "g.csv", read_rules("appearance"))
    assert rows == [("b1", "2"), ("b2", "reject"), ("b3", None)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "g.csv",
            b"board,grade\na,B",
            "line 2: the rules have no grade 'B'; theirs are clear, rej",
        ),
        ("g.csv", b"board,grade\n,clear", "line 2.*name is empty"),
        ("g.csv", b"a,clear", "no header row"),
        ("g.csv", b"board,grade,grade\na,clear,clear", "two columns"),
        ("g.csv", b"board,grade\n", "lists no boards"),
        ("g.csv", b"board,grade\na,clear\nA.png,reject", "twice: 'a' and 'A.png'"),
        ("g.csv", b"board,grade\nz,clear", "it has 'z', and they have 'a.png'"),
        ("g.csv", b"board,grade\nK\xe4rn\xe4,clear", "CSV UTF-8"),
        ("g.xlsx", b"PK", "workbook"),
    ],
)
def test_doubtful_sheets_are_refused(tmp_path, timber, name, content, cause):
    (tmp_path / "a.png").touch()
    (tmp_path / name).write_bytes(content)
    with pytest.raises(FlawscopeError, match=cause):
        boards.evaluate_grades(timber, tmp_path, tmp_path / name, rules="clear")


def test_which_board_a_name_means():
    files = ["in/mon/a.png", "in/tue/a.png", "in/007.png", "in/b1.5.jpg", "in/Ka\u0308rn.png"]
    names = BoardNames([Workpiece.alone(Renamed(file, Path(file))) for file in files])
    meant = {
        "mon/a": (0, None),
        "TUE\\a.png": (1, None),
        "7": (2, None),
        "007 #2": (2, 2),
        "b1.5": (3, None),
        "kärn": (4, None),
        "b1": None,
        "70": None,
    }
    assert {name: names.find(name) for name in meant} == meant
    with pytest.raises(FlawscopeError, match=r"'a' could be in/mon/a.png or in/tue/a.png"):
        names.find("a")


def test_every_row_and_every_board_is_accounted_for(cli, tmp_path, board):
    pair = np.hstack([CLEAR, board.pixels])
    pictures = {"a": CLEAR, "b": board.pixels, "c": CLEAR, "dark": CLEAR * 0, "extra": CLEAR}
    for name, pixels in (pictures | {"two": pair, "both": pair}).items():
        save(pixels, tmp_path / "in" / f"{name}.png")
    rows = [
        "a,clear",
        "b,reject",
        "c,reject",
        "dark,clear",
        "<i>,clear",
        "two#2,reject",
        "both,clear",
    ]
    (tmp_path / "g.csv").write_text("\n".join(["board,grade", *rows]))
    options = ("--grades", tmp_path / "g.csv", "--mm-per-px", 0.5, "--rules", "clear")
    ran = cli("boards", "evaluate", tmp_path / "in", *options, "--out", tmp_path / "out")
    measures = json.loads((tmp_path / "out" / "evaluation.json").read_text())
    assert (measures["confusion"], measures["on_grade"]) == ([[1, 0], [1, 2]], 0.75)
    assert (measures["graded_better"], measures["graded_worse"]) == (1, 0)
    assert measures["not_judged"] == ["dark"]
    assert list(measures["unmatched"]) == ["<i>", "both"]
    left_over = [Path(name).name for name in measures["not_in_sheet"]]
    assert left_over == ["both.png#1", "both.png#2", "extra.png", "two.png#1"]
    assert ran.status == 1 and "75.0%" in ran.out and "shows 2 boards" in ran.out
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "&lt;i&gt;" in page and "<i>" not in page
    assert "On 4 graded boards an end was out of view" in page and "out of view" in ran.out


def test_boards_in_several_pictures(cli, tmp_path, board):
    for name, pixels in {"b1_top": CLEAR, "b1_back": board.pixels, "b2_top": CLEAR}.items():
        for number, frame in enumerate(np.array_split(pixels, 2), 1):
            save(frame, tmp_path / "in" / f"{name}_{number}.png")
    (tmp_path / "g.csv").write_text("board,grade\nb1,reject\nb2,clear")
    grouped = ("boards", "evaluate", tmp_path / "in", "--join", r"(.*)_\d", "--faces", r"(b\d)_")
    sheet = ("--grades", tmp_path / "g.csv", "--mm-per-px", 0.5)
    ran = cli(*grouped, *sheet, "--rules", "clear", "--out", tmp_path / "out")
    measures = json.loads((tmp_path / "out" / "evaluation.json").read_text())
    assert (ran.status, measures["confusion"]) == (0, [[1, 0], [0, 1]])
    assert "--grades needs the --rules" in cli(*grouped, *sheet).err
    assert "go with --grades" in cli(*grouped).err
