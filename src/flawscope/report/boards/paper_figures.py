"""The knot paper's figures and table."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from flawscope.boards.detectors.bow.detector import BowDetector
from flawscope.boards.detectors.bow.published import PaperDetector
from flawscope.boards.training.paper_experiments import (
    HELD_OUT,
    Experiment,
    TableRow,
    Trial,
    face_behind,
)
from flawscope.core import boxes as box_ops
from flawscope.io.atomic import write_file
from flawscope.io.images import read_picture, shrink_to
from flawscope.report.overlay import draw_boxes, overlay
from flawscope.report.page import Figure, Gallery, embed, render_page
from flawscope.report.plots import embed_plot, new_plot
from flawscope.report.tables import Table, sentence, share

_EXAMPLES = 3
_KNOTS_SHOWN = 3
"""The stages are shown on a board with about so many labels."""


def results_table(experiments: Sequence[Experiment]) -> Table:
    """Table 1."""
    rows = [row for experiment in experiments for row in experiment.table()]
    cells = [
        [share(v) if v is None or isinstance(v, float) else str(v) for v in row] for row in rows
    ]
    return Table("Table 1: knots found, at IoU 0.1", [*map(sentence, TableRow._fields)], cells)


def write_figures(experiments: Sequence[Experiment], out: Path) -> Path:
    """Write `figures.json` and `report.html`, and return the latter."""
    curves = {
        e.model.detector.method: {
            name: {
                size: {"precision": c.precision.value, "recall": c.recall.value}
                for size, c in sizes.items()
            }
            for name, sizes in e.by_size.items()
        }
        for e in experiments
    }
    rows = [row._asdict() for experiment in experiments for row in experiment.table()]
    write_file(out / "figures.json", json.dumps({"table": rows, "by_size": curves}, indent=1))
    sections: list[Table | Gallery] = [results_table(experiments)]
    for e in experiments:
        method, labelled = e.model.detector.method, [o for o in e.trials if o.test.labelled]
        sections += [
            Gallery(f"Figure 1, {method}: the stages", _stages(e), size="small"),
            Gallery(f"Figure 3, {method}: choosing the dictionary", [_by_size(e, HELD_OUT)]),
            Gallery(
                f"Figure 5, {method}: the same dictionaries on test boards",
                [_by_size(e, o.test.name) for o in labelled],
            ),
            Gallery(f"Figure 4, {method}: missed knots", [_missed(e, o) for o in labelled]),
            Gallery(f"Figure 6, {method}: results", [f for o in e.trials for f in _examples(e, o)]),
        ]
    write_file(out / "report.html", render_page("Knots by bag of words", {}, sections))
    return out / "report.html"


def _stages(experiment: Experiment) -> list[Figure]:
    model, trial = experiment.model, experiment.trials[0]
    _, result = min(trial.judged, key=lambda judged: abs(len(judged[0].marks) - _KNOTS_SHOWN))
    face = face_behind(model, result)
    assert isinstance(model.detector, BowDetector | PaperDetector)
    if face is None:
        return []
    face = face.rows(0, 512)
    found = {
        "candidates": model.detector.candidates(face),
        "knots": model.detector.detect(face, model.threshold).boxes,
    }
    drawn = {
        name: draw_boxes(face.pixels.copy(), [(tuple(box), "", (215, 30, 30)) for box in boxes])
        for name, boxes in found.items()
    }
    pictures = {"input": face.pixels} | model.detector.stages(face) | drawn
    return [Figure(embed(pixels), name) for name, pixels in pictures.items()]


def _by_size(experiment: Experiment, name: str) -> Figure:
    axes, sizes = new_plot("Words in the dictionary", ""), experiment.by_size[name]
    for measure in ("precision", "recall"):
        values = [getattr(counts, measure).value or 0 for counts in sizes.values()]
        axes.plot([*map(str, sizes)], values, "o-", label=measure)
    axes.axvline([*sizes].index(experiment.words), color="k", linestyle=":", label="chosen")
    axes.set_ylim(0, 1)
    return Figure(embed_plot(axes), name)


def _missed(experiment: Experiment, trial: Trial) -> Figure:
    scale, missed = trial.test.scale, trial.matching.missed(experiment.model.threshold)
    areas = (box_ops.sides(trial.matching.labels.boxes) * (scale or 1)).prod(axis=1)
    top = np.quantile(areas, 0.95) if len(areas) else 1
    axes = new_plot(f"Area of the box, {'mm²' if scale else 'pixels'}", "Knots")
    lost = [np.minimum(areas[missed & side], top) for side in (~trial.proposed, trial.proposed)]
    axes.hist(
        lost,
        15,
        range=(0, top),
        stacked=True,
        label=["never a candidate", "lost to the classifier"],
    )
    return Figure(embed_plot(axes), trial.test.name, "Larger knots are gathered in the last bar.")


def _examples(experiment: Experiment, trial: Trial) -> list[Figure]:
    figures, model = [], experiment.model
    for item, result in trial.judged[:: max(len(trial.judged) // _EXAMPLES, 1)][:_EXAMPLES]:
        reported = replace(
            result, defects=[d for d in result.defects if d.score >= model.threshold]
        )
        drawn = overlay(read_picture(item.path, bit_depth=result.bit_depth).pixels, reported)
        figures.append(
            Figure(embed(shrink_to(drawn, 640, 480)), f"{trial.test.name}: {item.path.name}")
        )
    return figures
