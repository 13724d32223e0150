"""A picture of several boards, from the inspector's results on."""

import csv
import json

import numpy as np
import pytest
from helpers import client_of, logged, png, save, send_decision, station_of, waiting

from flawscope.boards.options import BoardOptions
from flawscope.core.pictures import Encoded
from flawscope.demo.boards import generate_board
from flawscope.io.images import read_picture
from flawscope.station.lessons import data_set, save_pictures

CLEAR = generate_board([]).pixels
WIDTH = CLEAR.shape[1]
GRADED = BoardOptions().changed(mm_per_px=0.5, rules="clear")
API = "/api/models/timber"


@pytest.fixture
def pair(board):
    """A clear board, and to its right one with three knots."""
    return np.hstack([CLEAR, board.pixels])


def rows(file):
    return list(csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines()))


@pytest.mark.parametrize("grouping", [(), ("--join", "(.*)[.]"), ("--faces", "(.*)[.]")], ids=str)
def test_a_batch(cli, tmp_path, pair, grouping):
    picture, out = save(pair, tmp_path / "two.png"), tmp_path / "out"
    (tmp_path / "p.csv").write_text("name,length_mm,price\nblock,40,1")
    decisions = ("--rules", "clear", "--products", tmp_path / "p.csv")
    command = (
        "boards",
        "inspect",
        picture,
        "--mm-per-px",
        0.5,
        *decisions,
        *grouping,
        "--out",
        out,
    )
    lines = cli(*command, "--jsonl").lines
    assert [(line["board_number"], line["grade"]) for line in lines] == [
        (1, "clear"),
        (2, "reject"),
    ]
    assert cli(*command, "--jsonl", "--resume").lines == lines
    assert cli("boards", "cut", out, *decisions, "--jsonl").lines == lines
    assert "#2" in cli(*command, "--resume").out

    assert [row["board_number"] for row in rows(out / "boards.csv")] == ["1", "2"]
    assert [row["board_number"] for row in rows(out / "defects.csv")] == ["2"] * 3
    assert {row["board"][-2:] for row in rows(out / "cuts.csv")} == {"#1", "#2"}
    coco = json.loads((out / "coco.json").read_text())
    assert (len(coco["images"]), [one["image_id"] for one in coco["annotations"]]) == (1, [1] * 3)
    assert [file.name for file in out.glob("overlays/*.jpg")] == ["two.jpg"]
    drawn = read_picture(out / "overlays" / "two.jpg").pixels
    changed = np.abs(drawn.astype(int) - pair).max(axis=2) > 80
    assert changed[:, :WIDTH].sum() > 500 and changed[:, WIDTH:].sum() > 500
    page = (out / "report.html").read_text(encoding="utf-8")
    assert page.count("data:image/jpeg") == 1 and "Board 2: Grade reject" in page


def test_http_gives_one_result_for_each_picture_unless_it_is_asked_for_each_board(tmp_path, pair):
    files = [("f", ("two.png", png(pair))), ("f", ("one.png", png(CLEAR)))]
    with station_of(tmp_path, "timber", options=GRADED) as station:
        client = client_of(station, max_upload_mb=8)
        alone = client.post("/inspect/timber?name=two.png", content=png(pair))
        assert (alone.json()["outcome"], len(alone.json()["defects"])) == ("not_judged", 3)
        assert [row["id"] for row in logged(tmp_path)] == [alone.headers["X-Result-Id"]]
        both, one = client.post("/inspect/timber/batch", files=files).json()
        assert (both, one["grade"]) == (alone.json(), "clear")
        each = client.post("/inspect/timber/batch?each_board=true", files=files)
        assert [line["grade"] for line in each.json()] == ["clear", "reject", "clear"]
        ids = each.headers["X-Result-Id"].split(",")
        assert ids == [row["id"] for row in logged(tmp_path)[-3:]]
        assert [entry["name"] for entry in client.get(f"{API}/live").json()["latest"][:3]] == [
            "one",
            "two#2",
            "two#1",
        ]
        assert client.post("/inspect/timber?each_board=1", content=png(pair)).status_code == 400


def test_each_board_gets_its_own_message(tmp_path, pair):
    with station_of(tmp_path, "timber", options=GRADED, mqtt="mqtt://127.0.0.1:1") as station:
        station.record("timber", station.inspect("timber", [Encoded("two.png", png(pair))]))
        sent = [json.loads(one.payload) for one in station.log.unsent("serve", 9).values()]
    assert [(one["part_id"], one["board_number"]) for one in sent] == [("two", 1), ("two", 2)]
    assert sent[0]["id"] != sent[1]["id"]


def test_a_correction_teaches_only_its_own_board(tmp_path, pair, board):
    knot = {"kind": "dead_knot", "box": np.add(board.marks[0].box, [WIDTH, 0] * 2).tolist()}
    with station_of(tmp_path, "timber", options=GRADED) as station:
        client = client_of(station)
        inspections = station.inspect("timber", [Encoded("two.png", png(pair))])
        left, right = station.record("timber", inspections, review=True)
        refused = send_decision(client, left.id, defects=[knot])
        assert refused.status_code == 400 and "outside board 1" in refused.json()["error"]
        assert send_decision(client, left.id, defects=[]).is_success
        assert waiting(station.log, "timber") == [right.id]
        assert send_decision(client, right.id, defects=[knot]).is_success

        first, second = save_pictures(station.log, "timber", tmp_path / "saved")["train"]
        exported = dict(data_set(station.log, "timber"))
    assert (len(first.defects), len(second.defects)) == (0, 1)
    clear, knotty = (read_picture(one.path).pixels for one in (first, second))
    assert not clear[:, WIDTH:].any() and not knotty[:, :WIDTH].any()
    assert np.array_equal(knotty[9:-9, WIDTH + 40 : -40], pair[9:-9, WIDTH + 40 : -40])
    pictures = [content for name, content in exported.items() if name.startswith("images/")]
    assert pictures == [one.path.read_bytes() for one in (first, second)]


def test_board_width_gives_no_scale_to_boards_of_different_widths(timber):
    def beside_one_of_140(width_mm):
        boards = [generate_board(width_mm=width, length_mm=300) for width in (140, width_mm)]
        pixels = np.hstack([board.pixels for board in boards])
        return timber.inspect_all(pixels, board_width=140, rules="clear")

    assert [result.outcome for result in beside_one_of_140(138)] == ["graded", "graded"]
    unlike = beside_one_of_140(70)
    assert [(one.outcome, one.mm_per_px) for one in unlike] == [("not_judged", None)] * 2
    assert all("differ in width" in result.why_not_judged for result in unlike)
