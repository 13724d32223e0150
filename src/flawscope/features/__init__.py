"""Arrays in, vectors out. The classes here are scikit-learn transformers."""

from typing import TYPE_CHECKING

from flawscope.core.lazy import exporter

if TYPE_CHECKING:
    from flawscope.features.dictionary import VisualWords
    from flawscope.features.selection import CorrelationSelector
    from flawscope.features.transformers import (
        Specularity,
        StatisticalFourier,
        StatisticalGeometric,
    )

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
        "Specularity": "transformers",
        "StatisticalFourier": "transformers",
        "StatisticalGeometric": "transformers",
        "VisualWords": "dictionary",
    },
)
