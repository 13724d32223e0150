"""Inspected parts as a table for the terminal, and as a spreadsheet."""

from collections import Counter
from collections.abc import Sequence

from flawscope.core.results import Failure, PartResult, Result
from flawscope.report.tables import Table, to_csv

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
