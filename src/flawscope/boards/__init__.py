"""Timber: train, inspect and evaluate."""

from typing import TYPE_CHECKING

from flawscope.core.lazy import exporter

if TYPE_CHECKING:
    from flawscope.boards.evaluation import evaluate
    from flawscope.boards.inspector import BoardInspector
    from flawscope.boards.training import train

__all__ = ["BoardInspector", "evaluate", "train"]
__getattr__ = exporter(
    __name__, {"BoardInspector": "inspector", "evaluate": "evaluation", "train": "training"}
)
