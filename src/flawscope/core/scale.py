"""The scale as users give it."""

import math
import re
from collections.abc import Sequence
from numbers import Real

from flawscope.core.arrays import Scale
from flawscope.core.errors import FlawscopeError

ScaleLike = float | str | Sequence[float]

SCALE_RANGE_MM = (0.001, 10.0)
"""The least and the most that a pixel may cover."""


def parse_scale(given: ScaleLike | None) -> Scale | None:
    """Millimetres per pixel along x and y, from one number, two, or the text `X[,Y]`."""
    if given is None:
        return None
    # 1,5 may be one and a half, or 1 by 5; a wrong guess would put every size out.
    if isinstance(given, str) and re.fullmatch(r"\s*\d+,\d+(\s*[,;]\s*\d+(,\d+)?)?\s*", given):
        raise FlawscopeError(
            f"`mm_per_px` {given} looks like a decimal comma. Write decimals with a point: "
            "0.27 for square pixels, or X,Y as in 0.27,0.69 or 1.0,2.0"
        )
    parts = given.split(",") if isinstance(given, str) else given
    try:
        numbers = [float(n) for n in ([parts] if isinstance(parts, Real | float) else parts)]
    except TypeError, ValueError:
        numbers = [math.nan]
    least, most = SCALE_RANGE_MM
    if len(numbers) not in (1, 2) or not all(least <= number <= most for number in numbers):
        raise FlawscopeError(
            f"`mm_per_px` takes one number or two (X,Y), from {least} to {most:g}, not {given}"
        )
    return numbers[0], numbers[-1]
