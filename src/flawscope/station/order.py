"""The order that the stations on one log are filling."""

from collections.abc import Sequence

from flawscope.boards.grading.orders import OrderLine, count_pieces, order_key, order_lines
from flawscope.boards.grading.products import Product
from flawscope.boards.options import BoardOptions
from flawscope.core.errors import FlawscopeError
from flawscope.core.results import Result
from flawscope.station.log.log import Log


class RunningOrder:
    """A product list's quantities. The log keeps the counts, so they outlast a restart."""

    def __init__(self, log: Log, products: Sequence[Product]) -> None:
        self._log, self._products, self._key = log, products, order_key(products)

    def lines(self) -> list[OrderLine]:
        """Say how far each product that has a quantity is filled."""
        return order_lines(self._products, self._log.planned(self._key)) if self._key else []

    def start_anew(self) -> None:
        """Ask for the same quantities again."""
        if self._key is None:
            raise FlawscopeError("there is no order: that takes `products` with a quantity column")
        self._log.forget_order(self._key)

    def book(
        self, results: list[Result], options: BoardOptions, *, board: str | None, again: bool
    ) -> list[Result]:
        """Keep the results' plans to what is still wanted, and count their pieces.

        Call this in the transaction that logs them. `board` names one that may be inspected
        `again`, and then its new plan takes the place of the old.
        """
        if self._key is None or options.decisions is None:
            return results
        planned = self._log.planned(self._key)
        if board and again:
            planned -= self._log.planned_from(self._key, board)
        results = options.decisions.keep_to_order(results, planned)
        pieces = count_pieces(results)
        self._log.set_planned(self._key, planned + pieces)
        if board:
            self._log.set_planned_from(self._key, board, pieces)
        return results
