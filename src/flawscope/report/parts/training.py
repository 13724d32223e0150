"""How the training of a model of parts went, as a page made from the model alone."""

from flawscope.core.plurals import counted
from flawscope.io.images import read_picture
from flawscope.parts.inspector import PartInspector
from flawscope.report.identity import describe_scales, identity, model_identity
from flawscope.report.page import Figure, Gallery, Report, Section, Tile, embed
from flawscope.report.parts.scores import (
    fitness_conclusion,
    naming_conclusion,
    rate_tile,
    score_histogram,
)
from flawscope.report.pictures import true_to_shape
from flawscope.report.tables import Table, facts, share, words
from flawscope.report.training_files import TITLES, rate_in
from flawscope.report.wording import listed

_HELD_OUT = "Each was held out: it was judged without having been learned from."


def part_training_report(model: PartInspector, name: str) -> Report:
    """Say what training showed."""
    named = rate_in(model.summary.held_out_named_rightly)
    notes = model.summary.notes
    tiles: list[Tile] = []
    sections: list[Section] = []
    if (limits := model.thresholds) and model.fitness:
        good, defective = len(limits.good), len(limits.defective)
        conclusion = fitness_conclusion(model.fitness, good, defective, [_HELD_OUT])
        tiles = [
            rate_tile("escapes", limits.escaped),
            rate_tile("false_rejects", limits.rejected),
            rate_tile("good_in_review", limits.in_review),
        ]
        sections = [score_histogram(limits.good, limits.defective, limits), _suspects(model)]
        notes = [*limits.warnings(), *notes]
    else:
        conclusion = naming_conclusion(named, [_HELD_OUT] if named.total else [])
    if named.total:
        tiles.append(rate_tile("named_rightly", named))
    return Report(
        title=TITLES["parts"],
        jobs=["parts"],
        conclusion=conclusion,
        identity=_identity(model, name),
        tiles=tiles,
        sections=[
            *sections,
            _about(model),
            Table("Notes", (), [(note,) for note in notes]),
        ],
    )


def _identity(model: PartInspector, name: str) -> dict[str, str]:
    pictures = model.summary.pictures
    classes = listed(f"{number:,} {words(label)}" for label, number in pictures.items())
    return identity(
        {
            "Data": model.recipe.data or "Not recorded",
            "Split": "train, or all pictures if the data has no splits",
            "Pictures": f"{sum(pictures.values()):,}: {classes}" if pictures else "",
            **model_identity(model, name),
            "Scale": describe_scales([model.recipe.mm_per_px]),
        }
    )


def _suspects(model: PartInspector) -> Gallery:
    figures = [
        Figure(
            embed(true_to_shape(read_picture(model.examples[name]).pixels, model.recipe.mm_per_px)),
            name,
            f"Score {score:.1f}",
        )
        for name, score in model.summary.suspects.items()
        if name in model.examples
    ]
    note = "If one of these is defective, move it and train again: it makes the model lenient."
    return Gallery("Good pictures that look wrong", figures, note, size="small")


def _about(model: PartInspector) -> Table:
    about, limits, auroc = model.describe(), model.thresholds, model.summary.held_out_auroc
    entries = {
        "What is judged": about["looks_at"],
        "Specks excused": model.recipe.min_flaw and f"under {model.recipe.min_flaw:g} mm",
        "Choice of method": model.summary.chosen,
        "Different parts pictured": limits
        and f"{limits.parts:,} good and {counted(limits.defective_parts, 'defective part')}",
        "False rejects asked for": about.get("asked_false_rejects"),
        "Escapes asked for": about.get("asked_escapes"),
        "AUROC on held-out pictures": None if auroc is None else share(auroc),
    }
    return facts("How it was trained", entries)
