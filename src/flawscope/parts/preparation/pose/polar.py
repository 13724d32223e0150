"""The angle of a part whose centre is known, by correlation along rings round that centre."""

import math

import cv2
import numpy as np

from flawscope.core.arrays import Array
from flawscope.parts.preparation.pose.edges import PART_CELLS

_RADII_CELLS = np.arange(2, PART_CELLS / 2 + 3, 1.5)[:, None]
_SPOKES = np.linspace(0, math.tau, 160, endpoint=False)
"""About one for each cell of the outermost ring."""
_RING_X = (_RADII_CELLS * np.cos(_SPOKES)).astype(np.float32)
_RING_Y = (_RADII_CELLS * np.sin(_SPOKES)).astype(np.float32)
_RING_WEIGHTS = np.sqrt(_RADII_CELLS).astype(np.float32)
"""Makes each ring count by its area."""
_ANGLES = np.fft.fftfreq(1440) * math.tau
"""Every quarter of a degree, so that the peaks of a gear's teeth are compared at their tops."""

_ROUND_SHARE = 0.75
"""A part is round if circles explain this share of the variance of its edges."""
_LIGHT_HARMONICS = 3
"""On a round part, what varies fewer times a turn is put down to light from one side."""
_FAINT_SHARE = 0.01
"""Details with less of the edges' variance may come from the pixel grid, and count for less."""
_LEAST_CORRELATION = 0.45
"""Unrelated speckles reach about 0.3 at their best angle; below this a round part is not turned."""
_TIE = 0.005
"""Peaks of correlation closer than this are the symmetry of the part."""


class Rings:
    """A template's edges as the harmonics of each ring."""

    def __init__(self, edges: Array, centre: Array) -> None:
        harmonics = _harmonics(edges, centre)
        ring_means = harmonics[:, :1].real / _RING_WEIGHTS
        overall_mean = np.average(ring_means, weights=_RADII_CELLS)
        between_rings = _energy((ring_means - overall_mean) * _RING_WEIGHTS) / 2
        variance = between_rings + _energy(harmonics[:, 1:])
        self.is_round = between_rings >= _ROUND_SHARE * variance
        self._first = _LIGHT_HARMONICS if self.is_round else 1
        self._faint = _FAINT_SHARE * variance + 1e-9
        harmonics[:, : self._first] = 0
        self._filter = harmonics.conj() / math.sqrt(_energy(harmonics) + self._faint)

    def best_angle(self, edges: Array, centre: Array) -> float:
        """Give the angle in radians at which the template fits; of equally good ones, the least."""
        harmonics = _harmonics(edges, centre)
        scale = len(_ANGLES) / 2 / math.sqrt(_energy(harmonics[:, self._first :]) + self._faint)
        correlation = np.fft.irfft((harmonics * self._filter).sum(axis=0), len(_ANGLES)) * scale
        best = correlation.max()
        if self.is_round and best < _LEAST_CORRELATION:
            return 0.0
        near = np.flatnonzero(correlation >= best - _TIE)
        before, after = correlation[near - 1], correlation.take(near + 1, mode="wrap")
        peaks = _ANGLES[near[correlation[near] >= np.maximum(before, after)]]
        return float(peaks[np.abs(peaks).argmin()])


def _harmonics(edges: Array, centre: Array) -> Array:
    x, y = centre.tolist()
    rings = cv2.remap(edges, _RING_X + x, _RING_Y + y, cv2.INTER_LINEAR)
    return np.fft.rfft(rings * _RING_WEIGHTS)


def _energy(harmonics: Array) -> float:
    return float(np.vdot(harmonics, harmonics).real)
