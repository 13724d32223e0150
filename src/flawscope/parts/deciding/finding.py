"""What the methods make of one view of a part."""

from dataclasses import dataclass, field, replace

import numpy as np

from flawscope.core.arrays import Array, Pixels, softmax
from flawscope.core.results import Verdict
from flawscope.parts.deciding.blend import Blend
from flawscope.parts.deciding.flaws import Flaw, find_flaws
from flawscope.parts.deciding.reasons import reasons_for
from flawscope.parts.deciding.thresholds import Thresholds
from flawscope.parts.methods.ensemble import Ensemble


@dataclass(frozen=True)
class Finding:
    """A score and its grounds, in the view's own pixels."""

    score: float
    logits: Array | None
    """None if no method has a classifier."""
    verdict: Verdict | None = None
    heat: Array | None = None
    nearest: int | None = None
    flaws: list[Flaw] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)


def judge(pixels: Pixels, ensemble: Ensemble, blend: Blend, thresholds: Thresholds) -> Finding:
    """Give a verdict and, unless that is a pass, the flaws and the reasons."""
    descriptions = ensemble.describe(pixels)
    reading = ensemble.read(descriptions)
    score, heat = round(blend.score(reading), 3), blend.heat(reading)
    finding = Finding(score, reading.logits, thresholds.verdict(score), heat, reading.nearest)
    if finding.verdict == "pass" or not np.isfinite(score):
        return finding
    return replace(
        finding,
        flaws=[] if heat is None else find_flaws(pixels, heat),
        reasons=reasons_for(blend.standing_out(reading), lambda: ensemble.reasons(descriptions)),
    )


def classify(pixels: Pixels, ensemble: Ensemble) -> Finding:
    """Name the class, for a model that has no good one. The score is the doubt about it."""
    descriptions = ensemble.describe(pixels)
    logits = ensemble.read(descriptions).logits
    assert logits is not None
    doubt = round(1 - float(softmax(logits, axis=0).max()), 3)
    return Finding(doubt, logits, reasons=ensemble.reasons(descriptions))
