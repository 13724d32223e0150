"""Statistical Fourier descriptors (Timm and Martinetz 2010, equations 3 to 13).

An outline is traced once for all the levels at which it stays the same.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.compiled import kernel
from flawscope.features.threshold_stack import spectra
from flawscope.features.threshold_stack.outlines import (
    STEP_X,
    STEP_Y,
    Tracer,
    make_tracer,
    perimeter,
    trace,
)

_BATCH_OUTLINES = 72  # not a power of two, whose rows would fight over the same cache sets
_STEP_LENGTHS = np.hypot(STEP_X, STEP_Y)
_UNIT_X = STEP_X / _STEP_LENGTHS
_UNIT_Y = STEP_Y / _STEP_LENGTHS


class _Batch(NamedTuple):
    """Outlines that wait for their transform."""

    real: Array
    imaginary: Array
    origins: Array
    spans: Array
    """The lowest and the greatest height at which each outline is the same."""
    order: Array
    roots: Array


class _Totals(NamedTuple):
    """For each height, running statistics of its components."""

    rows: Array
    """Sums, sums of squares and maxima of the 2N features, then two spare columns."""
    firsts: Array
    """The first component's features. Sums are taken from these, which keeps the variance exact."""
    counts: Array
    centres: Array


def level_statistics(heights: Array, levels: int, samples: int) -> Array:
    """Compute equation 4 at each height of a relief, (levels, 6N + 2). Empty levels are zeros."""
    # Made here, because each NumPy function that a kernel calls lengthens the first run.
    batch = _Batch(
        np.empty((samples, _BATCH_OUTLINES)),
        np.empty((samples, _BATCH_OUTLINES)),
        np.empty(_BATCH_OUTLINES, np.complex128),
        np.empty((_BATCH_OUTLINES, 2), np.int64),
        *spectra.plan(samples),
    )
    totals = _Totals(
        np.zeros((levels, 6 * samples + 2)),
        np.empty((levels, 2 * samples)),
        np.zeros(levels, np.int64),
        np.zeros(levels, np.complex128),
    )
    tracer = make_tracer(heights)
    starts, bounds = _starts(tracer, np.zeros(levels + 2, np.int64))
    _add_outlines(tracer, starts, bounds, batch, totals)
    picture_centre = complex(heights.shape[1] - 3, heights.shape[0] - 3) / 2
    return _finish(totals, picture_centre)


def column_names(samples: int) -> list[str]:
    """Name each column of `level_statistics`."""
    local = [f"{part}{n}" for part in ("magnitude", "phase") for n in range(samples)]
    pooled = [f"{pool}_{name}" for pool in ("mean", "std", "max") for name in local]
    return [*pooled, "displacement_angle", "displacement_length"]


@kernel
def _add_outlines(
    tracer: Tracer, starts: Array, bounds: Array, batch: _Batch, totals: _Totals
) -> None:
    """Trace every outline, from the lowest height up, and add it to `totals`."""
    active, merged = np.empty(len(starts), np.uint32), np.empty(len(starts), np.uint32)
    heights, settled = tracer.heights, tracer.settled
    held = waiting = numba.int64(0)  # a plain 0 would have each kernel compiled once more, for 0
    for height in range(len(totals.counts)):
        # Merging keeps reading order, in which no stretch of outline is followed twice.
        old, new, kept = 0, bounds[height], 0
        while old < held or new < bounds[height + 1]:
            if new == bounds[height + 1] or (old < held and active[old] < starts[new]):
                start = active[old]
                old += 1
            else:
                start = starts[new]
                new += 1
            if settled[start] < height:
                count, top = trace(tracer, numba.int64(start), height)
                if count >= 0:
                    _sample(tracer, count, batch, waiting)
                    batch.spans[waiting, 0], batch.spans[waiting, 1] = height, top
                    waiting += 1
                    if waiting == _BATCH_OUTLINES:
                        _add(batch, waiting, totals)
                        waiting = 0
            merged[kept] = start
            kept += settled[start] < heights[start]
        active, merged, held = merged, active, kept
    _add(batch, waiting, totals)


@kernel
def _starts(tracer: Tracer, bounds: Array) -> tuple[Array, Array]:
    """Find the pixels that may start an outline: those that top all their earlier neighbours.

    They are sorted by the first height that cuts those neighbours off, so that the ones of height
    h are `starts[bounds[h] : bounds[h + 1]]`.
    """
    heights, width = tracer.heights, tracer.width
    inner = len(heights) - 2 * width - 2
    own, west = heights[width + 1 :], heights[width:]
    north, north_east = heights[1:], heights[2:]
    begins = np.empty(inner, np.int16)
    for i in range(inner):
        begins[i] = max(max(west[i], heights[i]), max(north[i], north_east[i])) + 1
    found, count = np.empty(inner + 1, np.uint32), 0
    for i in range(inner):
        found[count] = i
        count += begins[i] <= own[i]
    for i in found[:count]:
        bounds[begins[i] + 2] += 1
    for height in range(1, len(bounds)):
        bounds[height] += bounds[height - 1]
    starts = np.empty(count, np.uint32)
    for i in found[:count]:
        starts[bounds[begins[i] + 1]] = i + width + 1
        bounds[begins[i] + 1] += 1
    return starts, bounds


@kernel
def _sample(tracer: Tracer, count: int, batch: _Batch, column: int) -> None:
    """Put points at equal arc lengths along the outline last traced into a column of `batch`.

    They are measured from the outline's start.
    """
    real, imaginary, order, steps = batch.real, batch.imaginary, batch.order, tracer.steps
    y, x = divmod(numba.int64(tracer.pixels[0]), tracer.width)
    batch.origins[column] = complex(x - 1, y - 1)
    spacing = perimeter(tracer, count) / len(order)
    i = x = y = 0
    step = steps[0] if count else np.uint8(0)
    passed, length = 0.0, _STEP_LENGTHS[step]
    for k in range(len(order)):
        while passed + length < k * spacing:
            passed += length
            x, y, i = x + STEP_X[step], y + STEP_Y[step], i + 1
            step = steps[np.uint64(i)]
            length = _STEP_LENGTHS[step]
        ahead, row = k * spacing - passed, np.uint64(order[k])
        real[row, column], imaginary[row, column] = (
            x + ahead * _UNIT_X[step],
            y + ahead * _UNIT_Y[step],
        )


@kernel
def _add(batch: _Batch, count: int, totals: _Totals) -> None:
    """Transform the waiting outlines, and count each at every height that it spans."""
    real, imaginary, centres = batch.real, batch.imaginary, batch.origins
    samples = len(real)
    size = 2 * samples
    spectra.transform(real, imaginary, batch.roots, count)
    for c in range(count):
        centres[c] += complex(real[0, c], imaginary[0, c]) / samples
        real[0, c], imaginary[0, c] = centres[c].real * samples, centres[c].imag * samples
    spectra.to_polar(real, imaginary, count)
    local, rows, firsts = np.empty(size), totals.rows, totals.firsts
    for c in range(count):
        for n in range(samples):
            local[n], local[samples + n] = real[n, c], imaginary[n, c]
        for height in range(batch.spans[c, 0], batch.spans[c, 1] + 1):
            row, first = rows[height], firsts[height]
            sums, squares, maxima = row[:size], row[size : 2 * size], row[2 * size :]
            if totals.counts[height] == 0:
                for n in range(size):
                    first[n] = maxima[n] = local[n]
            else:
                for n in range(size):
                    change = local[n] - first[n]
                    sums[n] += change
                    squares[n] += change * change
                    maxima[n] = max(maxima[n], local[n])
            totals.counts[height] += 1
            totals.centres[height] += centres[c]


@kernel
def _finish(totals: _Totals, picture_centre: complex) -> Array:
    """Turn the running sums into the statistics of equations 5 to 8."""
    size = totals.firsts.shape[1]
    for height in range(len(totals.counts)):
        if not totals.counts[height]:
            continue
        row, first, share = totals.rows[height], totals.firsts[height], 1 / totals.counts[height]
        sums, squares = row[:size], row[size : 2 * size]
        for n in range(size):
            change = sums[n] * share
            sums[n] = first[n] + change
            squares[n] = math.sqrt(max(squares[n] * share - change * change, 0.0))
        shift = totals.centres[height] * share - picture_centre
        if abs(shift) > spectra.ZERO:
            upward = shift.imag if abs(shift.imag) > spectra.ZERO else 0.0
            row[-2], row[-1] = math.atan2(upward, shift.real), abs(shift)
    return totals.rows
