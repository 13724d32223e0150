from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flawscope.boards.evaluation.measures import BoardEvaluation
from flawscope.core import boxes
from flawscope.core.curves import Rate, precision_recall
from flawscope.core.folds import assign_folds, link
from flawscope.core.results import BoardResult, Defect
from flawscope.io.labels.marks import Labelled, Mark
from flawscope.report.boards.evaluation import evaluation_tables


def test_measures_of_a_worked_example():
    marks = [
        Mark("live_knot", (0, 0, 20, 20)),
        Mark("dead_knot", (50, 0, 56, 6)),
        Mark("crack", (80, 0, 84, 60)),
    ]
    defects = [
        Defect("dead_knot", (0, 0, 20, 20), 0.9),  # the wrong kind, but a knot
        Defect("live_knot", (1, 1, 20, 20), 0.8),  # the same knot again
        Defect("dead_knot", (50, 0, 56, 6), 0.1),  # below the threshold
        Defect("crack", (80, 0, 84, 60), 0.7),
    ]
    result = BoardResult(
        image="a", outcome="found", size=(99, 99), defects=defects, mm_per_px=(1, 1)
    )
    kinds = ["live_knot", "dead_knot", "crack"]
    measures = BoardEvaluation([(Labelled(Path("a"), marks), result)], [], 0.5, kinds).measures
    assert (measures["knots"]["precision"], measures["knots"]["recall"]) == (0.5, 0.5)
    assert measures["knots"]["ap50"] == pytest.approx((51 + 50 * 2 / 3) / 101)
    assert measures["by_size"]["10 mm or more"]["recall"] == 1
    assert measures["by_size"]["5 to 10 mm"]["recall"] == 0
    assert measures["map50"] == pytest.approx((1 + 0.5 + 1) / 3)


def test_each_knot_is_sized_by_its_own_pictures_scale():
    def judged(scale):
        box = (0, 0, 12, 12)
        defects = [Defect("dead_knot", box, 0.9), Defect("dead_knot", (50, 50, 62, 62), 0.9)]
        result = BoardResult(
            image="a", outcome="found", size=(99, 99), defects=defects, mm_per_px=scale
        )
        return Labelled(Path("a"), [Mark("dead_knot", box)]), result

    scales = [None, (0.25, 0.25), (2, 2), (2, 2)]
    by_size = BoardEvaluation([*map(judged, scales)], [], 0.5, ["dead_knot"]).measures["by_size"]
    assert {size: (row["labels"], row["precision"]) for size, row in by_size.items()} == {
        "under 5 mm": (1, 0.5),
        "5 to 10 mm": (0, None),
        "10 to 20 mm": (0, None),
        "20 mm or more": (2, 0.5),
        "10 mm or more": (2, 0.5),
    }


def test_tables_name_the_unlabelled_and_give_no_f1_without_labels():
    result = BoardResult(image="a", outcome="clear", size=(99, 99), defects=[], mm_per_px=(1, 1))
    pictures = [Labelled(Path(name), [], has_label_file=False) for name in "bcdefgh"]
    pictures.append(Labelled(Path("a"), [Mark("dead_knot", (0, 0, 30, 30))]))
    evaluation = BoardEvaluation([(one, result) for one in pictures], [], 0.5, ["dead_knot"])
    clear, knots, *_ = evaluation_tables(evaluation)
    assert [name for (name,) in clear.rows] == [*"bcdef", "and 2 more"]
    f1 = {row[0]: row[5] for row in knots.rows}
    assert (f1["under 5 mm"], f1["20 mm or more"]) == ("-", "0.000")


def test_nothing_found_has_no_average_precision():
    assert precision_recall(np.zeros(0), np.zeros(0, bool), 3).average_precision() == 0


def test_wilson_interval():
    assert Rate(8, 10).interval == pytest.approx((0.490, 0.943), abs=1e-3)
    assert Rate(0, 0).interval == (0, 1)


@given(st.integers(0, 999))
def test_suppression_equals_the_plain_way(seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, (40, 200), (30, 2))
    found, scores = np.hstack([corners, corners + rng.uniform(3, 40, (30, 2))]), rng.random(30)
    areas, shared = boxes.sides(found).prod(axis=1), boxes.intersections(found, found)
    kept = []
    for i in np.argsort(-scores):
        kept += [i] * all(shared[i, k] <= 0.5 * min(areas[i], areas[k]) for k in kept)
    assert boxes.suppress(found, scores, overlap=0.5).tolist() == kept


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 30), st.booleans()), min_size=1))
def test_folds_never_split_a_group(items):
    names, digests, labels = map(np.array, zip(*items, strict=True))
    folds = assign_folds(link(names, digests), labels, 5)
    for key in (names, digests):
        assert all(len(set(folds[key == value])) == 1 for value in key)


def test_folds_share_out_a_rare_label():
    labels = np.arange(100) < 5
    assert sorted(assign_folds(np.arange(100), labels, 5)[labels]) == [0, 1, 2, 3, 4]
