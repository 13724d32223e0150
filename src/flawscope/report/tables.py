"""Results as rows, for the terminal, the page and the spreadsheet."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, compress
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

from flawscope.core.results import BoardResult, Result
from flawscope.core.several_boards import numbered

if TYPE_CHECKING:
    from flawscope.core.counts import Fate

Row = Mapping[str, object]


class Table(NamedTuple):
    """Text to show under a title."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    fates: Sequence[Fate] = ()
    """One for each row, by which a page marks its first cell. Like `note`, only for pages."""

    def without_empty_columns(self) -> Table:
        """Only the columns that say something."""
        used = [any(row[i] for row in self.rows) for i in range(len(self.header))]
        rows = [list(compress(row, used)) for row in self.rows]
        return self._replace(header=list(compress(self.header, used)), rows=rows)


def facts(title: str, entries: Mapping[str, object]) -> Table:
    """Names beside their values. Entries with no value are left out."""
    shown = {name: value for name, value in entries.items() if value not in (None, [], "", {})}
    return Table(title, (), [(sentence(name), text(v)) for name, v in shown.items()])


def model_facts(title: str, about: Mapping[str, Any]) -> Table:
    """What a model's `describe` gives."""
    usual = {name: " to ".join(map(text, ends)) for name, ends in about.get("usual", {}).items()}
    return facts(title, {**about, "usual": usual})


def words(name: str) -> str:
    """A key as people write it."""
    return name.replace("_", " ")


def sentence(name: str) -> str:
    """A key as a heading."""
    spelled = words(name).replace("auroc", "AUROC")
    return spelled[:1].upper() + spelled[1:]


def text(value: Any) -> str:
    """A value as people read it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    if isinstance(value, Mapping):
        return ", ".join(f"{words(str(name))} {text(item)}" for name, item in value.items())
    if isinstance(value, list | tuple):
        parts = [text(item) for item in value]
        return ("\n" if any(len(part) > 24 for part in parts) else ", ").join(parts)
    return "" if value is None else str(value)


def share(value: float | None) -> str:
    """Three decimals, or a dash where there was nothing to count."""
    return "-" if value is None else f"{value:.3f}"


def to_csv(header: Sequence[str], rows: Iterable[Row]) -> str:
    """The columns of `header` from each row."""
    buffer = io.StringIO()
    write_csv(buffer, header, ([row.get(name) for name in header] for row in rows))
    return buffer.getvalue()


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """CSV that Excel opens as UTF-8, in which no text can become a formula."""
    file.write("\ufeff")
    csv.writer(file).writerows(map(_as_text, row) for row in chain([header], rows))


def _as_text(value: Any) -> Any:
    risky = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r\n"))
    return f"'{value}" if risky else value


def rule_notes(results: Iterable[Result]) -> list[str]:
    """What the rule files behind these results say of themselves."""
    gradings = [result.grading for result in results if isinstance(result, BoardResult)]
    return sorted({grading.note for grading in gradings if grading and grading.note})


def result_name(result: Result) -> str:
    """Its picture's name, with the board's number if that shows several."""
    return numbered(result.image, result)


def why_for_review(result: Result) -> str | None:
    """Why a board waits for a person to grade it, if it does."""
    if isinstance(result, BoardResult) and result.outcome == "review":
        return " ".join(result.messages)
    return None


def describe_defects(result: BoardResult) -> str:
    """Such as `2 live knots, 1 crack`."""
    counts = Counter(defect.kind for defect in result.defects).most_common()
    return ", ".join(_counted(kind, count) for kind, count in counts) or "none"


def _counted(kind: str, count: int) -> str:
    is_plural = count > 1 and kind.endswith(("knot", "crack", "hole", "stain"))
    return f"{count} {words(kind)}s" if is_plural else f"{count} {words(kind)}"
