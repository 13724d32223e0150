"""Finding and counting results: in the log, over HTTP and with `flawscope log`."""

import csv
import json
import time
from collections import Counter
from contextlib import closing
from datetime import datetime

import pytest
from browsing import weld
from helpers import client_of, logged, png, station_of, submit, wait_for
from hypothesis import given
from hypothesis import strategies as st

from flawscope.boards.options import BoardOptions
from flawscope.core.errors import FlawscopeError
from flawscope.core.pictures import Encoded
from flawscope.core.results import Failure, PartResult
from flawscope.demo.boards import generate_board
from flawscope.demo.parts import generate_weld
from flawscope.station.corrections import decide
from flawscope.station.exporting import COLUMNS, as_row, report, write_export
from flawscope.station.log import pictures
from flawscope.station.log.history import Selection
from flawscope.station.log.log import Log
from flawscope.station.log.rows import Correction, Entry
from flawscope.station.moments import parse_moment, parse_shifts, shift_at

START = datetime(2027, 1, 5, 6).timestamp()
NAMES = ["A1", "A17", "a_1", "50%", "Östra[*]"]


def made_entry(number):
    outcome = ("pass", "pass", "fail", "review", "not_judged")[number * 7 % 11 % 5]
    result = Failure(image="a", error="is empty")
    if outcome != "not_judged":
        result = PartResult(image="a", outcome=outcome, verdict=outcome, score=1.0, label="good")
    return Entry(
        id=f"id{number}",
        time=START + 150 * (number // 2),  # in pairs, and some on the very quarter
        part_id=NAMES[number % 5],
        model="other" if number % 7 == 0 else "welds",
        model_hash="hash",
        picture_hash=str(number),
        path=None,
        needs_review=False,
        result=result,
        sender="serve",
        keep_days=30,
    )


ENTRIES = [made_entry(number) for number in range(120)]


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    with closing(Log(tmp_path_factory.mktemp("log"))) as log:
        for entry in ENTRIES:
            log.add(entry, b"\x89PNG" if entry.result.rejected else None, [])
        yield log


@pytest.fixture(scope="module", autouse=True)
def few_names_at_once():
    """So that a search both finds enough among those, and has to go on."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("flawscope.station.log.history._NEWEST_NAMED", 20)
        yield


def maybe(values):
    return st.none() | st.sampled_from(values)


@given(
    model=maybe(["welds", "other"]),
    part_id=maybe(NAMES),
    name_has=maybe(
        [
            "a1",
            "_",
            "%",
            "7",
            "a17",
            "50%",
            'a"_1',
            "ö",
            "öst",
            "*",
            "[*]",
            "?",
            "östra[*",
            "ö?",
            "ö*",
        ]
    ),
    outcome=maybe(["pass", "not_judged"]),
    since=maybe(range(-300, 4500, 150)),
    span=maybe([1, 150, 900, 1000, 2700, 5000]),
    page=st.integers(1, 40),
)
def test_pages_and_counts_are_those_of_a_plain_search(
    log, model, part_id, name_has, outcome, since, span, page
):
    until = span and START + (since or 0) + span
    since = None if since is None else START + since
    wanted = Selection(
        model=model, part_id=part_id, name_has=name_has, outcome=outcome, since=since, until=until
    )
    fitting = [
        entry
        for entry in reversed(ENTRIES)
        if model in (None, entry.model)
        and part_id in (None, entry.part_id)
        and (name_has or "") in entry.part_id.lower()
        and outcome in (None, entry.result.outcome)
        and (since or 0) <= entry.time < (until or 9e9)
    ]
    ids = []
    while rows := log.history.briefs(wanted, page, before=ids[-1] if ids else None):
        ids += [row.id for row in rows]
    assert ids == [entry.id for entry in fitting]
    totals = {total.headline: total.number for total in log.history.totals(wanted)}
    assert totals == Counter(entry.result.headline for entry in fitting)
    quarters = Counter()
    for count in log.history.counts(wanted):
        quarters[count.start] += count.number
    assert quarters == Counter(entry.time // 900 * 900 for entry in fitting)


def test_results_are_paged_over_http(log):
    with station_of(log.folder, "timber") as station:
        client, found = client_of(station), []
        address = "/results?part_id=&since=2027-01-05T06:30&until=&outcome=pass&limit=7"
        while address:
            answer = client.get(address)
            found += answer.json()
            address = answer.links.get("next", {}).get("url")
        wanted = [e.id for e in ENTRIES if e.time >= START + 1800 and e.result.outcome == "pass"]
        assert [one["id"] for one in found] == wanted[::-1] and len(wanted) > 14
        assert client.get(f"/results/{wanted[-1]}").json() == found[0]
        for query, cause in (
            ("since=monday", "`since` must be a time"),
            ("since=2027-01-05&until=2027-01-05", "later than"),
            ("outcome=good", "'not_judged'"),
            ("before=nothing", "id of a result"),
            ("part=A1", "part"),
        ):
            refused = client.get(f"/results?{query}")
            assert refused.status_code == 400 and cause in refused.json()["error"]
        assert client.get("/results/nothing/picture").status_code == 404
        assert "no longer kept" in client.get(f"/results/{wanted[0]}/picture").json()["error"]


def test_the_command(log, cli, tmp_path):
    command = ("log", "--log", log.folder)
    assert "These are the latest 50" in cli(*command).out
    lines = cli(*command, "--part", "A1", "--jsonl").lines
    assert [line["id"] for line in lines] == [entry.id for entry in ENTRIES[::5]][::-1]
    [summary] = cli(*command, "--summary", "--jsonl", "--until", "2027-01-05 06:20").lines
    assert summary["outcomes"] == Counter(entry.result.outcome for entry in ENTRIES[:16])
    assert "in all: 120" in cli(*command, "--summary").out

    assert cli(*command, "--outcome", "fail", "--out", tmp_path / "out").status == 0
    failed = [entry.id for entry in reversed(ENTRIES) if entry.result.rejected]
    rows = csv.DictReader((tmp_path / "out" / "results.csv").read_text("utf-8-sig").splitlines())
    assert [row["id"] for row in rows] == failed
    assert {file.stem for file in (tmp_path / "out" / "pictures").iterdir()} == set(failed)
    assert (
        json.loads((tmp_path / "out" / "results.jsonl").read_text().split("\n")[0])["id"]
        == failed[0]
    )
    cli(*command, "--outcome", "pass", "--out", tmp_path / "out")
    assert not list((tmp_path / "out").glob("pictures/*"))

    assert "--since must be a time" in cli(*command, "--since", "5.1.2027").err
    assert "holds a log" in cli("log", "--out", log.folder).err
    assert "there is no log" in cli("log", "--log", tmp_path / "none").err


def test_times_as_people_write_them():
    for text in ("2027-01-05T06:00", "2027-01-05 06:00:00", f" {START} ", f"{START:.0f}"):
        assert parse_moment(text, "since") == START
    assert {parse_moment(f"1970-01-02T01:00{zone}", "since") for zone in ("+01:00", " 01:00")} == {
        86400
    }
    assert parse_moment("8h", "since") == pytest.approx(time.time() - 8 * 3600, abs=5)
    assert parse_moment("6:00", "since") == parse_moment("06:00", "since")
    assert parse_shifts("22.00; 6, 14:00") == ("06:00", "14:00", "22:00")
    with pytest.raises(FlawscopeError, match="like this"):
        parse_shifts("early, late")


@given(
    st.floats(0, 3 * 86_400),
    st.sets(st.sampled_from(["00:00", "06:00", "14:30", "22:00"]), min_size=1),
)
def test_shifts_follow_each_other(offset, starts):
    since, until = shift_at(START + offset, sorted(starts))
    assert since <= START + offset < until
    assert shift_at(until, sorted(starts))[0] == until
    assert datetime.fromtimestamp(since).strftime("%H:%M") in starts


def test_all_that_did_not_pass_and_the_latest_passes_keep_their_pictures(
    tmp_path, weld_model, monkeypatch
):
    monkeypatch.setattr(pictures, "LATEST_PASSES", 2)
    files = [weld(900, "pore"), weld(900)[:500], *[weld(seed) for seed in (1003, 1004, 1005)]]
    with station_of(tmp_path, weld_model) as station:
        entries = [submit(station, "welds", data) for data in files]
        assert [one.result.outcome for one in entries] == ["fail", "not_judged", *["pass"] * 3]
        wait_for(lambda: len(logged(tmp_path, "SELECT * FROM passes")) == 2)  # even before a stop
    with station_of(tmp_path, weld_model) as station:
        answers = [client_of(station).get(f"/results/{one.id}/picture") for one in entries]
    assert [one.content if one.is_success else None for one in answers] == [
        *files[:2],
        None,
        *files[3:],
    ]
    assert answers[0].headers["content-type"] == "image/png"


def test_decisions_change_the_final_counts_and_only_their_own_result(tmp_path, weld_model):
    with station_of(tmp_path, weld_model) as station:
        failed, twin = (submit(station, "welds", weld(900, "pore")) for _ in range(2))
        decide(station, failed, Correction(label="good"))
        assert station.log.history.changes(Selection()) == {"fail": -1, "pass": 1}
        client = client_of(station)
        listed = {one["id"]: one["decision"] for one in client.get("/results").json()}
        assert listed[twin.id] is None and listed[failed.id]["correction"] == {"label": "good"}
        assert "they are pass: 1" in client.get("/api/history/report?model=welds").text.replace(
            "fail: 1; ", ""
        )


def test_a_board_counts_once_whatever_its_faces_and_however_often_it_is_inspected(tmp_path, board):
    options = BoardOptions(faces="(.*)_").changed(mm_per_px=0.5, rules="appearance")
    files = [Encoded(f"b_{face}.png", png(board.pixels)) for face in "ab"]
    with station_of(tmp_path, "timber", options=options) as station:
        station.record("timber", station.inspect("timber", files[:1]), on_disk=True)
        station.record("timber", station.inspect("timber", files), on_disk=True, again=True)
        [total] = station.log.history.totals(Selection())
        assert total.number == 1 and len(logged(tmp_path)) == 3


def test_a_model_is_found_by_a_name_with_dots_or_by_its_file(cli, weld_model, tmp_path):
    file, log = weld_model.copy(tmp_path / "welds.v2.flaw"), tmp_path / "log"
    with station_of(log, file) as station:
        submit(station, "welds.v2", png(generate_weld(0)[0]))
    for name in ("welds.v2", "welds.v2.flaw", file):
        assert "in use" in cli("versions", "--log", log, "--model", name).out
        assert len(cli("log", "--log", log, "--model", name, "--jsonl").lines) == 1


def test_an_export_from_a_time_yet_to_come_is_empty(log, tmp_path):
    assert write_export(log, Selection(since=time.time() + 3600), tmp_path / "out") == 0
    assert (tmp_path / "out" / "report.html").is_file()


def test_the_spreadsheet_and_the_report_tell_a_grade_for_part_of_a_board(tmp_path):
    options = BoardOptions().changed(mm_per_px=0.5, rules="appearance")
    whole = generate_board([], margin_mm=(14, 30)).pixels
    with station_of(tmp_path / "log", "timber", options=options) as station:
        entries = [submit(station, "timber", png(pixels)) for pixels in (whole, whole[:600])]
        rows = [dict(zip(COLUMNS, as_row(station.log, one), strict=True)) for one in entries]
        page = report(station.log, Selection())
        of_the_whole = report(station.log, Selection(until=entries[1].time))
    assert "On 1 graded board an end was out of view" in page
    assert "out of view" not in of_the_whole and "do not cover rot" in of_the_whole
    assert [(row["outcome"], row["ends_in_view"]) for row in rows] == [("graded", 1), ("graded", 0)]
    assert ["An end is out of view" in row["reason"] for row in rows] == [False, True]
