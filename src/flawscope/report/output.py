"""A batch's output folder."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.core.results import Failure, Result
from flawscope.core.threads import parallel_map
from flawscope.io.atomic import write_file
from flawscope.io.folders import shared_start
from flawscope.io.images import read_picture, shrink_to
from flawscope.report.boards import results as board_results
from flawscope.report.overlay import beside
from flawscope.report.page import Figure, Gallery, embed, render_page
from flawscope.report.parts import results as part_results
from flawscope.report.tables import Table

OVERLAYS = "overlays"
_SHOWN = 60
_JOBS: dict[str, Any] = {"boards": board_results, "parts": part_results}
"""The module that presents each job's results. Both have the same functions."""


def overlay_stems(paths: Sequence[Path]) -> dict[Path, str]:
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


def write_results(
    job: str,
    results: Sequence[Result],
    out: Path,
    overlays: Mapping[str, str],
    examples: Mapping[str, bytes],
) -> Path:
    """Write every file but the overlays, whose names are given by picture. Returns the report.

    A file that cannot be written, such as one open in Excel, does not stop the others.
    """
    texts = {"results.jsonl": "".join(result.to_json() + "\n" for result in results)}
    texts |= _JOBS[job].files(results)
    texts["report.html"] = _page(job, results, out, overlays, examples)
    problems = []
    for name, text in texts.items():
        try:
            write_file(out / name, text)
        except FlawscopeError as error:
            problems.append(str(error))
    if problems:
        raise FlawscopeError("\n".join(problems))
    return out / "report.html"


def headlines(job: str, results: Sequence[Result]) -> dict[str, Any]:
    """The batch in a few figures, with a count of the pictures that were not inspected."""
    failures = sum(isinstance(result, Failure) for result in results)
    return _JOBS[job].headlines(results) | ({"not inspected": failures} if failures else {})


def table(job: str, results: Sequence[Result]) -> Table:
    """A row for each picture."""
    return _JOBS[job].table(results)


def _page(
    name: str,
    results: Sequence[Result],
    out: Path,
    overlays: Mapping[str, str],
    examples: Mapping[str, bytes],
) -> str:
    job = _JOBS[name]
    drawn = [r for r in results if not isinstance(r, Failure) and r.image in overlays]
    shown = sorted(drawn, key=job.concern, reverse=True)[:_SHOWN]

    def figure(result: Any) -> Figure | None:
        link = overlays[result.image]
        try:
            pixels = read_picture(out / link).pixels
        except PictureError:
            return None  # an overlay that someone has deleted since
        long = max(pixels.shape[:2]) > 3 * min(pixels.shape[:2])
        if long and pixels.shape[0] > pixels.shape[1]:
            small = np.ascontiguousarray(np.rot90(shrink_to(pixels, 420, 2400)))
        else:
            small = shrink_to(pixels, 2400 if long else 640, 480)
        small = beside(small, examples.get(getattr(result, "nearest_good", "")))
        return Figure(embed(small), result.image, job.caption(result), link, long)

    figures = [figure for figure in parallel_map(figure, shown) if figure]
    note = f"The worst {_SHOWN} of {len(drawn)}; all are in the {OVERLAYS} folder."
    failures = [(r.image, r.error) for r in results if isinstance(r, Failure)]
    sections: list[Table | Gallery] = [
        Table("Not inspected", ("Picture", "Cause"), failures),
        *job.sections(results),
        Gallery("Pictures", figures, note if len(drawn) > _SHOWN else "The worst first."),
        job.table(results),
    ]
    return render_page(job.TITLE, headlines(name, results), sections)


def write_index(out: Path, folders: Sequence[str]) -> Path:
    """One page that leads to the reports in these subfolders, each by one of its overlays."""
    figures = []
    for folder in folders:
        largest = max(
            (out / folder / OVERLAYS).rglob("*.jpg"), key=lambda path: path.stat().st_size
        )
        source = embed(shrink_to(read_picture(largest).pixels, 1200, 300))
        figures.append(
            Figure(source, f"Open the report on {folder}", "", f"{folder}/report.html", True)
        )
    write_file(out / "report.html", render_page("Flawscope", {}, [Gallery("Reports", figures)]))
    return out / "report.html"
