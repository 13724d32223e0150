"""Every station on a log judges with the same model, and every model in use is kept."""

import os
import shutil
import subprocess
from dataclasses import replace

import httpx
import pytest
from helpers import (
    FLAWSCOPE,
    TINY,
    client_of,
    logged,
    png,
    station_of,
    submit,
    waiting,
)
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import flawscope
from flawscope import FlawscopeError
from flawscope.boards.options import BoardOptions
from flawscope.boards.shipped import SHIPPED
from flawscope.demo.parts import generate_weld
from flawscope.station.sources.settings import FolderSettings
from flawscope.station.versions import go_back

GRADED = BoardOptions().changed(mm_per_px=0.5, rules="appearance")


@pytest.fixture
def model(tmp_path, weld_model):
    return tmp_path / shutil.copy(weld_model, tmp_path)


def with_kind_renamed(timber, old, new, folder):
    kinds = [new if kind == old else kind for kind in timber.kinds]
    replace(timber, detector=replace(timber.detector, kinds=kinds)).save(folder / f"{new}.flaw")
    return folder / f"{new}.flaw"


@pytest.fixture(scope="module")
def resins(timber, tmp_path_factory):
    """The timber model, with a kind that `appearance` seems to misspell."""
    return with_kind_renamed(timber, "resin", "resins", tmp_path_factory.mktemp("resins"))


def test_serve_and_watch_agree_after_the_file_changes(serve, start, cli, tmp_path, model, welds):
    lenient = flawscope.load(model)
    strict = lenient.with_rates(0.5)
    data = next(
        path.read_bytes()
        for path in sorted(welds.glob("val/good/*"))
        if (lenient.inspect(path).verdict, strict.inspect(path).verdict) == ("pass", "fail")
    )
    (tmp_path / "in").mkdir()
    address, _ = serve("--model", model)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    watch = start(*FLAWSCOPE, "watch", "in", "--model", model.name, **pipes)
    watch.stderr.readline()

    def verdicts(name):
        (tmp_path / "in" / name).write_bytes(data)
        answer = httpx.post(f"{address}inspect/welds", content=data, trust_env=False)
        return answer.json()["outcome"], watch.stdout.readline().split()[-1]

    assert verdicts("1.png") == ("pass", "pass")
    assert cli("parts", "threshold", model, "--false-reject", "50%").status == 0
    assert verdicts("2.png") == ("fail", "fail")
    model.write_bytes(b"half a model")
    assert verdicts("3.png") == ("fail", "fail")
    assert "stays in use" in watch.stderr.readline()

    log = ("--log", tmp_path / "flawscope-log")
    assert cli("versions", *log, "--use", lenient.digest).status == 0
    assert verdicts("4.png") == ("pass", "pass")
    assert flawscope.load(model).digest == lenient.digest
    assert next(tmp_path.glob("welds-until-*")).read_bytes() == b"half a model"
    listed = [line for line in cli("versions", *log).out.splitlines() if "welds" in line]
    assert [(lenient.digest in line, "in use" in line) for line in listed] == [
        (True, True),
        (False, False),
        (True, False),
    ]


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.sampled_from(["save", "copy", "damage", "switch", "back"]), st.booleans())
    )
)
def test_two_stations_agree_whatever_is_done(tmp_path_factory, tiny_weld_model, steps):
    folder = tmp_path_factory.mktemp("line")
    file, other = folder / "welds.flaw", folder / "other.flaw"
    original = flawscope.load(shutil.copy(tiny_weld_model, file))
    data, expected = png(generate_weld(0, size=TINY)[0]), original.digest
    with (
        station_of(folder / "log", file) as server,
        station_of(folder / "log", file, name="watch", source=FolderSettings(folder)) as watcher,
    ):
        for number, (step, watcher_looks) in enumerate(steps[:6], 1):
            original.with_rates(review=0.05 * number).save(other)
            expected = flawscope.load(other).digest if step != "damage" else expected
            if step == "save":
                other.replace(file)
            elif step == "copy":
                before = file.stat()
                file.write_bytes(other.read_bytes())
                os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
            elif step == "damage":
                file.write_bytes(other.read_bytes()[:999])
            elif step == "switch":
                server.versions["welds"].switch(other, "test")
            else:
                go_back(server.log, expected := original.digest)
            for station in [server, watcher] if watcher_looks else [server]:
                assert submit(station, "welds", data).model_hash == expected
        assert submit(watcher, "welds", data).model_hash == expected
    for row in logged(folder / "log"):
        kept = folder / "log" / "models" / f"{row['model_hash']}.flaw"
        assert flawscope.load(kept).digest == row["model_hash"]


def test_a_switch_that_the_rules_refuse_changes_nothing(tmp_path, timber, resins, board):
    for _ in range(2):  # and the station starts again
        with station_of(tmp_path, "timber", options=GRADED) as station:
            with pytest.raises(FlawscopeError, match="did you mean 'resins'"):
                station.versions["timber"].switch(resins, "retrained")
            entry = submit(station, "timber", png(board.pixels))
            assert (entry.model_hash, entry.result.outcome) == (timber.digest, "graded")
    assert not (tmp_path / "timber.flaw").exists()


def test_a_new_kind_sends_its_boards_to_review(tmp_path, timber, board):
    new = with_kind_renamed(timber, "dead_knot", "burr", tmp_path)
    with station_of(tmp_path, "timber", options=GRADED) as station:
        station.versions["timber"].switch(new, "retrained")
        entry = submit(station, "timber", png(board.pixels))
        assert (entry.result.outcome, entry.result.grade) == ("review", None)
        assert waiting(station.log, "timber") == [entry.id]


def test_a_station_that_cannot_follow_a_switch_judges_nothing(tmp_path, timber, resins, board):
    with (
        station_of(tmp_path, "timber", options=GRADED) as server,
        station_of(tmp_path, "timber", name="watch", source=FolderSettings(tmp_path)) as watcher,
    ):
        server.versions["timber"].report_stopped()  # as if it had hung for a while
        watcher.versions["timber"].switch(resins, "retrained")
        client = client_of(server)
        assert client.post("/inspect/timber", content=png(board.pixels)).status_code == 503
        assert "'resins'" in client.get("/health").json()["problems"][0]
        go_back(watcher.log, timber.digest)
        assert client.post("/inspect/timber", content=png(board.pixels)).status_code == 200
        assert client.get("/health").status_code == 200


@pytest.mark.parametrize(("content", "cause"), [("resins", "'resins'"), ("welds", "for parts")])
def test_a_file_that_is_refused_is_reported_and_survives_a_restart(
    tmp_path, timber, resins, weld_model, board, content, cause
):
    file = tmp_path / shutil.copy(SHIPPED, tmp_path / "mine.flaw")
    with station_of(tmp_path, file, options=GRADED) as station:
        shutil.copy({"resins": resins, "welds": weld_model}[content], file)
        [warning] = client_of(station).get("/api/station").json()["warnings"]
        assert "stays in use" in warning and cause in warning
    shutil.copy(resins, file)
    with station_of(tmp_path, file, options=GRADED) as station:
        assert submit(station, "mine", png(board.pixels)).model_hash == timber.digest
        assert "stays in use" in station.log.warnings("mine")[0]
        shutil.copy(SHIPPED, file)
        assert client_of(station).get("/api/station").json()["warnings"] == []


def test_a_switch_that_cannot_be_written_changes_nothing(tmp_path, model, monkeypatch):
    original = flawscope.load(model)
    original.with_rates(0.5).save(tmp_path / "new.flaw")
    with station_of(tmp_path / "log", model) as station:
        replace_file = type(model).replace

        def locked(self, target):
            if target == model:
                raise PermissionError(13, "Access is denied")
            return replace_file(self, target)

        monkeypatch.setattr(type(model), "replace", locked)
        with pytest.raises(FlawscopeError, match="cannot replace"):
            station.versions["welds"].switch(tmp_path / "new.flaw", "test")
        assert [version.model_hash for version in station.log.versions()] == [original.digest]
        assert station.versions["welds"].in_use().digest == original.digest


def test_a_changed_timber_is_used_until_it_is_deleted(tmp_path, timber):
    with station_of(tmp_path, "timber") as station:
        client = client_of(station)
        client.post(
            "/api/models/timber/thresholds", json={"review_above": 0.3, "version": timber.digest}
        )
        assert station.model("timber").threshold == 0.3
        (tmp_path / "timber.flaw").unlink()
        assert station.model("timber").digest == timber.digest


def test_own_rules_for_an_own_model_need_not_suit_timber(serve, cli, tmp_path, resins, weld_model):
    rules = tmp_path / "mine.toml"
    rules.write_text(cli("boards", "rules").out.replace('"resin"', '"resins"'))
    address, server = serve("--model", resins, "--rules", rules)
    assert "timber model is not served" in server.stderr.readline()
    assert httpx.get(f"{address}api/station", trust_env=False).json()["models"] == ["resins"]
    refused = cli("serve", "--model", weld_model, "--rules", rules, "--log", tmp_path / "other")
    assert refused.status == 2 and "'resin'" in refused.err


def test_going_back_needs_a_log_and_a_known_version(cli, tmp_path):
    assert "no log in" in cli("versions", "--log", tmp_path).err
    with station_of(tmp_path, "timber"):
        assert "no version ../x" in cli("versions", "--log", tmp_path, "--use", "../x").err


def test_going_back_in_a_copy_of_the_folder_leaves_the_original_alone(tmp_path, weld_model, cli):
    original, line = flawscope.load(weld_model), tmp_path / "line"
    original.save(line / "welds.flaw")
    with station_of(line / "log", line / "welds.flaw") as station:
        first = station.model("welds").digest
        original.with_rates(0.5).save(line / "welds.flaw")
        second = station.model("welds").digest
    copy = shutil.copytree(line, tmp_path / "copy")
    assert cli("versions", "--log", copy / "log", "--use", first).status == 0
    assert [flawscope.load(f / "welds.flaw").digest for f in (line, copy)] == [second, first]


def test_a_version_that_two_models_have_had_needs_a_name(tmp_path, timber, cli):
    with station_of(tmp_path, "timber", shutil.copy(SHIPPED, tmp_path / "mine.flaw")):
        back = ("versions", "--log", tmp_path, "--use", timber.digest)
        assert "say which with --model" in cli(*back).err
        assert cli(*back, "--model", "mine").status == 0


def test_a_deleted_file_does_not_stop_the_line_and_can_be_brought_back(tmp_path, model, cli):
    with station_of(tmp_path / "log", model) as station:
        digest = station.model("welds").digest
    model.unlink()
    with station_of(tmp_path / "log", model) as station:
        assert station.model("welds").digest == digest
        assert "cannot load the model" in station.log.warnings("welds")[0]
    assert cli("versions", "--log", tmp_path / "log", "--use", digest).status == 0
    assert flawscope.load(model).digest == digest
