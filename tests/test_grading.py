import json
import math
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from helpers import save, write_yolo_set
from hypothesis import given, settings
from hypothesis import strategies as st
from made_results import decide, decide_board, defect, face

from flawscope import FlawscopeError
from flawscope.boards.grading.products import Product, read_products
from flawscope.boards.grading.rules import PRESETS, Rules, read_rules
from flawscope.boards.grading.saw import Saw

RELEASED_RULES = Path(__file__).with_name("released_appearance.toml")
NEW_KINDS = ["hole", "wane", "stain", "other"]


@pytest.mark.parametrize(
    ("defects", "grade"),
    [
        ([], "0"),
        ([defect("live_knot", 500, 20)], "0"),
        ([defect("live_knot", 500, 20.1)], "1"),
        ([defect("dead_knot", 500, 25)], "2"),
        ([defect("cracked_knot", 500, 6)], "2"),
        ([defect(kind, 500, 4) for kind in ("live_knot", "dead_knot", "cracked_knot")], "0"),
        ([defect("missing_knot", 500, 2)], "2"),
        ([defect("hole", 500, 2)], "2"),
        ([defect("hole", 500, 50)], "4"),
        ([defect("crack", 500, 0.5, length=8)], "1"),
        ([defect("crack", 1500, 2, length=3000)], "4"),
        ([defect("crack", along, 1, length=90) for along in (100, 400, 700)], "3"),
        ([defect("wane", 500, 8, length=900)], "2"),
        ([defect("stain", 500, 30, length=400)], "3"),
        ([defect("other", 500, 3)], "2"),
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


@pytest.mark.parametrize(
    ("defects", "floor", "outcome", "grade"),
    [
        ([], 0, "graded", "A"),
        ([defect("hole", 500, 3)], 0, "review", None),
        ([defect("hole", 500, 3)], 4, "graded", "A"),
        ([defect("hole", 500, 4)], 4, "review", None),
        ([defect("resin", 500, 30)], 0, "graded", "A"),
        ([defect("hole", 500, 30), defect("knot", 900, 30)], 0, "graded", "reject"),
    ],
)
def test_a_kind_that_the_rules_leave_out(defects, floor, outcome, grade):
    limit = {"name": "k", "kinds": ["knot"], "measure": "width", "max": [20], "ignore_below_mm": 9}
    rules = Rules(grades=["A"], limit=[limit], ignore=["resin"], ignore_below_mm=floor)
    result = decide(face(*defects, kinds=NEW_KINDS), rules, [Product("p", 100, 1, "A")])
    assert (result.outcome, result.grade) == (outcome, grade)
    assert bool(result.pieces) == (outcome == "graded")
    if outcome == "review":
        assert result.needs_review and 'add "hole" to the kinds' in result.messages[-1]
        assert decide(result, "clear").messages == []
    if grade == "reject":
        assert all(piece.end_mm <= 480 or piece.start_mm >= 520 for piece in result.pieces)


def test_a_doubtful_defect_of_a_kind_left_out_makes_a_grade_borderline():
    result = decide(face(doubtful=[defect("hole", 500, 9, score=0.4)]), RELEASED_RULES)
    assert result.grade == "0"
    assert "sent to review if its doubtful defects are real" in result.grading.borderline


def test_a_released_rule_file_works_with_the_new_kinds(cli, tmp_path):
    saved = [face(*found, kinds=NEW_KINDS) for found in ([], [defect("wane", 500, 9)])]
    (tmp_path / "r.jsonl").write_text("\n".join(result.to_json() for result in saved))
    command = ("boards", "grade", tmp_path / "r.jsonl", "--rules", RELEASED_RULES)
    ran = cli(*command, "--jsonl", "--out", tmp_path / "out")
    assert (ran.status, [line["outcome"] for line in ran.lines]) == (0, ["graded", "review"])
    assert "For review: 1" in ran.err and '"wane"' in ran.err
    assert "<h2>For review" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "REVIEW" in cli(*command).out


@pytest.mark.parametrize(
    ("kinds", "ignore", "said"),
    [
        ([], [], ["wane"]),
        (["knot"], [], ["wane"]),
        (["knot"], ["wane"], ["wane"]),
        (["knot", "wane"], [], []),
        (["knot", "wane"], ["wane"], ["wane (ignored by the rules)"]),
    ],
)
def test_wane_is_not_checked_unless_it_is_looked_for_and_counts(kinds, ignore, said):
    limit = {"name": "any", "kinds": ["all"], "measure": "count", "max": [0]}
    grading = decide(face(kinds=kinds), Rules(grades=["A"], limit=[limit], ignore=ignore)).grading
    assert [name for name in grading.not_checked if "wane" in name] == said
    assert "rot" in grading.not_checked


@pytest.mark.parametrize(
    ("kinds", "limited", "unknown"),
    [
        (["dead_knot"], "all", ["crack", "hole", "pith", "resin"]),
        (["crack", "hole", "pith"], "all", ["knot", "resin"]),
        (["knot", "crack", "hole", "pith", "resin"], "all", []),
        (["knot"], "knot", []),
    ],
)
def test_a_limit_on_all_kinds_says_which_the_model_does_not_know(kinds, limited, unknown):
    limit = {"name": "any", "kinds": [limited], "measure": "count", "max": [0]}
    rules = Rules(grades=["A"], limit=[limit], ignore=["stain"])
    said = decide(face(kinds=kinds), rules).grading.not_checked
    assert [name.split()[0] for name in said if "unknown to the model" in name] == unknown


TWO_FACED = Rules(
    grades=["A", "B"],
    faces=2,
    limit=[
        {"name": "k", "kinds": ["knot"], "face": "better", "measure": "width", "max": [5, 20]},
        {"name": "c", "kinds": ["crack"], "face": "better", "measure": "count", "max": [0, 1]},
        {"name": "back", "kinds": ["all"], "face": "worse", "measure": "width", "max": [20, 40]},
    ],
)


@pytest.mark.parametrize(
    ("faces", "grade"),
    [
        ([face()], None),
        ([face(), face(defect("knot", 500, 20))], "A"),
        ([face(), face(defect("knot", 500, 30))], "B"),
        ([face(), face(defect("knot", 500, 50))], "reject"),
        ([face(defect("knot", 500, 10))] * 2, "B"),
        ([face(defect("knot", 500, 30))] * 2, "reject"),
        ([face(defect("knot", 500, 10)), face(defect("crack", 500, 2))], "B"),
        ([face(defect("knot", 500, 10)), face(width=25)] * 2, "B"),
    ],
)
def test_the_better_and_the_worse_face(faces, grade):
    for ordered in (faces, faces[::-1]):
        result = decide_board(ordered, TWO_FACED)
        assert result.grade == grade
        assert grade or "need 2 faces, but this board has 1" in result.why_not_judged


FLAWS = st.lists(
    st.builds(
        defect,
        st.sampled_from(["knot", "crack"]),
        st.integers(0, 300),
        st.sampled_from([4, 10, 30]),
    ),
    max_size=4,
)


@given(FLAWS, FLAWS)
def test_each_piece_has_its_own_better_face(top, back):
    def is_grade_a(start):
        faces = [
            face(*(d for d in flaws if d.start_mm < start + 60 and d.end_mm > start))
            for flaws in (top, back)
        ]
        return decide_board(faces, TWO_FACED).grade == "A"

    faces = [face(*flaws, length=300) for flaws in (top, back)]
    pieces = decide_board(faces, TWO_FACED, [Product("p", 60, 1, "A")], Saw(0, 0, 0)).pieces
    # With one product, taking each piece as early as it fits gives the most.
    starts = []
    for start in sorted(
        {s + 60 * n for s in [0, *(d.end_mm for d in top + back)] for n in range(5)}
    ):
        if start <= 240 and (not starts or start >= starts[-1] + 60) and is_grade_a(start):
            starts.append(start)
    assert len(pieces) == len(starts)
    assert all(is_grade_a(piece.start_mm) for piece in pieces)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('["resin", "pith"', '["ressin", "pith"', "'ressin'; did you mean 'resin'"),
        ("faces = 1", "faces = 0", "faces.*1"),
        ('name = "wane"', 'name = "wane"\nface = "top"', "face.*'better'"),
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
        read_rules(tmp_path / "r.toml").check(["live_knot", "dead_knot", "resin"])


@pytest.mark.parametrize(
    "text",
    [
        "name,length_mm,price\nRail,1200.5,4.25\n",
        "\ufeffPrice list 2027;;\r\n\r\nName;Length (mm);PRICE\r\nRail;1200,5;4,25\r\n;;\r\n",
        'price,notes,name,length_mm,grade\n"4,25",x, Rail ,1200.5,\n',
        "name\tlength_mm\tprice\nRail\t1200.5\t4.25",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_product_lists_as_spreadsheets_save_them(tmp_path, text, encoding):
    (tmp_path / "p.csv").write_bytes(text.encode(encoding))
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
        (",quantity\nRail,300,4,2.5", "line 2.*whole number"),
        (",quantity\nRail,300,4,-1", "line 2.*from 0"),
        (",Qty\nRail,300,4,2", "'qty' is no column"),
        (",width (in)\nRail,300,4,6", "'width_in' is no column"),
        (",width_mm\nRail,300,4,0.1", "from 5"),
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
        longest, quantity = length + extra if extra else None, draw(st.none() | st.integers(0, 3))
        products.append(Product(str(i), length, price, grade, longest, quantity))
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
    def best(start, left):
        """With whole numbers throughout, no plan gains from a cut between them."""
        plans = [
            p.price * (end - start) / p.length_mm
            + best(end + saw.kerf, (*left[:i], left[i] - 1, *left[i + 1 :]))
            for i, p in enumerate(products)
            if left[i]
            for end in range(start + 10, length - saw.trim + 1)
            if allowed(p, start, end)
        ]
        return max([*plans, best(start + 1, left)]) if start < length else 0

    result = decide(
        face(*(defect("knot", *k) for k in knots), length=length), SMALL_RULES, products, saw
    )
    quantities = tuple(math.inf if p.quantity is None else p.quantity for p in products)
    assert result.value == pytest.approx(best(saw.trim, quantities))
    for product, quantity in zip(products, quantities, strict=True):
        assert sum(piece.product == product.name for piece in result.pieces) <= quantity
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
