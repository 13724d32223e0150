"""Noticing when pictures are no longer like those that a model was trained on."""

import statistics
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence

WINDOW = 30
_ADVICE = {
    "brightness": "check the lamps and the exposure",
    "focus": "check the lens and clean the window",
    "score": "the parts or the process may have changed",
}


class Drift:
    """Warns while the median of the last pictures lies outside the usual range."""

    def __init__(self, usual: Mapping[str, Sequence[float]]) -> None:
        self._usual = usual
        self._recent: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=WINDOW))
        self.warnings: dict[str, str] = {}

    def add(self, figures: Mapping[str, float]) -> bool:
        """Take in one picture. Returns whether a warning began or ended."""
        warnings = dict(self.warnings)
        for name in figures.keys() & self._usual.keys() & _ADVICE.keys():
            recent, (low, high) = self._recent[name], self._usual[name]
            recent.append(figures[name])
            now = statistics.median(recent)
            if low <= now <= high:
                warnings.pop(name, None)
            elif len(recent) == WINDOW:
                warnings[name] = (
                    f"{name.capitalize()} has drifted to {now:.3g}, from {low:.3g} to {high:.3g} "
                    f"in training; {_ADVICE[name]}."
                )
        changed, self.warnings = warnings.keys() != self.warnings.keys(), warnings
        return changed
