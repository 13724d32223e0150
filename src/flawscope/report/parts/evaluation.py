"""An evaluation on parts, as tables and a page."""

import json
from dataclasses import asdict
from pathlib import Path

from flawscope.core.results import PartResult
from flawscope.core.threads import parallel_map
from flawscope.io.atomic import write_file
from flawscope.io.images import read_picture, shrink_to
from flawscope.io.parts_data import GOOD, Sample
from flawscope.parts.evaluation.evaluate import PartEvaluation
from flawscope.report.left_out import left_out_tables
from flawscope.report.overlay import beside_nearest_good, overlay
from flawscope.report.page import Figure, Gallery, embed, render_page
from flawscope.report.parts import results as part_results
from flawscope.report.parts.scores import TERMS, conclusion_banner, score_histogram
from flawscope.report.tables import Table, facts, share, words

_SHOWN = 12


def evaluation_tables(evaluation: PartEvaluation) -> list[Table]:
    """The conclusion and the measures, as the command prints them."""
    fitness = asdict(evaluation.fitness) if evaluation.fitness else {}
    return [facts("Is it fit for use?", fitness), *_measure_tables(evaluation)]


def _measure_tables(evaluation: PartEvaluation) -> list[Table]:
    measures = evaluation.measures
    summary = {
        "pictures": measures["pictures"],
        "left out, as seen in training": len(evaluation.seen_in_training) or None,
        "not judged": measures["unreadable"],
    }
    if measures["auroc"] is not None:
        low, high = measures["auroc_interval"]
        summary["AUROC"] = f"{measures['auroc']:.3f} (95% interval {low:.3f} to {high:.3f})"
    outcomes = evaluation.outcomes
    said = ("pass", "review", "fail") if evaluation.model.thresholds else evaluation.model.classes
    rows = [(label, *(str(counts[name]) for name in said)) for label, counts in outcomes.items()]
    rates = {name: str(rate) for name, rate in evaluation.rates.items()}
    return [
        *left_out_tables(evaluation.seen_in_training, evaluation.passed_over),
        facts("Summary", summary | rates),
        Table("Outcomes", ("True class", *said), rows),
    ]


def write_evaluation(evaluation: PartEvaluation, out: Path) -> Path:
    """Write `evaluation.json` and `report.html`, and return the latter."""
    write_file(out / "evaluation.json", json.dumps(evaluation.measures, indent=1))

    def figure(judged: tuple[Sample, PartResult]) -> Figure:
        sample, result = judged
        pixels = read_picture(sample.path, bit_depth=result.bit_depth).pixels
        drawn = shrink_to(overlay(pixels, result), 320, 320)
        drawn = beside_nearest_good(drawn, result, evaluation.model.examples)
        name = f"{sample.label}: {sample.path.name}"
        return Figure(embed(drawn), name, part_results.caption(result))

    def gallery(title: str, judged: list[tuple[Sample, PartResult]]) -> Gallery:
        return Gallery(
            f"{title} ({len(judged)})",
            list(parallel_map(figure, judged[:_SHOWN])),
            "The worst first.",
        )

    ranked = sorted(evaluation.judged, key=lambda judged: judged[1].score or 0)
    misnamed = [
        (s, r)
        for s, r in ranked
        if r.classes and GOOD not in (s.label, r.label) and r.label != s.label
    ]
    headlines = {words(name): f"{rate.value:.1%}" for name, rate in evaluation.rates.items()}
    if evaluation.measures["auroc"] is not None:
        headlines["AUROC"] = share(evaluation.measures["auroc"])
    sections: list[Table | Gallery] = [
        *_measure_tables(evaluation),
        *_histogram(evaluation),
        gallery("Escapes", [(s, r) for s, r in ranked if s.label != GOOD and r.verdict == "pass"]),
        gallery(
            "False rejects",
            [(s, r) for s, r in ranked[::-1] if s.label == GOOD and r.verdict == "fail"],
        ),
        gallery("Wrongly named", misnamed),
    ]
    banner = None
    if evaluation.fitness:
        banner = conclusion_banner(evaluation.fitness)
        sections.append(TERMS)
    page = render_page("Evaluation on parts", headlines, sections, banner)
    write_file(out / "report.html", page)
    return out / "report.html"


def _histogram(evaluation: PartEvaluation) -> list[Gallery]:
    if (limits := evaluation.model.thresholds) is None:
        return []
    return [score_histogram(evaluation.scores(good=True), evaluation.scores(good=False), limits)]
