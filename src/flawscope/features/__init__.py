"""Arrays in, vectors out. The classes here are scikit-learn transformers."""

from typing import TYPE_CHECKING

from flawscope.core.lazy import exporter

if TYPE_CHECKING:
    from flawscope.features.selection import CorrelationSelector
    from flawscope.features.threshold_stack.transformers import (
        Specularity,
        StatisticalFourier,
        StatisticalGeometric,
    )
    from flawscope.features.visual_words.dictionary import VisualWords

__all__ = [
    "CorrelationSelector",
    "Specularity",
    "StatisticalFourier",
    "StatisticalGeometric",
    "VisualWords",
]
__getattr__ = exporter(
    __name__,
    {
        "CorrelationSelector": "selection",
        "Specularity": "threshold_stack.transformers",
        "StatisticalFourier": "threshold_stack.transformers",
        "StatisticalGeometric": "threshold_stack.transformers",
        "VisualWords": "visual_words.dictionary",
    },
)
