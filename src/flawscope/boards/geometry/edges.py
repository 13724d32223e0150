"""A board's edges and ends, found to a fraction of a working pixel."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from flawscope.boards.geometry.locate import Location, upright
from flawscope.boards.geometry.probes import probe
from flawscope.core.arrays import Array, Pixels, Scale, median
from flawscope.core.outlines import ray_lengths

_FEWEST_PROBES, _MOST_PROBES, _PROBE_EVERY_MM = 16, 400, 100
_END_PROBES = 8
_ENDS_PROBED = 0.6
"""The share of the width over which the ends are probed, as corners are often broken."""
_FULL_WIDTH = 0.8
"""Of the usual width. A narrower place is at a slanting end, or has a piece missing."""
_LEAST_CONTRAST = 4
_PLAIN_CONTRAST = 35
"""In levels. It takes this to find an edge where the network saw wood up to the view's border."""
_NEAR_THE_BORDER = (0.75, 2.5)
"""In cells, for edges and for ends: how near the border that is."""
_SHARE_IN_VIEW = 0.75
_SHARP = 0.4
"""An edge has at least this share of its contrast within a millimetre or two."""


class Side(NamedTuple):
    """An edge or an end."""

    in_view: bool
    is_sharp: bool


@dataclass(frozen=True)
class BoardEdges:
    """A board in its own axes: millimetres across it and along it."""

    from_picture: Array
    """The 2x3 affine map from pixels to across and along; along is 0 at the first end."""
    length: float
    stations: Array
    """Places along the board, at which `edges` gives how far across its two edges are."""
    edges: Array
    end_slopes: Array
    """How far each end runs along the board for each millimetre across it."""
    skew: float
    long_sides: list[Side]
    ends: list[Side]

    @cached_property
    def width(self) -> float:
        """The median over the board's length."""
        return float(median(self.edges[1] - self.edges[0]))

    @property
    def taper(self) -> float:
        """The share by which the width changes steadily from end to end, as it does at a slant."""
        widths = self.edges[1] - self.edges[0]
        third = len(widths) // 3
        start = (len(widths) - third) // 2
        thirds = np.array([widths[:third], widths[start : start + third], widths[-third:]])
        first, middle, last = median(thirds.T).tolist()
        # Wane or a step narrows one stretch only, so the lesser change is what counts.
        is_steady = (middle - first) * (last - middle) > 0
        return is_steady * 3 * min(abs(middle - first), abs(last - middle)) / max(self.width, 1)

    def edges_at(self, along: Array) -> Array:
        """Both edges at these places, (2, n), so that a bowed board is measured from its own."""
        return np.array([np.interp(along, self.stations, edge) for edge in self.edges])

    def keep_within(self, points: Array) -> Array:
        """Move those of the picture's points that lie beside the board onto its edges."""
        linear, shift = self.from_picture[:, :2], self.from_picture[:, 2]
        across, along = (points.reshape(-1, 2) @ linear.T + shift).T
        left, right = self.edges_at(along)
        beside = np.minimum(across - left, 0) + np.maximum(across - right, 0)
        return points - (beside[:, None] * np.linalg.inv(linear)[:, 0]).reshape(points.shape)

    def outline(self) -> Array:
        """Its polygon in the picture's pixels, down one edge and up the other."""
        at_ends = self.edges[:, [0, -1]]
        corners = np.array([0, self.length]) + self.end_slopes * (at_ends - at_ends.mean(axis=0))
        across = np.hstack([at_ends[:, :1], self.edges, at_ends[:, 1:]])
        along = np.clip(np.hstack([-np.inf, self.stations, np.inf]), corners[:, :1], corners[:, 1:])
        left, right = np.dstack([across, along])
        points = np.vstack([left, right[::-1]]) - self.from_picture[:, 2]
        return points @ np.linalg.inv(self.from_picture[:, :2]).T


def find_edges(pixels: Pixels, location: Location, scale: Scale) -> BoardEdges:
    """Probe across the rough rim for where wood ends."""
    linear = upright(location.length_axis, location.skew) * scale
    tracer = _Tracer(pixels, location, linear)
    low, high = tracer.rim.min(axis=0), tracer.rim.max(axis=0)
    count = int(np.clip((high[1] - low[1]) / _PROBE_EVERY_MM, _FEWEST_PROBES, _MOST_PROBES))
    stations, edges, long_sides = tracer.trace(0, low[1], high[1], count)
    trim = (high[0] - low[0]) * (1 - _ENDS_PROBED) / 2
    places, found_ends, ends = tracer.trace(1, low[0] + trim, high[0] - trim, _END_PROBES)

    # The edges give the skew more exactly than the rim did, so all is turned by the difference.
    edges = _smooth(edges)
    seen = [edge for edge, side in zip(edges, long_sides, strict=True) if side.in_view]
    drift = _slope(stations, np.mean(seen, axis=0)) if seen else 0.0
    skew = location.skew + math.atan(drift) * (-1 if location.length_axis == "y" else 1)
    cos, sin = math.cos(math.atan(drift)), math.sin(math.atan(drift))
    stations, edges = stations * cos + edges.mean(axis=0) * sin, edges * cos - stations * sin
    places, found_ends = places * cos - found_ends * sin, found_ends * cos + places * sin

    slopes = np.array([_slope(*end) for end in zip(places, found_ends, strict=True)])
    from_middle = places - edges[:, [0, -1]].mean(axis=0)[:, None]
    start, stop = median((found_ends - slopes[:, None] * from_middle).T)
    matrix = np.column_stack([upright(location.length_axis, skew) * scale, (0, -start)])
    length = float(stop - start)
    return BoardEdges(matrix, length, stations - start, edges, slopes, skew, long_sides, ends)


class _Tracer:
    """Follows two opposite sides of a board, in the millimetres that `linear` maps pixels to."""

    def __init__(self, pixels: Pixels, location: Location, linear: Array) -> None:
        self._pixels, self._to_picture = pixels, np.linalg.inv(linear)
        self._cell_mm = np.abs(linear) @ location.cell
        self._view = location.view
        self.rim = location.rim @ linear.T

    def trace(
        self, axis: int, start: float, stop: float, count: int
    ) -> tuple[Array, Array, list[Side]]:
        """Give places from `start` to `stop`, and both sides' coordinates on `axis` there."""
        places, rough = self._rough(axis, start, stop, count)
        outwards = np.array([-1, 1]).repeat(len(places))
        points = np.column_stack([rough.ravel(), np.tile(places, 2)])[:, :: 1 - 2 * axis]
        middles, direction = points @ self._to_picture.T, self._to_picture[:, axis]
        reach_mm = 2 * self._cell_mm[axis] + 3
        met = probe(self._pixels, middles, outwards[:, None] * direction, reach_mm)

        # Measured from inside the board, as the rough rim may lie a little beyond the border.
        inset = outwards[:, None] * direction * reach_mm
        room_mm = reach_mm * (ray_lengths(middles - inset, inset, self._view).reshape(2, -1) - 1)
        at_border = room_mm < _NEAR_THE_BORDER[axis] * self._cell_mm[axis]
        offsets, contrasts, wide_contrasts = (values.reshape(2, -1) for values in met)
        is_found = contrasts > np.where(at_border, _PLAIN_CONTRAST, _LEAST_CONTRAST)
        in_view = (is_found | ~at_border).mean(axis=1) > _SHARE_IN_VIEW
        is_sharp = (is_found & (contrasts > _SHARP * wide_contrasts)).mean(axis=1) > 0.5
        # Where most of a side is the border, the rest is too, and only a dark knot seems not to be.
        at_border |= ~in_view[:, None] & (at_border.mean(axis=1, keepdims=True) >= 0.5)
        exact = rough + np.where(is_found & in_view[:, None], offsets, room_mm * at_border) * [
            [-1],
            [1],
        ]
        return places, exact, list(map(Side, in_view.tolist(), is_sharp.tolist(), strict=True))

    def _rough(self, axis: int, start: float, stop: float, count: int) -> tuple[Array, Array]:
        """Give the rim's outermost points in each of about `count` stretches."""
        values, positions = self.rim[:, axis], self.rim[:, 1 - axis]
        places = start + (stop - start) * (np.arange(count) + 0.5) / count
        order = np.argsort(positions)
        reach = 0.75 * self._cell_mm[1 - axis]
        stretches = np.searchsorted(positions[order], places[:, None] + (-reach, reach)).ravel()
        ordered = np.append(values[order], 0)
        low, high = (pick.reduceat(ordered, stretches)[::2] for pick in (np.minimum, np.maximum))
        is_full = high - low >= _FULL_WIDTH * median(high - low)
        half_cell = self._cell_mm[axis] / 2
        return places[is_full], np.array([low - half_cell, high + half_cell])[:, is_full]


def _slope(x: Array, y: Array) -> float:
    """The median slope between points half of the row apart, which a few strays do not move."""
    half = len(x) // 2
    runs = x[-half:] - x[:half]
    return float(median((y[-half:] - y[:half]) / np.maximum(runs, 1e-6)))


def _smooth(edges: Array) -> Array:
    """A running median of five, which steps over dark knots in an edge."""
    count = edges.shape[1]
    around = np.clip(np.arange(count) - 2, 0, count - 5)[:, None] + np.arange(5)
    return np.sort(edges[:, around], axis=2)[..., 2]
