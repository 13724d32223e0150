"""An evaluation on boards, as tables and a page."""

import json
from pathlib import Path

import numpy as np

from flawscope.boards.evaluation.agreement import AgreementMeasures
from flawscope.boards.evaluation.matching import STRICT, Boxed, match
from flawscope.boards.evaluation.measures import BoardEvaluation, Figures
from flawscope.boards.geometry import closeups
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array
from flawscope.core.results import is_knot
from flawscope.core.threads import parallel_map
from flawscope.io.atomic import write_file
from flawscope.io.images import read_picture, to_rgb
from flawscope.report.left_out import left_out_tables
from flawscope.report.overlay import draw_boxes, kind_colour
from flawscope.report.page import Figure, Gallery, embed, render_page
from flawscope.report.tables import Table, facts, share, words

_SHOWN = 48
_NAMED = 5
_CLOSE_UP = 144
_LABEL, _FOUND = (0, 90, 230), (215, 30, 30)


def evaluation_tables(evaluation: BoardEvaluation) -> list[Table]:
    """The measures, as the command prints them."""
    measures = evaluation.measures
    header = ("Labels", "Precision", "Recall", "FN rate", "F1", "AP50")

    def table(title: str, first: str, entries: dict[str, Figures]) -> Table:
        rows = [(words(name), *_cells(figures)) for name, figures in entries.items()]
        return Table(title, (first, *header), rows)

    knots = {"all": measures["knots"], "all, loose (IoU 0.1)": measures["knots_loose"]}
    summary = {
        "pictures": measures["pictures"],
        "with no label file, taken as clear": measures["without_label_file"] or None,
        "left out, as seen in training": len(evaluation.seen_in_training) or None,
        "crowd or difficult regions, not counted": measures["ignored_regions"] or None,
        "not read": measures["unreadable"],
        "threshold": measures["threshold"],
    }
    overall = facts("Summary", summary)
    mean = ("mAP50", f"{share(measures['map50'])} over {len(measures['map50_kinds'])} kinds")
    return [
        *left_out_tables(evaluation.seen_in_training, evaluation.passed_over),
        *_taken_as_clear(evaluation),
        table("Knots of any kind (IoU 0.3)", "Knots", knots | measures["by_size"]),
        table("Each kind by itself", "Kind", measures["by_kind"]),
        *(_decision_tables(measures["decisions"]) if measures["decisions"] else []),
        overall._replace(rows=[*overall.rows, mean]),
    ]


def _taken_as_clear(evaluation: BoardEvaluation) -> list[Table]:
    names = [str(item.path) for item, _ in evaluation.judged if not item.has_label_file]
    if len(names) > _NAMED:
        names[_NAMED:] = [f"and {len(names) - _NAMED} more"]
    title = "Taken as clear, as they have no label file"
    return [Table(title, (), [(name,) for name in names])] if names else []


def _cells(figures: Figures) -> list[str]:
    shares = (figures["precision"], figures["recall"], figures["fn_rate"], figures["f1"])
    return [str(figures["labels"]), *map(share, shares), share(figures.get("ap50"))]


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


def write_evaluation(evaluation: BoardEvaluation, out: Path) -> Path:
    """Write `evaluation.json` and `report.html`, and return the latter."""
    write_file(out / "evaluation.json", json.dumps(evaluation.measures, indent=1))
    knots, threshold = evaluation.knots, evaluation.threshold
    missed = np.flatnonzero(knots.missed(threshold))
    missed = missed[np.argsort(-box_ops.sides(knots.labels.boxes[missed]).prod(axis=1))]
    alarms = np.flatnonzero(knots.false_alarms(threshold))
    alarms = alarms[np.argsort(-knots.scores[alarms])]
    key = "Blue boxes are labels and red boxes are what the model reported."
    measures = evaluation.measures
    page = render_page(
        "Evaluation on boards",
        {
            "knot precision": share(measures["knots"]["precision"]),
            "knot recall": share(measures["knots"]["recall"]),
            "knot AP50": share(measures["knots"]["ap50"]),
            "mAP50": share(measures["map50"]),
        },
        [
            *evaluation_tables(evaluation),
            Gallery("Precision and recall", _curves(evaluation), size="large"),
            Gallery(
                f"Missed knots ({len(missed)})",
                _close_ups(evaluation, knots.labels, missed),
                f"The largest first, up to {_SHOWN}. {key}",
                "small",
            ),
            Gallery(
                f"False alarms ({len(alarms)})",
                _close_ups(evaluation, knots.found, alarms),
                f"The surest first, up to {_SHOWN}; some may be knots that lack a label. {key}",
                "small",
            ),
        ],
    )
    write_file(out / "report.html", page)
    return out / "report.html"


def _curves(evaluation: BoardEvaluation) -> list[Figure]:
    from flawscope.report.plots import embed_plot, new_plot

    knots, kinds = new_plot("Recall", "Precision"), new_plot("Recall", "Precision")
    strict = match(evaluation.judged, is_knot, STRICT)
    for name, matching in (("IoU 0.3", evaluation.knots), ("IoU 0.5", strict)):
        curve = matching.curve()
        knots.plot(curve.recall, curve.precision, label=name)
    chosen = evaluation.measures["knots"]
    knots.plot(chosen["recall"] or 0, chosen["precision"] or 0, "ko", label="the threshold")
    for kind in evaluation.measures["map50_kinds"]:
        curve = match(evaluation.judged, kind.__eq__, STRICT).curve()
        colour = np.array(kind_colour(kind)) / 255
        kinds.plot(curve.recall, curve.precision, color=colour, label=words(kind))
    for axes in (knots, kinds):
        axes.set(xlim=(0, 1), ylim=(0, 1.02))
    return [
        Figure(embed_plot(knots), "Knots of any kind"),
        Figure(embed_plot(kinds), "Each kind by itself, at IoU 0.5"),
    ]


def _close_ups(evaluation: BoardEvaluation, boxed: Boxed, which: Array) -> list[Figure]:
    def close_up(i: int) -> Figure:
        item, result = evaluation.judged[boxed.pictures[i]]
        scale = np.array(result.mm_per_px or (1, 1))
        box = boxed.boxes[i : i + 1]
        window = max(2 * (box_ops.sides(box) * scale).max(), 56 * scale.max())
        zoom = _CLOSE_UP / window * scale
        matrix = np.column_stack([np.diag(zoom), _CLOSE_UP / 2 - zoom * box_ops.centres(box)[0]])
        pixels = to_rgb(read_picture(item.path, bit_depth=result.bit_depth).pixels)
        [canvas] = closeups.cut([pixels], matrix[None], side=_CLOSE_UP)
        reported = [d.box for d in result.defects if d.score >= evaluation.threshold]
        for boxes, colour in (([mark.box for mark in item.marks], _LABEL), (reported, _FOUND)):
            moved = box_ops.transform(np.array(boxes).reshape(-1, 4), matrix)
            draw_boxes(canvas, [(tuple(b), "", colour) for b in moved])
        return Figure(embed(canvas), words(boxed.kinds[i]), item.path.name)

    return list(parallel_map(close_up, which[:_SHOWN]))
