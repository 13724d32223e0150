"""A batch whose journal is spoiled, or whose cluster has no workers."""

import os
import shutil
import sqlite3
import threading
from contextlib import closing

import pytest
from helpers import wait_for, write_many

from flawscope.batch import cluster
from flawscope.parts.inspector import PartInspector


@pytest.fixture
def command(tmp_path, tiny_weld_model):
    folder, out = write_many(tmp_path / "in", 12), tmp_path / "out"
    return "parts", "inspect", folder, "--model", tiny_weld_model, "--jsonl", "--out", out


@pytest.fixture
def inspected(monkeypatch):
    names, inspect = [], PartInspector.inspect_workpiece

    def noted(self, workpiece, options):
        names.append(os.path.basename(workpiece.files[0].name))
        return inspect(self, workpiece, options)

    monkeypatch.setattr(PartInspector, "inspect_workpiece", noted)
    return names


def of_another_program(_):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE done (task)")
        return database.serialize()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:50],
        lambda data: bytes(len(data)),
        lambda data: data[:4096].ljust(len(data), b"\0"),
        lambda data: data.replace(b"CREATE TABLE", b"\xff" * 12),
        of_another_program,
    ],
    ids=["cut", "stub", "zeroed", "pages zeroed", "schema", "foreign"],
)
def test_a_damaged_journal_blocks_no_run(cli, command, tmp_path, caplog, inspected, spoil):
    whole, journal = cli(*command).lines, tmp_path / "out" / ".journal"
    spoiled = spoil(journal.read_bytes())
    for flags in ([], ["--resume"]):
        journal.write_bytes(spoiled)
        assert cli(*command, *flags).lines == whole
    assert caplog.text.count("is damaged") == 1
    inspected.clear()
    assert cli(*command, "--resume").lines == whole and not inspected


def test_what_the_journal_cannot_vouch_for_is_done_again(cli, command, tmp_path, inspected):
    whole, out = cli(*command).lines, tmp_path / "out"
    journal = (out / ".journal").read_bytes()
    name = os.sep.encode() + b'1.png"'
    assert name in journal
    (out / ".journal").write_bytes(journal.replace(name, b"\0\xff" + bytes(5)))
    (out / "overlays" / "2.jpg").unlink()
    shutil.copy2(tmp_path / "in" / "3.png", tmp_path)
    # Windows shows nothing of a file that is overwritten with its size and time kept.
    overwrite = shutil.copy if os.name == "nt" else shutil.copy2
    overwrite(tmp_path / "3.png", tmp_path / "in")
    inspected.clear()
    assert cli(*command, "--resume").lines == whole
    assert sorted(inspected) == ["1.png", "2.png", "3.png"]


def test_a_journal_from_another_folder_leaves_no_overlay_out(cli, command, tmp_path):
    cli(*command)
    (other := tmp_path / "other").mkdir()
    shutil.copy(tmp_path / "out" / ".journal", other)
    cli(*command[:-1], other, "--resume")
    assert len(list(other.glob("overlays/*.jpg"))) == 12


def test_a_journal_in_use_is_left_alone(cli, command, tmp_path):
    cli(*command)
    journal = tmp_path / "out" / ".journal"
    before = journal.read_bytes()
    with closing(sqlite3.connect(journal)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert "is another run writing there?" in cli(*command).err
    assert journal.read_bytes() == before


def test_a_cluster_without_workers_says_so_and_goes_on_when_one_comes(cli, command, dask, caplog):
    def add_a_worker():
        wait_for(lambda: "has no workers; waiting" in caplog.text)
        dask.scale(1)

    threading.Thread(target=add_a_worker).start()
    assert len(cli(*command, "--cluster", dask.scheduler_address).lines) == 12
    assert "A worker has come" in caplog.text


def test_a_cluster_that_loses_its_last_worker_gives_up(cli, command, dask, monkeypatch):
    from distributed import Future

    result = Future.result

    def after_the_worker_has_gone(self):
        dask.scale(0)
        wait_for(lambda: not dask.scheduler.workers)
        return result(self)

    dask.scale(1)
    dask.wait_for_workers(1)
    monkeypatch.setattr(cluster, "_PATIENCE_S", 0.2)
    monkeypatch.setattr(Future, "result", after_the_worker_has_gone)
    ran = cli(*command, "--cluster", dask.scheduler_address)
    assert ran.status == 2 and "has no workers; with --out, --resume goes on" in ran.err
