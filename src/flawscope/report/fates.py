"""What became of many boards or parts, for the reports on a batch and on a shift."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from flawscope.core.counts import FATES, Fate, fate_of
from flawscope.core.plurals import counted
from flawscope.core.results import Result
from flawscope.report.explaining import explain
from flawscope.report.page import Conclusion, Tile
from flawscope.report.tables import Table, sentence, words
from flawscope.report.wording import listed, percent, were

WORST_FIRST: tuple[Fate, ...] = ("not_judged", "rejected", "review", "listed", "accepted")
FATE_NAMES: dict[Fate, str] = {
    "accepted": "accepted",
    "listed": "only listed",
    "review": "sent to review",
    "rejected": "rejected",
    "not_judged": "not judged",
}

_FEW = 30
"""Among fewer results, a share can be off by more than 15 points."""
_SHARE_FOR_NOT_JUDGED = 1 / 3
"""Of a gallery's places, so that a dirty lens does not crowd out every reject."""


def fate(result: Result) -> Fate:
    """What became of one result."""
    return fate_of(result.outcome, result.headline)


def conclude(fates: Counter[Fate], noun: str, more: Sequence[str] = ()) -> Conclusion:
    """Say what became of so many boards or parts. `more` are sentences that only the job knows."""
    total = fates.total()
    if not total:
        return Conclusion("Nothing was inspected", "not_judged", ["There are no results.", *more])
    present = [one for one in FATES if fates[one]]
    shares = listed(f"{were(fates[one])} {FATE_NAMES[one]}" for one in present)
    sentences = [f"Of {counted(total, noun)}, {shares}."] if len(present) > 1 else []
    if fates["not_judged"]:
        sentences.append(
            "What was not judged has no pass or grade: inspect it again, or check it by eye."
        )
    sentences += more
    if total < _FEW:
        sentences.append("These results are too few to tell how production is doing as a whole.")
    tone = min(present, key=("rejected", *WORST_FIRST).index)
    return Conclusion(_title(fates, noun), tone, sentences)


def _title(fates: Counter[Fate], noun: str) -> str:
    total = fates.total()
    troubles: list[Fate] = [one for one in ("rejected", "not_judged", "review") if fates[one]]
    first, *others = troubles or ["accepted" if fates["accepted"] else "listed"]
    if total == 1:
        return f"The {noun} was {FATE_NAMES[first]}"
    if fates["not_judged"] == total:
        return f"None of the {counted(total, noun)} could be judged"
    if fates[first] == total:
        return f"All {counted(total, noun)} were {FATE_NAMES[first]}"
    verb = "was" if fates[first] == 1 else "were"
    start = f"{fates[first]:,} of {counted(total, noun)} {verb} {FATE_NAMES[first]}"
    return listed([start, *(f"{fates[one]:,} {FATE_NAMES[one]}" for one in others)])


def main_cause(causes: Counter[str]) -> list[str]:
    """Name the cause of most rejects, unless it has no name or does not stand out."""
    (cause, most), (_, next_most), *_ = [*causes.most_common(2), ("", 0), ("", 0)]
    if not cause or most == next_most:
        return []
    return [f"The most frequent cause of rejects was {words(cause)} ({most:,})."]


def doubt_about(model: str, about: Mapping[str, object]) -> list[str]:
    """Warn of a model, by what its `describe` gives, that training did not show fit for use."""
    if about.get("conclusion") == "not fit for use":
        return [f"Training found {model} not fit for use, so do not rely on its verdicts."]
    if about.get("conclusion") == "not yet known":
        return [f"Training has not yet shown {model} to be fit for use, so check some passes."]
    return []


def fate_tiles(fates: Counter[Fate]) -> list[Tile]:
    """A tile for each fate that occurs."""
    return [
        Tile(FATE_NAMES[one], f"{fates[one]:,}", percent(fates[one] / fates.total()), one)
        for one in FATES
        if fates[one]
    ]


def worst[T](ranked: Sequence[T], most: int, fate_of_one: Callable[[T], Fate]) -> list[T]:
    """Take the first of what is ranked worst first, but leave room for what was judged."""
    not_judged = [one for one in ranked if fate_of_one(one) == "not_judged"]
    judged = [one for one in ranked if fate_of_one(one) != "not_judged"]
    room = max(round(most * _SHARE_FOR_NOT_JUDGED), most - len(judged))
    return [*not_judged[:room], *judged][:most]


def causes_table(title: str, causes: Iterable[tuple[str, str]]) -> Table:
    """Gather names by their cause, the most frequent cause first."""
    names: dict[str, list[str]] = {}
    for name, cause in causes:
        names.setdefault(cause, []).append(name)
    ranked = sorted(names.items(), key=lambda entry: -len(entry[1]))
    rows = [(cause, f"{len(its):,}", its[0]) for cause, its in ranked]
    return Table(title, ("Cause, and what to do", "Count", "First picture"), rows)


def in_brief(result: Result) -> str:
    """Such as `Dead knot, 12 x 8 mm.`, and then the rule or the reason."""
    flaw, size, reasons = explain(result)
    what = ", ".join(filter(None, [flaw, size]))
    return " ".join([f"{sentence(what)}.", *reasons] if what else reasons)
