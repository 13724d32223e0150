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
from flawscope.core.plurals import counted
from flawscope.io.atomic import write_file
from flawscope.io.images import read_picture
from flawscope.report.boards.finding import ENOUGH_LABELS
from flawscope.report.identity import Names, describe_scales, identity, thresholds_of
from flawscope.report.overlay import draw_boxes
from flawscope.report.page import Conclusion, Figure, Gallery, Report, embed, render_page
from flawscope.report.pictures import board_preview
from flawscope.report.plots import embed_plot, line_style, new_plot
from flawscope.report.tables import Table, sentence, share
from flawscope.report.wording import listed, percent

_EXAMPLES = 3
_KNOTS_SHOWN = 3
"""The stages are shown on a board with about so many labels."""


def results_table(experiments: Sequence[Experiment]) -> Table:
    """Table 1."""
    rows = [row for experiment in experiments for row in experiment.table()]
    cells = [
        [share(v) if v is None or isinstance(v, float) else str(v) for v in row] for row in rows
    ]
    header = [sentence(name).replace("Fn ", "FN ") for name in TableRow._fields]
    return Table("Table 1: knots found, at IoU 0.1", header, cells)


def write_figures(experiments: Sequence[Experiment], out: Path, names: Names) -> Path:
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
    rows = [row for experiment in experiments for row in experiment.table()]
    figures = {"table": [row._asdict() for row in rows], "by_size": curves}
    write_file(out / "figures.json", json.dumps(figures, indent=1))
    sections: list[Table | Gallery] = [results_table(experiments)]
    for e in experiments:
        method, labelled = e.model.detector.method, [o for o in e.trials if o.test.labelled]
        sections += [
            Gallery(f"Figure 1, {method}: the stages", _stages(e), size="small"),
            Gallery(
                f"Figure 3, {method}: choosing the dictionary",
                [_by_size(e, HELD_OUT)],
                size="large",
            ),
            Gallery(
                f"Figure 5, {method}: the same dictionaries on test boards",
                [_by_size(e, o.test.name) for o in labelled],
                size="large",
            ),
            Gallery(
                f"Figure 4, {method}: missed knots", [_missed(e, o) for o in labelled], size="large"
            ),
            Gallery(f"Figure 6, {method}: results", [f for o in e.trials for f in _examples(e, o)]),
        ]
    report = Report(
        title="Knots by bag of words",
        jobs=["boards"],
        conclusion=_conclusion(rows),
        identity=_identity(experiments, names),
        sections=sections,
    )
    write_file(out / "report.html", render_page(report, names.reword))
    return out / "report.html"


def _conclusion(rows: Sequence[TableRow]) -> Conclusion:
    said = [
        f"On {row.data}, {row.method} found {percent(row.recall)} of "
        f"{counted(row.knots, 'labelled knot')}"
        + (f", and {percent(row.precision)} of its findings were right." if row.precision else ".")
        for row in rows
    ]
    said.append("These are other boards than the paper's, so its own figures are not tested here.")
    if min((row.knots for row in rows), default=0) >= ENOUGH_LABELS:
        return Conclusion("The knot paper's experiments were run again", "listed", said)
    said.append(f"This rests on too little: it takes about {ENOUGH_LABELS} labelled knots a set.")
    return Conclusion("Too few labelled knots to compare the methods", "review", said)


def _identity(experiments: Sequence[Experiment], names: Names) -> dict[str, str]:
    trials = experiments[0].trials
    facts = {
        "Data": names.data,
        "Split": "Learned from train, tested on val",
        "Pictures tested": listed(f"{len(one.judged):,} of {one.test.name}" for one in trials),
        "Scale": describe_scales(one.test.scale for one in trials),
    }
    for experiment in experiments:
        model = experiment.model
        facts[f"Model {model.detector.method}"] = (
            f"Not saved, so it has no hash. {thresholds_of(model.describe())}"
        )
    return identity(facts)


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
    for number, measure in enumerate(("precision", "recall")):
        values = [getattr(counts, measure).value or 0 for counts in sizes.values()]
        axes.plot([*map(str, sizes)], values, line_style(number), label=measure)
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
        hatch=["", "////"],
        label=["never a candidate", "lost to the classifier"],
    )
    return Figure(embed_plot(axes), trial.test.name, "Larger knots are gathered in the last bar.")


def _examples(experiment: Experiment, trial: Trial) -> list[Figure]:
    figures, model = [], experiment.model
    for item, result in trial.judged[:: max(len(trial.judged) // _EXAMPLES, 1)][:_EXAMPLES]:
        reported = replace(
            result, defects=[d for d in result.defects if d.score >= model.threshold]
        )
        pixels = read_picture(item.path, bit_depth=result.bit_depth).pixels
        drawn, wide = board_preview(pixels, [reported])
        figures.append(Figure(embed(drawn), f"{trial.test.name}: {item.path.name}", wide=wide))
    return figures
