"""Every detector that a model file may hold, by the name of its method."""

from collections.abc import Callable

from flawscope.boards.detectors.bow.detector import BowDetector
from flawscope.boards.detectors.bow.published import PaperDetector
from flawscope.boards.detectors.detector import Detector
from flawscope.boards.detectors.net.detector import NetDetector
from flawscope.core.errors import FlawscopeError
from flawscope.io.modelfile import ModelFile

DETECTORS: dict[str, Callable[[ModelFile, list[str]], Detector]] = {
    "net": NetDetector.restore,
    "bow": BowDetector.restore,
    "bow-paper": PaperDetector.restore,
}


def restore_detector(file: ModelFile) -> Detector:
    """Give the detector that was stored in `file`."""
    method, kinds = file.setting("method", str), file.setting("kinds", list[str])
    if method not in DETECTORS or not kinds:
        raise FlawscopeError(f"its method, '{method}', is unknown to this Flawscope; upgrade")
    return DETECTORS[method](file, kinds)
