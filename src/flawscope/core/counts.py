"""Results in figures, as the log keeps them and the page and the reports show them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from flawscope.core.results import REJECT, Outcome

QUARTER_S = 900
"""Results are counted by the quarter of an hour, which suits every time zone."""

Fate = Literal["accepted", "review", "rejected", "not_judged", "listed"]
"""What becomes of a part or board. `listed` is the outcome `found`, which decides nothing."""
FATES: tuple[Fate, ...] = ("accepted", "listed", "review", "rejected", "not_judged")

_FATES: dict[Outcome, Fate] = {
    "pass": "accepted",
    "graded": "accepted",
    "found": "listed",
    "review": "review",
    "fail": "rejected",
    "not_judged": "not_judged",
}


def fate_of(outcome: Outcome, headline: str) -> Fate:
    """Give the fate of a result with this outcome and headline."""
    return "rejected" if headline == f"grade {REJECT}" else _FATES[outcome]


def is_held_back(fate: Fate) -> bool:
    """Whether it is thrown out, or waits for a person."""
    return fate not in ("accepted", "listed")


class Count(NamedTuple):
    """How many parts or boards of one sort came in a quarter of an hour. Faces count as one."""

    start: int
    """Of the quarter, in seconds since 1970."""
    model: str
    model_hash: str
    outcome: Outcome
    headline: str
    cause: str
    """The result's own `cause`."""
    number: int

    @property
    def fate(self) -> Fate:
        """What became of them."""
        return fate_of(self.outcome, self.headline)

    @property
    def is_held_back(self) -> bool:
        """Whether they were thrown out, or left to a person."""
        return is_held_back(self.fate)


class Total(NamedTuple):
    """How many had one headline."""

    headline: str
    fate: Fate
    number: int
    outcome: Outcome


def totals(counts: Iterable[Count], grades: Sequence[str] = ()) -> list[Total]:
    """Add up by headline, the best fate first. Any `grades` give those their order."""
    sums: Counter[tuple[Outcome, str]] = Counter()
    for count in counts:
        sums[count.outcome, count.headline] += count.number
    found = [Total(text, fate_of(outcome, text), n, outcome) for (outcome, text), n in sums.items()]
    ranks = {f"grade {grade}": rank for rank, grade in enumerate(grades)}
    return sorted(
        found,
        key=lambda one: (FATES.index(one.fate), ranks.get(one.headline, len(ranks)), one.headline),
    )
