"""Timber: train, inspect and evaluate."""

from typing import TYPE_CHECKING

from flawscope.core.lazy import exporter

if TYPE_CHECKING:
    from flawscope.boards.evaluation.evaluate import evaluate
    from flawscope.boards.evaluation.grader import evaluate_grades
    from flawscope.boards.grading.products import Product, read_products
    from flawscope.boards.grading.rules import read_rules
    from flawscope.boards.grading.saw import Saw
    from flawscope.boards.inspector import BoardInspector
    from flawscope.boards.rig import read_rig
    from flawscope.boards.training.train import train

__all__ = [
    "BoardInspector",
    "Product",
    "Saw",
    "evaluate",
    "evaluate_grades",
    "read_products",
    "read_rig",
    "read_rules",
    "train",
]
__getattr__ = exporter(
    __name__,
    {
        "BoardInspector": "inspector",
        "Product": "grading.products",
        "Saw": "grading.saw",
        "evaluate": "evaluation.evaluate",
        "evaluate_grades": "evaluation.grader",
        "read_products": "grading.products",
        "read_rig": "rig",
        "read_rules": "grading.rules",
        "train": "training.train",
    },
)
