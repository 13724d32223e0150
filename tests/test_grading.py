import json
from dataclasses import replace
from functools import cache

import pytest
from helpers import save, write_yolo_set
from hypothesis import given, settings
from hypothesis import strategies as st

from flawscope import FlawscopeError
from flawscope.boards.geometry.measuring import knottiness
from flawscope.boards.grading.products import Product, read_products
from flawscope.boards.grading.rules import PRESETS, Rules, read_rules
from flawscope.boards.grading.saw import Saw
from flawscope.boards.options import BoardOptions
from flawscope.core.results import BoardResult, MeasuredBoard, MeasuredDefect


def defect(kind, along, size, *, score=0.9, to_edge=30):
    return MeasuredDefect(
        kind,
        (0, 0, 1, 1),
        score,
        start_mm=along - size / 2,
        end_mm=along + size / 2,
        along_mm=along,
        across_mm=50,
        width_mm=size,
        length_mm=size,
        diameter_mm=size,
        to_edge_mm=to_edge,
    )


def face(*defects, length=3000, **more):
    board = MeasuredBoard([], "y", length, 100, 0, True, knottiness(defects, length, 100))
    return BoardResult(
        image="a",
        outcome="found",
        size=(1, 1),
        defects=[*defects],
        board=board,
        mm_per_px=(1, 1),
        min_score=0.5,
        **more,
    )


def decide(result, rules=None, products=None, saw=None):
    return BoardOptions().changed(rules=rules, products=products, saw=saw).decisions.decide(result)


@pytest.mark.parametrize(
    ("defects", "grade"),
    [
        ([], "0"),
        ([defect("live_knot", 500, 20)], "0"),
        ([defect("live_knot", 500, 20.1)], "1"),
        ([defect("dead_knot", 500, 25)], "2"),
        ([defect("cracked_knot", 500, 4)], "2"),
        ([defect("missing_knot", 500, 51)], "4"),
        ([defect("live_knot", along, 5) for along in (100, 600, 1099)], "1"),
        ([defect("live_knot", along, 5) for along in (100, 600, 1101)], "0"),
        ([defect("resin", 500, 90)], "0"),
    ],
)
def test_the_appearance_table(defects, grade):
    assert decide(face(*defects), "appearance").grade == grade


def test_a_grade_says_why_and_how_surely():
    result = decide(face(defect("live_knot", 100, 8), defect("dead_knot", 700, 21)), "appearance")
    assert result.grading.defect == 1
    assert result.grading.rule == "dead knots: diameter 21 mm near 700 mm; grade 1 allows 20 mm"
    assert result.grading.borderline == "It would be 1 if sizes are 10% less"
    assert {"wane", "rot", "warp", "other faces"} < set(result.grading.not_checked)
    assert decide(face(), "clear").grading.borderline is None
    doubted = decide(face(doubtful=[defect("crack", 9, 9, score=0.4)]), "clear")
    assert (doubted.grade, doubted.grading.borderline) == (
        "clear",
        "It would be reject if its doubtful defects are real",
    )


def test_edge_zones_and_small_defects():
    limit = {
        "name": "edge",
        "kinds": ["Dead knots"],
        "measure": "width",
        "edge_zone_mm": 5,
        "max": ["none"],
    }
    rules = Rules(grades=["A"], limit=[limit], ignore_below_mm=6)
    cases = {(10, 4): "reject", (10, 6): "A", (5, 0): "A"}
    assert {
        c: decide(face(defect("dead_knot", 50, c[0], to_edge=c[1])), rules).grade for c in cases
    } == cases


def test_a_kind_that_the_rules_forget_is_an_error():
    with pytest.raises(FlawscopeError, match="neither limit nor ignore 'worm_hole'"):
        decide(face(kinds=["worm_hole"]), "appearance")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("window_mm = 1000", "windw_mm = 1000", "limit 4.*'windw_mm' is no key.*window_mm"),
        ('measure = "count"\n', 'measure = "number"\n', "limit 4, measure.*'width_sum'"),
        ('[10, 20, 35, 50, "any"]', "[10, 20]", "each of the 5 grades"),
        ('[10, 20, 35, 50, "any"]', '[10, 20, 35, 50, "lots"]', 'limit 1, max 5.*"any"'),
        ("plus_width_share = 0.1", "plus_width_share = 10", "plus_width_share.*1"),
        ("plus_width_share = 0.1", "plus_width_share = 0,1", "TOML.*line"),
        ('kinds = ["dead_knot"]', 'kinds = ["ded_knot"]', "did you mean 'dead_knot'"),
    ],
)
def test_mistakes_in_rule_files(tmp_path, old, new, cause):
    (tmp_path / "r.toml").write_text((PRESETS / "appearance.toml").read_text().replace(old, new))
    with pytest.raises(FlawscopeError, match=cause):
        read_rules(tmp_path / "r.toml").check(["live_knot", "dead_knot"])


@pytest.mark.parametrize(
    "text",
    [
        "name,length_mm,price\nRail,1200.5,4.25\n",
        "\ufeffPrice list 2027;;\r\n\r\nName;Length (mm);PRICE\r\nRail;1200,5;4,25\r\n;;\r\n",
        'price,notes,name,length_mm,grade\n"4,25",x, Rail ,1200.5,\n',
        "name\tlength_mm\tprice\nRail\t1200.5\t4.25",
    ],
)
def test_product_lists_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "p.csv").write_bytes(text.encode())
    assert read_products(tmp_path / "p.csv") == [Product("Rail", 1200.5, 4.25)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("\nRail,1.200,4", "line 2.*thousands"),
        ("\nRail,1200,4,25", "line 2.*decimal comma"),
        ("\nRail,1200 mm,4", "units"),
        ("\nRail,1.2,4", "from 10"),
        (",grades\nRail,1200,4,A", "'grades' is no column"),
        ("\nRail,300,4\nTotal,300,4", "line 3.*total"),
        ("", "from 1 to"),
    ],
)
def test_doubtful_product_lists_are_refused(tmp_path, rows, cause):
    (tmp_path / "p.csv").write_text("name,length_mm,price" + rows)
    with pytest.raises(FlawscopeError, match=cause):
        read_products(tmp_path / "p.csv")


SMALL_RULES = Rules(
    grades=["A", "B"],
    limit=[
        {"name": "size", "kinds": ["all"], "measure": "width", "max": [2, 6]},
        {"name": "count", "kinds": ["all"], "measure": "count", "window_mm": 12, "max": [1, 2]},
    ],
)


@st.composite
def product_lists(draw):
    products = []
    for i in range(draw(st.integers(1, 3))):
        length, extra = draw(st.integers(10, 30)), draw(st.sampled_from([0, 0, 3, 25]))
        price, grade = draw(st.integers(0, 40)), draw(st.sampled_from([None, "A", "B"]))
        products.append(Product(str(i), length, price, grade, length + extra if extra else None))
    return products


@settings(max_examples=150)
@given(
    st.integers(5, 80),
    st.lists(st.tuples(st.integers(0, 80), st.sampled_from([2, 4, 8])), max_size=6),
    product_lists(),
    st.builds(Saw, st.integers(0, 4), st.integers(0, 3), st.integers(0, 2)),
)
def test_cut_plans_equal_brute_force(length, knots, products, saw):
    def allowed(product, start, end):
        low, high = start - saw.margin, end + saw.margin
        touched = [size for at, size in knots if at - size / 2 < high and at + size / 2 > low]
        held = [at for at, _ in knots if low < at < high]
        crowd = max((sum(a <= b <= a + 12 for b in held) for a in held), default=0)
        widest, most = {None: (0, 0), "A": (2, 1), "B": (6, 2)}[product.grade]
        fits = (
            product.length_mm <= end - start + 1e-9
            and end - start <= (product.max_length_mm or product.length_mm) + 1e-9
        )
        return fits and max(touched, default=0) <= widest and crowd <= most

    @cache
    def best(start):
        """With whole numbers throughout, no plan gains from a cut between them."""
        plans = [
            p.price * (end - start) / p.length_mm + best(end + saw.kerf)
            for p in products
            for end in range(start + 10, length - saw.trim + 1)
            if allowed(p, start, end)
        ]
        return max([*plans, best(start + 1)]) if start < length else 0

    result = decide(
        face(*(defect("knot", *k) for k in knots), length=length), SMALL_RULES, products, saw
    )
    assert result.value == pytest.approx(best(saw.trim))
    free = saw.trim
    for piece in result.pieces:
        assert free <= piece.start_mm + 1e-9 and piece.end_mm <= length - saw.trim
        assert allowed(products[int(piece.product)], piece.start_mm, piece.end_mm)
        free = piece.end_mm + saw.kerf


def test_what_cannot_be_measured_gets_no_grade_or_cuts(timber, board):
    options = {"rules": "clear", "products": [Product("block", 20, 1)]}
    assert timber.inspect(board.pixels, mm_per_px=0.5, **options).pieces
    for pixels, scale in (
        (board.pixels, None),
        (board.pixels[:, 40:], 0.5),
        (board.pixels * 0, 0.5),
    ):
        result = timber.inspect(pixels, mm_per_px=scale, **options)
        assert (result.grade, result.pieces) == (None, [])
        assert result.messages[-1].startswith("No grade or cuts")
    assert decide(replace(face(), faces=2), "clear").grade is None


def test_saved_results_are_decided_as_fresh_ones(cli, tmp_path, board):
    (tmp_path / "p.csv").write_text("name,length_mm,price,grade\n=cmd(),30,1,\n<b>,300,9,3")
    inspect = ("boards", "inspect", save(board.pixels, tmp_path / "a.png"), "--mm-per-px", 0.5)
    decisions = (
        "--rules",
        "appearance",
        "--products",
        tmp_path / "p.csv",
        "--kerf",
        3.2,
        "--jsonl",
    )
    cli(*inspect, "--rules", "clear", "--out", tmp_path / "first")
    again = cli(
        "boards", "cut", tmp_path / "first" / "results.jsonl", *decisions, "--out", tmp_path / "out"
    )
    assert again.lines == cli(*inspect, *decisions).lines
    assert ",'=cmd()," in (tmp_path / "out" / "cuts.csv").read_text(encoding="utf-8")
    assert "Grade mix" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "give --rules too" in cli(*inspect, "--products", tmp_path / "p.csv").err


def test_evaluating_grades_and_value(cli, tmp_path):
    data = write_yolo_set(tmp_path / "data", 3, splits=["val"], flaws=1)
    (data / "labels" / "val" / "0.txt").write_text("")  # so that the model is wrong on one board
    (tmp_path / "p.csv").write_text("name,length_mm,price\nblock,20,1")
    cli(
        "boards",
        "evaluate",
        data,
        "--mm-per-px",
        0.6,
        "--rules",
        "clear",
        "--products",
        tmp_path / "p.csv",
        "--out",
        tmp_path,
    )
    decisions = json.loads((tmp_path / "evaluation.json").read_text())["decisions"]
    assert decisions["confusion"] == [[0, 1], [0, 2]]
    assert 0.6 < decisions["on_value"] < 1


@pytest.mark.parametrize("length", [0, 1e12, "long"])
def test_saved_results_that_make_no_sense(cli, tmp_path, length):
    saved = face().to_dict()
    saved["board"]["length_mm"] = length
    (tmp_path / "r.jsonl").write_text(json.dumps(saved))
    [result] = cli("boards", "grade", tmp_path / "r.jsonl", "--rules", "clear", "--jsonl").lines
    assert result["grade"] is None
