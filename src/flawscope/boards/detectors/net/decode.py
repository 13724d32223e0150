"""The network's maps into boxes."""

import cv2
import numpy as np

from flawscope.boards.detectors.detector import Detections
from flawscope.boards.detectors.net import layout
from flawscope.core import boxes as geometry
from flawscope.core.arrays import Array, sigmoid, softmax

_AROUND = np.mgrid[-1:2, -1:2].reshape(2, 1, 9)
_CHAIN_FLOOR = 0.03
_CHAIN_SHARE = 0.4
_STRETCH = 28
"""Cells of a streak whose sides are averaged; a longer streak may drift sideways."""


def decode(maps: Array, is_streak: Array, min_score: float) -> Detections:
    """Defects in working pixels. One that is found is the same at every lower `min_score`."""
    found = []
    if not is_streak.all():
        found.append(_spots(maps, np.flatnonzero(~is_streak), min_score))
    if is_streak.any():
        found.append(_streaks(maps, np.flatnonzero(is_streak), min_score))
    return Detections.join(found)


def _votes(maps: Array, shape: int, rows: Array, columns: Array) -> Array:
    """The box that each of these cells votes for, (4, ...)."""
    middle = (np.array([columns, rows, columns, rows]) + 0.5) * layout.STRIDE
    return middle + maps[layout.EDGES[shape], rows, columns] * layout.BOX_UNIT


def _spots(maps: Array, kinds: Array, min_score: float) -> Detections:
    heat = sigmoid(maps[layout.SPOT])
    peaks = np.nonzero((heat >= min_score) & (heat == cv2.dilate(heat, np.ones((3, 3), np.uint8))))
    rows = np.clip(peaks[0][:, None] + _AROUND[0], 0, heat.shape[0] - 1)
    columns = np.clip(peaks[1][:, None] + _AROUND[1], 0, heat.shape[1] - 1)
    weights = heat[rows, columns].astype(float) ** 2 + 1e-12
    weights /= weights.sum(axis=1, keepdims=True)
    boxes = (_votes(maps, layout.SPOT, rows, columns) * weights).sum(axis=2).T
    shares = softmax(maps[layout.KINDS + kinds[:, None, None], rows, columns], axis=0)
    shares = (shares * weights).sum(axis=2)
    found = Detections(boxes, heat[peaks], kinds[shares.argmax(axis=0)], shares.max(axis=0))
    return found.take(geometry.suppress(found.boxes, found.scores, overlap=0.5))


def _streaks(maps: Array, kinds: Array, min_score: float) -> Detections:
    """Each chain of touching cells that are strong for their neighbourhood is one streak."""
    presence = sigmoid(maps[layout.STREAK])
    if presence.max() < min_score:
        return Detections.join([])
    rows, columns = np.nonzero(presence > _CHAIN_FLOOR)
    shares = softmax(maps[layout.KINDS + kinds[:, None], rows, columns], axis=0)
    kind, cell = np.nonzero(shares * presence[rows, columns] > _CHAIN_FLOOR)
    share, rows, columns = shares[kind, cell], rows[cell], columns[cell]
    heat = share * presence[rows, columns]

    # The kinds' maps are laid end to end, so that one pass labels them all.
    places = np.array([kind * (len(presence) + 1) + rows, columns])
    region = _touching(places)
    peak = _greatest(region, heat)[region]
    strong = (peak >= min_score) & (heat >= _CHAIN_SHARE * peak)
    if not strong.any():
        return Detections.join([])
    kind, share, rows, columns, heat = (x[strong] for x in (kind, share, rows, columns, heat))
    chain = _touching(places[:, strong])

    scores = np.sqrt(_greatest(chain, heat) * _mean(chain, heat, heat))
    votes = _votes(maps, layout.STREAK, rows, columns)
    boxes = _chain_boxes(chain, votes, np.array([columns, rows]), heat**2)
    found = Detections(boxes, scores, kinds[_greatest(chain, kind)], _mean(chain, share, heat))
    return found.take(scores >= min_score)


def _chain_boxes(chain: Array, votes: Array, cells: Array, weights: Array) -> Array:
    places = np.array([cell + _greatest(chain, -cell)[chain] for cell in cells])
    spans = np.array([_greatest(chain, place) for place in places])
    along = (spans[1] >= spans[0]).astype(int)
    every, axis = np.arange(len(chain)), along[chain]
    place, span = places[axis, every], spans[axis, chain]
    first = _mean(chain, votes[axis, every], weights * (place <= 1))
    last = _mean(chain, votes[axis + 2, every], weights * (place >= span - 1))

    stretch = place * np.maximum(np.round(span / _STRETCH), 1) // (span + 1)
    piece = np.unique(stretch * len(along) + chain, return_inverse=True)[1]
    left = -_greatest(chain, -_mean(piece, votes[1 - axis, every], weights)[piece])
    right = _greatest(chain, _mean(piece, votes[3 - axis, every], weights)[piece])
    return np.where(along, [left, first, right, last], [first, left, last, right]).T


def _touching(places: Array) -> Array:
    """For cells given as rows and columns, a number from 0 that those in touch share."""
    mask = np.zeros(places.max(axis=1, initial=0) + 1, np.uint8)
    mask[*places] = 1
    return cv2.connectedComponents(mask)[1][*places] - 1


def _greatest(labels: Array, values: Array) -> Array:
    result = np.full(labels.max(initial=-1) + 1, values.min(initial=0))
    np.maximum.at(result, labels, values)
    return result


def _mean(labels: Array, values: Array, weights: Array) -> Array:
    return np.bincount(labels, values * weights) / np.bincount(labels, weights)
