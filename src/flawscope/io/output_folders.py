"""Making sure, before any work, that output will replace only earlier output."""

from pathlib import Path

from flawscope.core.errors import FlawscopeError
from flawscope.io.atomic import write_file
from flawscope.io.folders import OUTPUT_MARK

_REPORT_MARK = ".flawscope-report"
_REPORT_FILES = ("report.html", "coco.json", "boards.csv", "defects.csv", "cuts.csv", "parts.csv")


def claim_folder(folder: Path) -> None:
    """Mark a whole folder as output, unless it holds someone's own files."""
    if not (folder / OUTPUT_MARK).exists() and folder.is_dir() and any(folder.iterdir()):
        raise FlawscopeError(
            f"{folder} holds files that Flawscope did not write; choose another `out`"
        )
    write_file(folder / OUTPUT_MARK, "Flawscope wrote this folder and will not inspect it.\n")


def claim_report(folder: Path) -> None:
    """Mark a folder as holding a report, unless someone's own file has a name that reports use."""
    if (folder / _REPORT_MARK).exists():
        return
    if folder.is_file():
        raise FlawscopeError(f"`out` takes a folder, but {folder} is a file")
    if taken := [name for name in _REPORT_FILES if (folder / name).exists()]:
        raise FlawscopeError(
            f"{folder} holds a {taken[0]} that Flawscope did not write; choose another `out`"
        )
    write_file(folder / _REPORT_MARK, "Flawscope may replace its report in this folder.\n")
