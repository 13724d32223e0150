"""Noticing when pictures are no longer like those that a model was trained on."""

import statistics
from collections import defaultdict, deque
from collections.abc import Mapping

from flawscope.core.conditions import Ranges

WINDOW = 30
_ADVICE = {
    "brightness": "check the lamps and the exposure",
    "focus": "check the lens and clean the window",
    "score": "the parts or the process may have changed",
}


class Drift:
    """Warns while the median of the last pictures lies outside the usual range."""

    def __init__(self, usual: Ranges) -> None:
        self.usual = usual
        self.warnings: dict[str, str] = {}
        """By figure."""
        self._recent: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=WINDOW))

    def add(self, figures: Mapping[str, float]) -> None:
        """Take in one picture."""
        for name in figures.keys() & self.usual.keys() & _ADVICE.keys():
            recent, (low, high) = self._recent[name], self.usual[name]
            recent.append(figures[name])
            now = statistics.median(recent)
            if low <= now <= high:
                self.warnings.pop(name, None)
            elif len(recent) == WINDOW:
                self.warnings[name] = (
                    f"{name.capitalize()} has drifted to {now:.3g}. In training it lay between "
                    f"{low:.3g} and {high:.3g}; {_ADVICE[name]}."
                )
