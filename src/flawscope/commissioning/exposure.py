"""A first opinion on a camera's picture, while it is being aimed and lit."""

from flawscope.core.arrays import Pixels
from flawscope.core.conditions import measure_conditions
from flawscope.io.images import to_grey

_BURNT_OUT, _MOST_BURNT_OUT = 250, 0.02
"""A grey level, and the share of the picture that may lie above it."""
_DARK, _LEAST_LIT = 50, 0.02
"""A grey level, and the share of the picture that must lie above it."""


def exposure_advice(pixels: Pixels) -> list[str]:
    """Say what to change. Nothing is no promise: only training or a rig's check can give one."""
    grey = to_grey(pixels[::4, ::4])
    if (burnt_out := float((grey >= _BURNT_OUT).mean())) > _MOST_BURNT_OUT:
        return [
            f"{burnt_out:.0%} of the picture is pure white. If that is on the part or the wood, "
            "shorten the exposure or soften the light."
        ]
    if (grey > _DARK).mean() < _LEAST_LIT:
        return ["The picture is very dark. Add light, open the lens or lengthen the exposure."]
    return []


def sharpness(pixels: Pixels) -> int:
    """Give a figure that is highest where the lens is in focus, for one and the same scene."""
    return round(100 * measure_conditions(pixels).focus)
