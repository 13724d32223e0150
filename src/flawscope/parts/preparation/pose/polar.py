"""The angle of a part whose centre is known, by correlation along rings round that centre."""

import math

import cv2
import numpy as np

from flawscope.core.arrays import Array
from flawscope.parts.preparation.pose.view import PART_CELLS, View

_RADII_CELLS = np.arange(2, PART_CELLS / 2 + 3, 1.5)[:, None]
_SPOKES = np.linspace(0, math.tau, 160, endpoint=False)
"""About one for each cell of the outermost ring."""
_RING_X = (_RADII_CELLS * np.cos(_SPOKES)).astype(np.float32)
_RING_Y = (_RADII_CELLS * np.sin(_SPOKES)).astype(np.float32)
_RING_WEIGHTS = np.sqrt(_RADII_CELLS).astype(np.float32)
"""Makes each ring count by its area."""
_ANGLES = np.fft.fftfreq(1440) * math.tau
"""Every quarter of a degree, so that the peaks of a gear's teeth are compared at their tops."""

_ROUND_SHARE = 0.78
"""A part is round if circles explain this share of the variance of its edges."""
_LIGHT_HARMONICS = 3
"""On a round part, what varies fewer times a turn is put down to light from one side."""
_FAINT_SHARE = 0.01
"""Details with less of the edges' variance may come from the pixel grid, and count for less."""
_FAINT_LEVELS = 2.0
"""Colours that deviate by fewer grey levels may be noise, and count for less."""
_LEAST_CORRELATION = 0.45
"""Unrelated speckles reach about 0.3 at their best angle; below this a round part is not turned."""
_OUTLINE_LEEWAY = 0.2
"""Colours choose only among the angles whose edges correlate within this of the best."""
_TIE = 0.01
"""Peaks of correlation closer than this are the symmetry of the part."""
_OFF_THE_RIM = np.ones((5, 5), np.uint8)
"""The brush that takes the rim, with its glints and shadow, off the part's face."""


class Rings:
    """A template as the harmonics of each ring: of its edges, and of the colours on its face.

    The edges give the angles at which the outline fits. The face, which no cast shadow reaches,
    tells those apart by a keyway, a print or a darker half.
    """

    def __init__(self, template: View, cover: Array, centre: Array) -> None:
        edges = np.fft.rfft(_unrolled(template.edges, centre))
        ring_means = edges[:, :1].real / _RING_WEIGHTS
        overall_mean = np.average(ring_means, weights=_RADII_CELLS)
        between_rings = _energy((ring_means - overall_mean) * _RING_WEIGHTS) / 2
        # The first harmonic is left out: a shadow on one side does not make a part less round.
        variance = between_rings + _energy(edges[:, 2:])
        self.is_round = between_rings >= _ROUND_SHARE * variance
        self._first = _LIGHT_HARMONICS if self.is_round else 1
        self._faint_edges = _FAINT_SHARE * variance + 1e-9
        self._edges = self._unit(edges, self._faint_edges).conj()

        face = _unrolled(cv2.erode(cover, _OFF_THE_RIM), centre) > _RING_WEIGHTS / 2
        self._face = face.astype(np.float32)
        self._face_spokes = np.maximum(self._face.sum(axis=1, keepdims=True), 1)
        face_area = float((self._face * _RADII_CELLS).sum()) + 1
        self._faint_colours = 3 * _FAINT_LEVELS**2 * face_area * len(_SPOKES) / 2
        colours = self._on_face(_unrolled(template.colours, centre), angle=0)
        self._colours = self._unit(np.fft.rfft(colours), self._faint_colours).conj()

    def best_angle(self, view: View, centre: Array) -> float:
        """Give the angle in radians at which the template fits; of equally good ones, the least."""
        edges = self._unit(np.fft.rfft(_unrolled(view.edges, centre)), self._faint_edges)
        by_edges = _correlation(edges * self._edges)

        face = self._on_face(_unrolled(view.colours, centre), _ANGLES[by_edges.argmax()])
        by_colours = _correlation(
            self._unit(np.fft.rfft(face), self._faint_colours) * self._colours
        )

        if self.is_round and max(by_edges.max(), by_colours.max()) < _LEAST_CORRELATION:
            return 0.0
        scores = by_edges + by_colours
        if not self.is_round:
            scores[by_edges < by_edges.max() - _OUTLINE_LEEWAY] = -np.inf
        return _least_turn(scores)

    def _unit(self, harmonics: Array, faint: float) -> Array:
        harmonics[..., : self._first] = 0
        return harmonics / math.sqrt(_energy(harmonics) + faint)

    def _on_face(self, colours: Array, angle: float) -> Array:
        """Give the colours on the face of a part at this angle, less each ring's mean there."""
        face = np.roll(self._face, round(angle / _SPOKES[1]), axis=1)
        on_face = colours * face
        return on_face - on_face.sum(axis=-1, keepdims=True) / self._face_spokes * face


def _unrolled(values: Array, centre: Array) -> Array:
    """Give (rings, spokes), or (channels, rings, spokes), weighted by each ring's area."""
    x, y = centre.tolist()
    rings = cv2.remap(values, _RING_X + x, _RING_Y + y, cv2.INTER_LINEAR)
    if rings.ndim == 3:
        rings = np.ascontiguousarray(rings.transpose(2, 0, 1))
    return rings * _RING_WEIGHTS


def _correlation(products: Array) -> Array:
    """Give the correlation at each of `_ANGLES` from the products of two sets of harmonics."""
    spectrum = products.reshape(-1, products.shape[-1]).sum(axis=0)
    return np.fft.irfft(spectrum, len(_ANGLES)) * (len(_ANGLES) / 2)


def _least_turn(scores: Array) -> float:
    near = np.flatnonzero(scores >= scores.max() - _TIE)
    before, after = scores[near - 1], scores.take(near + 1, mode="wrap")
    peaks = _ANGLES[near[scores[near] >= np.maximum(before, after)]]
    return float(peaks[np.abs(peaks).argmin()])


def _energy(harmonics: Array) -> float:
    return float(np.vdot(harmonics, harmonics).real)
