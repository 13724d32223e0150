"""Tables as a spreadsheet saves them: any of three delimiters, title rows, and empty cells."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from flawscope.core.errors import FlawscopeError
from flawscope.io.text import read_text

_MOST_BYTES = 16 * 2**20
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


@dataclass(frozen=True)
class Sheet:
    """A header, and the rows below it that are not empty."""

    path: Path
    header: list[str]
    """In lower case, with underscores between the words: `Length (mm)` is `length_mm`."""
    rows: dict[int, list[str]]
    """The cells of each row, by its line in the file."""

    def read_rows[T](self, read: Callable[[dict[str, str]], T]) -> list[T]:
        """Give `read` each row's cells by column. Its errors get the file and the line."""
        found = []
        for line, cells in self.rows.items():
            try:
                found.append(read(self._by_column(cells)))
            except FlawscopeError as error:
                raise FlawscopeError(f"{self.path}, line {line}: {error}") from error
        return found

    def refuse_twice(self, column: str) -> None:
        """Refuse a header in which two columns have this name."""
        if self.header.count(column) > 1:
            raise FlawscopeError(f"{self.path} has two columns named {column}")

    def _by_column(self, cells: list[str]) -> dict[str, str]:
        if any(cells[len(self.header) :]):
            raise FlawscopeError(
                f"it has {len(cells)} cells for {len(self.header)} columns; is a decimal comma, "
                "or a comma in a name, not in quotes?"
            )
        return dict.fromkeys(self.header, "") | dict(zip(self.header, cells, strict=False))


def read_sheet(path: Path, is_header: Callable[[set[str]], bool], *, columns: str) -> Sheet:
    """Read from the first row whose names pass `is_header`. `columns` says what that asks for."""
    if path.suffix.lower() in _WORKBOOKS:
        raise FlawscopeError(f"{path} is a workbook; save its sheet as CSV UTF-8")
    text = read_text(path, limit=_MOST_BYTES)
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise FlawscopeError(f"{path}, line {reader.line_num}: {error}") from error
        rows = [(line, cells) for line, cells in rows if any(cells)]
        for index, (_, cells) in enumerate(rows):
            header = ["_".join(re.findall(r"\w+", cell.casefold())) for cell in cells]
            if is_header(set(header)):
                while not header[-1]:
                    header.pop()
                return Sheet(path, header, dict(rows[index + 1 :]))
    raise FlawscopeError(f"{path} has no header row with the columns {columns}")


def without_decimals(cell: str) -> str:
    """A name such as grade `2`, which a spreadsheet took for a number and saved as `2.0`."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", cell)
