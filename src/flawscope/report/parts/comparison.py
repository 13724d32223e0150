"""A comparison of methods as tables and a page, with the SFD paper's Figures 1 and 3."""

import json
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from flawscope.core.arrays import Pixels
from flawscope.core.plurals import counted
from flawscope.features.threshold_stack.outlines import grey_levels
from flawscope.io.atomic import write_file
from flawscope.io.images import shrink_to, to_grey, to_rgb
from flawscope.parts.evaluation.comparison import Comparison, ComparisonMeasures
from flawscope.report.identity import Names, identity
from flawscope.report.page import Conclusion, Figure, Gallery, Report, embed, render_page
from flawscope.report.plots import embed_plot, line_style, new_plot
from flawscope.report.tables import Table, facts, sentence, share, text
from flawscope.report.wording import listed, percent

_STACK_SHOWN = 7
_LUCK = 0.05
"""A difference counts if luck alone would give it less often than this."""


def comparison_tables(measures: ComparisonMeasures) -> list[Table]:
    """The measures, as the command prints them."""
    rows = [
        (
            t["method"],
            text(t["levels"]),
            f"{t['error']:.1%}",
            f"{t['balanced_error']:.1%}",
            share(t["auroc"]),
        )
        for t in measures["trials"]
    ]
    if measures["always_good_error"] is not None:
        rows.append(('always "good"', "", f"{measures['always_good_error']:.1%}", "50.0%", "0.500"))
    header = ("Method", "Grey levels", "Error", "Balanced error", "AUROC")
    tests = [(test["better"], test["worse"], f"{test['p']:.3f}") for test in measures["wilcoxon"]]
    return [
        Table(
            f"Held-out errors on {measures['pictures']} pictures", header, rows
        ).without_empty_columns(),
        Table(
            "Wilcoxon signed-rank tests on the folds' errors",
            ("Lower error", "Higher error", "p"),
            tests,
        ),
        facts("The data", {"notes": measures["notes"]}),
    ]


def write_comparison(comparison: Comparison, out: Path, names: Names) -> Path:
    """Write `comparison.json` and `report.html`, and return the latter."""
    measures = comparison.measures()
    write_file(out / "comparison.json", json.dumps(measures, indent=1))
    parts = comparison.parts
    firsts = np.unique(parts.labels.numbers, return_index=True)[1][:4]
    stacks = [
        Figure(embed(threshold_stack_picture(parts.pixels(i)[0])), parts.samples[i].name, wide=True)
        for i in firsts
    ]
    sections: list[Table | Gallery] = [
        *comparison_tables(measures),
        Gallery(
            "Errors",
            [_errors(measures, "error"), _errors(measures, "balanced_error")],
            size="large",
        ),
        Gallery(
            "The threshold stack",
            stacks,
            "Binary images at rising grey levels, with their white components outlined.",
        ),
    ]
    about = {
        "Data": names.data,
        "Split": "train, or all pictures if the data has no splits",
        "Pictures": f"{measures['pictures']:,}, in {len(set(comparison.folds))} folds",
        "Models": "One for each method and fold, each with its own thresholds. None was saved, "
        "so none has a hash.",
    }
    report = Report(
        title="Methods compared",
        jobs=["parts"],
        conclusion=_conclusion(comparison, measures),
        identity=identity(about),
        sections=sections,
    )
    write_file(out / "report.html", render_page(report, names.reword))
    return out / "report.html"


def _conclusion(comparison: Comparison, measures: ComparisonMeasures) -> Conclusion:
    best = min(comparison.trials, key=lambda trial: trial.wrong.mean())
    error, pictures = float(best.wrong.mean()), counted(measures["pictures"], "held-out picture")
    said = [f"The method {best.name} was wrong on {best.wrong.sum():,} of {pictures}."]
    if (always_good := measures["always_good_error"]) is not None:
        said.append(
            f"That is {percent(error)}; passing every part would give {percent(always_good)}."
        )
    tests = [test for test in measures["wilcoxon"] if test["better"] == best.name]
    if not tests:
        return Conclusion("Only one method was tried", "listed", said)
    if close := [test["worse"] for test in tests if test["p"] >= _LUCK]:
        said.append(
            f"None did better, but the evidence is too little to tell it from {listed(close)}."
        )
        return Conclusion("No method is clearly the best", "review", said)
    said.append("Each other method was wrong more often, by more than luck explains.")
    return Conclusion(f"The method {best.name} did best on these pictures", "listed", said)


def threshold_stack_picture(pixels: Pixels) -> Pixels:
    """The paper's Figure 1: a picture, then some of its binary images."""
    grey = grey_levels(shrink_to(to_grey(pixels), 128, 128), levels=256, sigma=1)
    zoom = max(150 // max(grey.shape), 1)
    grey = np.kron(grey, np.ones((zoom, zoom), np.uint8))
    panels = [(to_rgb(grey), "picture")]
    for level in np.linspace(grey.min(), grey.max(), _STACK_SHOWN + 2)[1:-1].astype(int):
        white = (grey >= level).astype(np.uint8) * 255
        outlines = cv2.findContours(white, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
        panels.append(
            (cv2.drawContours(to_rgb(white), outlines, -1, (215, 30, 30)), f"level {level}")
        )
    framed = []
    for panel, name in panels:
        panel = cv2.copyMakeBorder(panel, 22, 4, 4, 4, cv2.BORDER_CONSTANT, value=(225,) * 3)
        framed.append(
            cv2.putText(
                panel, name, (5, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0,) * 3, 1, cv2.LINE_AA
            )
        )
    return np.hstack(framed)


def _errors(measures: ComparisonMeasures, key: Literal["error", "balanced_error"]) -> Figure:
    trials, by_level = measures["trials"], bool(measures["trials"][0]["levels"])
    axes = new_plot("Grey levels" if by_level else "", f"{key.replace('_', ' ').capitalize()}, %")
    for number, method in enumerate(dict.fromkeys(trial["method"] for trial in trials)):
        own = [trial for trial in trials if trial["method"] == method]
        errors = [100 * trial[key] for trial in own]
        if by_level:
            levels = [str(trial["levels"]) for trial in own]
            axes.plot(levels, errors, line_style(number), label=method.upper())
        else:
            axes.bar(method, errors, color="#0b5cad")
    if key == "error" and measures["always_good_error"] is not None:
        axes.axhline(
            100 * measures["always_good_error"], color="k", linestyle=":", label='always "good"'
        )
    axes.set_ylim(bottom=0)
    detail = "The paper's Figure 3." if by_level and key == "error" else ""
    return Figure(embed_plot(axes), f"{sentence(key)}: lower is better", detail)
