"""How far an order is filled, in words and as a table."""

from collections.abc import Sequence

from flawscope.boards.grading.orders import OrderLine
from flawscope.report.tables import Table


def order_table(lines: Sequence[OrderLine]) -> Table:
    """A row for each product that has a quantity."""
    rows = [
        (product, str(quantity), str(planned), str(quantity - planned or "filled"))
        for product, quantity, planned in lines
    ]
    return Table("Order", ("Product", "Ordered", "Planned", "Still wanted"), rows)


def describe_order(lines: Sequence[OrderLine]) -> str:
    """Such as `Order: rail 3 of 10, batten 4 of 4.`"""
    counts = ", ".join(f"{line.product} {line.planned} of {line.quantity}" for line in lines)
    is_filled = all(line.planned >= line.quantity for line in lines)
    return f"{'The order is filled' if is_filled else 'Order'}: {counts}."
