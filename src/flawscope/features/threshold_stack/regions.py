"""Shape measures of the stack's components: SGF, and the SPEC-inspired features.

Areas leave holes out, so components are grown by union-find from the top height down. Each is
named by its first pixel, which is where its outline starts.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.compiled import in_kernels, kernel
from flawscope.features.threshold_stack.outlines import STEP_X, STEP_Y, Tracer, make_tracer, trace

MEASURES = (
    "area",
    "perimeter",
    "form_factor",
    "extent",
    "eccentricity",
    "irregularity",
    "displacement",
    "radius_mean",
    "radius_std",
    "radius_min",
    "radius_max",
)
SPEC_COLUMNS = ["count", *(f"{pool}_{name}" for pool in ("mean", "weighted") for name in MEASURES)]
SGF_COLUMNS = ["count", "irregularity", "displacement", "inertia", "total_area", "mean_area"]
_MEASURE_COUNT = len(MEASURES)
_MOMENT_COUNT = 6  # the sums of 1, x, y, x², xy and y² over a component's pixels


class _Components(NamedTuple):
    """The state of the union-find. The first three have an item for each pixel."""

    parents: Array
    moments: Array
    changed: Array
    """Whether a root's component has grown since it was measured."""
    roots: Array
    measured: Array
    """The `MEASURES` of each of `roots`."""


def spec_curves(heights: Array, levels: int) -> Array:
    """Return `SPEC_COLUMNS` for each height: each measure's mean, plain and weighted by area."""
    order = np.argsort(heights, axis=None, kind="stable").astype(np.uint32)
    size = heights.size
    most_apart = size // 4 + 1  # no more components than this can stand apart
    components = _Components(
        parents=np.full(size, -1, np.int32),
        moments=np.empty((size, _MOMENT_COUNT)),
        changed=np.zeros(size, np.bool_),
        roots=np.empty(size, np.int32),
        measured=np.empty((most_apart, _MEASURE_COUNT)),
    )
    curves = np.zeros((levels, len(SPEC_COLUMNS)))
    _grow(make_tracer(heights), order, components, curves)
    return curves


def sgf_curves(heights: Array, levels: int) -> Array:
    """Return `SGF_COLUMNS` for each height (Walker and Jackway 1996)."""
    spec = dict(zip(SPEC_COLUMNS, spec_curves(heights, levels).T, strict=True))
    picture_area = (heights.shape[0] - 2) * (heights.shape[1] - 2)
    mean_area = spec["mean_area"]
    return np.column_stack(
        [
            spec["count"] / picture_area,
            spec["weighted_irregularity"],
            spec["mean_displacement"],
            spec["weighted_displacement"] * mean_area,
            mean_area * spec["count"] / picture_area,
            mean_area,
        ]
    )


@kernel
def _grow(tracer: Tracer, order: Array, components: _Components, curves: Array) -> None:
    """Join the pixels from the top height down. `order` lists them from the lowest up."""
    parents, moments, changed, roots, measured = components
    heights, unjoined, count = tracer.heights, len(order), 0
    for height in range(len(curves) - 1, -1, -1):
        while heights[order[unjoined - 1]] >= height:
            unjoined -= 1
            pixel = numba.int64(order[unjoined])
            changed[_join(tracer, pixel, parents, moments)] = True
            roots[count] = pixel
            count += 1
        kept, curve = 0, curves[height]
        for i in range(count):
            root = roots[i]
            if parents[root] != root:
                continue
            if changed[root]:
                _measure(tracer, numba.int64(root), height, moments[root], measured[kept])
                changed[root] = False
            else:
                for m in range(_MEASURE_COUNT):
                    measured[kept, m] = measured[i, m]
            for m in range(_MEASURE_COUNT):
                curve[1 + m] += measured[kept, m]
                curve[1 + _MEASURE_COUNT + m] += measured[kept, m] * measured[kept, 0]
            roots[kept] = root
            kept += 1
        count = kept
        curve[0], area = count, max(curve[1], 1.0)
        for m in range(_MEASURE_COUNT):
            curve[1 + m] /= max(count, 1)
            curve[1 + _MEASURE_COUNT + m] /= area


@in_kernels()
def _join(tracer: Tracer, pixel: int, parents: Array, moments: Array) -> int:
    """Add a pixel, merge the components that it touches, and return the root of the result."""
    y, x = divmod(pixel, tracer.width)
    for m, value in enumerate((1, x, y, x * x, x * y, y * y)):
        moments[pixel, m] = value
    root = parents[pixel] = pixel
    for offset in tracer.offsets:
        other = pixel + offset
        if parents[other] < 0:
            continue
        while parents[other] != other:
            parents[other] = parents[parents[other]]
            other = parents[other]
        if other != root:
            root, later = min(root, other), max(root, other)
            parents[later] = root
            for m in range(_MOMENT_COUNT):
                moments[root, m] += moments[later, m]
    return root


@in_kernels()
def _measure(tracer: Tracer, root: int, height: int, moments: Array, out: Array) -> None:
    """Write the `MEASURES` of one component into `out`."""
    width, rows = tracer.width, len(tracer.heights) // tracer.width
    area = moments[0]
    cx, cy = moments[1] / area, moments[2] / area
    # A pixel is a unit square, whose own variance is 1/12.
    xx, yy = moments[3] / area - cx * cx + 1 / 12, moments[5] / area - cy * cy + 1 / 12
    spread = math.hypot(xx - yy, 2 * (moments[4] / area - cx * cy))

    count, length = trace(tracer, root, height, 0)
    points = max(count, 1)
    left, right, bottom = width, 0, 0
    total = squares = furthest = 0.0
    nearest = math.inf
    y, x = divmod(root, width)
    for i in range(points):
        if i > 0:
            x, y = x + STEP_X[tracer.steps[i - 1]], y + STEP_Y[tracer.steps[i - 1]]
        radius = math.sqrt((x - cx) ** 2 + (y - cy) ** 2)
        left, right, bottom = min(left, x), max(right, x), max(bottom, y)
        total, squares = total + radius, squares + radius * radius
        nearest, furthest = min(nearest, radius), max(furthest, radius)
    off_centre = math.hypot(cx - (width - 1) / 2, cy - (rows - 1) / 2)
    values = (
        area,
        length,
        4 * math.pi * area / (length + 4) ** 2,  # the outline runs half a pixel inside the edge
        area / ((right - left + 1) * (bottom - root // width + 1)),
        math.sqrt(2 * spread / (xx + yy + spread)),
        (1 + math.sqrt(math.pi) * furthest) / math.sqrt(area) - 1,
        off_centre * math.sqrt(math.pi / ((width - 2) * (rows - 2))),
        total / points,
        math.sqrt(max(squares / points - (total / points) ** 2, 0.0)),
        nearest,
        furthest,
    )
    for m in range(_MEASURE_COUNT):
        out[m] = values[m]
