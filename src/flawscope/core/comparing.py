"""Whether a retrained model is better, from the mistakes that both made on the same pictures."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from flawscope.core.plurals import counted

LEAST_PICTURES, LEAST_FLAWS = 20, 10
"""With fewer, one picture more or less would turn the answer round."""
_BY_CHANCE = 0.05
"""A difference counts if chance alone would give it less often than this."""

Compared = tuple[str, str, str]
"""A measure in plain words, then its value as things are and as they would be."""


class Mistakes(NamedTuple):
    """What one model got wrong in one picture, or in several together."""

    flaws: int
    """How many there were to find."""
    missed: int
    false_alarms: int
    misnamed: int

    @property
    def in_all(self) -> int:
        """Mistakes of every sort."""
        return self.missed + self.false_alarms + self.misnamed


class Recommendation(NamedTuple):
    """What to do, and why in whole sentences."""

    advice: Literal["switch", "keep", "unclear", "too_little"]
    title: str
    why: str


def added_up(mistakes: Sequence[Mistakes]) -> Mistakes:
    """Give the mistakes of all pictures together."""
    return Mistakes(*(sum(one[place] for one in mistakes) for place in range(4)))


def recommend(old: Sequence[Mistakes], new: Sequence[Mistakes]) -> Recommendation:
    """A model that lets more flaws through is never recommended, whatever else it gains."""
    pairs, before, after = list(zip(old, new, strict=True)), added_up(old), added_up(new)
    if len(pairs) < LEAST_PICTURES or before.flaws < LEAST_FLAWS:
        return Recommendation(
            "too_little",
            "Too few pictures to tell",
            f"The comparison rests on {counted(len(pairs), 'picture')} "
            f"with {counted(before.flaws, 'flaw')}. "
            f"It needs at least {LEAST_PICTURES} pictures, with {LEAST_FLAWS} flaws among them. "
            "Review more, and train again.",
        )
    better = sum(now.in_all < then.in_all for then, now in pairs)
    worse = sum(now.in_all > then.in_all for then, now in pairs)
    said = f"Of {len(pairs)} pictures, the new model did better on {better} and worse on {worse}."
    misses_more = sum(now.missed > then.missed for then, now in pairs)
    misses_fewer = sum(now.missed < then.missed for then, now in pairs)
    if after.missed > before.missed:
        said += f" It let {counted(after.missed, 'flaw')} through, against {before.missed}."
    if _is_clearly_more(worse, better) or _is_clearly_more(misses_more, misses_fewer):
        return Recommendation("keep", "Keep the model in use", said)
    if not _is_clearly_more(better, worse):
        return Recommendation("unclear", "No clear gain", f"{said} That could be chance.")
    if after.missed > before.missed:
        return Recommendation("unclear", "Fewer mistakes, but more flaws get through", said)
    return Recommendation("switch", "Switch to the new model", said)


def _is_clearly_more(these: int, those: int) -> bool:
    """The sign test: how often would tossed coins fall as unevenly?"""
    tosses = these + those
    as_uneven = sum(math.comb(tosses, heads) for heads in range(these, tosses + 1))
    return bool(as_uneven / 2**tosses < _BY_CHANCE)
