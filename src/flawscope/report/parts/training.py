"""How the training of a model of parts went, as a page made from the model alone."""

import os
from itertools import count
from pathlib import Path

from flawscope.core.curves import Rate
from flawscope.io.atomic import write_file
from flawscope.parts.deciding.thresholds import Thresholds
from flawscope.parts.inspector import PartInspector
from flawscope.report.page import Figure, Gallery, data_uri, render_page
from flawscope.report.parts.scores import TERMS, conclusion_banner, score_histogram
from flawscope.report.tables import Table, facts

_TITLE = "Training on parts"
_HEAD_BYTES = 1024  # a page's title stands within this many


def write_training_report(model: PartInspector, path: str | os.PathLike[str]) -> Path:
    """Write one HTML file that says whether `model` is fit for use, and return its path."""
    headlines: dict[str, str] = {}
    sections: list[Table | Gallery] = []
    notes = model.summary.notes
    if limits := model.thresholds:
        rates = _rates(limits)
        headlines = {
            name: f"{rate.value:.1%}" if rate.total else "unknown" for name, rate in rates.items()
        }
        sections = [
            facts("On held-out pictures", {name: str(rate) for name, rate in rates.items()}),
            score_histogram(limits.good, limits.defective, limits),
            _suspects(model),
        ]
        notes = [*limits.warnings(), *notes]
    sections += [Table("Notes", (), [(note,) for note in notes]), _about(model)]
    banner = None
    if fitness := model.fitness:
        banner = conclusion_banner(fitness)
        sections.append(TERMS)
    write_file(Path(path), render_page(_TITLE, headlines, sections, banner))
    return Path(path)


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
            return f"<title>{_TITLE} · Flawscope</title>".encode() in file.read(_HEAD_BYTES)
    except OSError:
        return False


def _rates(limits: Thresholds) -> dict[str, Rate]:
    return {
        "defective parts that pass (escapes)": limits.escaped,
        "good parts that fail (false rejects)": limits.rejected,
        "good parts in review": limits.in_review,
    }


def _suspects(model: PartInspector) -> Gallery:
    figures = [
        Figure(data_uri(model.examples[name], "image/jpeg"), name, f"Score {score:.1f}")
        for name, score in model.summary.suspects.items()
        if name in model.examples
    ]
    note = "If one of these is defective, move it and train again: it makes the model lenient."
    return Gallery("Good pictures that look wrong", figures, note, size="small")


def _about(model: PartInspector) -> Table:
    about = model.describe()
    shown = (
        "data",
        "pictures",
        "distinct_parts",
        "method",
        "chosen",
        "asked_false_rejects",
        "asked_escapes",
        "held_out_auroc",
        "held_out_named_rightly",
    )
    return facts("The model", {name: about.get(name) for name in shown})
