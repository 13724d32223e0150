"""Visual surface inspection on an ordinary CPU."""

from typing import TYPE_CHECKING

from flawscope.core.lazy import exporter

if TYPE_CHECKING:
    from flawscope.core.errors import FlawscopeError, PictureError
    from flawscope.core.results import BoardResult, Defect, PartResult
    from flawscope.core.threads import set_threads
    from flawscope.models import load
    from flawscope.report.training import write_training_report

__all__ = [
    "BoardResult",
    "Defect",
    "FlawscopeError",
    "PartResult",
    "PictureError",
    "load",
    "set_threads",
    "write_training_report",
]
__getattr__ = exporter(
    __name__,
    {
        "BoardResult": "core.results",
        "Defect": "core.results",
        "FlawscopeError": "core.errors",
        "PartResult": "core.results",
        "PictureError": "core.errors",
        "load": "models",
        "set_threads": "core.threads",
        "write_training_report": "report.training",
    },
)
