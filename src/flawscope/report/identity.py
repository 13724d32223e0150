"""The block that says when a report was made, of what, and with which model and settings."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from flawscope.boards.options import BoardOptions
from flawscope.core.arrays import Scale
from flawscope.core.inspector import Inspector
from flawscope.core.plurals import counted
from flawscope.io.modelfile import model_hash
from flawscope.report.tables import text
from flawscope.report.wording import Reword, in_plain_words, moment

Model = Inspector[BoardOptions]
"""A model of either job, as `flawscope.models` has it, which lies on this same floor."""
_MOST_SCALES = 2


@dataclass(frozen=True, kw_only=True)
class Names:
    """What the user calls the things that a report is about, which they do not know themselves."""

    data: str = ""
    model: str = ""
    rules: str = ""
    reword: Reword = in_plain_words


UNNAMED = Names()


def identity(facts: Mapping[str, str]) -> dict[str, str]:
    """Put the time before these facts, and Flawscope's version after them."""
    return {"Report made": moment(time.time()), **facts, "Flawscope version": _version()}


def model_identity(model: Model, name: str, min_score: float | None = None) -> dict[str, str]:
    """Give a model's name, hash and thresholds. `min_score` overrules one for boards."""
    about = {**model.describe()}
    if min_score is not None:
        about["threshold"] = min_score
    return {
        "Model": f"{name or 'Not named'} (method {about['method']})",
        "Model hash": model.digest or _hash_once_saved(model),
        "Thresholds": thresholds_of(about),
    }


def thresholds_of(about: Mapping[str, object]) -> str:
    """Put the thresholds in what a model's `describe` gives into words."""
    if about.get("threshold") is not None:
        return f"A defect is reported from a score of {text(about['threshold'])}."
    if about.get("fail_above") is not None:
        review, fail = text(about["review_above"]), text(about["fail_above"])
        return f"A part passes up to a score of {review}, and fails above {fail}."
    return "None, as this model only names classes." if about else "No longer known."


def scale_of(about: Mapping[str, object]) -> Scale | None:
    """Give the scale in what a model's `describe` gives."""
    match about.get("mm_per_px"):
        case (float() | int() as x, float() | int() as y):
            return x, y
    return None


def describe_scales(scales: Iterable[Scale | None]) -> str:
    """Such as `0.5 mm a pixel`; nothing if no scale is known."""
    known = sorted({scale for scale in scales if scale})
    if len(known) > _MOST_SCALES:
        sizes = [size for scale in known for size in scale]
        return f"From {min(sizes):.3g} to {max(sizes):.3g} mm a pixel"
    return "; ".join(
        f"{x:.4g} mm a pixel" if x == y else f"{x:.4g} mm a pixel across, {y:.4g} down"
        for x, y in known
    )


def board_settings(
    options: BoardOptions, names: Names, scales: Iterable[Scale | None]
) -> dict[str, str]:
    """Give the scale, and the rules and saw if they were used."""
    scale = describe_scales(scales) or describe_scales([options.mm_per_px])
    if scale and options.rig:
        scale += ", with the rig's corrections"
    if scale and options.board_width:
        scale += f", from a board width of {options.board_width:g} mm"
    facts = {"Scale": scale or "Not known, so sizes are in pixels and shapes are as pictured"}
    if options.rules:
        grades = f"from best to worst: {', '.join(options.rules.names)}"
        facts["Rules"] = f"{names.rules or 'Grades'}, {grades}"
    if options.products:
        saw = options.saw
        facts["Cutting"] = (
            f"{counted(len(options.products), 'product')}; saw cut {saw.kerf:g} mm, "
            f"trim {saw.trim:g} mm, {saw.margin:g} mm left round defects"
        )
    return facts


def _hash_once_saved(model: Model) -> str:
    """The same model always gives the same file, so this is the hash that its file has."""
    with TemporaryDirectory(prefix="flawscope-") as folder:
        file = Path(folder, "model.flaw")
        model.save(file)
        return model_hash(file.read_bytes())


@cache
def _version() -> str:
    return version("flawscope")
