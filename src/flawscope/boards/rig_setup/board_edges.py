"""A board's two long edges, as evidence of the lens where the sheet did not lie."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.polynomial import Polynomial
from scipy.ndimage import map_coordinates

from flawscope.boards.rig.grid import Grid
from flawscope.core.arrays import Array, Pixels
from flawscope.core.results import Outline
from flawscope.io.images import to_grey

_STATIONS = np.linspace(-0.48, 0.48, 60)
"""Where an edge is looked for, in board lengths from the middle."""
_REACH_MM = 25
"""How far from the outline's rectangle an edge may lie."""
_STEP_MM = 0.25
_PEAK_MM = 2.0
"""An edge is placed at the centre of the brightness's slope, this far round its steepest point."""
_SHORTEST_MM = 250
"""A shorter board shows no more than the sheet does."""
_FEWEST_POINTS = 30
_CURVE_DEGREE = 4
_MOST_ROUGHNESS_MM = 0.5
"""An edge that strays more from a smooth curve is waney, or is not the edge."""


@dataclass(frozen=True)
class BoardEdges:
    """Points on both edges, each (n, 2) in the camera's pixels."""

    first: Array
    second: Array
    roughness_mm: float


def find_edges(pixels: Pixels, grid: Grid, outline: Outline) -> BoardEdges | None:
    """Trace the board that has this outline in the camera's `pixels`, if its edges are clean."""
    scale = np.array(grid.mm_per_px)
    outline_mm = grid.from_camera(np.array(outline)) * scale
    corners = cv2.boxPoints(cv2.minAreaRect(outline_mm.astype(np.float32)))
    across, along = sorted(np.diff(corners[:3], axis=0), key=lambda side: np.hypot(*side))
    width, length = np.hypot(*across), np.hypot(*along)
    if length < _SHORTEST_MM or width < _REACH_MM:
        return None
    spine = corners.mean(axis=0) + _STATIONS[:, None] * along
    offsets = width / 2 + np.arange(-min(_REACH_MM, width / 2), _REACH_MM, _STEP_MM)
    grey = to_grey(pixels).astype(np.float32)

    edges, roughness = [], 0.0
    for outwards in (across / width, -across / width):
        probes = grid.to_camera((spine[:, None] + offsets[:, None] * outwards) / scale)
        found = offsets[0] + _STEP_MM * _steepest(_sample(grey, probes, grid.region))
        on_curve, strays = _smooth_part(found)
        if on_curve.sum() < _FEWEST_POINTS or strays > _MOST_ROUGHNESS_MM:
            return None
        edges.append(grid.to_camera((spine + found[:, None] * outwards)[on_curve] / scale))
        roughness = max(roughness, strays)
    return BoardEdges(edges[0], edges[1], roughness)


def _sample(grey: Array, probes: Array, region: Array) -> Array:
    """Read the brightness at each probe; NaN outside the region."""
    values = map_coordinates(grey, [probes[..., 1] - 0.5, probes[..., 0] - 0.5], order=1)
    inside = ((probes > region[:2] + 1) & (probes < region[2:] - 1)).all(axis=-1)
    return np.where(inside, values, np.nan)


def _steepest(profiles: Array) -> Array:
    """Give for each row the fractional index of its step from wood to belt; NaN if unseen."""
    reach = round(_PEAK_MM / _STEP_MM)
    slopes = np.gradient(profiles, axis=1)
    slopes *= np.sign(np.nansum(slopes))
    peaks = cv2.blur(np.nan_to_num(slopes), (reach + 1, 1)).argmax(axis=1)
    around = np.clip(peaks[:, None] + np.arange(-reach, reach + 1), 0, slopes.shape[1] - 1)
    weights = np.maximum(np.take_along_axis(slopes, around, axis=1), 0) ** 2 + 1e-9
    return np.average(around, axis=1, weights=weights)


def _smooth_part(offsets: Array) -> tuple[Array, float]:
    """Say which stations lie on one smooth curve, and how far they stray from it."""
    kept, strays = np.isfinite(offsets), np.inf
    for _ in range(5):
        if kept.sum() < _FEWEST_POINTS:
            break
        curve = Polynomial.fit(_STATIONS[kept], offsets[kept], _CURVE_DEGREE)
        errors = np.abs(offsets - curve(_STATIONS))
        strays = 1.5 * float(np.median(errors[kept]))
        kept = errors < max(3 * strays, _STEP_MM)
    return kept, strays
