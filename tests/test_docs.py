"""The manual's examples: `sh` and `python` blocks are run, and `console` blocks are parsed."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer
from helpers import save, write_yolo_set

from flawscope.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(
        r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def commands(text):
    lines = text.replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("flawscope ")]


@pytest.fixture(scope="module")
def examples(tmp_path_factory, welds, weld_model, board):
    root = tmp_path_factory.mktemp("examples")
    write_yolo_set(root / "labelled", 12, splits=("train", "val"))
    for name in ("b1_top_1", "b1_top_2", "b1_back_1", "b1_back_2"):
        save(board.pixels, root / "scans" / f"{name}.png")
    save(board.pixels, root / "board.jpg")
    shutil.copytree(welds, root / "welds")
    shutil.copy(weld_model, root / "welds.flaw")
    shutil.copy(next(welds.glob("val/pore/*")), root / "part.png")
    return root


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_work(page, examples, cli, tmp_path, monkeypatch, request):
    monkeypatch.chdir(shutil.copytree(examples, tmp_path / "here"))
    monkeypatch.setattr("flawscope.core.threads.set_threads", lambda count: None)
    variables = {}
    for language, text in blocks(page):
        if language == "python":
            exec(text, variables)
        elif language == "csv":
            Path("products.csv").write_text(text)
        for arguments in commands(text) if language == "sh" else ():
            if arguments[:2] == ["parts", "train"] and "--method" not in arguments:
                request.getfixturevalue("backbone")
            ran = cli(*arguments)
            assert ran.status == 0, ran.err
        for arguments in commands(text) if language == "console" else ():
            command = typer.main.get_command(app)
            while hasattr(command, "commands"):
                command = command.commands[arguments.pop(0)]
            command.make_context("example", arguments)
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists()


def test_ci_runs_the_readmes_test_command():
    [command] = re.findall(
        r"^python3 -m venv.*pytest$", PAGES[0].read_text(encoding="utf-8"), re.MULTILINE
    )
    assert command in (ROOT / ".ci" / "run").read_text()
