"""Inspected parts as a table, a spreadsheet and the sections of a page."""

import math
from collections import Counter
from collections.abc import Sequence

from flawscope.core.results import Failure, PartResult, Result
from flawscope.report.page import Gallery
from flawscope.report.tables import Table, to_csv

TITLE = "Part inspection"
_COLUMNS = (
    "image",
    "status",
    "verdict",
    "score",
    "label",
    "regions",
    "nearest_good",
    "reasons",
    "error",
    "outcome",
    "messages",
    "longest_flaw_mm",
)


def table(results: Sequence[Result]) -> Table:
    """A row for each picture."""
    rows = [
        (r.image, r.verdict or "", f"{r.score:.2f}", r.label or "", " ".join(r.messages))
        if isinstance(r, PartResult) and r.score is not None
        else (r.image, "NOT JUDGED", "", "", r.why_not_judged or "")
        for r in results
        if isinstance(r, PartResult | Failure)
    ]
    return Table(
        "Parts", ("Picture", "Verdict", "Score", "Class", "Notes"), rows
    ).without_empty_columns()


def headlines(results: Sequence[Result]) -> dict[str, int | str]:
    """The batch in a few figures."""
    counts = Counter(r.headline for r in results if isinstance(r, PartResult) and r.label)
    judged = any(isinstance(r, PartResult) and r.verdict for r in results)
    names = ("pass", "review", "fail") if judged else sorted(counts)
    return {name: counts[name] for name in names}


def concern(result: PartResult) -> float:
    """Higher for the parts that a report should show first."""
    return math.inf if result.score is None else result.score


def caption(result: PartResult) -> str:
    """What to write under the picture."""
    if result.score is None:
        return f"NOT JUDGED. {result.why_not_judged}"
    said = f"{(result.verdict or '').upper()} {result.label}, score {result.score:.2f}.".strip()
    beside = (
        f" Beside it, the nearest good part: {result.nearest_good}." if result.nearest_good else ""
    )
    return said + beside + (f" Why: {'; '.join(result.reasons)}." if result.reasons else "")


def sections(results: Sequence[Result]) -> list[Table | Gallery]:
    """What the page shows before the pictures."""
    labels = Counter(r.label for r in results if isinstance(r, PartResult) and r.label)
    rows = [(label, str(count)) for label, count in labels.most_common()]
    return [Table("Classes", ("Class", "Count"), rows)]


def files(results: Sequence[Result]) -> dict[str, str]:
    """The text of each file that an output folder holds for parts."""
    rows = (
        r.to_dict() | _flattened(r) if isinstance(r, PartResult) else r.to_dict() for r in results
    )
    return {"parts.csv": to_csv(_COLUMNS, rows)}


def _flattened(result: PartResult) -> dict[str, object]:
    lengths = [region.length_mm for region in result.regions if region.length_mm is not None]
    return {
        "regions": len(result.regions),
        "reasons": "; ".join(result.reasons),
        "messages": " ".join(result.messages),
        "longest_flaw_mm": max(lengths, default=None),
    }
