"""Every outline of a relief, each traced once for all the heights at which it stays the same."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numba
import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.compiled import kernel
from flawscope.features.threshold_stack.outlines import Tracer, make_tracer, trace

_BATCH_OUTLINES = 256
"""So many are described at a time, which keeps their points in the processor's cache."""
_SPARE_OUTLINES = 2048
"""Room beyond what one height can need, so that small pictures are traced in few calls."""

_OUTLINE = np.dtype(
    [
        ("start", np.int64),  # its first pixel, as an index into the flattened relief
        ("lowest", np.int64),  # the heights at which it is the same
        ("greatest", np.int64),
        ("first_step", np.int64),  # an index into the steps
        ("length", np.float64),
    ],
    align=True,
)
_EARLIER_NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 0], [0, 0, 0]], np.uint8)


class _Starts(NamedTuple):
    """The pixels that may start an outline: those that top all their earlier neighbours."""

    pixels: Array
    """Sorted by the first height that cuts those neighbours off, and then in reading order."""
    bounds: Array
    """Those that height h is the first for are `pixels[bounds[h] : bounds[h + 1]]`."""
    active: Array
    """Two rows, which take turns to list the starts that last from one height to the next."""


def outline_batches(heights: Array, levels: int) -> Iterator[tuple[Array, Array]]:
    """Yield records of outlines, from the lowest up, with the steps that they point into.

    Each batch is written over by later ones.
    """
    tracer, starts = make_tracer(heights), _find_starts(heights, levels)
    outlines = np.empty(len(starts.pixels) + _SPARE_OUTLINES, _OUTLINE)
    height = held = 0
    while height < levels:
        height, held, count = _trace_upward(tracer, starts, height, held, outlines)
        for first in range(0, count, _BATCH_OUTLINES):
            yield outlines[first : min(first + _BATCH_OUTLINES, count)], tracer.steps


def _find_starts(heights: Array, levels: int) -> _Starts:
    highest_earlier = cv2.dilate(heights, _EARLIER_NEIGHBOURS, borderValue=-1)
    pixels = np.flatnonzero(heights > highest_earlier)
    first_heights = highest_earlier.take(pixels) + 1
    order = np.argsort(first_heights, kind="stable")
    bounds = np.searchsorted(first_heights[order], np.arange(levels + 1, dtype=np.int16))
    return _Starts(pixels[order], bounds, np.empty((2, len(pixels)), np.int64))


@kernel
def _trace_upward(
    tracer: Tracer, starts: _Starts, height: int, held: int, outlines: Array
) -> tuple[int, int, int]:
    """Fill `outlines` from `height` up, for as long as all those of a height are sure to fit.

    That leaves a third of the steps for them, and a third for a trace that is given up.
    `held` counts the active starts. Returns the next `height` and `held`, and the outlines' count.
    """
    heights, settled, steps = tracer.heights, tracer.settled, tracer.steps
    pixels, bounds, active = starts
    levels, count = len(bounds) - 1, 0
    used = numba.int64(0)  # a plain 0 would have `trace` compiled once more, for 0
    while height < levels and count + len(pixels) <= len(outlines) and 3 * used <= len(steps):
        # Merging keeps reading order, in which no stretch of outline is followed twice.
        lasting, merged = active[height & 1], active[1 - (height & 1)]
        old, new, last, kept = 0, bounds[height], bounds[height + 1], 0
        while old < held or new < last:
            if new == last or (old < held and lasting[old] < pixels[new]):
                start = lasting[old]
                old += 1
            else:
                start = pixels[new]
                new += 1
            if settled[start] < height:
                end, length = trace(tracer, start, height, used)
                if end >= 0:
                    outline = outlines[count]
                    outline.start, outline.first_step, outline.length = start, used, length
                    outline.lowest, outline.greatest = height, settled[start]
                    count, used = count + 1, end
            merged[kept] = start
            kept += settled[start] < heights[start]
        height, held = height + 1, kept
    return height, held, count
