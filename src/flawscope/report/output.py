"""A batch's output folder."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from flawscope.boards.grading.orders import OrderLine
from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.core.results import Failure, Job, Result
from flawscope.core.several_boards import by_picture
from flawscope.core.threads import parallel_map
from flawscope.io.atomic import write_file
from flawscope.io.folders import shared_start
from flawscope.io.images import read_picture, shrink_to
from flawscope.report.boards.orders import order_table
from flawscope.report.overlay import beside_nearest_good
from flawscope.report.page import Figure, Gallery, embed, render_page
from flawscope.report.presenters import PRESENTERS, headlines
from flawscope.report.tables import Table, result_name

OVERLAYS = "overlays"
_SHOWN = 60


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


def write_results(
    job: Job,
    results: Sequence[Result],
    out: Path,
    overlays: Mapping[str, str],
    examples: Mapping[str, bytes],
    order: Sequence[OrderLine] = (),
) -> Path:
    """Write every file but the overlays, whose names are given by picture. Returns the report.

    A file that cannot be written, such as one open in Excel, does not stop the others.
    """
    texts = {"results.jsonl": "".join(result.to_json() + "\n" for result in results)}
    texts |= PRESENTERS[job].files(results)
    texts["report.html"] = _page(job, results, out, overlays, examples, order)
    problems = []
    for name, text in texts.items():
        try:
            write_file(out / name, text)
        except FlawscopeError as error:
            problems.append(str(error))
    if problems:
        raise FlawscopeError("\n".join(problems))
    return out / "report.html"


def _page(
    name: Job,
    results: Sequence[Result],
    out: Path,
    overlays: Mapping[str, str],
    examples: Mapping[str, bytes],
    order: Sequence[OrderLine],
) -> str:
    job = PRESENTERS[name]
    drawn = by_picture(r for r in results if not isinstance(r, Failure) and r.image in overlays)
    shown = sorted(drawn, key=lambda its: max(map(job.concern, its)), reverse=True)[:_SHOWN]

    def figure(its_results: Sequence[Result]) -> Figure | None:
        result = its_results[0]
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
        small = beside_nearest_good(small, result, examples)
        caption = " ".join(map(job.caption, its_results))
        return Figure(embed(small), result.image, caption, link, long)

    figures = [figure for figure in parallel_map(figure, shown) if figure]
    note = f"The worst {_SHOWN} of {len(drawn)}; all are in the {OVERLAYS} folder."
    not_judged = [(result_name(r), r.why_not_judged) for r in results if r.why_not_judged]
    sections: list[Table | Gallery] = [
        Table("Not judged", ("Picture", "Cause"), not_judged),
        order_table(order),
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
