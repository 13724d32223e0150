"""A batch's output folder."""

import os
from collections.abc import Sequence
from pathlib import Path

from flawscope.core.errors import FlawscopeError
from flawscope.io.atomic import write_file
from flawscope.io.folders import shared_start
from flawscope.report.batch import OVERLAYS, Batch
from flawscope.report.boards.inspection import board_report
from flawscope.report.page import Report, render_page
from flawscope.report.parts.inspection import part_report
from flawscope.report.presenters import PRESENTERS


def overlay_stems(paths: Sequence[str]) -> dict[str, str]:
    """For each picture, a name in the output folder that no other has, even on Windows."""
    parts = [Path(os.path.abspath(path)).with_suffix("").parts for path in paths]
    shared = max(shared_start(*(names[:-1] for names in parts)), 1)
    stems, taken = {}, set()
    for path, names in zip(paths, parts, strict=True):
        stem = wanted = "/".join([OVERLAYS, *names[shared:]])
        number = 1
        while stem.casefold() in taken:
            number += 1
            stem = f"{wanted} ({number})"
        taken.add(stem.casefold())
        stems[path] = stem
    return stems


def write_results(batch: Batch) -> Path:
    """Write every file but the overlays. Returns the report.

    A file that cannot be written, such as one open in Excel, does not stop the others.
    """
    job = batch.model.job if batch.model else "boards"
    texts = {"results.jsonl": "".join(result.to_json() + "\n" for result in batch.results)}
    texts |= PRESENTERS[job].files(batch.results)
    texts["report.html"] = render_page(_report(batch), batch.names.reword)
    problems = []
    for name, text in texts.items():
        try:
            write_file(batch.out / name, text)
        except FlawscopeError as error:
            problems.append(str(error))
    if problems:
        raise FlawscopeError("\n".join(problems))
    return batch.out / "report.html"


def _report(batch: Batch) -> Report:
    if batch.model and batch.model.job == "parts":
        return part_report(batch, batch.model)
    return board_report(batch)
