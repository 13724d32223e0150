"""What a small cut-out of a part would look like without its flaw."""

import math

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.io.images import to_grey

_SURFACE_PX = 32
"""The side to which a cut-out is shrunk for its median, which is the slowest step."""
_MEDIAN_SHARE = 0.7
"""Of the cut-out's side. The median must span more than any mark that is to be traced."""

_FIT_ROUNDS = 5
"""Each gives less weight to the edges that strayed from the last. Curved lines need about five."""
_STRAY_SINE = 0.15
"""An edge at this angle to the fitted lines, about 9 degrees, counts half in the next round."""
_COOL_WARMTH = 0.3
"""Lines are fitted to what is cooler than this, so that a scratch is not taken for one."""
_LEFTOVER_SHARE = 0.3
"""Of the step across three pixels: what a line leaves if the fit is off by half a pixel."""
_LEVELS = 256
_MID_GREY = 128


def smooth_surface(pixels: Pixels) -> tuple[Pixels, Pixels, Pixels]:
    """Give the darkest, the likeliest and the lightest that each pixel would be without marks.

    A median keeps the part's edges, but only roughly, so the three are far apart there.
    """
    height, width = pixels.shape[:2]
    zoom = min(_SURFACE_PX / math.sqrt(height * width), 1)
    size = math.ceil(width * zoom), math.ceil(height * zoom)
    span = int(_MEDIAN_SHARE * math.sqrt(math.prod(size))) | 1
    usual = cv2.medianBlur(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), span)
    neighbours = np.ones((3, 3), np.uint8)
    return (
        cv2.resize(cv2.erode(usual, neighbours), (width, height)),
        cv2.resize(usual, (width, height)),
        cv2.resize(cv2.dilate(usual, neighbours), (width, height)),
    )


def without_own_lines(pixels: Pixels, warmth: Array) -> tuple[Pixels, Array]:
    """Take out the parallel lines, or the rings, that run through the cut-out and beyond.

    Also give how many grey levels of them may be left at each pixel, as no fit is exact.
    """
    lines = _number_the_lines(pixels, warmth < _COOL_WARMTH)
    channels = []
    for channel in cv2.split(pixels):
        counts = cv2.calcHist([lines, channel], [0, 1], None, [_LEVELS] * 2, [0, _LEVELS] * 2)
        below = counts.cumsum(axis=1)
        medians = (below >= below[:, -1:] / 2).argmax(axis=1).astype(np.uint8)
        channels.append(cv2.LUT(lines, medians))
    own = cv2.merge(channels)
    steps = cv2.morphologyEx(to_grey(own), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return cv2.addWeighted(pixels, 1, own, -1, _MID_GREY), steps * np.float32(_LEFTOVER_SHARE)


def _number_the_lines(pixels: Pixels, is_cool: Array) -> Pixels:
    """Give each pixel the number of the line that it lies on.

    The lines are the contours of a x + b y + c (x x + y y): circles, or straight if c is 0.
    a, b and c are those with which the picture changes least along them.
    """
    height, width = is_cool.shape
    side = max(height, width)
    x = (np.arange(width, dtype=np.float32) - width / 2)[None, :] / side
    y = (np.arange(height, dtype=np.float32) - height / 2)[:, None] / side

    slopes = cv2.spatialGradient(cv2.GaussianBlur(to_grey(pixels), (5, 5), 0))
    dx, dy = (slope[::2, ::2] * is_cool[::2, ::2].astype(np.float32) for slope in slopes)
    change_along = np.stack([-dy, dx, 2 * (dx * y[::2] - dy * x[:, ::2])]).reshape(3, -1)
    steepness = np.hypot(dx, dy).ravel() + 1

    weights = np.ones_like(steepness)
    for _ in range(_FIT_ROUNDS):
        fit = np.linalg.eigh((change_along * weights) @ change_along.T)[1][:, 0]
        weights = 1 / (1 + (fit @ change_along / steepness / _STRAY_SINE) ** 2)
    a, b, c = fit
    contours = (a * x + c * x * x) + (b * y + c * y * y)
    # A ring that never leaves the cut-out is not the part's own, but the rim of a round flaw.
    border = np.hstack([contours[0], contours[-1], contours[:, 0], contours[:, -1]])
    contours = contours.clip(border.min(), border.max()) - border.min()
    return cv2.convertScaleAbs(contours, alpha=(_LEVELS - 1) / (contours.max() or 1))
