"""Laying the edges of the usual part on those of a picture, at any angle."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flawscope.core.arrays import Array
from flawscope.parts.preparation.pose.polar import Rings
from flawscope.parts.preparation.pose.rigid import affine, rotation
from flawscope.parts.preparation.pose.view import MAP_CELLS, View

TEMPLATE_CELLS = 72
"""The template's side: the part's diameter, and room for the width of its edges."""
_SEARCH_SHRINK = 3
"""The search tries every angle and place, so it works on maps this many times smaller."""
_SEARCH_ANGLES = np.radians(np.arange(0, 360, 6))
"""Half a step moves the part's end by half a cell of the search."""
_SUPPORT_CELLS = 7
"""The width of the brush that widens the silhouette to take in both flanks of its edges."""
_MOST_STEPS = 6
_SETTLED_CELLS = 0.08
"""Refining stops after a step that moves no point further than this."""
_LONGEST_STEP_CELLS = 2.0
"""Edges further apart than this say nothing about each other."""
_OTHER_ANGLE = math.radians(3)
"""Rings that differ from the refined angle by more have found another fit, not the same one."""
_SYMMETRIES = np.radians([180, 120, 72])
"""Nearly every symmetrical outline is the same after one of these turns."""
_FURTHEST_PIVOT_CELLS = 3
"""A symmetrical part's centre is within this of where its silhouette put it."""
_RADIUS_CELLS = TEMPLATE_CELLS / 2
_MAP_MIDDLE = np.full(2, (MAP_CELLS - 1) / 2)
_TEMPLATE_MIDDLE = np.full(2, (TEMPLATE_CELLS - 1) / 2)


class Placement(NamedTuple):
    """Where a template lies on an edge map."""

    angle: float
    """In radians."""
    shift: Array
    """From the map's middle to the template's, in cells."""

    def to_picture(self, map_centre: Array, cell_size: float) -> Array:
        """Give the rigid map from the part's own frame to the picture."""
        return affine(rotation(self.angle), map_centre + self.shift * cell_size)


CENTRED = Placement(0.0, np.zeros(2))


def straightened(values: Array, placement: Placement) -> Array:
    """Give what lies under the template."""
    turn = rotation(placement.angle)
    to_map = affine(turn, _MAP_MIDDLE + placement.shift - turn @ _TEMPLATE_MIDDLE)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(values, to_map, (TEMPLATE_CELLS, TEMPLATE_CELLS), flags=flags)


class Template:
    """The mean view of good parts, and the share of those parts that covers each cell."""

    def __init__(self, mean: View, cover: Array) -> None:
        self.edges = mean.edges.astype(np.float32)
        self.colours = mean.colours.astype(np.float32)
        self.cover = cover.astype(np.float32)
        brush = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_SUPPORT_CELLS, _SUPPORT_CELLS))
        support = cv2.dilate(self.cover, brush) > self.cover.max() / 4
        self._support = np.flatnonzero(support)
        self._turned = _at_every_angle(self.edges)
        self._pivot = self._centre_of_symmetry()
        self._rings = Rings(
            View(self.edges, self.colours), self.cover, _TEMPLATE_MIDDLE + self._pivot
        )
        self._solver = self._least_squares_solver(turning=not self.is_round)

    @property
    def is_round(self) -> bool:
        """Whether the edges are mostly circles, so that only details can tell the angle."""
        return self._rings.is_round

    def place(self, view: View) -> Placement:
        """Find the part in a view."""
        edges = view.edges
        placement = self._refine(edges, self._search(edges), self._solver)
        # Only now is the centre exact enough for the details that tell like-looking angles apart.
        pivot = placement.shift + rotation(placement.angle) @ self._pivot
        angle = self._rings.best_angle(view, _MAP_MIDDLE + pivot)
        difference = abs(math.remainder(angle - placement.angle, math.tau))
        if self.is_round or difference > _OTHER_ANGLE:
            turned = Placement(angle, pivot - rotation(angle) @ self._pivot)
            return self._refine(edges, turned, self._solver)
        return placement

    def likeness(self, edges: Array, placement: Placement) -> float:
        """Give the correlation of the template with what lies under it."""
        seen = straightened(edges, placement).take(self._support)
        return float(_standardised(seen) @ _standardised(self.edges.take(self._support)))

    def _search(self, edges: Array) -> Placement:
        side = TEMPLATE_CELLS // _SEARCH_SHRINK
        windows = sliding_window_view(_shrunk(edges), (side, side))
        scores = self._turned @ windows.reshape(-1, side * side).T
        turn, place = divmod(int(scores.argmax()), scores.shape[1])
        row, column = divmod(place, len(windows))
        shift = (np.array([column, row]) - (len(windows) - 1) / 2) * _SEARCH_SHRINK
        return Placement(float(_SEARCH_ANGLES[turn]), shift)

    def _centre_of_symmetry(self) -> Array:
        """Give the point, from the middle, about which a turned part is most like itself."""
        itself = np.pad(self.edges, (MAP_CELLS - TEMPLATE_CELLS) // 2, mode="edge")
        solver = self._least_squares_solver(turning=False)
        fits = [self._refine(itself, Placement(a, np.zeros(2)), solver) for a in _SYMMETRIES]
        angle, shift = max(fits, key=lambda fit: self.likeness(itself, fit))
        pivot = np.linalg.solve(np.eye(2) - rotation(angle), shift)
        return pivot.clip(-_FURTHEST_PIVOT_CELLS, _FURTHEST_PIVOT_CELLS)

    def _least_squares_solver(self, *, turning: bool) -> Array:
        """Give the matrix that explains edges as the template, brightened and slightly moved."""
        along_y, along_x = np.gradient(self.edges)
        y, x = (np.indices(self.edges.shape) - _TEMPLATE_MIDDLE[0]) / _RADIUS_CELLS
        around = x * along_y - y * along_x if turning else np.zeros_like(x)
        causes = [self.edges, -along_x, -along_y, -around, np.ones_like(x)]
        columns = np.column_stack([cause.take(self._support) for cause in causes])
        return np.linalg.pinv(columns)[:4].astype(np.float32)

    def _refine(self, edges: Array, placement: Placement, solver: Array) -> Placement:
        """Take Gauss-Newton steps."""
        for _ in range(_MOST_STEPS):
            seen = straightened(edges, placement).take(self._support)
            gain, x, y, around = (solver @ seen).tolist()
            if gain <= 0:
                break
            length = math.hypot(x, y, around) / gain
            scale = 1 / (gain * max(length / _LONGEST_STEP_CELLS, 1))
            shift = placement.shift + rotation(placement.angle) @ (x * scale, y * scale)
            placement = Placement(placement.angle + around * scale / _RADIUS_CELLS, shift)
            if length < _SETTLED_CELLS:
                break
        return placement


def _at_every_angle(edges: Array) -> Array:
    """Give the shrunk template turned to each angle of the search, one to a row."""
    floor = float(np.quantile(edges, 0.1))
    rows = []
    for angle in _SEARCH_ANGLES:
        turn = rotation(angle)
        about_middle = affine(turn, _TEMPLATE_MIDDLE - turn @ _TEMPLATE_MIDDLE)
        turned = cv2.warpAffine(edges, about_middle, edges.shape, borderValue=floor)
        rows.append(_standardised(_shrunk(turned).ravel()))
    return np.array(rows, np.float32)


def _shrunk(edges: Array) -> Array:
    side = len(edges) // _SEARCH_SHRINK
    return cv2.resize(edges, (side, side), interpolation=cv2.INTER_AREA)


def _standardised(values: Array) -> Array:
    centred = values - values.mean()
    return centred / max(float(np.linalg.norm(centred)), 1e-9)
