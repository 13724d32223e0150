"""Where a training report is saved, and what it reads from a model's summary."""

import os
import re
from itertools import count
from pathlib import Path

from flawscope.core.curves import Rate
from flawscope.core.results import Job

TITLES: dict[Job, str] = {"parts": "Training on parts", "boards": "Training on boards"}

_HEAD_BYTES = 1024  # a page's title stands within this many


def report_beside(model_file: Path) -> Path:
    """M.html for M.flaw or, where a file of another kind has that name, `M (2).html` and so on."""
    stem = model_file.name.removesuffix(".flaw")
    path, numbers = model_file.with_name(f"{stem}.html"), count(2)
    while os.path.lexists(path) and not _is_training_report(path):
        path = model_file.with_name(f"{stem} ({next(numbers)}).html")
    return path


def _is_training_report(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError:
        return False
    return any(f"<title>{title} · Flawscope</title>".encode() in head for title in TITLES.values())


def rate_in(summary: str | None) -> Rate:
    """Read a `Rate` back from its text, which is how a model's file keeps it."""
    found = re.search(r"\((\d+) of (\d+);", summary or "")
    return Rate(int(found[1]), int(found[2])) if found else Rate(0, 0)
