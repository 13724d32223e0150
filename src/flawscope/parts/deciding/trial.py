"""What other thresholds would have made of parts whose scores are known."""

from collections.abc import Sequence
from dataclasses import replace

from flawscope.core.inspector import Trial
from flawscope.core.results import PartResult, Result
from flawscope.parts.deciding.fitness import MOST_HELD_BACK
from flawscope.parts.deciding.thresholds import Thresholds


def try_thresholds(in_use: Thresholds, wanted: Thresholds, recent: Sequence[Result]) -> Trial:
    """Judge recent parts, and those that were held out in training, at both settings."""
    before, after = ([_judged(one, by) for one in recent] for by in (in_use, wanted))
    in_training = [
        ("Good parts that fail", in_use.rejected, wanted.rejected),
        ("Good parts for review", in_use.in_review, wanted.in_review),
        ("Defective parts that pass", in_use.escaped, wanted.escaped),
    ]
    rows = [
        (name, f"{old.hits} of {old.total}", f"{new.hits} of {new.total}")
        for name, old, new in in_training
        if old.total
    ]
    return Trial(before, after, rows, _cautions(in_use, wanted, before, after))


def _judged(result: Result, thresholds: Thresholds) -> Result:
    if not isinstance(result, PartResult) or result.score is None:
        return result
    verdict = thresholds.verdict(result.score)
    return replace(result, outcome=verdict, verdict=verdict)


def _cautions(
    in_use: Thresholds, wanted: Thresholds, before: list[Result], after: list[Result]
) -> list[str]:
    cautions = []
    passed, would_pass = (sum(one.outcome == "pass" for one in them) for them in (before, after))
    if wanted.review_above > in_use.review_above:
        caution = "Defective parts will pass more often."
        if would_pass > passed:
            caution += f" Of the recent parts held back, {would_pass - passed} would pass."
        if more := wanted.escaped.hits - in_use.escaped.hits:
            caution += f" So would {more} more of the defective parts from training."
        cautions.append(caution)
    if in_use.escapes is not None and wanted.escapes is None:
        cautions.append(f"This lifts the limit that at most {in_use.escapes:.0%} of them may pass.")
    if (share := wanted.held_back.value or 0) > max(MOST_HELD_BACK, in_use.held_back.value or 0):
        cautions.append(f"{share:.0%} of the good parts from training would not pass.")
    return cautions
