"""Passing and failing parts: train, inspect, evaluate and compare."""

from typing import TYPE_CHECKING

from flawscope.core.lazy import exporter

if TYPE_CHECKING:
    from flawscope.parts.evaluation.comparison import compare
    from flawscope.parts.evaluation.evaluate import evaluate
    from flawscope.parts.inspector import PartInspector
    from flawscope.parts.training.train import train

__all__ = ["PartInspector", "compare", "evaluate", "train"]
__getattr__ = exporter(
    __name__,
    {
        "PartInspector": "inspector",
        "compare": "evaluation.comparison",
        "evaluate": "evaluation.evaluate",
        "train": "training.train",
    },
)
