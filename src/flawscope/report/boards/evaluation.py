"""An evaluation on boards, as tables and a page."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

from flawscope.boards.evaluation.agreement import AgreementMeasures
from flawscope.boards.evaluation.matching import STRICT, USUAL, match
from flawscope.boards.evaluation.measures import BoardEvaluation, BoardMeasures, Figures
from flawscope.boards.inspector import BoardInspector
from flawscope.boards.options import BoardOptions
from flawscope.core.plurals import counted
from flawscope.core.results import is_knot
from flawscope.io.atomic import write_file
from flawscope.report.boards.finding import finding_conclusion, finding_tiles
from flawscope.report.boards.mistakes import mistake_galleries
from flawscope.report.identity import Names, board_settings, identity, model_identity
from flawscope.report.left_out import (
    MOST_NAMED,
    data_identity,
    left_out_sentences,
    left_out_tables,
    novelty,
    split_table,
)
from flawscope.report.overlay import kind_colour
from flawscope.report.page import Figure, Gallery, Report, Tile, render_page
from flawscope.report.tables import Table, facts, share, words
from flawscope.report.wording import listed, percent

_NAMED = 5
_CURVES_KEY = "What other thresholds would give. The nearer the top right corner, the better."


def evaluation_tables(evaluation: BoardEvaluation) -> list[Table]:
    """The measures, as the command prints them."""
    measures = evaluation.measures
    summary = {
        "pictures": measures["pictures"],
        "with no label file, taken as clear": measures["without_label_file"] or None,
        "crowd or difficult regions, not counted": measures["ignored_regions"] or None,
        "threshold": measures["threshold"],
    }
    overall = facts("Summary", summary)
    mean = ("mAP50", f"{share(measures['map50'])} over {len(measures['map50_kinds'])} kinds")
    return [
        *left_out_tables(evaluation),
        *_taken_as_clear(evaluation),
        *_measure_tables(measures, share),
        *(_decision_tables(measures["decisions"]) if measures["decisions"] else []),
        overall._replace(rows=[*overall.rows, mean]),
        *split_table(evaluation),
    ]


def _measure_tables(measures: BoardMeasures, as_text: Callable[[float | None], str]) -> list[Table]:
    def table(title: str, first: str, entries: dict[str, Figures]) -> Table:
        rows = [
            (
                words(name),
                str(figures["labels"]),
                *map(as_text, (figures["precision"], figures["recall"], figures["fn_rate"])),
                *map(share, (figures["f1"], figures.get("ap50"))),
            )
            for name, figures in entries.items()
        ]
        return Table(title, (first, "Labels", "Precision", "Recall", "FN rate", "F1", "AP50"), rows)

    knots = {"all": measures["knots"], "all, loose (IoU 0.1)": measures["knots_loose"]}
    return [
        table("Knots of any kind (IoU 0.3)", "Knots", knots | measures["by_size"]),
        table("Each kind by itself", "Kind", measures["by_kind"]),
    ]


def _taken_as_clear(evaluation: BoardEvaluation) -> list[Table]:
    names = [str(item.path) for item, _ in evaluation.judged if not item.has_label_file]
    if len(names) > _NAMED:
        names[_NAMED:] = [f"and {len(names) - _NAMED} more"]
    title = "Taken as clear, as they have no label file"
    return [Table(title, (), [(name,) for name in names])] if names else []


def _decision_tables(measures: AgreementMeasures) -> list[Table]:
    counts = {"boards": measures["boards"], "not judged or for review": measures["undecided"]}
    given = {"on grade": measures.get("on_grade"), "on value": measures.get("on_value")}
    shares = {name: f"{value:.1%}" for name, value in given.items() if value is not None}
    grades = measures.get("grades", [])
    rows = [
        (g, *map(str, row)) for g, row in zip(grades, measures.get("confusion", []), strict=True)
    ]
    return [
        facts("Decisions against those from the labels", counts | shares),
        Table("Grades: the labels' down, the model's across", ("Grade", *grades), rows),
    ]


def write_evaluation(
    evaluation: BoardEvaluation,
    out: Path,
    model: BoardInspector,
    options: BoardOptions,
    names: Names,
) -> Path:
    """Write `evaluation.json` and `report.html`, and return the latter."""
    measures = evaluation.measures
    write_file(out / "evaluation.json", json.dumps(measures, indent=1))
    has_knots = bool(measures["knots"]["labels"]) or not measures["by_kind"]
    noun = "knot" if has_knots else "defect"
    matching = evaluation.knots if has_knots else match(evaluation.judged, bool, USUAL)
    counts = matching.counts(evaluation.threshold)
    recall, precision = counts.recall, counts.precision
    more = [*_caveats(evaluation), novelty(model.summary.seen), *left_out_sentences(evaluation)]
    scales = (result.mm_per_px for _, result in evaluation.judged)
    report = Report(
        title="Evaluation on boards",
        jobs=["boards"],
        conclusion=finding_conclusion(recall, precision, noun, measures["pictures"], more),
        identity=identity(
            data_identity(evaluation)
            | model_identity(model, names.model, evaluation.threshold)
            | board_settings(options, names, scales)
        ),
        tiles=[*finding_tiles(recall, precision, noun), *_mean_tile(measures)],
        sections=[
            *(_decision_tables(measures["decisions"]) if measures["decisions"] else []),
            *(table for table in _measure_tables(measures, percent) if measures["by_kind"]),
            *mistake_galleries(evaluation),
            Gallery("Precision and recall", _curves(evaluation), _CURVES_KEY, "large"),
            *_taken_as_clear(evaluation),
            *left_out_tables(evaluation, MOST_NAMED),
        ],
    )
    write_file(out / "report.html", render_page(report, names.reword))
    return out / "report.html"


def _caveats(evaluation: BoardEvaluation) -> list[str]:
    measures, said = evaluation.measures, []
    if (decisions := measures["decisions"]) and (on_grade := decisions.get("on_grade")) is not None:
        said.append(
            f"Of {counted(decisions['boards'], 'graded board')}, {percent(on_grade)} got the grade "
            "that their labels give."
        )
    missed = [
        words(kind)
        for kind, figures in measures["by_kind"].items()
        if not is_knot(kind) and (figures["recall"] or 0) < 0.5
    ]
    if missed:
        said.append(f"Of these other kinds, it found less than half: {listed(missed)}.")
    if unseen := sum(result.outcome == "not_judged" for _, result in evaluation.judged):
        said.append(f"The figures include {counted(unseen, 'picture')} that would be not judged.")
    if clear := measures["without_label_file"]:
        said.append(f"For want of a label file, {counted(clear, 'picture')} counted as clear wood.")
    if ignored := measures["ignored_regions"]:
        said.append(f"The labels excuse {counted(ignored, 'region')}, as crowded or difficult.")
    return said


def _mean_tile(measures: BoardMeasures) -> list[Tile]:
    if measures["map50"] is None:
        return []
    kinds = counted(len(measures["map50_kinds"]), "kind")
    return [Tile("All kinds together (mAP50)", share(measures["map50"]), f"Over {kinds}")]


def _curves(evaluation: BoardEvaluation) -> list[Figure]:
    from flawscope.report.plots import embed_plot, line_style, new_plot

    figures, chosen = [], evaluation.measures["knots"]
    if chosen["labels"]:
        axes = new_plot("Recall", "Precision")
        strict = match(evaluation.judged, is_knot, STRICT)
        for name, matching, dash in (("IoU 0.3", evaluation.knots, "-"), ("IoU 0.5", strict, "--")):
            curve = matching.curve()
            axes.plot(curve.recall, curve.precision, dash, label=name)
        axes.plot(chosen["recall"] or 0, chosen["precision"] or 0, "ko", label="the threshold")
        axes.set(xlim=(0, 1), ylim=(0, 1.02))
        figures.append(Figure(embed_plot(axes), "Knots of any kind"))
    if kinds := evaluation.measures["map50_kinds"]:
        axes = new_plot("Recall", "Precision")
        for number, kind in enumerate(kinds):
            curve = match(evaluation.judged, kind.__eq__, STRICT).curve()
            colour, style = np.array(kind_colour(kind)) / 255, line_style(number)
            axes.plot(
                curve.recall, curve.precision, style, c=colour, markevery=0.15, label=words(kind)
            )
        axes.set(xlim=(0, 1), ylim=(0, 1.02))
        figures.append(Figure(embed_plot(axes), "Each kind by itself, at IoU 0.5"))
    return figures
