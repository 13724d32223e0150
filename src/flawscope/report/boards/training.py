"""How the training of a model of boards went, from the model alone."""

from flawscope.boards.inspector import BoardInspector
from flawscope.report.boards.finding import finding_conclusion, finding_tiles
from flawscope.report.identity import describe_scales, identity, model_identity
from flawscope.report.page import Conclusion, Report
from flawscope.report.tables import Table, facts, words
from flawscope.report.training_files import TITLES, rate_in

_NEXT_STEP = "Before you rely on it, evaluate it on other labelled boards from your line."
_NOTES_ON_KINDS = ("Too rare", "Not labelled")
"""Other notes name files, whose underscores must stay."""


def board_training_report(model: BoardInspector, name: str) -> Report:
    """Say how the model did on the boards that were held out of its training."""
    summary, recipe = model.summary, model.recipe
    recall, precision = rate_in(summary.held_out_recall), rate_in(summary.held_out_precision)
    pictures = f"{summary.pictures:,} learned from"
    if summary.held_out_pictures:
        pictures += f", and {summary.held_out_pictures:,} held out"
        held_out = "These pictures were held out of learning"
        if recipe.method != "bow-paper" or model.threshold != 0.5:  # its SVM's own boundary
            held_out += ", but the threshold was chosen on them"
            held_out += ", which flatters the figures a little"
        caveats = [f"{held_out}. Where knots are labelled, only knots count.", _NEXT_STEP]
        conclusion = finding_conclusion(
            recall, precision, "defect", summary.held_out_pictures, caveats
        )
    else:
        untried = "The model keeps no record of a trial on boards that it had not learned from."
        conclusion = Conclusion("Not yet known how good it is", "review", [untried, _NEXT_STEP])
    scale = describe_scales([recipe.options.corrected_scale]) or "Not given"
    return Report(
        title=TITLES["boards"],
        jobs=["boards"],
        conclusion=conclusion,
        identity=identity(
            {
                "Data": recipe.data or "Not recorded",
                "Split": "train, or all pictures if the data has no splits",
                "Pictures": pictures,
                **model_identity(model, name),
                "Scale": f"{scale}, with the rig's corrections" if recipe.rig else scale,
            }
        ),
        tiles=finding_tiles(recall, precision, "defect"),
        sections=[_about(model), _notes(model)],
    )


def _about(model: BoardInspector) -> Table:
    recipe = model.recipe
    is_tuned = recipe.method == "net" and not recipe.from_scratch
    entries = {
        "It looks for": ", ".join(map(words, model.kinds)),
        "It started from": "an earlier model" if is_tuned else "nothing",
        "Minutes of training": recipe.minutes if recipe.method == "net" else None,
        "Pictures of one board": "were kept together by their names"
        if recipe.group
        else "were not marked. If a board is in several pictures, the figures are too good; "
        "give `group` to keep them together.",
        "Whose data": model.summary.credit,
    }
    return facts("How it was trained", entries)


def _notes(model: BoardInspector) -> Table:
    notes = [words(n) if n.startswith(_NOTES_ON_KINDS) else n for n in model.summary.notes]
    return Table("Notes", (), [(note,) for note in notes])
