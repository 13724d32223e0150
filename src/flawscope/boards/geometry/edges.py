"""A board's edges and ends, found to a fraction of a working pixel."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from flawscope.boards.geometry.locate import Location, upright
from flawscope.boards.geometry.scale import WORKING_MM
from flawscope.core.arrays import Array, Pixels, Scale, median
from flawscope.io.images import to_rgb

_FEWEST_PROBES, _MOST_PROBES, _PROBE_EVERY_MM = 20, 400, 60
_END_PROBES = np.linspace(0.2, 0.8, 9)
_CHIP = np.ones((1, 7), np.uint8)


@dataclass(frozen=True)
class BoardEdges:
    """A board in its own axes: millimetres across it and along it."""

    from_picture: Array
    """The 2x3 affine map from pixels to across and along; along is 0 at the first end."""
    length: float
    stations: Array
    """Places along the board, at which `edges` gives how far across its two edges are."""
    edges: Array
    skew: float
    ends_in_view: bool

    @property
    def width(self) -> float:
        """The median over the board's length."""
        return float(median(self.edges[1] - self.edges[0]))

    @property
    def taper(self) -> float:
        """How much the width changes from end to end, as it does in a photo taken at a slant."""
        return abs(_slope(self.stations, self.edges[1] - self.edges[0])) * self.length / self.width

    def edges_at(self, along: Array) -> Array:
        """Both edges at these places, (2, n), so that a bowed board is measured from its own."""
        return np.array([np.interp(along, self.stations, edge) for edge in self.edges])


def find_edges(pixels: Pixels, location: Location, scale: Scale) -> BoardEdges:
    """Probe across the rough outline for where belt turns to wood."""
    slack = np.hypot(*(location.margin * scale)) + 3
    skew = location.skew
    for again in (False, True):
        linear = upright(location.length_axis, skew) * scale
        outline = np.concatenate(location.outlines) @ linear.T
        low, high = outline.min(axis=0), outline.max(axis=0)
        # The first pass only refines the slant, for which a few probes are enough.
        count = int(again * (high[1] - low[1]) / _PROBE_EVERY_MM)
        count = min(max(count, _FEWEST_PROBES), _MOST_PROBES)
        stations = low[1] + (high[1] - low[1]) * (np.arange(count) + 0.5) / count
        probe = _Probe(pixels, location, np.linalg.inv(linear))
        edges = probe.crossings(stations, low[0] - slack, high[0] + slack, axis=0)
        whole = np.isfinite(edges).all(axis=0)
        if whole.sum() < 5:
            edges = np.tile([[low[0]], [high[0]]], count)
            break
        stations, edges = stations[whole], _smooth(edges[:, whole])
        if not again:
            skew += math.atan(_slope(stations, edges.mean(axis=0))) * (
                -1 if location.length_axis == "y" else 1
            )

    ends, seen = [low[1], high[1]], 0
    for end, edge in enumerate((edges[:, 0], edges[:, -1])):
        places = edge[0] + (edge[1] - edge[0]) * _END_PROBES
        reach = 2 * slack + 0.1 * (high[0] - low[0])
        found = probe.crossings(places, ends[end] - reach, ends[end] + reach, axis=1)[end]
        if np.isfinite(found).sum() > 4:
            ends[end] = median(found[np.isfinite(found)])
            seen += probe.shows(places[4], ends[end] + (2 * end - 1) * WORKING_MM)
    matrix = np.column_stack([linear, (0, -ends[0])])
    return BoardEdges(matrix, float(ends[1] - ends[0]), stations - ends[0], edges, skew, seen == 2)


@dataclass(frozen=True)
class _Probe:
    pixels: Pixels
    location: Location
    to_picture: Array

    def shows(self, across: float, along: float) -> bool:
        point = self.to_picture @ (across, along)
        return bool(((point > 0) & (point < self.pixels.shape[1::-1])).all())

    def crossings(self, places: Array, start: float, stop: float, *, axis: int) -> Array:
        """Where wood first begins and last ends on a line at each place; NaN if it has none."""
        contrast = self.location.contrast
        count = min(int((stop - start) / WORKING_MM * 1.5) + 8, 4000)
        step = (stop - start) / count
        # The lines are staggered, so that together they resolve less than a step.
        starts = start + step * (np.arange(len(places)) * 0.382 % 1)
        steps = (starts[:, None] + step * np.arange(count)).astype(np.float32)
        x, y = (
            row[axis] * steps + row[1 - axis] * places.astype(np.float32)[:, None]
            for row in self.to_picture.tolist()
        )
        height, width = self.pixels.shape[:2]
        woodness = ((x > 0) & (x < width) & (y > 0) & (y < height)).astype(np.float32)
        if contrast:
            every = self.pixels.reshape(-1, *self.pixels.shape[2:])
            probed = every.take(y.astype(int) * width + x.astype(int), axis=0, mode="clip")
            woodness *= contrast.woodness(to_rgb(probed))
        # Chips on the belt are too narrow to survive this.
        wood = cv2.morphologyEx((woodness > 0.4).view(np.uint8), cv2.MORPH_OPEN, _CHIP)
        first, last = wood.argmax(axis=1) - 0.5, count - wood[:, ::-1].argmax(axis=1) - 0.5
        return np.where(wood.any(axis=1), starts + step * np.array([first, last]), np.nan)


def _slope(x: Array, y: Array) -> float:
    """Of the least-squares line."""
    centred = x - x.mean()
    return float(centred @ y / (centred @ centred))


def _smooth(edges: Array) -> Array:
    """A running median of five, which steps over dark knots in an edge."""
    count = edges.shape[1]
    around = np.clip(np.arange(count) - 2, 0, count - 5)[:, None] + np.arange(5)
    return np.sort(edges[:, around], axis=2)[..., 2]
