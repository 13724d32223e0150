"""What follows from people's decisions: grades, kinds, held-out pictures, and the advice."""

from dataclasses import replace

import numpy as np
import pytest
from browsing import weld
from helpers import client_of, png, send_decision, station_of, submit, waiting
from hypothesis import given
from hypothesis import strategies as st

from flawscope.boards.options import BoardOptions
from flawscope.boards.rig import Camera, Rig
from flawscope.core.comparing import Mistakes, added_up, recommend
from flawscope.core.errors import FlawscopeError
from flawscope.core.inspector import ThresholdChart
from flawscope.core.pictures import Encoded
from flawscope.demo.boards import generate_board
from flawscope.report.boards.placing import placing_of
from flawscope.station import tuning
from flawscope.station.corrections import decide, foresee, withdraw
from flawscope.station.errors import Conflict
from flawscope.station.exporting import COLUMNS, as_row
from flawscope.station.kinds import spelled
from flawscope.station.log.history import Selection
from flawscope.station.log.rows import Correction

GRADED = BoardOptions().changed(mm_per_px=0.5, rules="appearance")
RIGHT, MISSED, GOOD, ALARM = map(
    Mistakes._make, [(1, 0, 0, 0), (1, 1, 0, 0), (0,) * 4, (0, 0, 1, 0)]
)


def boxes_of(result, shift=0.0):
    boxes = [{"kind": one.kind, "box": np.add(one.box, shift).tolist()} for one in result.defects]
    return Correction(defects=boxes)


@pytest.mark.parametrize("scale", ["mm_per_px", "board_width", "rig"])
def test_a_box_that_is_nudged_keeps_its_size(tmp_path, board, scale):
    camera = Camera(width=board.pixels.shape[1], height=None, mm_per_px=(0.5, 0.5))
    value = {"mm_per_px": 0.5, "board_width": 140, "rig": Rig(camera, region_x=(8, 328))}[scale]
    options = BoardOptions().changed(rules="appearance", **{scale: value})
    with station_of(tmp_path, "timber", options=options) as station:
        entry = submit(station, "timber", png(board.pixels))
        confirmed, redrawn = (
            foresee(station, entry, boxes_of(entry.result, by)) for by in (0, 0.1)
        )
    assert not confirmed.overrules and redrawn.overrules
    assert confirmed.result.grade == redrawn.result.grade == entry.result.grade
    for found, same, drawn in zip(
        entry.result.defects, confirmed.result.defects, redrawn.result.defects, strict=True
    ):
        assert same == replace(found, score=1, kind_score=1)
        for size in ("along_mm", "across_mm", "diameter_mm"):
            assert getattr(drawn, size) == pytest.approx(getattr(found, size), abs=0.3)


def test_a_box_that_is_drawn_is_measured_and_changes_the_grade(tmp_path, board):
    with station_of(tmp_path, "timber", options=GRADED) as station:
        entry = submit(station, "timber", png(board.pixels))
        drawn = Correction(defects=[{"kind": "Hole", "box": [100, 500, 260, 580]}])
        result = foresee(station, entry, drawn).result
    [hole] = result.defects
    assert (hole.width_mm, hole.length_mm, hole.along_mm) == pytest.approx((80, 40, 270), abs=1)
    assert result.deciding_defect is hole and result.grade > entry.result.grade


def test_a_face_is_graded_with_the_others_of_its_board(tmp_path, board):
    files = [Encoded(f"b_{n}.png", png(board.pixels[n:])) for n in range(2)]
    with station_of(tmp_path, "timber", options=replace(GRADED, faces="(.*)_")) as station:
        faces = station.record("timber", station.inspect("timber", files))
        grades = [decide(station, face, Correction(defects=[])).result.grade for face in faces]
    assert grades == [faces[0].result.grade, GRADED.rules.grades[0]] and grades[0] != grades[1]


def test_a_face_goes_with_its_own_board_and_decides_for_all_of_it(tmp_path, board):
    clear = generate_board(length_mm=200).pixels
    hole = Correction(defects=[{"kind": "hole", "box": [100, 100, 260, 180]}])
    with station_of(tmp_path, "timber", options=replace(GRADED, faces="(.*)_")) as station:

        def send(*faces):
            files = [Encoded(f"b_{n}.png", png(pixels)) for n, pixels in enumerate(faces)]
            return station.record("timber", station.inspect("timber", files))

        knotty, later = send(board.pixels, clear), send(clear[1:], clear[2:])
        confirmed = decide(station, knotty[1], Correction(defects=[])).result
        assert confirmed.grade == knotty[0].result.grade != later[0].result.grade
        assert later[0].counted and not later[1].counted
        worse, history = decide(station, later[1], hole).result.headline, station.log.history
        assert history.changes(Selection()) == {later[0].result.headline: -1, worse: 1}
        row = as_row(station.log, station.log.entry(later[0].id))
        assert row[COLUMNS.index("after_review")] == worse


def test_confirming_a_board_under_other_rules_changes_no_count(tmp_path, board):
    with station_of(tmp_path, "timber", options=GRADED) as station:
        files, strict = [Encoded("a.png", png(board.pixels))], GRADED.changed(rules="clear")
        [entry] = station.record("timber", station.inspect("timber", files, strict))
        assert decide(station, entry, boxes_of(entry.result)).result.grade != entry.result.grade
        assert not station.log.history.changes(Selection())


@pytest.mark.parametrize("turns", range(2))
def test_a_board_is_laid_along_its_ruler_and_never_mirrored(timber, board, turns):
    result = timber.inspect(np.rot90(board.pixels, turns).copy(), mm_per_px=0.5)
    (a, b, c, d, e, f), is_upside_down, is_true = placing_of(result)
    assert is_true and a * d - b * c > 0
    for defect in result.defects:
        x, y = np.reshape(defect.box, (2, 2)).mean(axis=0)
        across = result.board.width_mm - defect.across_mm if is_upside_down else defect.across_mm
        assert (a * x + c * y + e, b * x + d * y + f) == pytest.approx(
            (defect.along_mm, across), abs=2
        )
    bent = replace(result, defects=[replace(result.defects[0], along_mm=200)])
    assert not placing_of(bent).is_true


def test_a_picture_stays_held_out_whatever_becomes_of_the_others(tmp_path, weld_model):
    with station_of(tmp_path, weld_model) as station:
        entries = [submit(station, "welds", weld(seed)) for seed in range(10)]
        times = [decide(station, entry, Correction(label="good")).time for entry in entries]
        withdraw(station, entries[0], seen=times[0])
        decide(station, entries[1], None, seen=times[1])
        decide(station, entries[4], Correction(label="pore"), seen=times[4])
        with pytest.raises(Conflict, match="pore"):
            decide(station, entries[4], Correction(label="good"), seen=times[4])
        corrected = station.log.decisions.corrected("welds")
        assert waiting(station.log, "welds") == [entries[0].id]
    assert [entry.id for entry, held_out in corrected if held_out] == [entries[4].id, entries[9].id]
    assert len(corrected) == 8


def test_a_kind_is_removed_only_while_no_decision_has_it(tmp_path, weld_model):
    with station_of(tmp_path, weld_model) as station:
        client, entry = client_of(station), submit(station, "welds", weld(1))
        seen = send_decision(client, entry.id, label="Burr").json()["decision"]["seen"]
        remove = {"url": "/api/models/welds/kinds/remove", "json": {"name": "burr"}}
        assert client.post(**remove).status_code == 400
        assert send_decision(client, entry.id, seen, label="OK").is_success
        assert client.post(**remove).is_success and not station.log.decisions.kinds("welds")


@pytest.mark.parametrize(
    ("typed", "kind"),
    [("OK", "good"), ("cold-Lap", "Cold lap"), ("crack/chip", "crack_chip"), ("Grat ä", "grat_ä")],
)
def test_kinds_have_one_spelling(typed, kind):
    assert spelled(typed, ["good", "Cold lap"]) == kind


@pytest.mark.parametrize("typed", ["", "..", "con", "val", "no defect", "x" * 65])
def test_a_kind_that_would_spoil_a_data_set_is_refused(typed):
    with pytest.raises(FlawscopeError):
        spelled(typed, ["good"])


def test_thresholds_are_tried_only_on_scores_of_the_same_scale(tmp_path, own_welds):
    def tried():
        changes = tuning.preview(station, "welds", ThresholdChart(0.5, 9)).production
        return sum(change.before for change in changes)

    with station_of(tmp_path / "log", own_welds) as station:
        first = submit(station, "welds", weld(1)).model_hash
        tuning.move(station, "welds", ThresholdChart(0.5, 9), of_version=first)
        with pytest.raises(Conflict):
            tuning.move(station, "welds", ThresholdChart(0.6, 9), of_version=first)
        submit(station, "welds", weld(2))
        assert tried() == 2
        station.model("welds").with_rates(0.2).save(tmp_path / "other.flaw")
        station.versions["welds"].switch(tmp_path / "other.flaw", "retrained")
        assert tried() == 0
        station.versions["welds"].go_back(first)
        assert tried() == 2


@pytest.mark.parametrize(
    ("pairs", "advice"),
    [
        ([(MISSED, RIGHT)] * 9 + [(GOOD, GOOD)] * 50, "too_little"),
        ([(MISSED, RIGHT)] * 19, "too_little"),
        ([(MISSED, RIGHT)] * 4 + [(RIGHT, RIGHT)] * 20, "unclear"),
        ([(MISSED, RIGHT)] * 5 + [(RIGHT, RIGHT)] * 20, "switch"),
        ([(GOOD, ALARM)] * 5 + [(RIGHT, RIGHT)] * 20, "keep"),
        ([(ALARM, GOOD)] * 30 + [(RIGHT, MISSED)] + [(RIGHT, RIGHT)] * 9, "unclear"),
        ([(ALARM, GOOD)] * 30 + [(RIGHT, MISSED)] * 10, "keep"),
    ],
)
def test_the_advice(pairs, advice):
    assert recommend(*zip(*pairs, strict=True)).advice == advice


@given(st.lists(st.tuples(*[st.sampled_from([RIGHT, MISSED, ALARM])] * 2), min_size=20))
def test_a_model_that_misses_more_is_never_advised(pairs):
    old, new = zip(*pairs * 3, strict=True)
    if added_up(new).missed > added_up(old).missed:
        assert recommend(old, new).advice != "switch"
    assert recommend(old, old).advice in ("unclear", "too_little")
