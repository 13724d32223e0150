"""Why a part did not pass, in an operator's words."""

from collections.abc import Callable, Sequence

_BY_SIGNAL = {
    "memory": "a small area looks like nothing on the good parts",
    "broad": "a larger area differs from the good parts in shape or finish",
    "flaws": "something looks like a spot, a stain or a scratch",
    "cracks": "a fine line looks like a crack",
    "transformer": "an area is unlike the marks and texture that good parts have",
    "colours": "its colour or shade differs from the good parts'",
    "patches_class": "it looks like the defective parts that were learned from",
}
_MOST_REASONS = 3


def reasons_for(signals: Sequence[str], of_shapes: Callable[[], list[str]]) -> list[str]:
    """Put the signals that stand out into words. Those of the whole picture's shapes say more."""
    reasons: list[str] = []
    for signal in signals or ["shapes"]:
        reasons += [_BY_SIGNAL[signal]] if signal in _BY_SIGNAL else of_shapes()
    return list(dict.fromkeys(reasons))[:_MOST_REASONS]
