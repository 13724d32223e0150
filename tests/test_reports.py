"""What every report owes its reader, and what each must say."""

import base64
import html
import json
import re
import shutil
import time
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from browsing import check_look
from helpers import png, save, write_welds, write_yolo_set
from made_results import decide, defect, face

import flawscope
from flawscope import boards, parts
from flawscope.boards.grading.rules import read_rules
from flawscope.boards.options import BoardOptions
from flawscope.core.counts import QUARTER_S, Count
from flawscope.core.results import BoardResult, Defect, Failure, PartResult, Region
from flawscope.io.encoding import encode_heat
from flawscope.io.images import read_picture
from flawscope.report.batch import Batch
from flawscope.report.fates import conclude, main_cause, worst
from flawscope.report.glossary import terms_in
from flawscope.report.identity import Names
from flawscope.report.output import write_results
from flawscope.report.pictures import board_preview, part_preview
from flawscope.report.shift import Shift, Shown, UsedVersion, shift_page
from flawscope.report.training import training_page
from flawscope.report.trend import periods_of

NOON = 1_800_014_400
DAY = 86_400
SCALE = ("--mm-per-px", 0.6)


def text_of(page):
    """What a reader sees, once it is checked for all that every report must have."""
    page = page if isinstance(page, str) else page.read_text(encoding="utf-8")
    assert "<script" not in page and not re.search(r'src="(?!data:)', page)
    text = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.split("<main>")[1])).split())
    assert re.search(r"Report made [\d-]{10} [\d:]{8} UTC[+-]\d\d:\d\d .* Flawscope version", text)
    assert not re.search(r"`|held_out|\(s\)|\bNone\b(?! was|,| did| of)|\['", text)
    return text


def in_order(text, *phrases):
    return re.search(".*".join(map(re.escape, phrases)), text) is not None


def pictures_in(file):
    found = re.findall(r'image/jpeg;base64,([^"]*)', file.read_text(encoding="utf-8"))
    return [read_picture(base64.b64decode(one)).pixels for one in found]


def shift_of(counts=(), **more):
    usual = dict(since=NOON - 8 * 3600, narrowed_to="", versions=[], shown=[])  # noqa: C408
    return Shift(until=NOON, counts=counts, waiting=3, decided=5, overruled=2, **usual | more)


def test_a_busy_shift(page, timber, board):
    reject = timber.inspect(board.pixels, mm_per_px=0.5, rules="clear")
    start = NOON - QUARTER_S
    counts = [
        Count(start, "<b>", "aaaa", "graded", "grade clear", "", 80),
        Count(start - 3600, "<b>", "aaaa", "graded", "grade reject", "crack", 3),
        Count(start, "<b>", "aaaa", "graded", "grade reject", "dead_knot", 12),
        Count(start, "<b>", "aaaa", "not_judged", "not judged", "glare", 5),
        Count(start, "welds", "bbbb", "pass", "pass", "", 20),
    ]
    shown = [
        Shown("knotty", NOON, reject, png(board.pixels), "2 defects"),
        Shown("gone", NOON, reject, None, ""),
        Shown("cut", NOON, Failure(image="cut", error="it needs `bit_depth`"), b"junk", ""),
    ]
    versions = [UsedVersion("<b>", "aaaa", NOON - DAY, "started", timber.describe())]
    changes = {"pass": -2, "fail": 2}
    content = shift_page(shift_of(counts, versions=versions, shown=shown, changes=changes))
    text = text_of(content)
    assert in_order(text, "15 of 120 items were rejected and 5 not judged", "About this report")
    assert in_order(text, "Results of <b>", "Grade clear accepted 80 80.0%", "Results of welds")
    assert in_order(text, "Causes", "Dead knot <b> 12", "Glare <b> 5", "Crack <b> 3")
    assert in_order(text, "pass: 18", "fail: 2", "About", "After review", "Pass 20 18", "Fail 0 2")
    assert in_order(text, "Versions used", "aaaa", f"score of {timber.threshold}. 100")
    assert in_order(text, "Results to look at", "cannot be read", "2 defects", "no longer kept")
    assert content.count("data:image/jpeg") == 1
    page.set_content(content)
    check_look(page, "shift")
    page.emulate_media(media="print")
    assert page.get_by_text("Signature").is_visible()


def test_an_empty_or_narrowed_shift_claims_nothing():
    assert "Nothing was inspected" in text_of(shift_page(shift_of(since=None)))
    passes = [Count(NOON - QUARTER_S, "m", "aaaa", "pass", "pass", "", 50)]
    narrowed = text_of(shift_page(shift_of(passes, narrowed_to="the outcome pass")))
    assert "not the whole shift" in narrowed and "All 50" not in narrowed


def test_a_year_is_shown_by_the_week():
    starts = range(NOON - 365 * DAY, NOON, QUARTER_S)
    counts = [Count(start, "m", "aaaa", "pass", "pass", "", 30) for start in starts]
    content = shift_page(shift_of(counts, since=None))
    assert in_order(text_of(content), "All 1,051,200 parts were accepted", "one week")
    assert len(content) < 50_000


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the time zone cannot be changed")
def test_days_start_at_midnight_when_the_clocks_change(monkeypatch):
    with monkeypatch.context() as changed:
        changed.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        starts = periods_of(NOON + 60 * DAY, NOON + 90 * DAY).starts
    time.tzset()
    assert set(np.diff(starts) / 3600) == {23, 24}


@pytest.mark.parametrize(
    ("fates", "title", "is_few"),
    [
        ({"accepted": 40}, "All 40 parts were accepted", False),
        ({"accepted": 39, "not_judged": 1}, "1 of 40 parts was not judged", False),
        ({"rejected": 1}, "The part was rejected", True),
    ],
)
def test_conclusions(fates, title, is_few):
    conclusion = conclude(Counter(fates), "part")
    assert conclusion.title == title
    assert any("too few" in sentence for sentence in conclusion.sentences) == is_few


def test_a_cause_is_named_only_if_it_stands_out():
    assert "was dead knot (3)" in main_cause(Counter(dead_knot=3, crack=2))[0]
    assert (
        main_cause(Counter(dead_knot=2, crack=2)) == main_cause(Counter({"": 9, "pore": 1})) == []
    )


def test_what_is_not_judged_does_not_crowd_out_the_rejects():
    shown = worst(["not_judged"] * 99 + ["rejected"] * 99, 60, lambda fate: fate)
    assert shown == ["not_judged"] * 20 + ["rejected"] * 40


def test_the_glossary_has_only_the_terms_used():
    names = [term.name for term in terms_in("Escapes at this threshold", ["parts"])]
    assert names == ["Escape", "Score", "Threshold"]


def test_boards_are_listed_worst_first_by_the_rules_order(tmp_path):
    (tmp_path / "rules.toml").write_text(
        'grades = ["prime", "common", "utility"]\n[[limit]]\nname = "knots"\nkinds = ["all"]\n'
        'measure = "diameter"\nmax = [5, 20, 40]'
    )
    rules = read_rules(tmp_path / "rules.toml")
    sizes = {"b1": 12, "b2": 30, "b3": 60, **{f"fine{i}": 2 for i in range(300)}}
    results = [
        decide(replace(face(defect("dead_knot", 500, size)), image=name), rules)
        for name, size in sizes.items()
    ]
    results.append(Failure(image="b4", error="b4 is cut off"))
    options, names = BoardOptions(rules=rules), Names(rules="mill.toml")
    batch = Batch(results=results, out=tmp_path, model=None, options=options, names=names)
    text = text_of(write_results(batch))
    worst_first = ("Not judged b4", "reject b3", "60 mm", "allows 40", "utility b2", "common b1")
    assert in_order(text, "first 200 of 304 rows", *worst_first, "prime fine0")
    assert "mill.toml, from best to worst: prime, common, utility, reject" in text


@pytest.mark.parametrize(("rows", "strips"), [(200, 1), (3000, 3)])
def test_round_knots_look_round(rows, strips):
    scale = (0.275, 0.686)
    y, x = np.indices((rows, 500))
    is_knot = np.hypot((x - 250) * scale[0], (y - rows + 100) * scale[1]) < 20
    pixels = np.where(is_knot, 0, 200).astype(np.uint8)
    knot = Defect("dead_knot", (177, rows - 129, 323, rows - 71), 0.9)
    result = BoardResult(
        image="a", outcome="found", size=(500, rows), defects=[knot], mm_per_px=scale
    )
    shown, is_wide = board_preview(pixels, [result])
    dark = np.argwhere(shown.max(axis=2) < 10)
    red = np.argwhere((shown == (215, 30, 30)).all(axis=2))
    height, width = np.ptp(dark, axis=0)
    assert height == pytest.approx(width, rel=0.06)
    assert np.abs(np.median(red, axis=0) - dark.mean(axis=0)).max() < width
    assert (is_wide, (shown == 255).all(axis=(1, 2)).sum() // 10 + 1) == (strips > 1, strips)


def test_a_part_and_its_heat_are_shown_true_to_shape():
    part = PartResult(
        image="a",
        outcome="fail",
        verdict="fail",
        score=9,
        label="pore",
        regions=[Region((60, 30, 80, 40), 2)],
        heat_png=encode_heat(np.ones((4, 4))),
        heat_box=(50, 25, 100, 50),
    )
    shown = part_preview(np.zeros((50, 100), np.uint8), part, (1, 2))
    assert shown.shape == (280, 280, 3)
    assert shown[260, 260].any() and not shown[120, 260].any() and not shown[196, 196].any()


def test_the_report_on_joined_frames_is_true_to_shape(cli, page, timber, board, tmp_path):
    squat = board.pixels[::2]
    for number, frame in enumerate(np.array_split(squat, 2), 1):
        save(frame, tmp_path / "in" / f"b_{number}.png")
    options = ("--mm-per-px", "0.5,1", "--join", r"(b)_", "--length-axis", "y", "--rules", "clear")
    cli("boards", "inspect", tmp_path / "in", *options, "--out", tmp_path / "out")
    report = tmp_path / "out" / "report.html"
    [shown], [overlay] = pictures_in(report), (tmp_path / "out").rglob("*.jpg")
    assert read_picture(overlay).pixels.shape == squat.shape
    true_shape = board.pixels.shape[0] / board.pixels.shape[1]
    assert max(shown.shape) / min(shown.shape[:2]) == pytest.approx(true_shape, rel=0.02)
    assert in_order(text_of(report), "The board was rejected", "timber", timber.digest, "clear")
    page.goto(report.as_uri())
    check_look(page, "boards")


def test_a_training_report_has_the_hash_that_the_model_is_saved_with(weld_model, tmp_path):
    model = flawscope.load(weld_model).with_rates(0.3)
    model.save(tmp_path / "m.flaw")
    content = training_page(model, name="<mine>", reword=lambda text: text.replace("`", "~"))
    saved = flawscope.load(tmp_path / "m.flaw")
    assert in_order(text_of(content), "Not fit", "~false_reject~", "<mine>", saved.digest, "AUROC")


def zipped(folder):
    return shutil.make_archive(folder, "zip", folder)


def test_exported_boards_train_and_evaluate(cli, tmp_path):
    data = write_yolo_set(tmp_path / "set", 10, splits=("train", "val"))
    model, out = tmp_path / "m.flaw", tmp_path / "out"
    assert (
        cli("boards", "train", zipped(data), "--method", "bow", *SCALE, "--out", model).status == 0
    )
    digest = flawscope.load(model).digest
    assert in_order(text_of(tmp_path / "m.html"), "Too few labelled", "m.flaw", digest, "Recall")

    ran = cli("boards", "evaluate", zipped(data), "--model", model, *SCALE, "--out", out)
    for said in (ran.out, text_of(out / "report.html")):
        assert in_order(said, "'val' split was used: 10 of the data set's 20", "--split all")
    every = boards.evaluate(flawscope.load(model), zipped(data), split="all", mm_per_px=0.6)
    assert (len(every.judged), len(every.seen_in_training), every.split.left_out) == (10, 10, 0)


def test_exported_parts_may_lack_val_or_its_good_class(cli, weld_model, tmp_path):
    data, out = tmp_path / "set", tmp_path / "out"
    write_welds(data / "train", 3, 1, ["pore"], seed=3000)
    evaluate = ("parts", "evaluate", "--model", weld_model, "--out", out)
    assert "train, the only one" in cli(*evaluate, zipped(data)).out
    assert "--split all" in cli(*evaluate, data).err

    write_welds(data / "val", 0, 1, ["pore"], seed=4000)
    (data / "val" / "pore").rename(data / "val" / "new_kind")
    ran = cli(*evaluate, zipped(data))
    for said in (ran.out, text_of(out / "report.html")):
        assert "'val' split was used: 1 of the data set's 5 pictures. The other 4" in said
    assert cli(*evaluate, zipped(data), "--split", "all").status == 0
    measures = json.loads((out / "evaluation.json").read_text())
    assert (measures["split"], measures["pictures"], measures["in_other_splits"]) == ("all", 5, 0)

    shutil.rmtree(data / "train" / "good")
    only_defective = parts.evaluate(flawscope.load(weld_model), data, split="train")
    assert [*only_defective.outcomes] == ["pore"]
    with pytest.raises(flawscope.FlawscopeError, match="`split` must be"):
        parts.evaluate(flawscope.load(weld_model), data, split="every")
