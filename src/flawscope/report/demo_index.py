"""The page that leads to the demonstration's reports."""

import os
from collections.abc import Mapping
from pathlib import Path

from flawscope.io.atomic import write_file
from flawscope.io.images import read_picture, shrink_to
from flawscope.report.batch import OVERLAYS
from flawscope.report.identity import Model, identity, model_identity
from flawscope.report.page import Conclusion, Figure, Gallery, Report, embed, render_page
from flawscope.report.wording import in_plain_words

_WHAT_WAS_DONE = {
    "boards": "Defects found and measured, each board graded, and its cuts planned.",
    "parts": "Welds passed or failed, by a model that learned from examples just now.",
}


def write_index(out: Path, models: Mapping[str, Model]) -> Path:
    """`models` are by name. Each one's report is in the subfolder that is named after its job."""
    conclusion = Conclusion(
        "Flawscope has done both of its jobs on this PC",
        "listed",
        [
            "It inspected boards and welds, and wrote a report on each.",
            "The pictures were generated, so they show how it works, and nothing about how well "
            "it would do on your line.",
        ],
    )
    facts = {"Data": f"Generated pictures in {os.path.abspath(out)}"}
    for name, model in models.items():
        facts[f"Model for {model.job}"] = "{}\nHash {}\n{}".format(
            *model_identity(model, name).values()
        )
    figures = [_figure(out, model.job) for model in models.values()]
    report = Report(
        title="Demonstration",
        jobs=["boards", "parts"],
        conclusion=conclusion,
        identity=identity(facts),
        sections=[Gallery("Reports", figures, size="large")],
    )
    write_file(out / "report.html", render_page(report, in_plain_words))
    return out / "report.html"


def _figure(out: Path, job: str) -> Figure:
    busiest = max((out / job / OVERLAYS).rglob("*.jpg"), key=lambda path: path.stat().st_size)
    pixels = read_picture(busiest).pixels
    source = embed(shrink_to(pixels[:, : 3 * len(pixels)], 800, 260))
    return Figure(source, f"Open the report on {job}", _WHAT_WAS_DONE[job], f"{job}/report.html")
