"""How far the quantities in a product list are filled."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from flawscope.boards.grading.products import Product
from flawscope.core.results import BoardResult, Result
from flawscope.core.several_boards import by_board


class OrderLine(NamedTuple):
    """One product that has a quantity."""

    product: str
    quantity: int
    planned: int


def order_lines(products: Sequence[Product], planned: Mapping[str, int]) -> list[OrderLine]:
    """Set the pieces that were `planned` beside those that are ordered."""
    return [
        OrderLine(product.name, product.quantity, planned.get(product.name, 0))
        for product in products
        if product.quantity is not None
    ]


def order_key(products: Sequence[Product]) -> str | None:
    """What an order is known by, whatever its prices; None if the list has no quantities."""
    ordered = sorted(
        (product.name, float(product.length_mm), product.quantity)
        for product in products
        if product.quantity is not None
    )
    return hashlib.sha256(ascii(ordered).encode()).hexdigest()[:16] if ordered else None


def still_wanted(products: Sequence[Product], planned: Mapping[str, int]) -> list[Product]:
    """Give the products, with each quantity less the pieces that were `planned`."""
    return [
        product
        if product.quantity is None
        else replace(product, quantity=max(product.quantity - planned.get(product.name, 0), 0))
        for product in products
    ]


def count_pieces(results: Iterable[Result]) -> Counter[str]:
    """Count the pieces by product. The faces of a board repeat its plan, which counts once."""
    boards = by_board([result for result in results if isinstance(result, BoardResult)])
    return Counter(piece.product for faces in boards for piece in faces[-1].pieces)
