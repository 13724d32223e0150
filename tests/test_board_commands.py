import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import save, write_yolo_set

from flawscope.io.labels.dataset import read_dataset


@pytest.fixture
def folder(tmp_path, board):
    for name in ("a.png", "a.jpg", "Kärnä/지단 1.png", "other/a.png", "=cmd().png", "<script>.png"):
        if sys.platform != "win32" or "<" not in name:
            save(board.pixels, tmp_path / "in" / name)
    return tmp_path / "in"


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_damaged_file_does_not_stop_the_batch(cli, folder, timber):
    (folder / "cut.jpg").write_bytes((folder / "a.jpg").read_bytes()[:4000])
    ran = cli("boards", "inspect", folder, "--mm-per-px", "0.5", "--jsonl")
    [failure] = [line for line in ran.lines if line["status"] == "error"]
    assert ran.status == 1
    assert "cut.jpg is cut off" in failure["error"]
    assert timber.inspect(folder / "a.png", mm_per_px=0.5).to_dict() in ran.lines


def test_the_output_folder(cli, folder, monkeypatch):
    monkeypatch.chdir(folder)
    count = len(list(folder.rglob("*.*")))
    for _ in range(2):  # the second run must not inspect the first one's overlays
        assert cli("boards", "inspect", ".", "--mm-per-px", "0.5", "--out", "out").status == 0
    out = folder / "out"
    assert len(list(out.rglob("*.jpg"))) == len(rows(out / "boards.csv")) == count
    assert len((out / "results.jsonl").read_text().splitlines()) == count
    assert len(rows(out / "defects.csv")) == 3 * count
    assert "'=cmd().png" in [row["image"] for row in rows(out / "defects.csv")]
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "지단" in page
    assert page.count('src="data:image/jpeg') == count
    assert [len(p.marks) for p in read_dataset(folder, "val").pictures] == [3] * count


def test_a_spreadsheet_open_in_excel_loses_nothing(cli, folder, tmp_path, monkeypatch):
    replace = Path.replace

    def locked(self, target):
        if target.name == "defects.csv":
            raise PermissionError(13, "Access is denied")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", locked)
    ran = cli("boards", "inspect", folder / "a.png", "--out", tmp_path / "out")
    assert "open in another program" in ran.err
    assert len(rows(next((tmp_path / "out").glob("defects.*.csv")))) == 3
    assert (tmp_path / "out" / "report.html").exists()


@pytest.mark.parametrize("name", ["overlays/a.jpg", "coco.json", "cuts.csv"])
def test_own_files_are_never_overwritten(cli, folder, name):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text("mine")
    ran = cli("boards", "inspect", folder, "--out", folder)
    assert (ran.status, (folder / name).read_text()) == (2, "mine")
    assert "did not write" in ran.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--mm-per-px", "0,27"], "decimal comma"),
        (["--min-score", "7"], "from 0 to 1"),
        (["--model", "gone.flaw"], "gone.flaw"),
        (["--threads", "0"], "1 or more"),
        (["--colour"], "--colour"),
    ],
)
def test_wrong_calls(cli, folder, arguments, cause):
    ran = cli("boards", "inspect", folder, "--jsonl", *arguments)
    assert (ran.status, ran.out) == (2, "")
    assert cause in ran.err


def test_evaluate(cli, tmp_path):
    data = write_yolo_set(tmp_path / "data", 4)
    (data / "labels" / "train" / "0.txt").write_text("0 0.5 0.02 0.05 0.03")
    ran = cli(
        "boards", "evaluate", data / "images" / "train", "--mm-per-px", 0.6, "--out", tmp_path
    )
    knots = json.loads((tmp_path / "evaluation.json").read_text())["knots"]
    assert ran.status == 0
    assert 0.5 < knots["precision"] < 1
    assert f"{knots['precision']:.3f}" in ran.out
    assert "False alarms" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_demo_and_info(cli, tmp_path):
    assert cli("demo", "--out", tmp_path).status == 0
    for page, said in (("", "parts/report.html"), ("boards", "dead knot"), ("parts", "Pore")):
        assert said in (tmp_path / page / "report.html").read_text(encoding="utf-8")
    assert "dead_knot" in cli("info").out


def test_inspecting_imports_nothing_heavy_and_leaves_no_trace(folder, tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME", "CI"):
        monkeypatch.delenv(name, raising=False)
    command = [sys.executable, "-X", "importtime", "-m", "flawscope", "boards", "inspect", folder]
    ran = subprocess.run(
        command, capture_output=True, check=True, encoding="utf-8", errors="replace"
    )
    imported = {line.split("|")[-1].strip() for line in ran.stderr.splitlines()}
    assert "onnxruntime" in imported
    assert not list((tmp_path / "home").iterdir())  # where telemetry would keep its identifier
    assert not imported & {"torch", "scipy", "sklearn", "numba", "matplotlib", "onnx"}
