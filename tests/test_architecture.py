"""The rules of docs/architecture.md that import-linter cannot check."""

import re
from pathlib import Path

import flawscope

PACKAGE = Path(flawscope.__file__).parent


def files_with(pattern):
    return {
        file.relative_to(PACKAGE).as_posix()
        for file in PACKAGE.rglob("*.py")
        if re.search(pattern, file.read_text(encoding="utf-8"))
    }


def test_only_the_command_line_names_flags():
    assert {name.split("/")[0] for name in files_with(r"--[a-z{]")} == {"cli"}


def test_sql_stays_with_the_log_and_the_journal():
    with_sql = files_with(r"\b(SELECT|INSERT|DELETE|UPDATE|REPLACE) ")
    assert {name for name in with_sql if not name.startswith("station/log/")} == {
        "batch/journal.py"
    }


def test_a_files_name_in_backticks_is_no_flag(cli, tmp_path):
    ran = cli("boards", "inspect", tmp_path / "`mine`.png")
    assert "`mine`.png does not exist" in ran.err
