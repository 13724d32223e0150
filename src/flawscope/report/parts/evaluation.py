"""An evaluation on parts, as tables and a page."""

import json
from dataclasses import asdict, replace
from pathlib import Path

from flawscope.core.curves import Rate
from flawscope.core.results import PartResult
from flawscope.core.threads import parallel_map
from flawscope.io.atomic import write_file
from flawscope.io.images import read_picture
from flawscope.io.parts_data import GOOD, Sample
from flawscope.parts.evaluation.evaluate import PartEvaluation
from flawscope.report.identity import UNNAMED, Names, describe_scales, identity, model_identity
from flawscope.report.left_out import (
    MOST_NAMED,
    bad_mask_tables,
    data_identity,
    left_out_sentences,
    left_out_tables,
    novelty,
    split_table,
)
from flawscope.report.page import Conclusion, Figure, Gallery, Report, Tile, render_page
from flawscope.report.parts.inspection import heat_key, part_figure
from flawscope.report.parts.scores import (
    fitness_conclusion,
    naming_conclusion,
    rate_tile,
    score_histogram,
)
from flawscope.report.tables import Table, facts, sentence, share, words

_SHOWN = 12

_Judged = tuple[Sample, PartResult]


def evaluation_tables(evaluation: PartEvaluation) -> list[Table]:
    """The conclusion and the measures, as the command prints them."""
    fitness = asdict(evaluation.fitness) if evaluation.fitness else {}
    measures = evaluation.measures
    summary = {"pictures": measures["pictures"]}
    if measures["auroc"] is not None:
        low, high = measures["auroc_interval"]
        summary["AUROC"] = f"{measures['auroc']:.3f} (95% interval {low:.3f} to {high:.3f})"
    rates = {name: str(rate) for name, rate in evaluation.rates.items()}
    return [
        facts("Is it fit for use?", fitness),
        *split_table(evaluation),
        *left_out_tables(evaluation),
        *bad_mask_tables(evaluation.bad_masks, evaluation.split),
        facts("Summary", summary | rates),
        _outcomes(evaluation),
    ]


def write_evaluation(evaluation: PartEvaluation, out: Path, names: Names = UNNAMED) -> Path:
    """Write `evaluation.json` and `report.html`, and return the latter."""
    write_file(out / "evaluation.json", json.dumps(evaluation.measures, indent=1))
    model = evaluation.model
    scale = {"Scale": describe_scales([model.recipe.mm_per_px])}
    report = Report(
        title="Evaluation on parts",
        jobs=["parts"],
        conclusion=_conclusion(evaluation),
        identity=identity(data_identity(evaluation) | model_identity(model, names.model) | scale),
        tiles=_tiles(evaluation),
        sections=[
            _outcomes(evaluation),
            *_histogram(evaluation),
            *_mistakes(evaluation),
            *left_out_tables(evaluation, MOST_NAMED),
            *bad_mask_tables(evaluation.bad_masks, evaluation.split, MOST_NAMED),
        ],
    )
    write_file(out / "report.html", render_page(report, names.reword))
    return out / "report.html"


def _conclusion(evaluation: PartEvaluation) -> Conclusion:
    more = [novelty(evaluation.model.summary.seen), *left_out_sentences(evaluation)]
    if evaluation.fitness is None:
        return naming_conclusion(evaluation.rates.get("named_rightly", Rate(0, 0)), more)
    good, defective = (len(evaluation.scores(good=is_good)) for is_good in (True, False))
    return fitness_conclusion(evaluation.fitness, good, defective, more)


def _tiles(evaluation: PartEvaluation) -> list[Tile]:
    tiles = [rate_tile(key, rate) for key, rate in evaluation.rates.items()]
    if (auroc := evaluation.measures["auroc"]) is not None:
        low, high = evaluation.measures["auroc_interval"]
        interval = f"95% interval {low:.2f} to {high:.2f}"
        tiles.append(Tile("Good and defective told apart (AUROC)", share(auroc), interval))
    return tiles


def _outcomes(evaluation: PartEvaluation) -> Table:
    said = ("pass", "review", "fail") if evaluation.model.thresholds else evaluation.model.classes
    rows = [
        (sentence(label), *(str(counts[name]) for name in said))
        for label, counts in evaluation.outcomes.items()
    ]
    note = "What the model made of the pictures in each class's folder."
    return Table("Outcomes", ("True class", *map(sentence, said)), rows, note)


def _histogram(evaluation: PartEvaluation) -> list[Gallery]:
    if (limits := evaluation.model.thresholds) is None:
        return []
    return [score_histogram(evaluation.scores(good=True), evaluation.scores(good=False), limits)]


def _mistakes(evaluation: PartEvaluation) -> list[Gallery]:
    def figure(judged: _Judged) -> Figure:
        sample, result = judged
        pixels = read_picture(sample.path, bit_depth=result.bit_depth).pixels
        said = words(result.headline)
        shown = part_figure(result, pixels, sample.path.name, evaluation.model)
        detail = f"Filed as {words(sample.label)}; the model said {said}. {shown.detail}"
        return replace(shown, detail=detail, verdict="Wrong", fate="rejected")

    def gallery(title: str, judged: list[_Judged]) -> Gallery:
        which = f"Only the worst {_SHOWN}." if len(judged) > _SHOWN else "The worst first."
        figures = list(parallel_map(figure, judged[:_SHOWN]))
        note = f"{which} {heat_key([result for _, result in judged])}"
        return Gallery(f"{title} ({len(judged):,})", figures, note)

    ranked = sorted(evaluation.judged, key=lambda judged: judged[1].score or 0)
    escapes = [(s, r) for s, r in ranked if s.label != GOOD and r.verdict == "pass"]
    rejects = [(s, r) for s, r in ranked[::-1] if s.label == GOOD and r.verdict == "fail"]
    misnamed = [
        (s, r)
        for s, r in ranked
        if r.classes and GOOD not in (s.label, r.label) and r.label != s.label
    ]
    return [
        gallery("Escapes: defective parts that passed", escapes),
        gallery("False rejects: good parts that failed", rejects),
        gallery("Wrongly named", misnamed),
    ]
