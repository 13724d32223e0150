"""Whether a model is fit for use, from how it judged pictures that it had not learned from.

Training and evaluation both end here. A rate speaks against the model only when its whole 95%
interval lies beyond the limit, and for it only when it is within the limit on enough parts.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from flawscope.core.curves import Rate
from flawscope.core.plurals import counted
from flawscope.parts.deciding.thresholds import Thresholds, parts_to_back, percent

Conclusion = Literal["fit for use", "not fit for use", "not yet known"]

USUAL_ESCAPES = 0.05
"""The share of defective parts that may pass, unless `escapes` says otherwise."""
MOST_HELD_BACK = 0.2
"""The share of good parts that may fail or wait for a person. Past it the model saves little."""
_FALSE_REJECT_LEEWAY = 2
"""A sound model fails more than the asked share half of the time, so this multiple is the limit."""
_PARTS_THAT_TEACH = 15
"""So many defective parts help a model a lot."""


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What became of good and defective pictures, and how many distinct parts they show."""

    escapes: Rate
    false_rejects: Rate
    held_back: Rate
    """Good pictures that did not pass, for whatever reason."""
    good_parts: int
    defective_parts: int


@dataclass(frozen=True)
class Fitness:
    """The conclusion, the reasons for it, and what to do next, in whole sentences."""

    conclusion: Conclusion
    why: list[str]
    next_steps: list[str]


class _Objection(NamedTuple):
    why: str
    next_step: str
    is_certain: bool = False


def fitness_in_training(thresholds: Thresholds) -> Fitness:
    """Conclude from the held-out scores that the model keeps."""
    evidence = Evidence(
        escapes=thresholds.escaped,
        false_rejects=thresholds.rejected,
        held_back=thresholds.held_back,
        good_parts=thresholds.parts,
        defective_parts=thresholds.defective_parts,
    )
    return conclude(evidence, thresholds)


def conclude(evidence: Evidence, asked: Thresholds) -> Fitness:
    """Hold the evidence against the rates that were asked of the model."""
    most_escapes = asked.escapes or USUAL_ESCAPES
    objections = [
        *_too_many_held_back(evidence, asked),
        *_too_many_escapes(evidence, most_escapes, asked),
        *_too_few_defective(evidence.defective_parts, most_escapes),
        *_too_few_good(evidence.good_parts, asked.false_reject),
    ]
    if not objections:
        return _fit(evidence)
    objections.sort(key=lambda objection: not objection.is_certain)
    return Fitness(
        "not fit for use" if objections[0].is_certain else "not yet known",
        [objection.why for objection in objections],
        [objection.next_step for objection in objections],
    )


def _fit(evidence: Evidence) -> Fitness:
    _, most = evidence.escapes.interval
    why = [
        f"{_share_of(evidence.escapes, 'defective')} passed. "
        f"With this many, the true share could still be up to {most:.0%}.",
        f"{_share_of(evidence.held_back, 'good')} did not pass.",
    ]
    step = "Keep every defective part that turns up: a kind that was never tried may still pass."
    return Fitness("fit for use", why, [step])


def _too_many_held_back(evidence: Evidence, asked: Thresholds) -> list[_Objection]:
    """Too many good parts wait for a person or, short of that, too many fail."""
    most_failing = _FALSE_REJECT_LEEWAY * asked.false_reject
    if _exceeds(evidence.held_back, MOST_HELD_BACK):
        why = (
            f"{_share_of(evidence.held_back, 'good')} did not pass. Above "
            f"{percent(MOST_HELD_BACK)}, people are left to do much of the inspection."
        )
        is_certain = _surely_exceeds(evidence.held_back, MOST_HELD_BACK)
        is_certain |= _surely_exceeds(evidence.false_rejects, most_failing)
    elif _exceeds(evidence.false_rejects, most_failing):
        why = (
            f"{_share_of(evidence.false_rejects, 'good')} failed, "
            f"where {percent(asked.false_reject)} was asked for."
        )
        is_certain = _surely_exceeds(evidence.false_rejects, most_failing)
    else:
        return []
    return [_Objection(why, _step_for_held_back(evidence, asked), is_certain)]


def _step_for_held_back(evidence: Evidence, asked: Thresholds) -> str:
    if asked.false_reject + asked.review >= MOST_HELD_BACK:
        return "Ask for smaller shares in `false_reject` and `review`."
    if asked.is_set_by_escapes and _exceeds(asked.held_back, MOST_HELD_BACK):
        return (
            "Some defective parts look like good ones to the model, so holding them back holds "
            "back good ones too. Check that each flaw shows in its picture. Then light it better, "
            f"look closer with `roi`, or add {_PARTS_THAT_TEACH} defective parts "
            "of the faintest kinds, and train again."
        )
    return (
        f"Add the {counted(evidence.held_back.hits, 'good picture')} that did not pass to the "
        "training pictures, with others from the same days and light. Train again, and test on "
        "fresh ones."
    )


def _too_many_escapes(evidence: Evidence, most: float, asked: Thresholds) -> list[_Objection]:
    if not _exceeds(evidence.escapes, most):
        return []
    why = f"{_share_of(evidence.escapes, 'defective')} passed; at most {percent(most)} may."
    step = f"Train again with {_PARTS_THAT_TEACH} more defective parts of the kinds that passed."
    step += " For faint flaws, also try `method` thorough, which is slower."
    if asked.escapes is None and len(asked.defective):
        stricter = asked.with_rates(escapes=most)
        if stricter.is_set_by_escapes:
            step += (
                f" Or set `escapes` to {percent(most)}, which would have held back "
                f"{stricter.held_back.value:.0%} of the good pictures in training."
            )
    return [_Objection(why, step, _surely_exceeds(evidence.escapes, most))]


def _too_few_defective(parts: int, most_escapes: float) -> list[_Objection]:
    needed = parts_to_back(most_escapes)
    if parts >= needed:
        return []
    if parts:
        why = (
            f"It takes at least {needed} distinct defective parts to test whether only "
            f"{percent(most_escapes)} pass, and the pictures show {parts}."
        )
    else:
        why = "No defective part was tried, so nothing shows that the model catches any."
    wanted = counted(needed - parts, "more defective part" if parts else "defective part")
    step = f"Collect {wanted}, of every kind that occurs."
    return [_Objection(why, step)]


def _too_few_good(parts: int, false_reject: float) -> list[_Objection]:
    needed = parts_to_back(false_reject)
    if parts >= needed:
        return []
    why = (
        f"It takes at least {needed} distinct good parts to test whether only "
        f"{percent(false_reject)} fail, and the pictures show {parts}."
    )
    step = f"Collect {counted(needed - parts, 'more good part')}, from different days and batches."
    return [_Objection(why, step)]


def _exceeds(rate: Rate, limit: float) -> bool:
    return (rate.value or 0) > limit


def _surely_exceeds(rate: Rate, limit: float) -> bool:
    return rate.interval[0] > limit


def _share_of(rate: Rate, kind: str) -> str:
    return f"{rate.hits} of {rate.total} {kind} pictures ({rate.value:.0%})"
