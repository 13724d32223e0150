"""The list of products that boards are cut into, as a spreadsheet saves it."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from flawscope.core.errors import FlawscopeError
from flawscope.io.spreadsheet import Sheet, read_sheet, without_decimals

MAX_PRODUCTS = 2000
_REQUIRED = ("name", "length_mm", "price")
_COLUMNS = (*_REQUIRED, "grade", "max_length_mm", "quantity", "width_mm")
_TELLTALES = ("length", "width", "quantity", "qty")
"""A column with one of these in its name is surely meant to count."""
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
    quantity: int | None = None
    """How many pieces are ordered; with none, any number is taken."""
    width_mm: float | None = None
    """The least width of a board that it can be cut from."""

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
        if self.quantity is not None and not (
            isinstance(self.quantity, int) and self.quantity >= 0
        ):
            raise FlawscopeError(f"quantity must be a whole number from 0, not {self.quantity}")
        if self.width_mm is not None and not 5 <= self.width_mm <= 3000:
            raise FlawscopeError(
                f"width_mm must be from 5 to 3000 millimetres, not {self.width_mm:g}"
            )


def read_products(source: str | os.PathLike[str]) -> list[Product]:
    """Read a CSV file whose header, below any title rows, names the columns."""
    path = Path(source)
    sheet = read_sheet(path, set(_REQUIRED).issubset, columns=", ".join(_REQUIRED))
    _check_header(sheet)
    products = sheet.read_rows(_product)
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


def _product(row: dict[str, str]) -> Product:
    if row["name"].casefold().rstrip(":") in _NAMES_OF_TOTALS:
        raise FlawscopeError("a total is no product; remove the row")
    return Product(
        row["name"],
        _number(row, "length_mm"),
        _number(row, "price"),
        grade=without_decimals(row.get("grade", "")) or None,
        max_length_mm=_number(row, "max_length_mm") if row.get("max_length_mm") else None,
        quantity=_whole_number(row, "quantity") if row.get("quantity") else None,
        width_mm=_number(row, "width_mm") if row.get("width_mm") else None,
    )


def _check_header(sheet: Sheet) -> None:
    """Other columns are passed over, unless one may be meant as a known column."""
    for name in sheet.header:
        is_telltale = any(word in name for word in _TELLTALES)
        if name in _COLUMNS:
            sheet.refuse_twice(name)
        elif is_telltale or get_close_matches(name, _COLUMNS, n=1, cutoff=0.75):
            raise FlawscopeError(
                f"{sheet.path}: '{name}' is no column; they are {', '.join(_COLUMNS)}"
            )


def _whole_number(row: dict[str, str], column: str) -> int:
    number = _number(row, column)
    if not number.is_integer():
        raise FlawscopeError(f"{column} must be a whole number, not {row[column]}")
    return int(number)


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
