"""A log's counts, added up and put into tables."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from flawscope.core.counts import Count, Fate, totals
from flawscope.core.results import Outcome
from flawscope.report.fates import FATE_NAMES
from flawscope.report.tables import Table, sentence
from flawscope.report.trend import Periods
from flawscope.report.wording import percent


class Sums(NamedTuple):
    """A span's counts, added up in both directions."""

    sorts: list[Count]
    """One for each sort of result, over the whole span."""
    by_period: dict[Fate, list[int]]

    @property
    def fates(self) -> Counter[Fate]:
        """How many had each fate."""
        return Counter({fate: sum(numbers) for fate, numbers in self.by_period.items()})


def add_up(counts: Sequence[Count], periods: Periods) -> Sums:
    """Go through the counts only once, as a year has some hundred thousand."""
    borders = periods.starts[1:]
    period_at = {start: bisect_right(borders, start) for start in {c.start for c in counts}}

    def zeros() -> list[int]:
        return [0] * len(periods.starts)

    by_sort: dict[tuple[str, str, Outcome, str, str], list[int]] = defaultdict(zeros)
    for count in counts:
        by_sort[count[1:6]][period_at[count.start]] += count.number

    sorts = []
    by_period: dict[Fate, list[int]] = defaultdict(zeros)
    for sort, numbers in by_sort.items():
        if any(numbers):
            whole = Count(0, *sort, sum(numbers))
            sorts.append(whole)
            so_far = by_period[whole.fate]
            by_period[whole.fate] = [a + b for a, b in zip(so_far, numbers, strict=True)]
    return Sums(sorts, dict(by_period))


def result_tables(sorts: Sequence[Count], grades: Sequence[str]) -> list[Table]:
    """For each model, how many had each result."""
    models = sorted({sort.model for sort in sorts})
    tables = []
    for model in models:
        its = totals((sort for sort in sorts if sort.model == model), grades)
        whole = sum(total.number for total in its)
        rows = [
            (sentence(headline), FATE_NAMES[fate], f"{number:,}", percent(number / whole))
            for headline, fate, number, _ in its
        ]
        title = f"Results of {model}" if len(models) > 1 else "Results"
        header, fates = ("Result", "Counts as", "Count", "Share"), [total.fate for total in its]
        tables.append(Table(title, header, rows, f"{whole:,} in all.", fates))
    return tables


def final_counts(sorts: Sequence[Count], changes: Mapping[str, int]) -> list[tuple[str, int, int]]:
    """Give each headline with its count by the model, and after people's decisions."""
    judged = {total.headline: total.number for total in totals(sorts)}
    before = judged | {headline: 0 for headline in changes if headline not in judged}
    return [(text, number, number + changes.get(text, 0)) for text, number in before.items()]


def final_table(sorts: Sequence[Count], changes: Mapping[str, int]) -> Table:
    """The same as a table, if any decision has changed a count."""
    counts = final_counts(sorts, changes) if any(changes.values()) else []
    rows = [(sentence(headline), f"{before:,}", f"{after:,}") for headline, before, after in counts]
    note = "A part that a person called good counts as a pass, and any other as a fail."
    header = ("Result", "By the model", "After review")
    return Table("After people's decisions", header, rows, note if "pass" in changes else "")


def cause_table(sorts: Sequence[Count]) -> Table:
    """Why results were held back, the most frequent cause first."""
    causes = _held_back(sorts)
    has_several = len({sort.model for sort in sorts}) > 1
    rows = [
        (
            sentence(FATE_NAMES[fate]),
            sentence(cause or "no kind of flaw named"),
            model if has_several else "",
            f"{number:,}",
            percent(number / causes.total()),
        )
        for (fate, cause, model), number in causes.most_common()
    ]
    header = ("Result", "Cause", "Model", "Count", "Share")
    note = "Of all that was rejected, sent to review or not judged, the most frequent first."
    fates = [fate for (fate, _, _), _ in causes.most_common()]
    return Table("Causes", header, rows, note, fates).without_empty_columns()


def causes_of_rejects(sorts: Sequence[Count]) -> Counter[str]:
    """How many rejects had each cause, under any model."""
    causes: Counter[str] = Counter()
    for sort in sorts:
        if sort.fate == "rejected":
            causes[sort.cause] += sort.number
    return causes


def _held_back(sorts: Sequence[Count]) -> Counter[tuple[Fate, str, str]]:
    causes: Counter[tuple[Fate, str, str]] = Counter()
    for sort in sorts:
        if sort.is_held_back:
            causes[sort.fate, sort.cause, sort.model] += sort.number
    return causes
