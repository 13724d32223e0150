"""The list of products that boards are cut into, as a spreadsheet saves it."""

import csv
import io
import os
import re
from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from flawscope.core.errors import FlawscopeError
from flawscope.io.text import read_text

MAX_PRODUCTS = 2000
_REQUIRED = ("name", "length_mm", "price")
_COLUMNS = (*_REQUIRED, "grade", "max_length_mm")
_NAMES_OF_TOTALS = ("total", "totals", "sum", "grand total")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Product:
    """A piece worth `price` at `length_mm`. A longer one, to `max_length_mm`, is paid pro rata."""

    name: str
    length_mm: float
    price: float
    grade: str | None = None
    """The worst grade that the piece may have; with none, it must be clear."""
    max_length_mm: float | None = None

    def __post_init__(self) -> None:
        if not self.name:
            raise FlawscopeError("name is empty")
        if not 10 <= self.length_mm <= 100_000:
            raise FlawscopeError(
                f"length_mm must be from 10 to 100000 millimetres, not {self.length_mm:g}"
            )
        if not 0 <= self.price < 1e12:
            raise FlawscopeError(f"price must be 0 or more, not {self.price:g}")
        if self.max_length_mm is not None and not self.length_mm <= self.max_length_mm <= 100_000:
            raise FlawscopeError("max_length_mm must be from length_mm to 100000")


def read_products(source: str | os.PathLike[str]) -> list[Product]:
    """Read a CSV file whose header, below any title rows, names the columns."""
    path = Path(source)
    header, rows = _table(path)
    products = []
    for line, cells in rows:
        try:
            products.append(_product(header, cells))
        except FlawscopeError as error:
            raise FlawscopeError(f"{path}, line {line}: {error}") from error
    name_counts = Counter(product.name for product in products)
    if twice := [name for name, count in name_counts.items() if count > 1]:
        raise FlawscopeError(
            f"{path} lists '{twice[0]}' twice; the saw needs a name for each product"
        )
    if not 1 <= len(products) <= MAX_PRODUCTS:
        raise FlawscopeError(
            f"{path} must list from 1 to {MAX_PRODUCTS} products, not {len(products)}"
        )
    return products


def _product(header: list[str], cells: list[str]) -> Product:
    if any(cells[len(header) :]):
        raise FlawscopeError(
            f"it has {len(cells)} cells for {len(header)} columns; is a decimal comma, "
            "or a comma in a name, not in quotes?"
        )
    row = dict(zip(header, cells, strict=False))
    name = row.get("name", "")
    if name.casefold().rstrip(":") in _NAMES_OF_TOTALS:
        raise FlawscopeError("a total is no product; remove the row")
    grade = row.get("grade", "").removesuffix(".0") or None
    longest = _number(row, "max_length_mm") if row.get("max_length_mm") else None
    return Product(name, _number(row, "length_mm"), _number(row, "price"), grade, longest)


def _table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """Return the header's column names, and the line number and cells of each row below it."""
    text = read_text(path, limit=2**20)
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise FlawscopeError(f"{path}, line {reader.line_num}: {error}") from error
        rows = [(line, cells) for line, cells in rows if any(cells)]
        for index, (_, cells) in enumerate(rows):
            header = ["_".join(re.findall(r"\w+", cell.casefold())) for cell in cells]
            if set(_REQUIRED) <= set(header):
                _check_header(path, header)
                while not header[-1]:
                    header.pop()
                return header, rows[index + 1 :]
    raise FlawscopeError(f"{path} has no header row with the columns {', '.join(_REQUIRED)}")


def _check_header(path: Path, header: list[str]) -> None:
    """Other columns are passed over, unless one may be meant as a known column."""
    for name in header:
        if name in _COLUMNS and header.count(name) > 1:
            raise FlawscopeError(f"{path} has two columns named {name}")
        looks_known = "length" in name or get_close_matches(name, _COLUMNS, n=1, cutoff=0.75)
        if looks_known and name not in _COLUMNS:
            raise FlawscopeError(f"{path}: '{name}' is no column; they are {', '.join(_COLUMNS)}")


def _number(row: dict[str, str], column: str) -> float:
    cell = row.get(column, "")
    if _THOUSANDS_OR_DECIMALS.fullmatch(cell):
        raise FlawscopeError(
            f"{column} {cell} may hold a thousands separator or three decimals; "
            f"write {re.sub('[.,]', '', cell)} or {cell.replace(',', '.')}0"
        )
    if not _PLAIN_NUMBER.fullmatch(cell):
        raise FlawscopeError(
            f"{column} '{cell}' is not a plain number; leave out units and thousands separators"
        )
    return float(cell.replace(",", "."))
