"""The threshold stack and the outlines of its components (Timm and Martinetz 2010, section 2.2).

Binary image i is white where the grey level is at least i, and black elsewhere. Components of both
colours are 8-connected. The stack is never built: kernels work on a *relief*, in which the
components of either colour are the regions at or above a height.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.compiled import in_kernels

COLOURS = ("black", "white")
# Clockwise as a viewer sees it, from east.
STEP_X = np.array([1, 1, 0, -1, -1, -1, 0, 1])
STEP_Y = np.array([0, 1, 1, 1, 0, -1, -1, -1])


def grey_levels(grey: Pixels, *, levels: int, sigma: float) -> Pixels:
    """Reduce to `levels` grey levels and then smooth, in the paper's order."""
    reduced = grey
    if levels < 256:
        reduced = cv2.LUT(grey, (np.arange(256) * levels // 256).astype(np.uint8))
    return cv2.GaussianBlur(reduced, (0, 0), sigma) if sigma > 0 else reduced


def relief(reduced: Pixels, colour: str, levels: int) -> Array:
    """Return the heights inside a frame of -1, as int16.

    Height h cuts out the white of binary image h, or the black of binary image `levels - 1 - h`.
    """
    heights = reduced.astype(np.int16)
    if colour == "black":
        heights = levels - 2 - heights
    return cv2.copyMakeBorder(heights, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=-1)


def by_level(by_height: Array, colour: str) -> Array:
    """Put rows that are in order of height into the order of the binary images."""
    return by_height[::-1] if colour == "black" else by_height


class Tracer(NamedTuple):
    """A flattened relief, and room for the outlines that are traced on it."""

    heights: Array
    width: int
    offsets: Array
    """What each of the eight steps adds to an index into `heights`."""
    settled: Array
    """For each pixel, the height up to which it is known to start no new outline."""
    steps: Array
    """The directions that the outlines take. Odd ones are diagonal."""


def make_tracer(heights: Array) -> Tracer:
    """Make a tracer for a relief. A third of `steps` holds all the outlines at any one height.

    Those pass a pixel twice at most, on average.
    """
    width = heights.shape[1]
    offsets = STEP_X + STEP_Y * width
    settled = np.full(heights.size, -1, np.int16)
    steps = np.empty(3 * 2 * heights.size, np.uint8)
    return Tracer(heights.ravel(), width, offsets, settled, steps)


@in_kernels()
def trace(tracer: Tracer, start: int, height: int, at: int) -> tuple[int, float]:
    """Follow an outline clockwise from `start`, whose west and north neighbours are outside.

    Its steps are written from `at` on. Returns where they end, or -1 if `start` is not its
    component's first pixel in reading order, and its length through the centres of its pixels.
    Then `settled[start]` is the greatest height at which the outline is still the same.
    """
    # Unsigned indices spare Numba's test for negative ones.
    heights, _, offsets, settled, steps = tracer
    lowest = settled[start] = heights[start]
    first = diagonals = 0
    while heights[np.uint64(start + offsets[first])] < height:
        first += 1
        if first == 4:
            return at, 0.0
    here, step, end = start, first, at
    while True:
        steps[np.uint64(end)] = step
        end += 1
        diagonals += step & 1
        here += offsets[np.uint64(step)]
        own = heights[np.uint64(here)]
        lowest = own if own < lowest else lowest
        if here < start:
            settled[start] = lowest
            return -1, 0.0
        settled[np.uint64(here)] = lowest
        step = (step + 7 - (step & 1)) & 7  # the first neighbour not yet known to be outside
        while heights[np.uint64(here + offsets[np.uint64(step)])] < height:
            step = (step + 1) & 7
        if here == start and step == first:
            return end, end - at + diagonals * (math.sqrt(2) - 1)
